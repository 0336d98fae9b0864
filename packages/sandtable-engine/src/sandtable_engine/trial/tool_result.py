"""What a tool call gives back."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sandtable_engine.world.rows import copy_of


@dataclass
class ToolResult:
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
        return self.shared if isinstance(self.shared, str) else json.dumps(self.shared, ensure_ascii=False)
