"""How far a run has got: what the engine reports, and the terminal shows."""

from typing import NamedTuple


class Progress(NamedTuple):
    """The counts and cost of a run's trials so far."""

    done: int
    planned: int
    passed: int
    failed: int
    skipped: int
    cost_usd: float | None
