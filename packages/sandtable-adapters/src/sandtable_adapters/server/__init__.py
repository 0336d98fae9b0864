"""The served world, for agents that call their own tools: REST, MCP and a webhook on one port."""

from sandtable_adapters.server.app import WorldApp
from sandtable_adapters.server.for_run import served
from sandtable_adapters.server.guard import Guard
from sandtable_adapters.server.listener import Listener
from sandtable_adapters.server.service import Service
from sandtable_adapters.server.sessions import Sessions

__all__ = ["Guard", "Listener", "Service", "Sessions", "WorldApp", "served"]
