"""What an adapter is given, and what it makes: a side of the conversation, ready to be built for each trial."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from sandtable_engine.models import ModelOptions
from sandtable_engine.trial.handle import TrialHandle
from sandtable_engine.trial.protocols import Agent, Caller, CallerBrief

Given = TypeVar("Given")
Built = TypeVar("Built")
ToolSpecs = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Options(ModelOptions):
    """The settings of one side: all that an adapter is told besides the name after its prefix.

    The engine sets `role`, and keeps the settings that are only the agent's from the other roles.
    """

    domain_folder: Path | None = None
    """Where `scripted:` looks for agents.py."""
    scripted_folders: Sequence[Path] = ()
    """Where it looks if the domain has none."""
    headers: Sequence[str] = field(default=(), repr=False)
    """Each as it was typed: `Name: value`."""
    agent_version: str | None = None
    system_prompt: str | None = None
    """The text of the user's own prompt template."""
    without_policy: bool = False


async def _nothing() -> None:
    """Most players have nothing to check or close."""


async def _no_warnings(tool_specs: ToolSpecs) -> Sequence[str]:
    """Most agents have no tools but the domain's."""
    return ()


@dataclass(frozen=True)
class Player(Generic[Given, Built]):
    """An agent or a caller: its name, and how to build it for each trial.

    Making one needs no credentials and opens no connection, so a dry run can do it.
    """

    name: str
    """As results record it: the full name, with no secret and no home path."""
    build: Callable[[Given], Built]
    identity: Mapping[str, str] = field(default_factory=dict)
    """What else a resume must match: `endpoint`, `provider`, `region`, `effort`, `file`, `code`, `version`."""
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
    timeout: float | None = None
    """The seconds that one of its tool calls may take."""

    @property
    def is_script(self) -> bool:
        """Whether it is built in or one of a domain's scripted agents, and so pays for nothing."""
        return self.name in ("noop", "reference", "scripted") or self.name.startswith("scripted:")

    may_read_scripts: bool = False
    """A task's hashes cover its script only under the scripted caller. With this, a resume must match them too."""
    review: Callable[[ToolSpecs], Awaitable[Sequence[str]]] = _no_warnings
    """Holds an agent's own tools against the domain's. It gives warnings, or raises SandtableError."""
    takes_history: bool = False
    """It goes on from the `history` of its handle or its brief, so a trial may start part-way."""
    is_paced: bool = False
    """Though it is no model, it sends its requests through `with_retries` when the concurrency is automatic."""
    is_sent_prompt: bool = False
    """Its model or its endpoint is sent the trial's prompt and tools as they are. Others are only offered them."""


AgentPlayer = Player[TrialHandle, Agent]
CallerPlayer = Player[CallerBrief, Caller]


class CallerOnly(Player[CallerBrief, Caller]):
    """A player that an adapter offers as a caller. Any other `Player` from an adapter is taken for an agent."""
