"""What the module of each framework provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sandtable_adapters.agents.frameworks.session import Session
from sandtable_adapters.agents.frameworks.tools import OwnTool, drift, refusal
from sandtable_adapters.extras import version_warnings
from sandtable_engine.trial import TrialHandle
from sandtable_spec import SandtableError


class FrameworkAgent(ABC):
    """A framework's agent, which all the trials of a run share. The user's object is never changed."""

    name: str
    extra: ClassVar[str]
    """The extra of sandtable-adapters that holds the framework's tested versions."""

    @abstractmethod
    async def tools(self) -> list[OwnTool]:
        """Each tool that can be seen before a conversation, those of the agents that it hands over to included."""

    @abstractmethod
    async def build(self, trial: TrialHandle) -> Session:
        """Its side of one conversation, with a memory of its own."""

    async def review(self, tool_specs: Sequence[Mapping[str, Any]]) -> list[str]:
        """Warnings of an untested version, and of tools that differ from the domain's.

        Raises SandtableError if the domain lacks one of the tools.
        """
        schemas = {spec["name"]: spec["input_schema"] for spec in tool_specs}
        tools = await self.tools()
        if why := refusal(tools, schemas):
            raise SandtableError(why)
        warnings = [drift(tool, schemas[tool.name]) for tool in tools if tool.name in schemas]
        return [*version_warnings(self.extra), *dict.fromkeys(filter(None, warnings))]
