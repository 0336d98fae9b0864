"""Testing a domain's tasks, with no model."""

from sandtable_engine.audit.linting import lint

__all__ = ["lint"]
