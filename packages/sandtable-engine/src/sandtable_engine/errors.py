"""What can go wrong in a trial, sorted by what it means for the verdict."""

from sandtable_spec import SandtableError


class ToolError(Exception):
    """Raised by a tool's handler for an error that the agent should see. The call changes nothing."""


class PlayError(SandtableError):
    """A side could not go on: network, timeout, a malformed answer. The trial is skipped with this message."""


class FatalError(PlayError):
    """Every other trial would meet this too: a bad key, an unknown model, a spent quota. The run stops, resumable."""


class AgentFailure(SandtableError):
    """The agent's own doing: context overflow, a refusal, no answer. The trial fails its `runtime` check."""


class DomainBug(SandtableError):
    """A handler, an `assert` or a pattern is broken. The trial is skipped, and the agent never sees why."""
