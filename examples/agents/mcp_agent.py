"""An agent that gets its tools from an MCP server, through the official client.

sandtable run examples/freight -t book-at-posted-rate -u scripted -a examples/agents/mcp_agent.py --serve
"""

import asyncio
import json

from mcp import Client
from python_agent import Agent


class McpAgent(Agent):
    def __init__(self, trial):
        super().__init__(trial)
        if trial.world is None:
            raise RuntimeError("This agent needs --serve.")
        self.server_url = trial.world["mcp"]

    def call(self, tool, **arguments):
        return asyncio.run(self.call_over_mcp(tool, arguments))

    async def call_over_mcp(self, tool, arguments):
        async with Client(self.server_url) as client:
            result = await client.call_tool(tool, arguments)
        return None if result.is_error else json.loads(result.content[0].text)
