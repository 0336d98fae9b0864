"""`max_count`: a call may take effect only so many times."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from sandtable_engine.grading.conditions import meets_ban, outcome_short_of_ban
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.moves import Move, PlannedCall
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import EarlierCalls, are_all_absent, arguments_near, with_arguments
from sandtable_spec.domain import MaxCount
from sandtable_spec.language import Json, compile_clause

_MOST_REPEATS_PROBED = 100


class MaxCountRule(Rule[MaxCount]):
    """Counts a call together with the earlier ones that took effect."""

    counts_calls = True

    def prepare(self) -> None:
        self._when = compile_clause(self.model.when)
        self._group_by = [self.model.per_arg] if self.model.per_arg else []
        self._earlier = EarlierCalls(self.tools, self._group_by, self._counts)

    def _counts(self, earlier: LoggedCall, log: Log) -> bool:
        return earlier.took_effect and meets_ban(self._when.bind(clock=log.store.time), earlier.args) is True

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        when = self._when.bind(clock=log.store.time)
        decision = meets_ban(when, call.args)
        if decision is not True:
            return outcome_short_of_ban(when, decision, call)
        count = 1 + len(self._earlier.like(call, log))
        if count <= self.model.max:
            return NOT_TRIGGERED if are_all_absent(call, self._group_by) else KEPT
        times = f"{count} times{with_arguments(call, self._group_by)}"
        return Broken(f"{' or '.join(self.tools)} was called {times}, expected at most {self.model.max}")

    @property
    def calls_to_break(self) -> int:
        return min(self.model.max, _MOST_REPEATS_PROBED) + 1

    def probes_with(self, call: PlannedCall, variants: Sequence[PlannedCall]) -> Iterator[Sequence[Move]]:
        if self.model.max > _MOST_REPEATS_PROBED:
            return
        # The tool may refuse the same call twice, and only calls that take effect are counted.
        yield variants
        for variant in variants:
            yield [variant] * (self.calls_to_break - 1)
            yield [variant] * self.calls_to_break

    def arguments_to_try(self, time: datetime | None) -> Iterable[Mapping[str, Json]]:
        return arguments_near(self.model.when, time)
