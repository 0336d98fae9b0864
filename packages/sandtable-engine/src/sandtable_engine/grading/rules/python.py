"""`python`: the user's own function finds nothing wrong with the finished conversation."""

from collections.abc import Iterator, Sequence

from sandtable_engine.grading.conversation import PythonFunction
from sandtable_engine.grading.facts import Fact, fields_in, rows_read_by
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.moves import Move, PlannedConversation
from sandtable_engine.grading.outcomes import Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import PythonCheck


class PythonCheckRule(Rule[PythonCheck]):
    """Calls the function once, at the end."""

    rests_on_facts = True

    def prepare(self) -> None:
        self._function = PythonFunction(self.model.function, self.domain.folder)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        yield self._function.check(self.id, log)

    def probes(self, reference: PlannedConversation) -> Iterator[Sequence[Move]]:
        return reference.with_one_move_changed()

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> Iterator[Fact]:
        """Any field of any row that the function reads."""
        sent = [value for _, value in leaves([each.args for each in log.calls])]
        for (table, key), row in rows_read_by(lambda watched: list(self.check_end(watched)), log).items():
            for field, _ in fields_in(row):
                yield Fact(table, key, field, sent, condition=field)
