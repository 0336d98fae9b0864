"""Which framework an object belongs to. None is imported here: a user who has such an object has imported it."""

import importlib
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sandtable_adapters.agents.frameworks.base import FrameworkAgent

# Our module for each framework, with the module and the name of the class that its agents have.
_FRAMEWORKS = {
    "langgraph": ("langgraph.pregel", "Pregel"),
    "openai_agents": ("agents.agent", "Agent"),
    "pydantic_ai": ("pydantic_ai.agent.abstract", "AbstractAgent"),
}


def adapt(candidate: object) -> "FrameworkAgent | None":
    """A framework's agent made ready for trials, or None if the object is no such thing."""
    for ours, (module, name) in _FRAMEWORKS.items():
        if isinstance(candidate, getattr(sys.modules.get(module), name, ())):
            adapted: FrameworkAgent = importlib.import_module(f"{__package__}.{ours}").Adapted(candidate)
            return adapted
    return None
