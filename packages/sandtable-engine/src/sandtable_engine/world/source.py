"""Where a call's result comes from. Grading, storage and reports never learn which source it was."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from sandtable_engine.world.rows import copy_of
from sandtable_engine.world.store import Store


@dataclass
class ToolResult:
    """What a tool call gives back: its data, or an error that the agent may see."""

    ok: bool
    shared: Any = field(default=None, repr=False)
    """The tool's data as the world holds it, for encoding without a copy. It must not be changed: use `result`."""
    error: str | None = None
    status: int = 200
    """The HTTP status that says the same: 400 arguments, 404 no such row or tool, 409 other errors, or a fault's."""
    retry_after: float | None = None
    latency_ms: float = 0
    """A fault's delay. Whoever plays live waits it out."""

    @cached_property
    def result(self) -> Any:
        """The tool's data, yours to change; None after an error."""
        return copy_of(self.shared)

    @property
    def text(self) -> str:
        """The result or the error, as a model should read it."""
        if not self.ok:
            return f"Error: {self.error}"
        if isinstance(self.shared, str):
            return self.shared
        return json.dumps(self.shared, ensure_ascii=False)


class ToolSource(Protocol):
    """What answers a trial's calls, such as the domain's own ops and handlers."""

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        """Give the result of a call whose arguments are valid, and write the rows that it changed to `store`.

        A tool that refuses the call gives a result that is not `ok`. One that is broken raises `DomainBug`.
        """
        ...
