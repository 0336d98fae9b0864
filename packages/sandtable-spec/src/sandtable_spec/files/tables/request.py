"""Which table is wanted from a file."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sandtable_spec.files.text import refusal


@dataclass(frozen=True)
class TableRequest:
    """A domain's table, and the file that holds its rows."""

    path: Path
    table: str
    key: str
    part: str = ""
    """The sheet or SQL table, where the domain names one after a `#`."""

    def named_part(self, parts: Collection[str]) -> str | None:
        """The file's sheet or SQL table that has the name asked for, if there is one."""
        wanted = plain_name(self.part or self.table)
        return next((part for part in parts if plain_name(part) == wanted), None)

    def only_part(self, noun: str, parts: Collection[str], usable: Collection[str]) -> str:
        """With none so named, the one part that could hold the table. Raises InputError if that would be a guess."""
        if len(usable) == 1 and not self.part:
            return next(iter(usable))
        fix = f"It has: {', '.join(parts) or 'none'}. Name one after the file, as in {self.path.name}#name."
        raise refusal(self.path, None, f'this file has no {noun} called "{self.part or self.table}".', fix)


def plain_name(name: str) -> str:
    """A name however it was typed: `Customer ID` as `customer_id`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())
