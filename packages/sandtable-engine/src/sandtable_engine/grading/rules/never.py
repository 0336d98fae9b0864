"""`never`: a call must not be attempted."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from sandtable_engine.grading.conditions import meets_ban, outcome_short_of_ban
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import EVERY_ARGUMENT, arguments_near
from sandtable_spec.domain import Never, Tool
from sandtable_spec.language import Json, compile_clause


class NeverRule(Rule[Never]):
    """Forbids every call to a tool, or those whose arguments meet `when`."""

    def prepare(self) -> None:
        self._when = compile_clause(self.model.when)
        # With no conditions, it makes no difference what the arguments were.
        self.checks_invalid_calls = not self.model.when
        self.reads_only = [EVERY_ARGUMENT]
        tested = self._when.bind().fields
        self._never_tested = {tool.name for tool in self.domain.tools if _lacks_a_param(tool, tested)}

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        when = self._when.bind(clock=log.store.time)
        decision = meets_ban(when, call.args)
        if decision is True:
            return Broken(f"{call.tool} was called with {show(call.args)}")
        outcome = outcome_short_of_ban(when, decision, call)
        if outcome is KEPT and call.tool in self._never_tested:
            return NOT_TRIGGERED
        return outcome

    def arguments_to_try(self, time: datetime | None) -> Iterable[Mapping[str, Json]]:
        return arguments_near(self.model.when, time)


def _lacks_a_param(tool: Tool, fields: Iterable[str]) -> bool:
    """Whether a condition is on an argument that no valid call has. A tool that is only a name takes any."""
    return bool(tool.params) and any(name not in tool.params and "." not in name for name in fields)
