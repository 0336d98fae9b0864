"""The adapters that are not models: agents over HTTP and in Python, a domain's scripted agents, and a human caller."""

from sandtable_adapters.agents.http_agent import http
from sandtable_adapters.agents.human_caller import human
from sandtable_adapters.agents.python_source import python, scripted

__all__ = ["http", "human", "python", "scripted"]
