"""Keeping an export's keys out of the domain, which will be committed and shown to models.

Headers, hosts and fixed values are never read. This is for a key that was also pasted into a prompt or a variable.
"""

import re
from collections.abc import Iterator
from typing import Any

from sandtable_adapters.importers.scrubbing import map_texts

REMOVED = "[secret removed]"
SECRET_NAME = re.compile(
    r"secret|authorization|password|(api|access|private)[-_ ]?key|(^|api|auth|access|bearer|refresh)[-_ ]?token$",
    re.IGNORECASE,
)
# Anything shorter could be an ordinary word or an id, which must not be replaced everywhere.
_KEY = re.compile(r"(?:(?:Bearer|Basic|Token) )?([^\s{}]{12,})", re.IGNORECASE)
_PASSWORD_IN_ADDRESS = re.compile(r"((?:\bsips?:|://)[^\s:/@]{1,200}):[^\s/@]{1,200}@")


def without_secrets(data: Any) -> Any:
    """The data with every copy of its keys replaced, and with no password in any address."""
    keys = sorted(set(_keys_in(data)), key=len, reverse=True)

    def clean(text: str) -> str:
        for key in keys:
            text = text.replace(key, REMOVED)
        if "@" in text:
            return _PASSWORD_IN_ADDRESS.sub(r"\1@", text)
        return text

    return map_texts(data, clean)


def _keys_in(data: Any) -> Iterator[str]:
    if isinstance(data, list):
        for item in data:
            yield from _keys_in(item)
    elif isinstance(data, dict):
        for name, value in data.items():
            if isinstance(value, str):
                if SECRET_NAME.search(name) and (key := _KEY.fullmatch(value)):
                    yield key[1]
            elif name != "args":  # a mock's arguments are what the caller says
                yield from _keys_in(value)
