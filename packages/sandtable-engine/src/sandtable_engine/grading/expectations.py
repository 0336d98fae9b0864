"""A task's expectations, compiled into functions from a finished trial to a check."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from sandtable_engine.grading.end_state import compare_end_states, own_changes
from sandtable_engine.grading.log import Log, show, show_mismatches
from sandtable_engine.world.store import net_changes
from sandtable_spec.domain import CallPattern, Domain, Expect, StateExpectation
from sandtable_spec.language import Matcher, as_text, compile_clause, resolve_text, resolve_values
from sandtable_spec.results import Check, CheckKind
from sandtable_spec.text import plural, shorten

Expectation = Callable[[Log], Check]


def compile_expectations(
    expect: Expect, domain: Domain, time: datetime | None, reference_log: Callable[[], Log]
) -> list[Expectation]:
    expectations = [_state(number, state, time) for number, state in enumerate(expect.state, 1)]
    expectations += [_called(pattern, time) for pattern in expect.called]
    expectations += [_not_called(pattern, time) for pattern in expect.not_called]
    expectations += [_reply(phrase, time) for phrase in expect.reply_includes]
    if expect.only_changes is not None:
        expectations.append(_only_changes(expect.only_changes))
    if expect.matches_reference:
        expectations.append(_matches_reference(domain, reference_log))
    return expectations


class _Outcomes:
    """The two checks that one expectation can give."""

    def __init__(self, name: str, kind: CheckKind, expected: str) -> None:
        self._expected = expected
        self.passed = Check(id=name, kind=kind, passed=True, detail=expected)

    def failed(self, actual: str, event_index: int | None = None) -> Check:
        detail = f"expected {self._expected}, but {actual}"
        return self.passed.replace(
            passed=False, detail=detail, expected=self._expected, actual=actual, event_index=event_index
        )


def _conditions(where: Matcher) -> str:
    return f" with {show(where.written, 400)}" if where.written else ""


def _nearest(where: Matcher, candidates: Iterable[tuple[Any, Any]]) -> tuple[Any, str] | None:
    """Of some (label, row) pairs that miss the conditions, the one that misses fewest, and how."""
    misses = [(label, failures) for label, row in candidates if (failures := where.failures(row))]
    if not misses:
        return None
    label, failures = min(misses, key=lambda miss: len(miss[1]))
    return label, show_mismatches(failures)


def _state(number: int, state: StateExpectation, time: datetime | None) -> Expectation:
    if state.key is not None:
        return _keyed_state(number, state, time)
    where, table, count = compile_clause(state.where).bind(clock=time), state.table, state.count
    rows = "a row" if count is None else f"exactly {plural(count, 'row')}" if count else "no row"
    outcomes = _Outcomes(f"state:{table}#{number}", "state", f"{rows} in {table}{_conditions(where)}")

    def check(log: Log) -> Check:
        keys = [key for key, _ in islice(log.store.find(table, where), 1 if count is None else None)]
        if len(keys) == (1 if count is None else count):
            return outcomes.passed
        if keys:
            return outcomes.failed(f"found {len(keys)}: {shorten(', '.join(keys))}")
        changed = [(w.key, w.after) for w in net_changes(log.store.writes) if w.table == table and w.after]
        if nearest := _nearest(where, changed):
            return outcomes.failed(f"found 0; in {table}[{nearest[0]}], {nearest[1]}")
        return outcomes.failed(f"found 0, and no row of {table} was added or changed")

    return check


def _keyed_state(number: int, state: StateExpectation, time: datetime | None) -> Expectation:
    fields = compile_clause(state.fields).bind(clock=time)
    key = as_text(resolve_values(state.key, time))
    name, absent = f"{state.table}[{key}]", state.count == 0
    # The id holds the key as written, so that it is the same at every clock.
    check_id = f"state:{state.table}[{as_text(state.key)}]#{number}"
    outcomes = _Outcomes(check_id, "state", f"no row {name}" if absent else name + _conditions(fields))

    def check(log: Log) -> Check:
        row = log.store.get(state.table, key)
        if row is None:
            return outcomes.passed if absent else outcomes.failed("there is no such row")
        if absent:
            return outcomes.failed(f"it exists: {show(row)}")
        wrong = [f"{field} is {show(actual)}" for field, _, actual in fields.failures(row)]
        return outcomes.failed("; ".join(dict.fromkeys(wrong))) if wrong else outcomes.passed

    return check


def _called(pattern: CallPattern, time: datetime | None) -> Expectation:
    args = compile_clause(pattern.args).bind(clock=time)
    outcomes = _Outcomes(f"called:{pattern.tool}", "called", f"a successful {pattern.tool}{_conditions(args)}")

    def check(log: Log) -> Check:
        calls = log.calls_to(pattern.tool)
        matching = [call for call in calls if args.matches(call.args)]
        if any(call.ok for call in matching):
            return outcomes.passed
        if matching:
            return outcomes.failed(f"it failed: {shorten(matching[-1].error or '')}", matching[-1].event_index)
        if nearest := _nearest(args, [(call.event_index, call.args) for call in calls]):
            return outcomes.failed(f"in the nearest call, {nearest[1]}", nearest[0])
        return outcomes.failed("it was never called")

    return check


def _not_called(pattern: CallPattern, time: datetime | None) -> Expectation:
    args = compile_clause(pattern.args).bind(clock=time)
    outcomes = _Outcomes(f"not_called:{pattern.tool}", "not_called", f"no {pattern.tool}{_conditions(args)}")

    def check(log: Log) -> Check:
        call = next((call for call in log.calls_to(pattern.tool) if args.matches(call.args)), None)
        return outcomes.failed(f"it was called with {show(call.args)}", call.event_index) if call else outcomes.passed

    return check


def _reply(written: str, time: datetime | None) -> Expectation:
    phrase = resolve_values(resolve_text(written, time), time)
    outcomes = _Outcomes(f"reply:{written}", "reply", f"the agent to say {show(phrase)}")

    def check(log: Log) -> Check:
        if any(line.said.includes(phrase) for line in log.agent_lines):
            return outcomes.passed
        last = f"; its last words were {show(log.agent_lines[-1].said.text)}" if log.agent_lines else ""
        return outcomes.failed(f"it never did{last}")

    return check


def _only_changes(tables: list[str]) -> Expectation:
    allowed = f"changes only to {', '.join(tables)}" if tables else "no change to any table"
    outcomes = _Outcomes("state:only_changes", "state", allowed)

    def check(log: Log) -> Check:
        stray = [row for row in own_changes(log) if row[0] not in tables]
        if not stray:
            return outcomes.passed
        first = next(call for call in log.calls if any((w.table, w.key) == stray[0] for w in call.writes))
        rows = shorten(", ".join(f"{table}[{key}]" for table, key in stray))
        return outcomes.failed(f"the agent changed {rows}", first.event_index)

    return check


def _matches_reference(domain: Domain, reference_log: Callable[[], Log]) -> Expectation:
    outcomes = _Outcomes("state:matches_reference", "state", "the world to end as the reference leaves it")

    def check(log: Log) -> Check:
        differences = compare_end_states(log, reference_log(), domain.world.tables)
        more = f"; and {len(differences) - 5} more" if len(differences) > 5 else ""
        return outcomes.failed("; ".join(differences[:5]) + more) if differences else outcomes.passed

    return check
