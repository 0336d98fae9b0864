"""Words to listen for: a phrase, a pattern, or any of several. Rules and expectations write them alike."""

import re
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, Tag

from sandtable_spec.domain.base import Model, Name, as_list
from sandtable_spec.domain.checks.notation import check_prose, check_values
from sandtable_spec.domain.nodes import Node
from sandtable_spec.language import compile_pattern
from sandtable_spec.suggestions import nearest

_PATTERN_SYNTAX = re.compile(r"\\[bdws]|\(\?[:i]|\.[*+]|\w\|\w")


class ByPattern(Model):
    """Whatever matches a pattern."""

    pattern: str = Field(min_length=1, description="A JavaScript-style pattern.")


def _form(entry: Any) -> str:
    if isinstance(entry, Model):
        return type(entry).__name__
    if not isinstance(entry, dict):
        return "phrase"
    if any(nearest(key, ["pattern"]) for key in entry):
        return "ByPattern"
    return "AnyPhrase"


def _form_of_alternative(entry: Any) -> str:
    if isinstance(entry, dict | ByPattern):
        return "ByPattern"
    return "phrase"


Alternative: TypeAlias = Annotated[
    Annotated[Name, Tag("phrase")] | Annotated[ByPattern, Tag("ByPattern")], Discriminator(_form_of_alternative)
]


class AnyPhrase(Model):
    """Several ways to say one thing."""

    any: list[Alternative] = Field(min_length=1, description="Phrases, of which one is enough.")


Wording: TypeAlias = Annotated[
    Annotated[Name, Tag("phrase")] | Annotated[ByPattern, Tag("ByPattern")] | Annotated[AnyPhrase, Tag("AnyPhrase")],
    Discriminator(_form),
]
Wordings: TypeAlias = Annotated[list[Wording], BeforeValidator(as_list, json_schema_input_type=Wording | list[Wording])]


def alternatives(wording: Wording) -> list[Alternative]:
    """The phrases and patterns of which one is enough."""
    if isinstance(wording, AnyPhrase):
        return wording.any
    return [wording]


def check_wordings(entries: Node, *, strict: bool = True) -> None:
    """Check the patterns and the dates in a list of words to listen for. `strict` is as for `check_prose`."""
    for entry in entries.each():
        check_wordings(entry["any"], strict=strict)
        check_pattern(entry["pattern"])
        if entry.text is None:
            continue
        if entry.text.startswith(("$today", "$now")):
            check_values(entry, strict=strict)
        else:
            check_prose(entry, strict=strict)
        if entry.text.isspace():
            entry.warn("is blank.", "Write the words to listen for, or remove it.")
        if _PATTERN_SYNTAX.search(entry.text):
            entry.warn("looks like a pattern, but is listened for as plain words.", "Write it as {pattern: ...}.")


def check_pattern(pattern: Node) -> None:
    """Check a pattern that is searched for in what was said."""
    if not pattern.text:
        return
    with pattern.reporting_notation():
        compile_pattern(pattern.text)
    if re.fullmatch(r"/.+/[gimsu]*", pattern.text):
        pattern.warn("matches only text that has those slashes.", "Write it without slashes or flags.")
    if "\b" in pattern.text:
        pattern.warn("has a backspace character, which is what \\b means in double quotes.", "Use single quotes.")
