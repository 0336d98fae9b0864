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
    parts = (Span("", part) if isinstance(part, str) else part for part in (text if isinstance(text, list) else [text]))
    return [Span(style, " ".join(printable(words).expandtabs(1).splitlines())) for style, words in parts if words]


def trial_marks(outcomes: Sequence[Outcome]) -> Text:
    """`✓✗○`, or `✓×990 ✗×10` when there are too many to count by eye."""
    if len(outcomes) <= _MOST_MARKS:
        return [MARKS[outcome] for outcome in outcomes]
    counted = [(mark, count) for name, mark in MARKS.items() if (count := outcomes.count(name))]
    return [Span(mark.style, f"{mark.text}×{count} ") for mark, count in counted]


def excerpt(text: str) -> str:
    return shorten(text, _LONGEST_EXCERPT)
