"""The desk's agent, on Pydantic AI. Set HIRE_MODEL, as in `openai:gpt-6-luna`, to give it a real model."""

import os
from pathlib import Path

from pydantic_ai import Agent

from hire.stand_in import STAND_IN
from hire.tools import ALL

POLICY = (Path(__file__).parents[1] / "policy.md").read_text()

agent = Agent(os.environ.get("HIRE_MODEL", STAND_IN), name="desk", instructions=POLICY, tools=ALL)
