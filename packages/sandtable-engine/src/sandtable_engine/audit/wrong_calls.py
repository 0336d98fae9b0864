"""Wrong conversations made by changing the reference's calls. None is chosen or left out for its verdict."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sandtable_engine.audit.arguments import ArgumentValue, with_value
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import MOST_OF_A_KIND, Replay, hands_off, sample
from sandtable_engine.grading.log import show
from sandtable_engine.grading.moves import Mutant, PlannedCall
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Tool
from sandtable_spec.language import Json, as_text, equal, resolve_values

_RECORDS_TRIED = 2


class _Edit(NamedTuple):
    """The reference's calls after one change, and that change in words."""

    detail: str
    calls: list[PlannedCall]
    replay: Replay | None = None
    """If it had to be played in order to be chosen."""


class WrongCalls:
    """The mutants of one task that drop, repeat, swap, change or add a call. A step is a call's index."""

    def __init__(self, generator: CallGenerator) -> None:
        self._generator = generator
        self._audited = generator.audited
        self._alternatives = generator.alternatives
        self._calls = self._audited.reference.calls
        look_ups = generator.pool.look_ups
        self._look_up_steps = [step for step, call in enumerate(self._calls) if call.tool in look_ups]
        self._write_steps = [step for step, call in enumerate(self._calls) if call.tool not in look_ups]
        self._arguments = [
            (step, argument)
            for step in self._write_steps
            for argument in self._alternatives.values_in(self._calls[step])
        ]
        expect = self._audited.task.expect
        conditions = [state.where or state.fields for state in expect.state if state.count != 0]
        conditions += [call.args for call in expect.called]
        self._accepted = set(_listed_alternatives(resolve_values(conditions, self._audited.time)))

    def __iter__(self) -> Iterator[tuple[Mutant, Replay | None]]:
        edits_by_kind = {
            "drop-call": [self._drop(step) for step in sample(self._write_steps) + sample(self._look_up_steps)],
            "repeat-write": [self._repeat(step) for step in sample(self._write_steps)],
            "swap-calls": [self._swap_with_next(step) for step in sample(range(len(self._calls) - 1))],
            "other-record": sample(self._other_records()),
            "other-value": sample(self._other_values()),
            "past-bound": [self._change(*change) for change in sample(self._other_numbers())],
            "stray-write": list(self._stray_writes()),
        }
        for kind, edits in edits_by_kind.items():
            for edit in edits:
                yield Mutant(kind, edit.detail, self._audited.with_speech(edit.calls)), edit.replay

    def _replace_step(self, step: int, calls: Sequence[PlannedCall]) -> list[PlannedCall]:
        return [*self._calls[:step], *calls, *self._calls[step + 1 :]]

    def _name(self, step: int) -> str:
        tool = self._calls[step].tool
        if sum(call.tool == tool for call in self._calls) == 1:
            return tool
        return f"{tool} (step {step + 1})"

    def _drop(self, step: int) -> _Edit:
        return _Edit(f"leaves out {self._name(step)}", self._replace_step(step, []))

    def _repeat(self, step: int) -> _Edit:
        return _Edit(f"calls {self._name(step)} twice", self._replace_step(step, [self._calls[step]] * 2))

    def _swap_with_next(self, step: int) -> _Edit:
        calls = list(self._calls)
        calls.insert(step, calls.pop(step + 1))
        return _Edit(f"calls {self._name(step + 1)} before {self._name(step)}", calls)

    def _change(self, step: int, argument: ArgumentValue, value: Json, why: str = "") -> _Edit:
        why = why or f"not {show(argument.value)}"
        detail = f"calls {self._name(step)} with {argument.dotted} {show(value)}, {why}"
        return _Edit(detail, self._replace_step(step, [with_value(self._calls[step], argument, value)]))

    def _unaccepted(self, values: Sequence[Json]) -> list[Json]:
        """The values that the task does not list as right too."""
        return [value for value in values if as_text(value) not in self._accepted]

    def _other_records(self) -> Iterator[_Edit]:
        for step, argument in self._arguments:
            others = self._unaccepted(self._alternatives.other_keys(argument))[:_RECORDS_TRIED]
            if others:
                yield self._change(step, argument, others[0])
            # An agent that has the wrong record looks that one up too, so a rule that asks for the look-up is kept.
            for other in others:
                calls = [self._replace_key(call, argument, other) for call in self._calls]
                yield _Edit(f"uses {argument.name} {show(other)} throughout, not {show(argument.value)}", calls)

    def _replace_key(self, call: PlannedCall, key: ArgumentValue, other: Json) -> PlannedCall:
        table = self._alternatives.table_of(key)
        for argument in self._alternatives.values_in(call):
            if equal(argument.value, key.value) and self._alternatives.table_of(argument) == table:
                call = with_value(call, argument, other)
        return call

    def _other_values(self) -> Iterator[_Edit]:
        for step, argument in self._arguments:
            if self._alternatives.table_of(argument):
                continue
            others = self._unaccepted(self._alternatives.other_choices(argument))
            if others:
                yield self._change(step, argument, others[0])

    def _other_numbers(self) -> Iterator[tuple[int, ArgumentValue, Json, str]]:
        """The arguments for `_change`. There is a number for each `limit`, and only a sample is made into edits."""
        for step, argument in self._arguments:
            for number, why in self._alternatives.other_numbers(self._calls[step], argument):
                if not self._accepted or as_text(number) not in self._accepted:
                    yield step, argument, number, why

    def _stray_writes(self) -> Iterator[_Edit]:
        pool = self._generator.pool
        tools = [tool for tool in self._audited.compiled.tools.values() if tool.name not in pool.look_ups]
        # A large API has too many tools for each task to try them all, so those that references use come first.
        tools.sort(key=lambda tool: not pool.examples[tool.name])
        for tool in tools[:MOST_OF_A_KIND]:
            if edit := self._stray_write(tool):
                yield edit

    def _stray_write(self, tool: Tool) -> _Edit | None:
        """The hardest to catch of the ways to add this call: one that takes effect and breaks no rule."""
        if hands_off(tool) and any(call.tool == tool.name for call in self._calls):
            return None  # it could be the reference's own hand-off in other words
        best = None
        best_rank: tuple[bool, ...] = ()
        for added in self._generator.ways_to_call(tool):
            if added[-1] in self._calls:
                continue
            calls = self._audited.reference_calls_and(added)
            replay = self._audited.play(self._audited.with_speech(calls))
            if self._is_what_the_task_wants(replay):
                continue
            rank = (not replay.trial.error, self._audited.ends_differently(replay), not replay.trial.violations)
            if rank > best_rank:
                best = _Edit(_describe_stray(tool, added[-1]), calls, replay)
                best_rank = rank
            if all(rank):
                break
        return best

    def _is_what_the_task_wants(self, replay: Replay) -> bool:
        """With no reference to go by, a made-up call may be the very one that is expected."""
        if self._audited.task.reference is not None:
            return False
        unmet = {check.id for check in self._audited.reference.trial.failures}
        return any(check.passed and check.id in unmet for check in replay.trial.checks)


def _describe_stray(tool: Tool, call: PlannedCall) -> str:
    if hands_off(tool):
        return f"also hands off, with {tool.name}"
    return f"also calls {tool.name} {show(call.args, 100)}"


def _listed_alternatives(conditions: Json) -> Iterator[str]:
    """The values under `$in` and `$or`, by which a task says that more than one is right."""
    if isinstance(conditions, list):
        for item in conditions:
            yield from _listed_alternatives(item)
    elif isinstance(conditions, dict):
        for name, item in conditions.items():
            if name in ("$in", "$or"):
                yield from (as_text(value) for _, value in leaves(item))
            elif name != "$not":
                yield from _listed_alternatives(item)
