"""Turning other people's names into ours."""

import re
import unicodedata
from collections.abc import Container
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_PLURALS = {"person": "people", "child": "children", "status": "statuses", "alias": "aliases", "movie": "movies"}
_PLURALS |= {"cache": "caches", "cookie": "cookies", "bus": "buses", "bonus": "bonuses", "analysis": "analyses"}
_PLURALS |= {"menu": "menus", "sku": "skus", "api": "apis", "uri": "uris"}
_SINGULARS = {many: one for one, many in _PLURALS.items()}
_UNCOUNTED = {"data", "metadata", "media", "news", "series", "staff", "feedback", "info", "inventory", "dns", "sms"}


@lru_cache(maxsize=8192)
def snake(name: str) -> str:
    """`listPets`, `List-Pets` and `list pets` as `list_pets`. Empty if the name has no Latin letter or digit."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(_WORD.findall(plain)).lower()


def slug(name: str) -> str:
    """A name in lower case, with hyphens between its words."""
    return snake(name.lower()).replace("_", "-")


def is_tool_name(name: str) -> bool:
    """Whether a domain's tool may have this name."""
    return bool(_TOOL_NAME.fullmatch(name))


def bare(name: str) -> str:
    """What stays the same however a name is cased and joined."""
    return snake(name).replace("_", "") or name


def singular(name: str) -> str:
    """A snake-case name with its last word in the singular."""
    head, joint, word = name.rpartition("_")
    if word in _SINGULARS:
        word = _SINGULARS[word]
    elif word not in _UNCOUNTED and len(word) > 2:
        word = re.sub(r"(?<=..)ies$", "y", word)
        word = re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|(?<![sui])s$", "", word)
    return head + joint + word


def is_plural(name: str) -> bool:
    """Whether the last word of a snake-case name is a plural."""
    return singular(name) != name


def plural_of(name: str) -> str:
    """A snake-case name with its last word in the plural."""
    head, joint, word = name.rpartition("_")
    if is_plural(name) or word in _UNCOUNTED:
        return name
    if word in _PLURALS:
        return head + joint + _PLURALS[word]
    if re.search(r"[^aeiou]y$", name):
        return name[:-1] + "ies"
    if name.endswith(("s", "x", "sh", "ch")):
        return name + "es"
    return name + "s"


def unique(name: str, taken: Container[str], joint: str = "_", longest: int = 64) -> str:
    """The name, cut to length, with a number after it if that is what sets it apart."""
    candidate = name[:longest]
    number = 1
    while candidate in taken:
        number += 1
        suffix = f"{joint}{number}"
        candidate = name[: longest - len(suffix)].rstrip(joint) + suffix
    return candidate
