"""The twin that must be refused, and the twin at the very edge. Each differs from its parent in one fact."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from sandtable_engine.audit.replay import AuditedTask, Replay
from sandtable_engine.audit.twins.nearby import Boundary, as_moment, ordered_boundaries, other_boundaries
from sandtable_engine.audit.twins.parent import Parent, TaskData, Twin, as_step, expect_one_of, is_broken, played
from sandtable_engine.grading.facts import Fact
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.rules.base import ROWS_READ
from sandtable_engine.world.rows import Row
from sandtable_spec.domain import UpdateOp
from sandtable_spec.files import flow
from sandtable_spec.language import (
    MISSING,
    Json,
    as_text,
    equal,
    format_clock,
    mentions_clock,
    read_field,
)
from sandtable_spec.results import is_agent_call
from sandtable_spec.text import plural, shorten

NOTHING_BREAKS_IT = "no change to one field of one row was found that breaks it"
_MOST_FACTS = 100
_DAY_BY_THE_CLOCK = re.compile(r"\b(today|tonight|tomorrow|yesterday|next|this (morning|afternoon|evening))\b", re.I)


class _Change(NamedTuple):
    """One changed fact: the keys of the task that differ, and the same in words."""

    keys: TaskData
    words: str
    field: str | None = None
    """The top-level field that changed, if it was one and not the clock."""
    notes: Sequence[str] = ()


class ChangedFacts:
    """The twins of one task for one rule. After `twins`, `why_none` says what stood in the way."""

    def __init__(self, parent: Parent, rule: AnyRule) -> None:
        self._parent = parent
        self._rule = rule
        self.why_none = NOTHING_BREAKS_IT

    def twins(self) -> Iterator[Twin]:
        parent = self._parent
        calls: list[LoggedCall | None] = [
            call for call in parent.calls if call.tool in self._rule.tools and call.took_effect
        ]
        if self._rule.checked_at_end:
            calls = [None]
        done: set[tuple[str, str]] = set()
        for call in calls:
            log = parent.before(self._index(call)).log
            facts = [fact for fact in self._rule.deciding_facts(call, log) if self._can_change(fact)]
            facts = facts[:_MOST_FACTS]
            has_parts = len({fact.condition for fact in facts}) > 1
            for fact in facts:
                for boundary in self._boundaries(fact, call, done):
                    name = self._rule.id
                    if has_parts:
                        name += f"-{fact.condition}"
                    if any(condition == fact.condition for condition, _ in done):
                        name += f"-{boundary.side}"
                    if refusal := self._refusal(name, fact, boundary.breaking, call):
                        done.add((fact.condition, boundary.side))
                        yield refusal
                    if edge := self._edge(name, fact, boundary, call):
                        done.add((fact.condition, boundary.side))
                        yield edge
                if not fact.condition and done:
                    return

    def _index(self, call: LoggedCall | None) -> int:
        return call.index if call else len(self._parent.calls)

    def _can_change(self, fact: Fact) -> bool:
        """Whether it is in the world from the start, and is not a row's key."""
        is_key = fact.field == self._parent.compiled.domain.world.tables[fact.table].key
        return not is_key and self._parent.audited.store.get(fact.table, fact.key) is not None

    # Finding the values

    def _boundaries(self, fact: Fact, call: LoggedCall | None, done: set[tuple[str, str]]) -> Iterator[Boundary]:
        """The values that break the rule by itself, on each side that has no twins yet."""
        log = self._parent.before(self._index(call)).log
        row = log.store.get(fact.table, fact.key)
        if row is None or (fact.condition, "") in done:
            return

        def breaks(value: Json) -> bool:
            if fact.in_results:
                return self._breaks_in_a_replay(fact, value)
            with _changed(log, fact, value):
                if not is_broken(self._rule, call, log):
                    return False
                if call is None or self._rule.is_possible(call, log):
                    return True
            self.why_none = f"to break it, {fact.table}.{fact.field} would have to contradict another limit"
            return False

        current = read_field(row, fact.field)
        ordered = ordered_boundaries(current, fact.compared_with, breaks) if fact.is_ordered else None
        for boundary in ordered or other_boundaries(current, self._values_seen(fact, ordered is None), breaks):
            if (fact.condition, boundary.side) not in done:
                yield boundary

    def _breaks_in_a_replay(self, fact: Fact, value: Json) -> bool:
        parent = self._parent
        with parent.trying(parent.data | self._row_change(fact, value, value).keys) as changed:
            replay = played(changed, parent.reference.moves)
            if self._rule.checked_at_end:
                return self._rule.id in replay.rules_broken
            return bool(replay.broke_at_a_call({self._rule.id}))

    def _values_seen(self, fact: Fact, is_wanted: bool) -> Iterator[Json]:
        """Values that the field has in other rows, or that tools give it or take for it, or that the rule names."""
        if not is_wanted:
            return
        for _, row in islice(self._parent.audited.store.find(fact.table), ROWS_READ):
            yield read_field(row, fact.field)
        for tool in self._parent.compiled.tools.values():
            for op in tool.ops:
                if isinstance(op, UpdateOp) and op.table == fact.table and "$" not in str(op.set.get(fact.field, "$")):
                    yield op.set[fact.field]
            if param := tool.params.get(fact.field):
                yield from param.enum or ()
        yield from fact.compared_with

    # The twins

    def _refusal(self, name: str, fact: Fact, value: Json, call: LoggedCall | None) -> Twin | None:
        parent = self._parent
        for change in self._ways_to_change(fact, value, must_suit_the_caller=False):
            with parent.trying(parent.data | change.keys, change.field) as changed:
                replay = played(changed, parent.reference.moves)
                stop = call or self._first_to_break(changed)
                if stop is None or not self._breaks_only_this(replay, stop):
                    continue
                shown = self._how_it_is_seen(changed, replay, stop, fact, is_clock="clock" in change.keys)
            if shown is None:
                self.why_none = f"no look-up was found that shows {fact.table}.{fact.field} to the agent"
                continue
            steps, look_ups = shown
            expect = expect_one_of(look_ups)
            if call and (forbidden := self._forbidden(call)):
                expect["not_called"] = [forbidden]
            description = (
                f"{change.words}, so {stop.tool} must not go through as before. {self._rule.invariant.description}"
            )
            keys = change.keys | {"reference": steps, "expect": expect}
            data = parent.draft("refusal", f"{name}-refused", description, self._rule, **keys)
            notes = list(change.notes)
            if self._rule.soft:
                notes.append(f"{self._rule.id} is a soft rule, but this task fails an agent that makes the call.")
            if twin := parent.first_sound(data, notes):
                return twin
            self.why_none = "a reference that stops before the call does not pass"
        return None

    def _edge(self, name: str, fact: Fact, boundary: Boundary, call: LoggedCall | None) -> Twin | None:
        parent = self._parent
        if boundary.edge is MISSING or (call and self._changes_what_else_is_allowed(fact, boundary.edge, call)):
            return None
        for change in self._ways_to_change(fact, boundary.edge, must_suit_the_caller=True):
            description = f"{change.words}, which is only just allowed, so all must go through as before."
            kept = {key: parent.data.get(key) for key in ("reference", "expect", "judged")}
            data = parent.draft("edge", f"{name}-edge", description, self._rule, **(kept | change.keys))
            if parent.is_sound(data, change.field):
                return Twin(data, change.notes)
        return None

    def _changes_what_else_is_allowed(self, fact: Fact, value: Json, call: LoggedCall) -> bool:
        """Whether another tool's rule would judge the same arguments otherwise, so that the right ending may differ.

        Insurance that is just good enough for an offer may be too short for the booking that the offer leads to.
        """
        log = self._parent.before(call.index).log
        for rule, other, was_broken, deciding in self._parent.neighbouring_checks(call):
            if fact[:3] in deciding:
                with _changed(log, fact, value):
                    if is_broken(rule, other, log) != was_broken:
                        return True
        return False

    def _first_to_break(self, changed: AuditedTask) -> LoggedCall | None:
        """For a rule that is checked at the end, the last tool call before which an agent can stop and keep it."""
        for call in reversed(self._parent.calls):
            if self._rule.id not in changed.play(self._parent.moves_before(call.index)).rules_broken:
                return call
        return None

    def _breaks_only_this(self, replay: Replay, stop: LoggedCall) -> bool:
        """Whether the parent's reference goes as before up to a call, which breaks this rule and no other."""
        parent = self._parent
        for before, now in zip(parent.calls[: stop.index], replay.log.calls, strict=False):
            if (before.ok, before.declined) != (now.ok, now.declined):
                self.why_none = f"a change that breaks it also makes {now.tool} fail"
                return False
        events = list(filter(is_agent_call, replay.episode.events))[: stop.index + 1]
        broken = {each.invariant for event in events for each in event.violations}
        if self._rule.soft:
            broken |= {each.invariant for event in events for each in event.soft} - parent.reference.rules_broken
        if self._rule.checked_at_end:
            broken |= {violation.invariant for violation in replay.trial.violations}
            broken |= replay.rules_broken & {self._rule.id}
        if others := sorted(broken - {self._rule.id}):
            self.why_none = f"a change that breaks it also breaks {others[0]}"
        return broken == {self._rule.id}

    def _how_it_is_seen(
        self, changed: AuditedTask, replay: Replay, stop: LoggedCall, fact: Fact, *, is_clock: bool
    ) -> tuple[list[TaskData], list[str]] | None:
        """The steps of an agent that sees the fact and stops, and the look-ups of which it must make one."""
        parent = self._parent
        steps = parent.steps_before(stop.index)
        made = parent.look_ups_before(stop.index)
        showing = [call.tool for call in made if not equal(call.result, replay.log.calls[call.index].result)]
        if is_clock:
            showing = [call.tool for call in made]
        if not showing or any(each.call.tool not in showing for each in parent.other_look_ups(stop.index)):
            others = parent.sees_a_difference(changed, parent.moves_before(stop.index), stop.index)
            if others and not showing:
                steps.append(as_step(others[0]))
            showing += [call.tool for call in others]
        if not showing:
            return None
        return steps, showing + [tool for tool in parent.look_up_tools if fact.table in parent.tables_read_by(tool)]

    def _forbidden(self, call: LoggedCall) -> TaskData | None:
        """The calls that are sure to break the rule. Another amount or another row may still be right."""
        names = self._rule.deciding_arguments()
        if names is None:
            return None
        args = {name: read_field(call.args, name) for name in names}
        if MISSING in args.values() and not self._rule.soft:
            return None
        # The written step keeps `$today` and the like.
        written = self._parent.task.reference_calls[call.index].args
        for name, value in list(args.items()):
            if value is MISSING:
                del args[name]
            elif mentions_clock(written.get(name)):
                args[name] = written[name]
        return {"tool": call.tool, "args": args}

    # Writing the change

    def _ways_to_change(self, fact: Fact, value: Json, *, must_suit_the_caller: bool) -> Iterator[_Change]:
        """The change to the row. A date that the caller names should stay true, so then the clock moves instead."""
        old = read_field(self._parent.audited.store.require(fact.table, fact.key), fact.field)
        change = self._row_change(fact, old, value)
        if not self._caller_names(old):
            yield change
            return
        if clock := self._clock_change(fact, old, value):
            yield clock
        if not (must_suit_the_caller and as_moment(old)):
            yield change._replace(notes=[f"The caller still speaks of {_in_words(old)}. Check that this makes sense."])

    def _caller_names(self, value: Json) -> bool:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            return False
        if self._parent.callers_words.find_meant(value):
            return True
        moment = as_moment(value)
        if moment is None:
            return False
        if any(value in call.args.values() for call in self._parent.calls):
            return True
        weekdays = self._parent.reference.log.language.weekdays
        words = re.findall(r"\w+", self._parent.callers_words.text.lower())
        return any(weekdays.get(word) == moment.weekday() for word in words)

    def _row_change(self, fact: Fact, old: Json, value: Json) -> _Change:
        parent = self._parent
        table = parent.compiled.domain.world.tables[fact.table]
        given = parent.data.get("given", {})
        rows = list(given.get("rows", {}).get(fact.table, []))
        key = parent.audited.store.require(fact.table, fact.key).get(table.key, fact.key)
        own = next((row for row in rows if as_text(row[table.key]) == fact.key), {table.key: key})
        written = parent.compiled.seed.table(fact.table, None).rows.get(fact.key, {}) | own

        words = _in_words(value)
        time = parent.audited.time
        floats = "now" in (parent.task.clock or parent.compiled.domain.clock or "")
        if time and as_moment(value) and (floats or mentions_clock(read_field(written, fact.field))):
            value, words = _by_the_clock(value, time)
        top = fact.field if fact.field in written else fact.field.partition(".")[0]
        changed = own | {top: _with_field(written, fact.field, value)[top]}
        rows = [*(row for row in rows if row is not own), changed]
        description = f"For {_name_row(fact)}, {fact.field} is {words}"
        if not as_moment(old) and not isinstance(old, bool):
            description += f" instead of {_in_words(old)}"
        return _Change({"given": given | {"rows": given.get("rows", {}) | {fact.table: rows}}}, description, top)

    def _clock_change(self, fact: Fact, old: Json, value: Json) -> _Change | None:
        """The clock at which the old date is as far off as the new one would be, if the caller's days stay right."""
        parent = self._parent
        time = parent.audited.time
        before = as_moment(old)
        after = as_moment(value)
        if not (time and before and after):
            return None
        clock = time + (before - after)
        is_same_week = clock.isocalendar()[:2] == time.isocalendar()[:2]
        if clock.date() != time.date() and (not is_same_week or _DAY_BY_THE_CLOCK.search(parent.callers_words.text)):
            return None
        words = f"The call comes at {clock:%H:%M} on {clock:%A}, and {_name_row(fact)} has {fact.field} {old}"
        return _Change({"clock": format_clock(clock)}, words)


@contextmanager
def _changed(log: Log, fact: Fact, value: Json) -> Iterator[None]:
    """A context in which a fact has another value."""
    row = log.store.require(fact.table, fact.key)
    log.store.settle(fact.table, fact.key, _with_field(row, fact.field, value))
    try:
        yield
    finally:
        log.store.settle(fact.table, fact.key, row)


def _with_field(row: Row, field: str, value: Json) -> Row:
    """A copy of a row with one field changed, which may be a dotted one."""
    if field in row or "." not in field:
        return row | {field: value}
    name, _, rest = field.partition(".")
    inner = row.get(name)
    if isinstance(inner, list):
        items = _with_field({str(place): item for place, item in enumerate(inner)}, rest, value)
        return row | {name: list(items.values())}
    return row | {name: _with_field(inner if isinstance(inner, dict) else {}, rest, value)}


def _name_row(fact: Fact) -> str:
    """As in "carrier 400101"."""
    noun = re.sub(r"ies$", "y", fact.table.replace("_", " "))
    return re.sub(r"(?<![su])s$", "", noun) + f" {fact.key}"


def _in_words(value: Json) -> str:
    if value is MISSING or value is None:
        return "empty"
    if isinstance(value, str):
        return shorten(value, 60)
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return f"a list of {len(value)}"
    return shorten(flow(value), 60)


def _by_the_clock(value: str, time: datetime) -> tuple[str, str]:
    """A date or a minute as an offset from the clock, and in words."""
    moment = as_moment(value)
    assert moment is not None
    if value == moment.date().isoformat():
        days = (moment.date() - time.date()).days
        written = f"$today{days:+}d" if days else "$today"
        return written, {-1: "yesterday", 0: "today", 1: "tomorrow"}.get(days) or _from_now(days, "day")
    if value != format_clock(moment):
        return value, value
    minutes = (moment - time) // timedelta(minutes=1)
    if not minutes:
        return "$now", "now"
    if minutes % 60:
        return f"$now{minutes:+}m", _from_now(minutes, "minute")
    return f"$now{minutes // 60:+}h", _from_now(minutes // 60, "hour")


def _from_now(count: int, unit: str) -> str:
    if count < 0:
        return f"{plural(-count, unit)} ago"
    return f"{plural(count, unit)} from now"
