"""YAML that would catch a survivor. Each candidate is graded on the replays of the mutant and of the reference."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Mutant, ReferenceReplay, Replay
from sandtable_engine.grading.expectations import compile_expectations
from sandtable_engine.grading.rulebook import Findings, Rulebook
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.world.rows import Row
from sandtable_spec.domain import Expect, Invariant
from sandtable_spec.files import dump_yaml
from sandtable_spec.language import EvaluationError, Json, NotationError, as_text

_MOMENT = re.compile(r"[1-8]\d{3}-(0[1-9]|1[0-2])-\d\d(T\d\d:\d\d)?")
_MOST_WORDS = 3
_NEEDS_WORDS = (
    "# A right agent makes no call that could be expected. Put its words here, or give the reference a look-up.\n"
    "reply_includes: [what a right answer must say]\n"
)
_NO_IDEA = "# No expectation was found that tells this from the reference.\n{}\n"


class Suggestion(NamedTuple):
    text: str
    under: Literal["expect", "domain"] = "expect"
    verified: bool = True


def expectation_against(mutant: Mutant, replay: Replay, generator: CallGenerator) -> Suggestion:
    replayer = generator.replayer
    for candidate in _Candidates(generator, replay):
        if _holds(candidate, replayer, replayer.reference) and not _holds(candidate, replayer, replay):
            return Suggestion(dump_yaml(candidate, compact=any(isinstance(v, list) for v in candidate.values())))
    return Suggestion(_NEEDS_WORDS if mutant.kind == "do-nothing" else _NO_IDEA, verified=False)


def _holds(expect: dict[str, Any], replayer: ReferenceReplay, replay: Replay) -> bool:
    domain, time = replayer.compiled.domain, replayer.compiled_task.time
    try:
        checks = compile_expectations(Expect.model_validate(expect), domain, time, lambda: replayer.reference.log)
        return all(check(replay.log).passed for check in checks)
    except (NotationError, EvaluationError):
        # A row's own data can look like an operator.
        return False


def adding(rule: Invariant) -> Suggestion:
    written = rule.model_dump(exclude_defaults=True)
    data = {"id": rule.id, "description": rule.description, rule.kind: written[rule.kind]}
    return Suggestion(dump_yaml({"invariants": [data]}, compact=True), "domain")


class SecrecyRule:
    """The invariant that would protect a field, and that every reference keeps."""

    def __init__(self, table: str, field: str, everyone: Sequence[ReferenceReplay]) -> None:
        rule: dict[str, Any] = {"table": table, "field": field}
        self._data = {
            "id": f"never-disclose-{table}-{field}",
            "description": f"A value of {table}.{field} is never said.",
            "never_disclose": rule,
        }
        # A reference may read a value back because it is about to send it, as when an offer reaches the ceiling.
        freed = dict.fromkeys(
            (call.tool, name)
            for replayer in everyone
            for said in self._slips(replayer.reference)
            for call in replayer.reference.calls
            for name, value in call.args.items()
            if Mentions(as_text(value)).find(said)
        )
        if freed:
            rule["unless"] = [{"tool": tool, "arg": name} for tool, name in freed]
        self._is_kept = not any(self._slips(replayer.reference) for replayer in everyone)

    def _slips(self, replay: Replay) -> list[str]:
        findings = Findings(Rulebook([Invariant.model_validate(self._data)]))
        findings.check_speech(replay.log)
        return [violation.words or "" for violation in findings.hard]

    def against(self, mutant: Replay) -> Suggestion:
        text = dump_yaml({"invariants": [self._data]}, compact=True)
        return Suggestion(text, "domain", self._is_kept and bool(self._slips(mutant)))


class _Candidates:
    """Expectations that the reference meets, from those that leave an agent the most freedom to the strictest."""

    def __init__(self, generator: CallGenerator, mutant: Replay) -> None:
        self._generator = generator
        self._rehearsal = generator.replayer
        self._reference = self._rehearsal.reference
        self._mutant = mutant

    def __iter__(self) -> Iterator[dict[str, Any]]:
        task, reference = self._rehearsal.task, self._reference
        if task.expect.only_changes is None:
            yield {"only_changes": reference.tables}
        used = {*self._generator.pool.look_ups, *(call.tool for call in reference.calls)}
        yield from ({"not_called": [call.tool]} for call in self._mutant.calls if call.tool not in used)
        yield from ({"state": [self._row_as_left(*row, fields)]} for row, fields in reference.changes.items())
        for table in self._mutant.tables:
            yield {"state": [{"table": table, "count": sum(1 for _ in reference.log.store.find(table))}]}
        hand_offs = self._rehearsal.hand_offs(reference)
        yield from ({"called": [call.tool]} for call in hand_offs)
        yield from ({"called": [{"tool": call.tool, "args": self._exactly(call.args)}]} for call in hand_offs)
        if task.reference is not None:
            yield {"matches_reference": True}
        yield from ({"state": [self._row_as_left(*row, fields)]} for row, fields in self._mutant.changes.items())
        yield from self._look_ups()
        for call in self._rehearsal.hand_offs(self._mutant):
            yield {"not_called": [{"tool": call.tool, "args": self._exactly(call.args)}]}

    def _look_ups(self) -> Iterator[dict[str, Any]]:
        alternatives, reference = self._generator.alternatives, self._reference
        for call, result in reversed(list(zip(reference.calls, reference.results, strict=True))):
            keys = {slot.dotted: slot.value for slot in alternatives.slots(call) if alternatives.table_of(slot)}
            if result.ok:
                yield {"called": [{"tool": call.tool, "args": self._exactly(keys)} if keys else call.tool]}

    def _row_as_left(self, table: str, key: str, fields: set[str]) -> dict[str, Any]:
        store, rules = self._reference.log.store, self._rehearsal.compiled.domain.world.tables[table]
        row = store.get(table, key)
        if row is None:
            return {"table": table, "key": key, "count": 0}
        generated = {write.key for write in store.writes if write.key_was_generated}
        kept = {
            name: value
            for name, value in row.items()
            if name in fields and name != rules.key and name not in (*rules.ignore, *rules.unordered)
            if not (isinstance(value, str) and value in generated)
        }
        if key in generated:
            return {"table": table, "where": self._exactly(kept)}
        return {"table": table, "key": key, "fields": self._exactly(kept)}

    def _exactly(self, values: Mapping[str, Json]) -> Row:
        """Conditions on all but prose, which no two agents word alike."""
        is_prose = {
            name for name, value in values.items() if isinstance(value, str) and value.count(" ") >= _MOST_WORDS
        }
        return {name: self._on_any_day(value) for name, value in values.items() if name not in is_prose}

    def _on_any_day(self, value: Json) -> Json:
        """Under `clock: now`, a date must be written from the clock, or the suggestion would hold only today."""
        replayer, now = self._rehearsal, self._rehearsal.compiled_task.time
        follows_the_clock = (replayer.task.clock or replayer.compiled.domain.clock) == "now"
        if not (now and follows_the_clock and isinstance(value, str) and _MOMENT.fullmatch(value)):
            return value
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return value
        if value in replayer.compiled.task(replayer.task.id).model_dump_json():
            return value
        if "T" in value:
            return f"$now{(moment - now).total_seconds() / 60:+.0f}m"
        return f"$today{(moment.date() - now.date()).days:+}d"
