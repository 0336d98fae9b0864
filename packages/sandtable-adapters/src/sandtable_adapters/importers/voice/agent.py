"""A voice agent with its tools and tests, in a form that no longer depends on its platform."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class VoiceTool:
    """A tool, under the name that it has on the platform."""

    name: str
    kind: Literal["function", "end", "transfer"] = "function"
    description: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    """As a domain writes them."""
    ignored: list[str] = field(default_factory=list)
    """Fields that the platform sends and that are no params."""
    destinations: list[tuple[str, str]] = field(default_factory=list)
    """Where a transfer may go, and when. An empty target is one that is only settled during the phone call."""
    http: dict[str, Any] | None = None
    aliases: list[str] = field(default_factory=list)
    """Its id, and any other name by which a test may refer to it."""
    notes: list[str] = field(default_factory=list)


@dataclass
class ArgumentTest:
    """What a test asks of one argument: a value, or a match of the whole of it to a pattern."""

    path: str
    value: Any
    is_pattern: bool = False


@dataclass
class Mock:
    """What a test has a tool answer."""

    tool: str
    result: Any
    arguments: list[ArgumentTest] = field(default_factory=list)


@dataclass
class ToolCheck:
    """A test's demand that a tool is called, or that it is not."""

    tool: str
    arguments: list[ArgumentTest] = field(default_factory=list)
    is_forbidden: bool = False


@dataclass
class VoiceTest:
    """One of the platform's tests."""

    name: str
    file: str
    goal: str = ""
    lines: list[str] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)
    max_turns: int | None = None
    mocks: list[Mock] = field(default_factory=list)
    checks: list[ToolCheck] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class VoiceAgent:
    """All that a platform's reader finds of one agent."""

    name: str
    prompts: list[str]
    opening: str | None
    """Its first line. Empty if the caller speaks first, and None if the agent opens in its own words."""
    tools: list[VoiceTool]
    tests: list[VoiceTest]
