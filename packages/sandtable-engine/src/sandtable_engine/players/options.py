"""What an adapter is told besides the name after its prefix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sandtable_engine.models import ModelOptions


@dataclass(frozen=True)
class Options(ModelOptions):
    """The command's flags. The registry sets `role`, and keeps those that are the agent's from the other roles."""

    domain_folder: Path | None = None
    """Where `scripted:` looks for agents.py."""
    headers: Sequence[str] = field(default=(), repr=False)
    """Each as it was typed: `Name: value`."""
    agent_version: str | None = None
    system_prompt: str | None = None
    """The text of the user's own prompt template."""
    without_policy: bool = False
