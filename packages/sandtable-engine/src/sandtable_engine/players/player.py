"""A side of the conversation, ready to be built for each trial."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sandtable_engine.trial.handle import TrialHandle
from sandtable_engine.trial.protocols import Agent, Caller, CallerBrief

Given = TypeVar("Given")
Built = TypeVar("Built")


async def _nothing() -> None:
    """Most players have nothing to check or close."""


@dataclass(frozen=True)
class Player(Generic[Given, Built]):
    """Making one needs no credentials and opens no connection, so a dry run can do it."""

    name: str
    """As results record it: the full name, with no secret and no home path."""
    build: Callable[[Given], Built]
    identity: Mapping[str, str] = field(default_factory=dict)
    """What else a resume must match: `endpoint`, `provider`, `region`, `effort`, `file` (a hash), `version`."""
    models: Sequence[str] = ()
    """The models that it pays for, named as in usage and prices."""
    secrets: Sequence[str] = field(default=(), repr=False)
    """Keys, header values and passwords, to be struck from any error that is stored or shown."""
    check: Callable[[], Awaitable[None]] = _nothing
    """Raises SandtableError if it cannot start. Spends nothing."""
    close: Callable[[], Awaitable[None]] = _nothing
    """Drops its connections at the end of a run. It may be used again afterwards."""
    system_prompt: str | None = None
    """The user's own prompt template, stored with the run."""
    without_policy: bool = False
    one_at_a_time: bool = False
    """A person can hold only one conversation at once."""


AgentPlayer = Player[TrialHandle, Agent]
CallerPlayer = Player[CallerBrief, Caller]
