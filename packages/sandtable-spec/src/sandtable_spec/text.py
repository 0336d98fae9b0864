"""Wording that every wheel shares."""

import re
from collections.abc import Sequence

# C0 and C1 controls but for tab and newline, the bidirectional overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break an XML file, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """`1 task`, `2 tasks`."""
    return f"{count} {noun if count == 1 else nouns or noun + 's'}"


def percent(rate: float | None) -> str:
    """`37.5%` or `n/a`. Only a perfect rate reads 100.0%, and only none at all 0.0%."""
    if rate is None:
        return "n/a"
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


def dollars(usd: float | None) -> str:
    """`$12.40`, `$0.0036` or `n/a`."""
    if usd is None:
        return "n/a"
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}" if usd >= 0.0001 else "<$0.0001"


def shorten(text: str, most: int = 200) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def names(items: Sequence[str], most: int = 8) -> str:
    """`a, b and 12 more`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
