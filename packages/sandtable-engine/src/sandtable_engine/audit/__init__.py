"""Testing a domain's tasks, and making more of them, with no model."""

from sandtable_engine.audit.expansion import expand
from sandtable_engine.audit.linting import lint
from sandtable_engine.audit.mutation import mutate

__all__ = ["expand", "lint", "mutate"]
