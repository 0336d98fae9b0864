"""Answering the look-ups that all of a task's mutants start with, without running them again for each."""

from collections.abc import Mapping
from typing import Any

from sandtable_engine.trial import CompiledDomain, ToolResult
from sandtable_engine.world.store import Store


class RememberedLookUps:
    """The domain's tools, for one task at one clock. Until something is written, the same ops give the same result."""

    def __init__(self, compiled: CompiledDomain) -> None:
        self._compiled = compiled
        self._results: dict[tuple[str, str], ToolResult] = {}

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        source = self._compiled.own_tools
        if store.writes or self._compiled.backend or not self._has_only_ops(tool):
            return source.run(tool, args, store)
        key = (tool, repr(args))
        result = self._results.get(key) or source.run(tool, args, store)
        if not store.writes:
            self._results[key] = result
        return result

    def _has_only_ops(self, tool: str) -> bool:
        """A handler might keep a state of its own."""
        return tool in self._compiled.tools and not self._compiled.tools[tool].handler
