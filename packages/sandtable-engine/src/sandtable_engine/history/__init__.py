"""A folder's runs over time: finding them, and telling when each task broke."""

from sandtable_engine.history.reading import read_history

__all__ = ["read_history"]
