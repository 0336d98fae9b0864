"""What can go wrong in a trial, sorted by what it means for the verdict."""

from collections.abc import Iterable

from sandtable_spec import SandtableError


class ToolError(Exception):
    """An error that a tool's handler raises for the agent to see. The call changes nothing."""


class PlayError(SandtableError):
    """An error that keeps a side from going on: the network, a timeout, a malformed answer. The trial is skipped."""


class FatalError(PlayError):
    """An error that every other trial would meet too, such as a bad key. The run stops, and can be resumed."""


class CallerFailure(PlayError):
    """An error that is the caller's own doing: it will not keep to its brief, or says nothing."""


class AgentFailure(SandtableError):
    """An error that is the agent's own doing: an overflow, a refusal, silence. The trial fails its `runtime` check."""


class DomainBug(SandtableError):
    """An error in a handler, an `assert` or a pattern. The trial is skipped, and the agent never sees why."""


def bulleted(reasons: Iterable[str]) -> str:
    """The reasons for an error as a list, to follow the colon of its first line."""
    return "".join(f"\n  - {reason}" for reason in reasons)
