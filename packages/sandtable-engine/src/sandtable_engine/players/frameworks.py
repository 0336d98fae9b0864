"""Agents that are a framework's objects. The engine knows no framework: it asks the adapters that are installed."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sandtable_engine.players.player import ToolSpecs
from sandtable_engine.plugins import installed_plugins
from sandtable_engine.trial import Agent, TrialHandle

GROUP = "sandtable.frameworks"


class AdaptedAgent(Protocol):
    """A framework's agent, as an adapter offers it."""

    name: str

    async def build(self, trial: TrialHandle) -> Agent: ...

    async def review(self, tool_specs: ToolSpecs) -> Sequence[str]: ...


def adapt_framework(candidate: object) -> AdaptedAgent | None:
    """What an adapter makes of an object, or None if it is no framework's agent."""
    if inspect.isclass(candidate) or inspect.isroutine(candidate):
        return None
    for entry in installed_plugins(GROUP):
        adapted: AdaptedAgent | None = entry.load()(candidate)
        if adapted:
            return adapted
    return None


def where_defined(agent: object) -> tuple[str | None, Path | None]:
    """An object's name as `module:name`, and that module's file. Both are None unless a module has it as a global."""
    # Modules are listed as they finish loading, so the one that made it comes before any that imports it.
    modules = sorted(sys.modules.items(), key=lambda item: item[0] == "__main__")
    for module_name, module in modules:
        names = vars(module) if inspect.ismodule(module) else {}
        for name, value in list(names.items()):
            if value is agent and names.get("__file__"):
                return f"{module_name}:{name}", Path(names["__file__"])
    return None, None
