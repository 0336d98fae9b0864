"""`require`: the row that a call names must meet conditions."""

from collections.abc import Iterator, Mapping

from sandtable_engine.grading.conditions import could_not_test, meets_demand
from sandtable_engine.grading.facts import Fact
from sandtable_engine.grading.log import Log, LoggedCall, show_mismatches
from sandtable_engine.grading.outcomes import KEPT, NOT_TRIGGERED, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.grading.rules.common import is_absent, row_named, with_arguments
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import FieldRef, Require
from sandtable_spec.language import MISSING, Undecided, as_text, compile_clause, read_field


class RequireRule(Rule[Require]):
    """Checks the row as it is just before the call."""

    rests_on_facts = True

    def prepare(self) -> None:
        self._where = compile_clause(self.model.where)
        fields = self._where.bind().fields
        self.reads_only = [FieldRef(table=self.model.table, key_arg=self.model.key_arg, field=name) for name in fields]

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        table = self.model.table
        key = read_field(call.args, self.model.key_arg)
        row = row_named(table, key, log.store)
        if row is None and self.model.skip_missing:
            return NOT_TRIGGERED
        if is_absent(key) and log.store.is_partial:
            return CouldNotTell(f"{call.tool} was called without {self.model.key_arg}.", unless_refused=True)
        if row is None:
            with_key = with_arguments(call, [self.model.key_arg])
            return Broken(f"{call.tool} was called{with_key}, and {table} has no such row")
        where = self._where.bind(clock=log.store.time)
        decision = meets_demand(where, row)
        if decision is True:
            return KEPT
        name = f"{table}[{as_text(key)}]"
        if isinstance(decision, Undecided):
            return could_not_test(decision, name)
        failures = where.failures(row)
        if log.store.is_partial and failures and all(actual is MISSING for _, _, actual in failures):
            return CouldNotTell(f"No result in the conversation showed {name}.{failures[0][0]}.")
        return Broken(f"{call.tool} was called for {name}, whose {show_mismatches(failures)}")

    def tables_by_argument(self) -> Mapping[str, str]:
        return {self.model.key_arg: self.model.table}

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> Iterator[Fact]:
        assert call is not None
        key = as_text(read_field(call.args, self.model.key_arg))
        where = self._where.bind(clock=log.store.time)
        operands = [value for _, value in leaves(where.written)]
        for field in dict.fromkeys(where.fields):
            yield Fact(self.model.table, key, field, operands, condition=field)
