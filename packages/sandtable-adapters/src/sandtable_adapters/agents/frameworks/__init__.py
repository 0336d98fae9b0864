"""Agents that are built on a framework, taken as they are."""

from sandtable_adapters.agents.frameworks.table import adapt

__all__ = ["adapt"]
