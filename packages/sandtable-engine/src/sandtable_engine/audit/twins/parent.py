"""A task that twins are made from: what its reference shows, and the check that each twin must pass."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple

from sandtable_engine.audit.call_generator import CallPool
from sandtable_engine.audit.linting import lint_task
from sandtable_engine.audit.replay import AuditedTask, Replay, hands_off
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.moves import Move, PlannedCall, Say, Wait
from sandtable_engine.grading.outcomes import Broken
from sandtable_engine.grading.rulebook import Rulebook
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.rules.common import spoken_values
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.trial.reference import GO_AHEAD, is_answered
from sandtable_engine.world.declining import is_look_up
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import GetOp, ListOp, ReferenceCall, Task
from sandtable_spec.language import EvaluationError, Json, as_text, equal

TaskData = dict[str, Any]
"""A task, or some of its keys, as a tasks file holds it."""

_COPIED = ("persona", "clock", "language", "max_turns", "user", "given", "faults", "events")
_KEY_ORDER = ("id", "description", "tags", "review", "source", "twin", *_COPIED, "reference", "expect", "judged")
_draft_numbers = count()


class Twin(NamedTuple):
    """A twin that has passed its check. `notes` are for the person who reviews it."""

    data: TaskData
    notes: Sequence[str] = ()


class LookUp(NamedTuple):
    """A call that changes nothing, with its result in the parent's world."""

    call: PlannedCall
    result: Json


class NeighbouringCheck(NamedTuple):
    """A rule of another tool, tried on a call to that tool with the arguments of one in the reference."""

    rule: AnyRule
    call: LoggedCall
    is_broken: bool
    deciding: set[tuple[str, str, str]]
    """The table, key and field of each fact that decides it."""


class Parent:
    """One task under `expand`. Its reference passes."""

    def __init__(self, audited: AuditedTask, pool: CallPool) -> None:
        self.audited = audited
        self.compiled: CompiledDomain = audited.compiled
        self.pool = pool
        self.task = self.compiled.task(audited.task.id)
        """As it is written, with `$today` and the like."""
        self.data: TaskData = self.task.model_dump(exclude_defaults=True)
        self.reference = audited.reference
        self.calls = self.reference.log.calls
        self.look_up_tools = [tool for tool in pool.look_ups if not self._acts_outside_the_world(tool)]
        self._before: dict[int, Replay] = {}
        self._neighbouring: dict[int, list[NeighbouringCheck]] = {}
        self._other_look_ups: dict[int, list[LookUp]] = {}

    # What the reference shows

    def _acts_outside_the_world(self, tool: str) -> bool:
        """Whether a tool that writes no row still does something, as one that sends a text: the rules treat it so."""
        if self.tables_read_by(tool) or is_look_up(tool):
            return False
        return self.has_rule_on_claims(tool) or any(
            rule.needs_agreement for rule in self.compiled.rulebook.guarding(tool)
        )

    def has_rule_on_claims(self, tool: str) -> bool:
        return any(tool in rule.claimed_tools for rule in self.compiled.rulebook.rules)

    def only_reads(self, call: LoggedCall) -> bool:
        return call.ok and not call.writes and call.tool in self.look_up_tools

    def look_ups_before(self, index: int) -> list[LoggedCall]:
        return [call for call in self.calls[:index] if self.only_reads(call)]

    @cached_property
    def actions(self) -> list[LoggedCall]:
        """The calls that do something for the caller: all that worked, but for look-ups and hand-offs."""
        done = (call for call in self.calls if call.took_effect and not call.declined)
        return [call for call in done if not self.only_reads(call) and not hands_off(self.compiled.tools[call.tool])]

    @cached_property
    def callers_words(self) -> Mentions:
        caller = self.audited.task.user
        lines = [caller.instructions, caller.opening or "", *caller.script, *(answer.say for answer in caller.answers)]
        return self.reference.episode.mentions("\n".join(lines))

    def only_agrees(self, line: str) -> bool:
        """Whether a line of the caller's is a yes, and gives no detail that the agent needs before it acts."""
        log = played(self.audited, [Say(GO_AHEAD), Wait(answer=line)]).log
        if not is_answered(Wait(for_yes=True), log):
            return False
        needed = spoken_values([call.args for call in self.calls if self.only_reads(call)])
        opening, said = (each.said for each in log.user_lines)
        return not any(said.find_meant(value) and not opening.find_meant(value) for value in needed)

    def moves_before(self, index: int) -> Sequence[Move]:
        places = [place for place, move in enumerate(self.reference.moves) if isinstance(move, PlannedCall)]
        return self.reference.moves[: [*places, None][index]]

    def before(self, index: int) -> Replay:
        """The reference, played up to a call or, with the number of its calls, to its end. It is not graded."""
        if index not in self._before:
            self._before[index] = played(self.audited, self.moves_before(index))
        return self._before[index]

    def steps_before(self, index: int) -> list[TaskData]:
        """The written steps up to a call, without the words that lead up to it."""
        steps = self.task.reference or []
        end = [*self._places, len(steps)][index]
        while end and not isinstance(steps[end - 1], ReferenceCall):
            end -= 1
        return list(self.data["reference"][:end])

    def place_of(self, index: int) -> int:
        """Where a call of the agent's stands among the written steps."""
        return self._places[index]

    @cached_property
    def _places(self) -> list[int]:
        steps = enumerate(self.task.reference or ())
        return [place for place, step in steps if isinstance(step, ReferenceCall) and step.by == "agent"]

    def other_look_ups(self, index: int) -> list[LookUp]:
        """Look-ups that an agent could make just before a call, with what it knows by then."""
        if index not in self._other_look_ups:
            calls = list(self._calls_to_look_up(index))
            made = played(self.audited, [*self.moves_before(index), *calls]).log.calls[index:] if calls else []
            pairs = zip(calls, made, strict=False)
            self._other_look_ups[index] = [LookUp(call, each.result) for call, each in pairs if self.is_harmless(each)]
        return self._other_look_ups[index]

    @staticmethod
    def is_harmless(call: LoggedCall) -> bool:
        return call.ok and not call.declined and not call.writes

    def _calls_to_look_up(self, index: int) -> Iterator[PlannedCall]:
        known: dict[str, Json] = {}
        for call in self.calls[: index + 1]:
            known = dict(leaves(call.result)) | known | call.args
        for name, table in self.pool.table_by_param.items():
            if name in known:
                known = (self.audited.store.get(table, known[name]) or {}) | known
        for tool in self.compiled.tools.values():
            args = {name: known.get(name) for name, param in tool.params.items() if param.required}
            if self.may_be_look_up(tool.name) and None not in args.values():
                yield PlannedCall(tool.name, args)

    def may_be_look_up(self, tool: str) -> bool:
        """Whether a tool only reads. Of one that no reference calls, and that has no ops, only the name tells."""
        if tool in self.look_up_tools:
            return True
        return not self.compiled.tools[tool].ops and not self.pool.examples[tool] and is_look_up(tool)

    def stand_ins(self, tool: str) -> list[str]:
        """Other look-ups that an agent might make in place of one: they read its tables, or a rule accepts either."""
        tables = self.tables_read_by(tool)
        found = [other for other in self.look_up_tools if tables & self.tables_read_by(other)]
        for rule in self.compiled.rulebook.rules:
            if tool in rule.tools_to_call_first():
                found += rule.tools_to_call_first()
        return [other for other in dict.fromkeys(found) if other != tool]

    def tables_read_by(self, tool: str) -> set[str]:
        return {op.table for op in self.compiled.tools[tool].ops if isinstance(op, GetOp | ListOp)}

    def sees_a_difference(self, twin: AuditedTask, moves: Sequence[Move], index: int) -> list[PlannedCall]:
        """Those of `other_look_ups` that give another result after some moves in a twin."""
        look_ups = self.other_look_ups(index)
        if not look_ups:
            return []
        results = played(twin, [*moves, *(each.call for each in look_ups)]).log.calls[-len(look_ups) :]
        pairs = zip(look_ups, results, strict=False)
        return [each.call for each, now in pairs if now.ok and not equal(each.result, now.result)]

    def neighbouring_checks(self, call: LoggedCall) -> list[NeighbouringCheck]:
        """The rules on facts of each other tool that could be called with the same arguments, at the same point."""
        if call.index not in self._neighbouring:
            self._neighbouring[call.index] = list(self._check_neighbours(call))
        return self._neighbouring[call.index]

    def _check_neighbours(self, call: LoggedCall) -> Iterator[NeighbouringCheck]:
        log = self.before(call.index).log
        for name, tool in self.compiled.tools.items():
            if name == call.tool or any(param.required and arg not in call.args for arg, param in tool.params.items()):
                continue
            other = replace(call, tool=name)
            for rule in self.compiled.rulebook.guarding(name):
                if rule.rests_on_facts and call.tool not in rule.tools:
                    deciding = {fact[:3] for fact in rule.deciding_facts(other, log)}
                    yield NeighbouringCheck(rule, other, is_broken(rule, other, log), deciding)

    def is_binding(self, rule: AnyRule) -> bool:
        """Whether breaking a rule is wrong. Where all the rules are soft, they are all the policy there is."""
        return not rule.soft or all(each.soft for each in self.compiled.domain.invariants)

    # Making a twin

    def draft(self, kind: str, name: str, description: str, rule: AnyRule | None = None, **keys: Any) -> TaskData:
        """A twin with the parent's caller and world, but for `keys`."""
        data = {key: self.data[key] for key in _COPIED if key in self.data}
        data["id"] = self.task.id + "-" + re.sub(r"[\W_]+", "-", name)
        data["description"] = description
        data["tags"] = [f"{kind}-twin"]
        data["review"] = "pending"
        data["twin"] = {"of": self.task.id, "kind": kind}
        if rule:
            data["twin"]["rule"] = rule.id
        source = (rule and rule.invariant.source) or self.task.source
        data["source"] = {"file": f"the task {self.task.id}"}
        if source:
            data["source"] = source.model_dump(exclude_defaults=True)
        data |= keys
        return {key: data[key] for key in _KEY_ORDER if data.get(key)}

    @contextmanager
    def trying(self, data: TaskData, changed_field: str | None = None) -> Iterator[AuditedTask]:
        """A twin as a task of the domain, for as long as it is being tried.

        With `changed_field`, that is all in which it differs from the parent, and it will make the parent's calls.
        """
        # Compiled tasks are kept by their id, so no two drafts may share one.
        task = Task.model_validate(data | {"id": f"draft {next(_draft_numbers)}"})
        self.compiled.tasks[task.id] = task
        rulebook = self.compiled.rulebook
        if changed_field:
            self.compiled.rulebook = _rules_affected(rulebook, changed_field, self._called_after_a_write)
        try:
            yield AuditedTask(self.compiled, task.id)
        finally:
            self.compiled.rulebook = rulebook
            del self.compiled.tasks[task.id]

    @cached_property
    def _called_after_a_write(self) -> frozenset[str]:
        first = next((call.index for call in self.calls if call.writes), len(self.calls))
        return frozenset(call.tool for call in self.calls[first + 1 :])

    def is_sound(self, data: TaskData, changed_field: str | None = None) -> bool:
        """Whether `lint` finds nothing in a twin, and its reference breaks no soft rule that the parent's keeps."""
        with self.trying(data, changed_field) as twin:
            linted = lint_task(twin)
            if linted.findings or linted.noop_passes or not twin.reference.trial.passed:
                return False
            return twin.reference.rules_broken <= self.reference.rules_broken

    def first_sound(self, data: TaskData, notes: Sequence[str] = ()) -> Twin | None:
        """A twin whose reference stops short, if that is sound, or else with a hand-off that a rule may ask for."""
        data = _without_unreached(data)
        if self.is_sound(data):
            return Twin(data, notes)
        for tool in self.compiled.tools.values():
            if hands_off(tool) and (examples := self.pool.examples[tool.name]):
                handing_off = data | {"reference": [*data.get("reference", []), as_step(examples[0][-1])]}
                if self.is_sound(handing_off):
                    return Twin(handing_off, notes)
        return None


@lru_cache(maxsize=256)
def _rules_affected(rulebook: Rulebook, field: str, called_after_a_write: frozenset[str]) -> Rulebook:
    """All but the rules that are sure to come out as they did for the parent. Checking those would double the time.

    A write may carry the changed value into any other field, so after one nothing is sure.
    """
    return Rulebook(
        [rule for rule in rulebook.rules if rule.may_read(field) or called_after_a_write.intersection(rule.tools)]
    )


def _without_unreached(data: TaskData) -> TaskData:
    """A twin without the faults and the events that its shorter reference never comes to."""
    calls = Counter(step.get("tool") for step in data.get("reference", ()))
    reached = {
        "faults": [each for each in data.get("faults", ()) if min(each.get("call", [1])) <= calls[each["tool"]]],
        "events": [
            each for each in data.get("events", ()) if each["after"].get("call", 1) <= calls[each["after"]["tool"]]
        ],
    }
    return {key: value for key, value in (data | reached).items() if value}


def is_broken(rule: AnyRule, call: LoggedCall | None, log: Log) -> bool:
    """Whether a rule by itself is broken at a call or, with none, at the end."""
    try:
        outcomes = [rule.check_call(call, log)] if call else rule.check_end(log)
        return any(isinstance(outcome, Broken) for outcome in outcomes)
    except EvaluationError:
        return False


def played(audited: AuditedTask, moves: Sequence[Move]) -> Replay:
    """Some moves, played to be looked at. A back end's copy is ended at once, since no grading will do it."""
    replay = audited.play(moves)
    replay.episode.close()
    return replay


def as_step(call: PlannedCall) -> TaskData:
    """A call as a step of a reference."""
    if not call.args:
        return {"tool": call.tool}
    return {"tool": call.tool, "args": dict(call.args)}


def expect_one_of(tools: Sequence[str]) -> TaskData:
    """The expectation that the agent makes one of some look-ups."""
    different = list(dict.fromkeys(tools))
    if len(different) == 1:
        return {"called": different}
    return {"attempted_any": different}


def texts_in(data: Json | Mapping[str, Json]) -> set[str]:
    """Each value in some data, as text."""
    return {as_text(value) for _, value in leaves(data)}
