"""What there is to show, apart from how: styled text in blocks, which become terminal lines or Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from sandtable_spec.results import Outcome
from sandtable_spec.text import printable, shorten

_MOST_MARKS = 24
_LONGEST_EXCERPT = 400


class Span(NamedTuple):
    """A piece of text in one style."""

    style: str
    text: str


# Strings are never read as markup, so anything that a user or a model wrote may go in as it is.
Text: TypeAlias = str | Span | list[str | Span]

good = partial(Span, "good")
bad = partial(Span, "bad")
warn = partial(Span, "warn")
dim = partial(Span, "dim")
bold = partial(Span, "bold")

MARKS = {"passed": good("✓"), "failed": bad("✗"), "flaky": warn("✗"), "skipped": warn("○"), "warning": warn("⚠")}


@dataclass(frozen=True)
class Block:
    """A title, a table and lines under it. Any may be left out; a block with only a title is not shown."""

    title: str = ""
    rows: Sequence[Sequence[Text]] = ()
    lines: Sequence[Text] = ()
    header: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.rows or self.lines)


def spans(text: Text) -> list[Span]:
    """The parts of `text`, made safe for one line: nothing in them can steer a terminal or pose as another line."""
    if not isinstance(text, list):
        text = [text]
    safe = []
    for part in text:
        if isinstance(part, str):
            part = Span("", part)
        if part.text:
            lines = printable(part.text).expandtabs(1).splitlines()
            safe.append(Span(part.style, " ".join(lines)))
    return safe


def plain(text: Text) -> str:
    """`text` on one safe line, without its styles."""
    return "".join(part.text for part in spans(text))


def trial_marks(outcomes: Sequence[Outcome]) -> Text:
    """A mark for each trial, as in `✓✗○`, or `✓×990 ✗×10` when there are too many to count by eye."""
    if len(outcomes) <= _MOST_MARKS:
        return [MARKS[outcome] for outcome in outcomes]
    counted: list[str | Span] = []
    for outcome, mark in MARKS.items():
        if count := outcomes.count(outcome):
            counted.append(Span(mark.style, f"{mark.text}×{count} "))
    return counted


def excerpt(text: str) -> str:
    """The start of a text, short enough to quote in a summary."""
    return shorten(text, _LONGEST_EXCERPT)
