"""What has been said and spent in trials that have not ended, written down as it happens."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from sandtable_engine.models.reply_log import StoredReply
from sandtable_engine.runs.storage.journal import read_journal
from sandtable_spec.results import Event, PutBack, Side, Tokens, Trial

TURNS = "turns.jsonl"


@dataclass(slots=True)
class TurnLine:
    """One line of the turn journal: what a trial has added since its last line.

    One is made for every model call, so it is checked only when it is read.
    """

    run: str
    task: str
    trial: int
    attempt: int
    """How many attempts at this trial were stored when it began. Once there are more, the line's usage is in those."""
    clock: str | None = None
    first: bool = False
    """The trial was begun, or begun again, with this line."""
    events: list[Event] = field(default_factory=list)
    put_back: PutBack | None = None
    usage: tuple[Side, str, Tokens] | None = None
    """One model call: its side, its model and its tokens."""
    usd: float | None = None
    replies: list[StoredReply] = field(default_factory=list)
    start_afresh: bool = False
    """The trial was skipped for what was said in it, so its replies so far are not to be used again."""
    carried_over: Trial | None = None
    """A part-played trial from results that came without their turn journal."""

    @property
    def key(self) -> tuple[str, int]:
        return self.task, self.trial

    def json(self) -> bytes:
        return _adapter().serializer.to_json(self, by_alias=True)

    @staticmethod
    def from_json(json: str | bytes) -> "TurnLine":
        return _adapter().validate_json(json)


@cache
def _adapter() -> TypeAdapter[TurnLine]:
    return TypeAdapter(TurnLine)


def read_turns(folder: Path) -> Iterator[TurnLine]:
    """The lines of a folder's turn journal, or none if it has none."""
    fix = "Delete that line. The model call on it is then neither counted nor used again."
    return read_journal(folder / TURNS, TurnLine.from_json, "a turn of a trial", fix)
