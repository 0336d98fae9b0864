"""Progress on stderr: a live line on a terminal, and a line now and then in a log."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from sandtable_report.terminal.console import coloured, is_terminal, wants_colour
from sandtable_report.terminal.layout import Span, bad, dim, good, spans, warn
from sandtable_report.wording import duration
from sandtable_spec.progress import Progress
from sandtable_spec.text import dollars

if TYPE_CHECKING:
    import rich.text

_BAR_WIDTH = 16
# A log's lines start this many seconds apart, and thin out as the run goes on.
_FIRST_GAP = 2.0
_LONGEST_GAP = 60.0


class LiveProgress:
    """A context manager that shows a run's progress on stderr. An `update` only stores numbers, so call it freely."""

    def __init__(self, label: str = "") -> None:
        self._label = label
        self._counts: Progress | None = None
        self._display = ExitStack()
        self._started = time.monotonic()
        self._gap = _FIRST_GAP
        self._next_line = self._started + self._gap

    def __enter__(self) -> Self:
        if is_terminal(sys.stderr):
            from rich.console import Console
            from rich.live import Live

            self._next_line = float("inf")
            console = Console(file=sys.stderr, color_system="auto" if wants_colour(sys.stderr) else None)
            # What an agent prints goes above the live line, but a piped stdout must keep what is its own.
            live = Live(console=console, get_renderable=self._live, transient=True, redirect_stdout=sys.stdout.isatty())
            self._display.enter_context(live)
        return self

    def __exit__(self, *_: object) -> None:
        self._display.close()

    def update(self, counts: Progress) -> None:
        self._counts = counts
        if (now := time.monotonic()) >= self._next_line:
            self._gap = min(2 * self._gap, _LONGEST_GAP)
            self._next_line = now + self._gap
            print("".join(part.text for part in self._status()), file=sys.stderr, flush=True)

    def _status(self) -> list[Span]:
        parts: list[str | Span] = []
        if self._label:
            parts.append(f"{self._label}: ")
        if counts := self._counts:
            parts.append(f"{counts.done}/{counts.planned} trials  ")
            parts += [good(f"✓ {counts.passed}  "), bad(f"✗ {counts.failed}  ")]
            if counts.skipped:
                parts.append(warn(f"○ {counts.skipped}  "))
            if counts.cost_usd:
                parts.append(f"{dollars(counts.cost_usd)} so far  ")
        elapsed_ms = 1000 * (time.monotonic() - self._started)
        return spans([*parts, dim(duration(elapsed_ms))])

    def _live(self) -> "rich.text.Text":
        counts = self._counts
        filled = 0
        if counts and counts.planned:
            filled = _BAR_WIDTH * counts.done // counts.planned
        return coloured([Span("", "━" * filled), dim("─" * (_BAR_WIDTH - filled) + " "), *self._status()])
