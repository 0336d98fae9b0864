"""The records of a trial, and the tools that change them."""

from sandtable_engine.world.arguments import received
from sandtable_engine.world.source import ToolSource
from sandtable_engine.world.store import Store
from sandtable_engine.world.world import World
from sandtable_spec.surrogates import clean

__all__ = ["Store", "ToolSource", "World", "clean", "received"]
