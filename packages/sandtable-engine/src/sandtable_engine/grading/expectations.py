"""A task's expectations, compiled into checks of a finished trial."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import Any, TypeAlias

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.end_state import compare_end_states, own_changes
from sandtable_engine.grading.log import Log, show, show_mismatches
from sandtable_engine.grading.outcomes import KEPT, Broken, CouldNotTell, Kept
from sandtable_engine.world.store import net_changes
from sandtable_spec.domain import CallPattern, Domain, Expect, StateExpectation
from sandtable_spec.language import EvaluationError, Matcher, as_text, compile_clause, resolve_text, resolve_values
from sandtable_spec.results import Check, CheckKind
from sandtable_spec.text import plural, shorten

_MOST_DIFFERENCES_SHOWN = 5

_Outcome: TypeAlias = Kept | Broken | CouldNotTell
"""An expectation always applies, so it is never "not triggered"."""


class Expectation:
    """One thing that a task expects of a trial.

    `expected` says it in words. When `check` finds it broken, the detail says what happened instead.
    """

    def __init__(self, check_id: str, kind: CheckKind, expected: str, check: Callable[[Log], _Outcome]) -> None:
        self.rests_on_speech = kind == "reply"
        self._expected = expected
        self._check = check
        self._passed = Check(id=check_id, kind=kind, passed=True, detail=expected)

    def evaluate(self, log: Log) -> _Outcome:
        try:
            return self._check(log)
        except (EvaluationError, DomainBug) as error:
            return CouldNotTell(str(error))

    def as_check(self, outcome: Kept | Broken) -> Check:
        """The outcome as it is stored."""
        if isinstance(outcome, Kept):
            return self._passed
        return self._passed.replace(
            passed=False,
            detail=f"expected {self._expected}, but {outcome.detail}",
            expected=self._expected,
            actual=outcome.detail,
            event_index=outcome.event_index,
        )


def compile_expectations(
    expect: Expect, domain: Domain, time: datetime | None, reference_log: Callable[[], Log]
) -> list[Expectation]:
    """All that a task expects, at one clock. `reference_log` is called only for `matches_reference`."""
    expectations = []
    for number, state in enumerate(expect.state, 1):
        if state.key is None:
            expectations.append(_matching_rows(number, state, time))
        else:
            expectations.append(_keyed_row(number, state, time))
    called = _ExpectedCalls(expect.called, time)
    expectations += [_called(called, place) for place in range(len(expect.called))]
    expectations += [_not_called(pattern, time) for pattern in expect.not_called]
    expectations += [_reply(phrase, time) for phrase in expect.reply_includes]
    if expect.only_changes is not None:
        expectations.append(_only_changes(expect.only_changes))
    if expect.matches_reference:
        expectations.append(_matches_reference(domain, reference_log))
    return expectations


def resolve_phrase(written: str, time: datetime | None) -> str:
    """An entry of `reply_includes`, with its dates filled in."""
    phrase: str = resolve_values(resolve_text(written, time), time)
    return phrase


def _with_conditions(where: Matcher) -> str:
    if not where.written:
        return ""
    return f" with {show(where.written, 400)}"


def _nearest_miss(where: Matcher, candidates: Iterable[tuple[Any, Any]]) -> tuple[Any, str] | None:
    """Of some (label, row) pairs that miss the conditions, the label of the one that misses fewest, and how."""
    misses = [(label, failures) for label, row in candidates if (failures := where.failures(row))]
    if not misses:
        return None
    label, failures = min(misses, key=lambda miss: len(miss[1]))
    return label, show_mismatches(failures)


def _how_many_rows(count: int | None) -> str:
    if count is None:
        return "a row"
    if count == 0:
        return "no row"
    return f"exactly {plural(count, 'row')}"


def _matching_rows(number: int, state: StateExpectation, time: datetime | None) -> Expectation:
    where = compile_clause(state.where).bind(clock=time)
    table = state.table

    def check(log: Log) -> _Outcome:
        rows = log.store.find(table, where)
        wanted = state.count
        if wanted is None:
            # Any number will do, so the search can stop at the first.
            rows = islice(rows, 1)
            wanted = 1
        keys = [key for key, _ in rows]
        if len(keys) == wanted:
            return KEPT
        if keys:
            return Broken(f"found {len(keys)}: {shorten(', '.join(keys))}")
        writes = net_changes(log.store.writes)
        changed = [(write.key, write.after) for write in writes if write.table == table and write.after]
        if nearest := _nearest_miss(where, changed):
            key, mismatches = nearest
            return Broken(f"found 0; in {table}[{key}], {mismatches}")
        return Broken(f"found 0, and no row of {table} was added or changed")

    expected = f"{_how_many_rows(state.count)} in {table}{_with_conditions(where)}"
    return Expectation(f"state:{table}#{number}", "state", expected, check)


def _keyed_row(number: int, state: StateExpectation, time: datetime | None) -> Expectation:
    fields = compile_clause(state.fields).bind(clock=time)
    key = as_text(resolve_values(state.key, time))
    name = f"{state.table}[{key}]"
    # The id holds the key as written, so that it is the same at every clock.
    check_id = f"state:{state.table}[{as_text(state.key)}]#{number}"

    def check_absent(log: Log) -> _Outcome:
        row = log.store.get(state.table, key)
        if row is None:
            return KEPT
        return Broken(f"it exists: {show(row)}")

    def check_fields(log: Log) -> _Outcome:
        row = log.store.get(state.table, key)
        if row is None:
            return Broken("there is no such row")
        wrong = [f"{field} is {show(actual)}" for field, _, actual in fields.failures(row)]
        if wrong:
            return Broken("; ".join(dict.fromkeys(wrong)))
        return KEPT

    if state.count == 0:
        return Expectation(check_id, "state", f"no row {name}", check_absent)
    return Expectation(check_id, "state", name + _with_conditions(fields), check_fields)


def _called(pattern: CallPattern, time: datetime | None) -> Expectation:
    args = compile_clause(pattern.args).bind(clock=time)

    def check(log: Log) -> _Outcome:
        calls = log.calls_to(pattern.tool)
        matching = [call for call in calls if args.matches(call.args)]
        if any(call.ok for call in matching):
            return KEPT
        if matching:
            return Broken(f"it failed: {shorten(matching[-1].error or '')}", matching[-1].event_index)
        if nearest := _nearest_miss(args, [(call.event_index, call.args) for call in calls]):
            event_index, mismatches = nearest
            return Broken(f"in the nearest call, {mismatches}", event_index)
        return Broken("it was never called")

    expected = f"a successful {pattern.tool}{_with_conditions(args)}"
    return Expectation(f"called:{pattern.tool}", "called", expected, check)


def _not_called(pattern: CallPattern, time: datetime | None) -> Expectation:
    args = compile_clause(pattern.args).bind(clock=time)

    def check(log: Log) -> _Outcome:
        for call in log.calls_to(pattern.tool):
            if args.matches(call.args):
                return Broken(f"it was called with {show(call.args)}", call.event_index)
        return KEPT

    return Expectation(f"not_called:{pattern.tool}", "not_called", f"no {pattern.tool}{_with_conditions(args)}", check)


def _reply(written: str, time: datetime | None) -> Expectation:
    phrase = resolve_phrase(written, time)

    def check(log: Log) -> _Outcome:
        if not log.agent_lines:
            return Broken("it never did")
        if any(line.said.includes(phrase) for line in log.agent_lines):
            return KEPT
        return Broken(f"it never did; its last words were {show(log.agent_lines[-1].said.text)}")

    return Expectation(f"reply:{written}", "reply", f"the agent to say {show(phrase)}", check)


def _only_changes(tables: list[str]) -> Expectation:
    def check(log: Log) -> _Outcome:
        stray = [(table, key) for table, key in own_changes(log) if table not in tables]
        if not stray:
            return KEPT
        first = next(call for call in log.calls if any((write.table, write.key) == stray[0] for write in call.writes))
        rows = shorten(", ".join(f"{table}[{key}]" for table, key in stray))
        return Broken(f"the agent changed {rows}", first.event_index)

    expected = f"changes only to {', '.join(tables)}" if tables else "no change to any table"
    return Expectation("state:only_changes", "state", expected, check)


def _matches_reference(domain: Domain, reference_log: Callable[[], Log]) -> Expectation:
    def check(log: Log) -> _Outcome:
        differences = compare_end_states(log, reference_log(), domain.world.tables)
        if not differences:
            return KEPT
        shown = differences[:_MOST_DIFFERENCES_SHOWN]
        if len(differences) > len(shown):
            shown.append(f"and {len(differences) - len(shown)} more")
        return Broken("; ".join(shown))

    return Expectation("state:matches_reference", "state", "the world to end as the reference leaves it", check)
