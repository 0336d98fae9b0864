"""Wording that every wheel shares."""

import re
from collections.abc import Sequence

from sandtable_spec.surrogates import SURROGATES

# C0 and C1 controls but for tab and newline, the bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069{SURROGATES}\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break an XML file, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """A count with its noun: `1 task`, `2 tasks`. Give `nouns` if the plural is irregular."""
    if count == 1:
        return f"{count} {noun}"
    return f"{count} {nouns or noun + 's'}"


def percent(rate: float | None) -> str:
    """A rate as a percentage: `37.5%` or `n/a`. Only a perfect rate reads 100.0%, and only none at all 0.0%."""
    if rate is None:
        return "n/a"
    if 0 < rate < 1:
        rate = min(max(rate, 0.001), 0.999)
    return f"{rate:.1%}"


def dollars(usd: float | None) -> str:
    """A cost in dollars: `$12.40`, `$0.0036` or `n/a`."""
    if usd is None:
        return "n/a"
    if usd >= 1 or usd == 0:
        return f"${usd:,.2f}"
    if usd >= 0.0001:
        return f"${usd:.4f}"
    return "<$0.0001"


def shorten(text: str, most: int = 200) -> str:
    """The text, cut to `most` characters with an ellipsis if it is longer."""
    if len(text) <= most:
        return text
    return text[: most - 1] + "…"


def names(items: Sequence[str], most: int = 8) -> str:
    """A list of names that is cut short if it is long: `a, b and 12 more`."""
    listed = ", ".join(items[:most])
    if len(items) > most:
        listed += f" and {len(items) - most} more"
    return listed
