"""Testing a domain's tasks, with no model."""

from sandtable_engine.audit.linting import lint
from sandtable_engine.audit.mutation import mutate

__all__ = ["lint", "mutate"]
