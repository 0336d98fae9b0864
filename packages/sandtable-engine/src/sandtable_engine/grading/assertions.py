"""The `assert` rule: what its expression can read, and how a false one explains itself."""

import re
from datetime import datetime

from sandtable_engine.grading.call_rules import CallRule, Kept
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.world.rows import Row
from sandtable_spec.domain import Assert
from sandtable_spec.language import EvaluationError, as_text, compile_expression, format_clock

_MOST_FACTS = 6
_LONGEST_SHOWN = 100


class _Reading:
    """The names of one evaluation. It notes what the expression looked at, to show if it comes out false."""

    def __init__(self, call: LoggedCall, log: Log, with_calls: bool) -> None:
        self._call, self._store = call, log.store
        self._rows: dict[str, Row | None] = {}
        self._spans: dict[str, None] = {}
        self.names: dict[str, object] = {
            "args": call.args,
            "context": log.context,
            "row": self._row,
            "rows": lambda table: [row for _, row in log.store.find(table)],
            "hours_between": self._hours_between,
        }
        if time := log.store.time:
            self.names |= {"now": format_clock(time), "today": time.date().isoformat()}
        if with_calls:
            calls = self.names["calls"] = log.memos.setdefault("calls as data", [])
            calls += [
                {"name": c.tool, "tool": c.tool, "args": c.args, "ok": c.ok, "result": c.result, "error": c.error}
                for c in log.calls[len(calls) :]
            ]

    def _row(self, table: str, key: object) -> Row | None:
        row = self._rows[f"{table}[{as_text(key)}]"] = self._store.get(table, key)
        return row

    def _hours_between(self, start: str, end: str) -> float:
        hours = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() / 3600
        self._spans[f"{start} to {end} is {as_text(round(hours, 2))} hours"] = None
        return hours

    def facts(self, words: set[str]) -> list[str]:
        fields = [
            f"{name}.{field} is {show(value)}"
            for name, row in self._rows.items()
            for field, value in (row or {}).items()
            if field in words and self._call.args.get(field) != value
        ]
        missing = [f"{name} does not exist" for name, row in self._rows.items() if row is None]
        return [*self._spans, *fields, *missing][:_MOST_FACTS]


def assertion(rule: Assert) -> CallRule:
    expression, that = compile_expression(rule.that), " ".join(rule.that.split())
    words = set(re.findall(r"\w+", that))
    # A long expression explains less than the rule's description, which is shown beside the detail.
    conclusion = f"so this is false: {that}" if len(that) <= _LONGEST_SHOWN else "which the rule does not allow"

    def check(call: LoggedCall, log: Log) -> str | Kept:
        reading = _Reading(call, log, "calls" in expression.names)
        try:
            if expression(reading.names):
                return Kept.CHECKED
        except EvaluationError as error:
            raise EvaluationError(f"{error} (on {call.tool} with {show(call.args)})") from None
        when = f" when {', '.join(facts)}" if (facts := reading.facts(words)) else ""
        return f"{call.tool} was called with {show(call.args)}{when}, {conclusion}"

    return check
