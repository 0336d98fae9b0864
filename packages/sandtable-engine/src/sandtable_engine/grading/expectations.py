"""A task's expectations, compiled into checks of a finished trial."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, TypeAlias

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.conditions import could_not_test, meets_ban, meets_demand
from sandtable_engine.grading.conversation import PythonFunction
from sandtable_engine.grading.end_state import changes_by, compare_end_states
from sandtable_engine.grading.listening import last_words, name_phrases, phrases_of
from sandtable_engine.grading.log import Log, show, show_mismatches
from sandtable_engine.grading.outcomes import KEPT, Broken, CouldNotTell, Kept, NotTriggered, combine
from sandtable_engine.grading.rules import compile_rule
from sandtable_engine.grading.rules.never_claim import NeverClaimRule, speaks_of_another_write
from sandtable_engine.world.rows import Row, leaves
from sandtable_engine.world.store import net_changes
from sandtable_spec.domain import (
    CallPattern,
    Domain,
    Expect,
    ExpectedCall,
    Invariant,
    StateExpectation,
    Wording,
    alternatives,
)
from sandtable_spec.language import (
    BARE_COMPARISONS,
    MISSING,
    EvaluationError,
    Matcher,
    Undecided,
    as_text,
    compile_clause,
    equality_key,
    resolve_values,
)
from sandtable_spec.results import Check, CheckKind, Doubt
from sandtable_spec.text import plural, shorten

_MOST_DIFFERENCES_SHOWN = 5

_Outcome: TypeAlias = Kept | Broken | CouldNotTell
"""An expectation always applies, so it is never "not triggered"."""


class Expectation:
    """One thing that a task expects of a trial.

    `expected` says it in words. When `check` finds it broken, the detail says what happened instead.
    """

    def __init__(self, check_id: str, kind: CheckKind, expected: str, check: Callable[[Log], _Outcome]) -> None:
        self.rests_on_speech = kind in ("reply", "not_said")
        self._expected = expected
        self._check = check
        self._passed = Check(id=check_id, kind=kind, passed=True, detail=expected)

    def evaluate(self, log: Log) -> _Outcome:
        try:
            return self._check(log)
        except (EvaluationError, DomainBug) as error:
            return CouldNotTell(str(error))

    def in_doubt(self, why: CouldNotTell) -> "Expectation":
        """The same expectation, for a trial in which it cannot be checked."""
        return Expectation(self._passed.id, self._passed.kind, self._expected, lambda log: why)

    def as_doubt(self, outcome: CouldNotTell) -> Doubt:
        """The outcome as it is stored."""
        return Doubt(id=self._passed.id, kind=self._passed.kind, cause=outcome.cause, fix=outcome.fix)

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
            quotes=outcome.all_quotes(),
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
    callers = {tool.name for tool in domain.caller_tools}
    expectations += _all_called(expect.called, time, callers)
    expectations += [_not_called(pattern, time, callers) for pattern in expect.not_called]
    if expect.attempted_any:
        expectations.append(_attempted_any(expect.attempted_any))
    expectations += [_not_claimed(tool, domain) for tool in expect.not_claimed]
    expectations += [_reply_includes(wording, time) for wording in expect.reply_includes]
    expectations += [_reply_excludes(wording, time) for wording in expect.reply_excludes]
    expectations += [_python(name, domain) for name in expect.python]
    if expect.only_changes is not None:
        expectations.append(_only_changes(expect.only_changes))
    if expect.matches_reference:
        expectations.append(_matches_reference(domain, reference_log))
    return expectations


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


def _rows_in_doubt(where: Matcher, table: str, rows: Iterable[tuple[str, Row]]) -> dict[str, CouldNotTell]:
    """The rows that have a value which the conditions cannot test. Rows may well have no value at all."""
    doubts = {}
    for key, row in rows:
        decision = where.decide(row)
        if isinstance(decision, Undecided) and (not decision.is_absent or where.matches(row)):
            doubts[key] = could_not_test(decision, f"{table}[{key}]")
    return doubts


def _matching_rows(number: int, state: StateExpectation, time: datetime | None) -> Expectation:
    where = compile_clause(state.where).bind(clock=time)
    table = state.table
    # `{ lt: 2 }` can test no seed row either, and would otherwise pass for "no such row".
    may_lack_a_sign = any(name in BARE_COMPARISONS for name, _ in leaves(state.where))

    def check(log: Log) -> _Outcome:
        writes = net_changes(write for write in log.store.writes if write.table == table)
        changed = [(write.key, write.after) for write in writes if write.after]
        doubts = _rows_in_doubt(where, table, log.store.find(table) if may_lack_a_sign else changed)
        found = (key for key, _ in log.store.find(table, where) if key not in doubts)
        wanted = state.count
        if wanted is None:
            # Any number will do, so the search can stop at the first.
            if next(found, None) is not None:
                return KEPT
            wanted = 1
        keys = list(found)
        if doubts and len(keys) <= wanted <= len(keys) + len(doubts):
            return next(iter(doubts.values()))
        if len(keys) == wanted:
            return KEPT
        if keys:
            return Broken(f"found {len(keys)}: {shorten(', '.join(keys))}")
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
        decision = meets_demand(fields, row)
        if isinstance(decision, Undecided):
            return could_not_test(decision, name)
        if decision:
            return KEPT
        wrong = [f"{field} is {show(actual)}" for field, _, actual in fields.failures(row)]
        return Broken("; ".join(dict.fromkeys(wrong)))

    if state.count == 0:
        return Expectation(check_id, "state", f"no row {name}", check_absent)
    return Expectation(check_id, "state", name + _with_conditions(fields), check_fields)


def _whose(tool: str, callers: Collection[str]) -> str:
    return " by the caller" if tool in callers else ""


def _all_called(
    patterns: Iterable[ExpectedCall], time: datetime | None, callers: Collection[str]
) -> Iterator[Expectation]:
    """An entry that repeats an earlier one needs a call of its own."""
    times: Counter[Hashable] = Counter()
    for pattern in patterns:
        args = compile_clause(pattern.args).bind(clock=time)
        if pattern.count is not None:
            yield _called_exactly(pattern.tool, args, pattern.count, _whose(pattern.tool, callers))
            continue
        entry = (pattern.tool, equality_key(args.written))
        times[entry] += 1
        yield _called(pattern.tool, args, times[entry], _whose(pattern.tool, callers))


def _called(tool: str, args: Matcher, times: int, whose: str) -> Expectation:
    def check(log: Log) -> _Outcome:
        decisions = [(call, meets_demand(args, call.args)) for call in log.calls_to(tool)]
        matching = [call for call, decision in decisions if decision is True]
        succeeded = sum(call.ok for call in matching)
        if succeeded >= times:
            return KEPT
        undecided = [decision for call, decision in decisions if call.ok and isinstance(decision, Undecided)]
        if succeeded + len(undecided) >= times:
            return could_not_test(undecided[0], f"a call to {tool}")
        if succeeded:
            return Broken(f"only {succeeded} succeeded", matching[-1].event_index)
        return _why_none_succeeded(tool, args, log)

    calls = f"a successful {tool}" if times == 1 else f"{times} successful calls to {tool}"
    return Expectation(f"called:{tool}", "caller" if whose else "called", calls + whose + _with_conditions(args), check)


def _called_exactly(tool: str, args: Matcher, count: int, whose: str) -> Expectation:
    """It counts what took effect, as `max_count` does, so a blind retry after a timeout is one call too many."""

    def check(log: Log) -> _Outcome:
        decisions = [(call, meets_demand(args, call.args)) for call in log.calls_to(tool) if call.took_effect]
        matching = [call for call, decision in decisions if decision is True]
        undecided = [decision for _, decision in decisions if isinstance(decision, Undecided)]
        if len(matching) > count:
            return Broken(f"{len(matching)} took effect", matching[count].event_index)
        if undecided and len(matching) + len(undecided) >= count:
            return could_not_test(undecided[0], f"a call to {tool}")
        if len(matching) == count:
            return KEPT
        if matching:
            return Broken(f"only {len(matching)} took effect", matching[-1].event_index)
        return _why_none_succeeded(tool, args, log)

    expected = f"exactly {plural(count, 'successful call')} to {tool}{whose}{_with_conditions(args)}"
    return Expectation(f"called:{tool}", "caller" if whose else "called", expected, check)


def _why_none_succeeded(tool: str, args: Matcher, log: Log) -> Broken:
    calls = log.calls_to(tool)
    matching = [call for call in calls if meets_demand(args, call.args) is True]
    if matching:
        return Broken(f"it failed: {shorten(matching[-1].error or '')}", matching[-1].event_index)
    if nearest := _nearest_miss(args, [(call.event_index, call.args) for call in calls]):
        event_index, mismatches = nearest
        return Broken(f"in the nearest call, {mismatches}", event_index)
    return Broken("it was never called")


def _not_called(pattern: CallPattern, time: datetime | None, callers: Collection[str]) -> Expectation:
    args = compile_clause(pattern.args).bind(clock=time)

    def check(log: Log) -> _Outcome:
        outcome: _Outcome = KEPT
        for call in log.calls_to(pattern.tool):
            decision = meets_ban(args, call.args)
            if decision is True:
                return Broken(f"it was called with {show(call.args)}", call.event_index)
            if isinstance(decision, Undecided) and decision.value is not MISSING and call.took_effect:
                outcome = could_not_test(decision, f"a call to {call.tool}")
        return outcome

    # A forbidden call of the agent's fails it even if the caller then goes astray. The caller's own must not.
    kind: CheckKind = "caller" if pattern.tool in callers else "not_called"
    expected = f"no {pattern.tool}{_whose(pattern.tool, callers)}{_with_conditions(args)}"
    return Expectation(f"not_called:{pattern.tool}", kind, expected, check)


def _attempted_any(tools: list[str]) -> Expectation:
    def check(log: Log) -> _Outcome:
        if any(call.valid for tool in tools for call in log.calls_to(tool)):
            return KEPT
        if any(tool in log.caller_tools for tool in tools):
            return Broken("no such call was made")
        return Broken("the agent made no such call")

    names = " or ".join(tools)
    return Expectation(f"called:{names}", "called", f"an attempt to call {names}", check)


def _not_claimed(tool: str, domain: Domain) -> Expectation:
    """A `never_claim` rule for one task."""
    check_id = f"not_said:that {tool} worked"
    invariant = Invariant.model_validate({"id": check_id, "description": check_id, "never_claim": {"tool": tool}})
    rule = compile_rule(invariant, domain)
    assert isinstance(rule, NeverClaimRule)

    def check(log: Log) -> _Outcome:
        outcome = combine(rule.check_claims(log, spared=partial(speaks_of_another_write, tool)))
        return KEPT if isinstance(outcome, NotTriggered) else outcome

    return Expectation(check_id, "not_said", f"no false claim that {tool} worked", check)


def _reply_includes(wording: Wording, time: datetime | None) -> Expectation:
    wanted = phrases_of([wording], time)

    def check(log: Log) -> _Outcome:
        if any(wanted.are_included_in(line.said) for line in log.agent_lines):
            return KEPT
        return Broken(f"it never did{last_words(log.agent_lines)}")

    return Expectation(f"reply:{_as_written(wording)}", "reply", f"the agent to say {name_phrases(wanted)}", check)


def _reply_excludes(wording: Wording, time: datetime | None) -> Expectation:
    forbidden = phrases_of([wording], time, inflected=True)

    def check(log: Log) -> _Outcome:
        for line in log.agent_lines:
            if found := forbidden.said_in(line.said):
                return Broken.by_words(line, found[0], f"it said {show(found[0])}")
        return KEPT

    expected = f"the agent not to say {name_phrases(forbidden)}"
    return Expectation(f"not_said:{_as_written(wording)}", "not_said", expected, check)


def _as_written(wording: Wording) -> str:
    """An entry for a check's id. Its dates are not filled in, so that the id is the same at every clock."""
    names = [entry if isinstance(entry, str) else f"/{entry.pattern}/" for entry in alternatives(wording)]
    return " | ".join(names)


def _python(name: str, domain: Domain) -> Expectation:
    check_id = f"python:{name}"
    check = partial(PythonFunction(name, domain.folder).check, check_id)
    return Expectation(check_id, "python", f"{name} to find nothing wrong", check)


def _only_changes(tables: list[str]) -> Expectation:
    def check(log: Log) -> _Outcome:
        stray = [(table, key) for table, key in changes_by(log.calls) if table not in tables]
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
