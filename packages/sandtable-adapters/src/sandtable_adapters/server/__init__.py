"""The served world, for agents that call their own tools: REST, MCP and a webhook on one port."""

from importlib.util import find_spec

from sandtable_adapters.extras import how_to_install
from sandtable_spec import SandtableError

if not all(map(find_spec, ("mcp", "starlette", "uvicorn"))):
    raise SandtableError(f"Serving needs a library that is missing.\n  {how_to_install('mcp')}")

from sandtable_adapters.server.app import WorldApp
from sandtable_adapters.server.for_run import served
from sandtable_adapters.server.guard import Guard
from sandtable_adapters.server.listener import Listener
from sandtable_adapters.server.service import Service
from sandtable_adapters.server.sessions import Sessions

__all__ = ["Guard", "Listener", "Service", "Sessions", "WorldApp", "served"]
