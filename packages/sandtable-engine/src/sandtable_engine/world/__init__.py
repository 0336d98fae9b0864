"""The records of a trial, and the tools that change them."""

from sandtable_engine.world.arguments import received
from sandtable_engine.world.rows import clean
from sandtable_engine.world.source import ToolSource
from sandtable_engine.world.store import Store
from sandtable_engine.world.world import World

__all__ = ["Store", "ToolSource", "World", "clean", "received"]
