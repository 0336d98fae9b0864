"""What has been said and spent in trials that have not ended, written down as it happens."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from sandtable_engine.models.reply_log import StoredReply
from sandtable_engine.runs.storage.journal import read_journal
from sandtable_spec.results import Event, Side, Tokens, Trial

TURNS = "turns.jsonl"


class TurnLine(BaseModel):
    """One line of the turn journal: what a trial has added since its last line."""

    model_config = ConfigDict(defer_build=True)

    run: str
    task: str
    trial: int
    attempt: int
    """How many attempts at this trial were stored when it began. Once there are more, the line's usage is in those."""
    clock: str | None = None
    first: bool = False
    """The trial was begun, or begun again, with this line."""
    events: list[Event] = []
    usage: tuple[Side, str, Tokens] | None = None
    """One model call: its side, its model and its tokens."""
    usd: float | None = None
    replies: list[StoredReply] = []
    start_afresh: bool = False
    """The trial was skipped for what was said in it, so its replies so far are not to be used again."""
    carried_over: Trial | None = None
    """A part-played trial from results that came without their turn journal."""

    @property
    def key(self) -> tuple[str, int]:
        return self.task, self.trial


def read_turns(folder: Path) -> Iterator[TurnLine]:
    """The lines of a folder's turn journal, or none if it has none."""
    fix = "Delete that line. The model call on it is then neither counted nor used again."
    return read_journal(folder / TURNS, TurnLine, "a turn of a trial", fix)
