"""The records of a trial, and the tools that change them."""

from sandtable_engine.world.world import World

__all__ = ["World"]
