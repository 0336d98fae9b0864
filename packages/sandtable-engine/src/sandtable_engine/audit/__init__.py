"""Testing a domain's tasks, and making more of them, with no model."""

from sandtable_engine.audit.correction import Correction, Mistake
from sandtable_engine.audit.expansion import expand
from sandtable_engine.audit.linting import lint
from sandtable_engine.audit.mutation import mutate
from sandtable_engine.audit.twins.parent import TaskData, texts_in

__all__ = ["Correction", "Mistake", "TaskData", "expand", "lint", "mutate", "texts_in"]
