"""`python`: the user's own function finds nothing wrong with the finished conversation."""

from collections.abc import Iterator, Sequence

from sandtable_engine.grading.conversation import PythonFunction
from sandtable_engine.grading.log import Log
from sandtable_engine.grading.moves import Move, PlannedConversation
from sandtable_engine.grading.outcomes import Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_spec.domain import PythonCheck


class PythonCheckRule(Rule[PythonCheck]):
    """Calls the function once, at the end."""

    def prepare(self) -> None:
        self._function = PythonFunction(self.model.function, self.domain.folder)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        yield self._function.check(self.id, log)

    def probes(self, reference: PlannedConversation) -> Iterator[Sequence[Move]]:
        return reference.with_one_move_changed()
