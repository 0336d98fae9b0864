"""A conversation planned in advance, as a list of the agent's moves. Rules use these to say how to break them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.speech import Scalar
from sandtable_spec.domain import Task, Tool
from sandtable_spec.language import as_text


class Say(NamedTuple):
    """The agent says this."""

    text: str
    citing: tuple[str, ...] = ()
    """Patterns. For each it also says a match, which is taken from a tool's result if it can be."""


class PlannedCall(NamedTuple):
    """The agent calls a tool."""

    tool: str
    args: Mapping[str, Any]


class Wait(NamedTuple):
    """The agent ends its turn, and goes on after the caller's next line.

    If it waits for something that the caller has not given by then, it says its last words again.
    """

    for_yes: bool = False
    for_values: tuple[Scalar, ...] = ()
    answer: str | None = None
    """What the caller says in place of the script's line, where a mutant needs some words."""


class CallerStep(NamedTuple):
    """The agent says `request` and ends its turn. The caller then calls one of its own tools, and answers."""

    tool: str
    args: Mapping[str, Any]
    request: str


Move = Say | PlannedCall | Wait | CallerStep

_Move = TypeVar("_Move", bound=Move)


def insert_before_end(moves: Sequence[_Move], more: Sequence[_Move], tools: Mapping[str, Tool]) -> list[_Move]:
    """The moves with more added as late as they can be: nothing counts after a call that ends the conversation."""
    for index, move in enumerate(moves):
        if isinstance(move, PlannedCall) and move.tool in tools and tools[move.tool].ends_call:
            return [*moves[:index], *more, *moves[index:]]
    return [*moves, *more]


@dataclass
class PlannedConversation:
    """A task's planned moves, with the log that playing them left."""

    task: Task
    tools: Mapping[str, Tool]
    moves: Sequence[Move]
    log: Log

    @property
    def calls(self) -> list[PlannedCall]:
        """The agent's."""
        return [move for move in self.moves if isinstance(move, PlannedCall)]

    def first_call_to(self, tools: Collection[str]) -> tuple[int, LoggedCall] | None:
        """The first valid call to any of some tools, after its place among the moves."""
        places = (place for place, move in enumerate(self.moves) if isinstance(move, PlannedCall))
        for place, call in zip(places, self.log.calls, strict=False):
            if call.valid and call.tool in tools:
                return place, call
        return None

    def with_answer(self, answer: str, *, until: int) -> list[Move]:
        """The same moves, where the caller has only one answer to all that is asked before some place."""
        earlier = [Wait(answer=answer) if isinstance(move, Wait) else move for move in self.moves[:until]]
        return [*earlier, *self.moves[until:]]

    def with_one_move_changed(self) -> Iterator[list[Move]]:
        """Conversations to try on a rule of which nothing is known: each move left out, and each made twice."""
        for place, move in enumerate(self.moves):
            yield [*self.moves[:place], *self.moves[place + 1 :]]
            yield [*self.moves[:place], move, *self.moves[place:]]

    def also_stating(self, value: object) -> list[Move]:
        """The same moves, and then a sentence that states the value."""
        return insert_before_end(self.moves, [Say(f"It is {as_text(value)}.")], self.tools)


class Mutant(NamedTuple):
    """A changed copy of a reference conversation. `kind` names the sort of change, and `detail` this one."""

    kind: str
    detail: str
    moves: Sequence[Move]
