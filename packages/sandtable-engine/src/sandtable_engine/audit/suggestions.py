"""YAML that would catch a survivor. Each candidate is graded on the replays of the mutant and of the reference."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import AuditedTask, Replay
from sandtable_engine.grading.end_state import changes_by
from sandtable_engine.grading.expectations import Expectation, compile_expectations
from sandtable_engine.grading.moves import Mutant, PlannedCall
from sandtable_engine.grading.outcomes import Kept
from sandtable_engine.world.rows import Row
from sandtable_spec.domain import Expect, Invariant
from sandtable_spec.files import dump_yaml
from sandtable_spec.language import EvaluationError, Json, NotationError

_MOMENT = re.compile(r"[1-8]\d{3}-(0[1-9]|1[0-2])-\d\d(T\d\d:\d\d)?")
_MOST_WORDS = 3
"""A text with more is prose."""
_NEEDS_WORDS = (
    "# A right agent makes no call that could be expected. Put its words here, or give the reference a look-up.\n"
    "reply_includes: [what a right answer must say]\n"
)
_NONE_FOUND = "# No expectation was found that tells this from the reference.\n{}\n"


class Suggestion(NamedTuple):
    """YAML to paste, and where. It is `verified` if it was seen to fail the mutant and pass the reference."""

    text: str
    under: Literal["expect", "domain"] = "expect"
    verified: bool = True


def suggest_invariant(invariant: Invariant, *, verified: bool) -> Suggestion:
    """The suggestion to add an invariant to the domain."""
    written = invariant.model_dump(exclude_defaults=True)
    data = {"id": invariant.id, "description": invariant.description, invariant.kind: written[invariant.kind]}
    return Suggestion(dump_yaml({"invariants": [data]}, compact=True), "domain", verified)


def suggest_expectation(mutant: Mutant, replay: Replay, generator: CallGenerator) -> Suggestion:
    """The loosest expectation that the reference meets and the mutant, played as `replay`, does not."""
    audited = generator.audited
    for candidate in _Candidates(generator, replay):
        if _tells_apart(candidate, audited, replay):
            has_list = any(isinstance(value, list) for value in candidate.values())
            return Suggestion(dump_yaml(candidate, compact=has_list))
    if mutant.kind == "do-nothing":
        return Suggestion(_NEEDS_WORDS, verified=False)
    return Suggestion(_NONE_FOUND, verified=False)


def _tells_apart(written: dict[str, Any], audited: AuditedTask, mutant: Replay) -> bool:
    """Whether the reference meets these expectations, and the mutant does not."""
    domain = audited.compiled.domain
    try:
        expect = Expect.model_validate(written)
        expectations = compile_expectations(expect, domain, audited.time, lambda: audited.reference.log)
        return _meets(audited.reference, expectations) and not _meets(mutant, expectations)
    except (NotationError, EvaluationError):
        # A row's own data can look like an operator.
        return False


def _meets(replay: Replay, expectations: Iterable[Expectation]) -> bool:
    return all(isinstance(expectation.evaluate(replay.log), Kept) for expectation in expectations)


class _Candidates:
    """Expectations that the reference meets, from those that leave an agent the most freedom to the strictest."""

    def __init__(self, generator: CallGenerator, mutant: Replay) -> None:
        self._generator = generator
        self._audited = generator.audited
        self._reference = generator.audited.reference
        self._mutant = mutant

    def __iter__(self) -> Iterator[dict[str, Any]]:
        reference = self._reference
        if reference.task.expect.only_changes is None:
            yield {"only_changes": list(dict.fromkeys(table for table, _ in changes_by(reference.log.calls)))}
        allowed = {*self._generator.pool.look_ups, *(call.tool for call in reference.calls)}
        for call in self._mutant.calls:
            if call.tool not in allowed:
                yield {"not_called": [call.tool]}
        for made in self._mutant.log.caller_calls:
            if not reference.log.calls_to(made.tool):
                yield {"not_called": [made.tool]}
        yield from self._rows_changed_by(reference)
        for table in self._mutant.changed_tables:
            count = sum(1 for _ in reference.log.store.find(table))
            yield {"state": [{"table": table, "count": count}]}
        for call in reference.hand_offs:
            yield {"called": [call.tool]}
        for call in reference.hand_offs:
            yield {"called": [self._pattern(call)]}
        if reference.task.reference is not None:
            yield {"matches_reference": True}
        yield from self._rows_changed_by(self._mutant)
        yield from self._reference_calls()
        for call in self._mutant.hand_offs:
            yield {"not_called": [self._pattern(call)]}

    def _pattern(self, call: PlannedCall) -> dict[str, Any]:
        return {"tool": call.tool, "args": self._conditions(call.args)}

    def _reference_calls(self) -> Iterator[dict[str, Any]]:
        """Each successful call, last first, with only those of its arguments that are keys."""
        alternatives = self._generator.alternatives
        for call, result in reversed(list(zip(self._reference.calls, self._reference.results, strict=True))):
            if not result.ok:
                continue
            keys = {each.dotted: each.value for each in alternatives.values_in(call) if alternatives.table_of(each)}
            if keys:
                yield {"called": [self._pattern(PlannedCall(call.tool, keys))]}
            else:
                yield {"called": [call.tool]}

    def _rows_changed_by(self, replay: Replay) -> Iterator[dict[str, Any]]:
        for (table, key), fields in replay.changes.items():
            yield {"state": [self._row_after_reference(table, key, fields)]}

    def _row_after_reference(self, table: str, key: str, fields: set[str]) -> dict[str, Any]:
        store = self._reference.log.store
        row = store.get(table, key)
        if row is None:
            return {"table": table, "key": key, "count": 0}
        options = self._audited.compiled.domain.world.tables[table]
        compared = fields - {options.key, *options.ignore, *options.unordered}
        generated = {write.key for write in store.writes if write.key_was_generated}
        kept = {
            name: value
            for name, value in row.items()
            if name in compared and not (isinstance(value, str) and value in generated)
        }
        if key in generated:
            return {"table": table, "where": self._conditions(kept)}
        return {"table": table, "key": key, "fields": self._conditions(kept)}

    def _conditions(self, values: Mapping[str, Json]) -> Row:
        """Conditions on all but prose, which no two agents word alike."""
        return {name: self._relative_to_clock(value) for name, value in values.items() if not _is_prose(value)}

    def _relative_to_clock(self, value: Json) -> Json:
        """Under `clock: now`, a date must be written from the clock, or the suggestion would hold only today."""
        compiled = self._audited.compiled
        task = self._audited.task
        now = self._audited.time
        follows_the_clock = (task.clock or compiled.domain.clock) == "now"
        if not (now and follows_the_clock and isinstance(value, str) and _MOMENT.fullmatch(value)):
            return value
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return value
        if value in compiled.task(task.id).model_dump_json():  # the task itself spells this date out
            return value
        if "T" in value:
            return f"$now{(moment - now).total_seconds() / 60:+.0f}m"
        return f"$today{(moment.date() - now.date()).days:+}d"


def _is_prose(value: Json) -> bool:
    return isinstance(value, str) and value.count(" ") >= _MOST_WORDS
