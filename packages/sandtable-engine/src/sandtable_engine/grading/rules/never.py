"""`never`: a call must not be attempted."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sandtable_engine.grading.conditions import meets_ban, outcome_short_of_ban
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import EVERY_ARGUMENT, arguments_near
from sandtable_spec.domain import Never
from sandtable_spec.language import Json, compile_clause


class NeverRule(Rule[Never]):
    """Forbids every call to a tool, or those whose arguments meet `when`."""

    def prepare(self) -> None:
        self._when = compile_clause(self.model.when)
        # With no conditions, it makes no difference what the arguments were.
        self.checks_invalid_calls = not self.model.when
        self.reads_only = [EVERY_ARGUMENT]

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        when = self._when.bind(clock=log.store.time)
        decision = meets_ban(when, call.args)
        if decision is True:
            return Broken(f"{call.tool} was called with {show(call.args)}")
        return outcome_short_of_ban(when, decision, call)

    def arguments_to_try(self, time: datetime | None) -> Iterable[Mapping[str, Json]]:
        return arguments_near(self.model.when, time)
