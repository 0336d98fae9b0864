"""An agent built on Pydantic AI, given the trial's prompt and tools.

pip install 'pydantic-ai-slim[openai]'
export OPENAI_API_KEY=...
sandtable run examples/freight -t book-at-posted-rate -u scripted -a examples/agents/pydantic_ai_agent.py
"""

import os

from pydantic_ai import Agent, Tool

MODEL = os.environ.get("AGENT_MODEL", "openai:gpt-6-luna")


def as_tool(trial, spec):
    async def call(**arguments):
        return (await trial.acall(spec["name"], arguments)).text

    return Tool.from_schema(call, spec["name"], spec["description"], spec["input_schema"], sequential=True)


class FreightAgent:
    def __init__(self, trial):
        self.trial = trial
        self.agent = Agent(MODEL, instructions=trial.system_prompt, tools=[as_tool(trial, t) for t in trial.tools])
        self.history = []

    async def reply(self, message):
        result = await self.agent.run(message, message_history=self.history)
        self.history = result.all_messages()
        used = result.usage
        self.trial.record_usage(
            MODEL.partition(":")[2],
            calls=used.requests,
            input=used.input_tokens - used.cache_read_tokens - used.cache_write_tokens,
            output=used.output_tokens,
            cache_read=used.cache_read_tokens,
            cache_write=used.cache_write_tokens,
        )
        return result.output
