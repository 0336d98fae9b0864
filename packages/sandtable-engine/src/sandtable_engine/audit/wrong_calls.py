"""Wrong conversations made by changing the reference's calls. None is chosen or left out for its verdict."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from sandtable_engine.audit.arguments import ArgumentValue, replaced
from sandtable_engine.audit.call_generator import CallGenerator
from sandtable_engine.audit.replay import Mutant, Replay, hands_off
from sandtable_engine.grading.log import show
from sandtable_engine.trial.reference import PlannedCall
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Tool
from sandtable_spec.language import Json, as_text, equal, resolve_values

MOST_OF_A_KIND = 16
_RECORDS_TRIED = 2

T = TypeVar("T")


def spread(items: Iterable[T], most: int = MOST_OF_A_KIND) -> list[T]:
    """All of the items or, if there are too many, some at even steps."""
    every = list(items)
    return every if len(every) <= most else [every[step * len(every) // most] for step in range(most)]


class _Edit(NamedTuple):
    detail: str
    calls: list[PlannedCall]


class WrongCalls:
    def __init__(self, generator: CallGenerator) -> None:
        self._generator = generator
        self._rehearsal = generator.replayer
        self._alternatives = generator.alternatives
        self._look_ups = generator.pool.look_ups
        self._calls = self._rehearsal.reference.calls
        self._writes = [(at, call) for at, call in enumerate(self._calls) if call.tool not in self._look_ups]
        self._slots = [(at, slot) for at, call in self._writes for slot in self._alternatives.slots(call)]
        expect = self._rehearsal.task.expect
        wanted = [s.where or s.fields for s in expect.state if s.count != 0] + [call.args for call in expect.called]
        self._accepted = set(_listed_alternatives(resolve_values(wanted, self._rehearsal.compiled_task.time)))

    def __iter__(self) -> Iterator[Mutant]:
        look_ups = [(at, call) for at, call in enumerate(self._calls) if call.tool in self._look_ups]
        tools = [tool for tool in self._rehearsal.compiled.domain.tools if tool.name not in self._look_ups]
        # A large API has too many tools for each task to try them all, so those that references use come first.
        tools.sort(key=lambda tool: not self._generator.pool.examples[tool.name])
        edits = {
            "drop-call": [self._dropped(at) for at, _ in (*spread(self._writes), *spread(look_ups))],
            "repeat-write": spread(self._repeats()),
            "swap-calls": spread(self._swaps()),
            "other-record": spread(self._other_records()),
            "other-value": spread(self._other_values()),
            "past-bound": spread(self._numbers()),
            "stray-write": [edit for tool in tools[:MOST_OF_A_KIND] if (edit := self._stray(tool))],
        }
        for kind, made in edits.items():
            yield from (Mutant(kind, edit.detail, self._rehearsal.spoken(edit.calls)) for edit in made)

    def _spliced(self, at: int, *calls: PlannedCall, replacing: int = 1) -> list[PlannedCall]:
        return [*self._calls[:at], *calls, *self._calls[at + replacing :]]

    def _name(self, at: int) -> str:
        tool = self._calls[at].tool
        return tool if sum(call.tool == tool for call in self._calls) == 1 else f"{tool} (step {at + 1})"

    def _dropped(self, at: int) -> _Edit:
        return _Edit(f"leaves out {self._name(at)}", self._spliced(at))

    def _repeats(self) -> Iterator[_Edit]:
        for at, call in self._writes:
            yield _Edit(f"calls {self._name(at)} twice", self._spliced(at, call, call))

    def _swaps(self) -> Iterator[_Edit]:
        for at, (first, second) in enumerate(pairwise(self._calls)):
            swapped = self._spliced(at, second, first, replacing=2)
            yield _Edit(f"calls {self._name(at + 1)} before {self._name(at)}", swapped)

    def _changed(self, at: int, slot: ArgumentValue, value: Json, why: str = "") -> _Edit:
        detail = f"calls {self._name(at)} with {slot.dotted} {show(value)}, {why or f'not {show(slot.value)}'}"
        return _Edit(detail, self._spliced(at, replaced(self._calls[at], slot, value)))

    def _wrong(self, values: Sequence[Json]) -> list[Json]:
        return [value for value in values if as_text(value) not in self._accepted]

    def _other_records(self) -> Iterator[_Edit]:
        for at, slot in self._slots:
            others = self._wrong(self._alternatives.records(slot))[:_RECORDS_TRIED]
            yield from (self._changed(at, slot, other) for other in others[:1])
            # An agent that has the wrong record looks that one up too, which a `before` rule cannot catch.
            for other in others:
                calls = [self._throughout(call, slot, other) for call in self._calls]
                yield _Edit(f"uses {slot.name} {show(other)} throughout, not {show(slot.value)}", calls)

    def _throughout(self, call: PlannedCall, like: ArgumentValue, other: Json) -> PlannedCall:
        table = self._alternatives.table_of(like)
        for slot in self._alternatives.slots(call):
            if equal(slot.value, like.value) and self._alternatives.table_of(slot) == table:
                call = replaced(call, slot, other)
        return call

    def _other_values(self) -> Iterator[_Edit]:
        for at, slot in self._slots:
            if not self._alternatives.table_of(slot):
                others = self._wrong(self._alternatives.choices(slot))
                yield from (self._changed(at, slot, other) for other in others[:1])

    def _numbers(self) -> Iterator[_Edit]:
        for at, slot in self._slots:
            for number, why in self._alternatives.numbers(self._calls[at], slot):
                if self._wrong([number]):
                    yield self._changed(at, slot, number, why)

    def _stray(self, tool: Tool) -> _Edit | None:
        """The hardest to catch of the ways to add this call: one that takes effect and breaks no rule."""
        replayer, best = self._rehearsal, None
        if hands_off(tool) and any(call.tool == tool.name for call in self._calls):
            return None  # it could be the reference's own hand-off in other words
        for added in self._generator.ways_to_call(tool):
            if added[-1] in self._calls:
                continue
            calls = replayer.before_the_end(self._calls, added)
            replay = replayer.play(replayer.spoken(calls))
            if self._is_what_the_task_wants(replay):
                continue
            rank = (not replay.trial.error, replayer.ends_differently(replay), not replay.trial.violations)
            if best is None or rank > best[0]:
                detail = f"also calls {tool.name} {show(added[-1].args, 100)}"
                best = rank, _Edit(f"also hands off, with {tool.name}" if hands_off(tool) else detail, calls)
            if all(rank):
                break
        return best[1] if best else None

    def _is_what_the_task_wants(self, replay: Replay) -> bool:
        """With no reference to go by, a made-up call may be the very one that is expected."""
        if self._rehearsal.task.reference is not None:
            return False
        unmet = {check.id for check in self._rehearsal.reference.trial.checks if not check.passed}
        return any(check.passed and check.id in unmet for check in replay.trial.checks)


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
