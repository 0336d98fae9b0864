"""The records of a trial, and the tools that change them."""

from sandtable_engine.world.arguments import received
from sandtable_engine.world.backend import RowState, open_backend
from sandtable_engine.world.declining import is_look_up
from sandtable_engine.world.rows import plain
from sandtable_engine.world.source import ToolResult, ToolSource
from sandtable_engine.world.store import Store, Write
from sandtable_engine.world.world import World

__all__ = [
    "RowState",
    "Store",
    "ToolResult",
    "ToolSource",
    "World",
    "Write",
    "is_look_up",
    "open_backend",
    "plain",
    "received",
]
