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
_FIRST_GAP, _LONGEST_GAP = 2.0, 60.0


class LiveProgress:
    """`with LiveProgress() as progress: progress.update(...)`. An update only stores numbers, so call it freely."""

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
        parts: list[str | Span] = [f"{self._label}: " if self._label else ""]
        if counts := self._counts:
            parts += [f"{counts.done}/{counts.planned} trials  ", good(f"✓ {counts.passed}  ")]
            parts += [bad(f"✗ {counts.failed}  "), warn(f"○ {counts.skipped}  " if counts.skipped else "")]
            parts.append(f"{dollars(counts.cost_usd)} so far  " if counts.cost_usd else "")
        return spans([*parts, dim(duration(1000 * (time.monotonic() - self._started)))])

    def _live(self) -> "rich.text.Text":
        counts = self._counts
        filled = _BAR_WIDTH * counts.done // counts.planned if counts and counts.planned else 0
        return coloured([Span("", "━" * filled), dim("─" * (_BAR_WIDTH - filled) + " "), *self._status()])
