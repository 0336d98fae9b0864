"""A conversation as every log format is read: what was said and called, in order, and what else the log knows."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sandtable_spec.language import MISSING
from sandtable_spec.results import Tokens


class BadRecord(Exception):
    """A conversation that cannot be read. It stops that conversation and no other."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix


@dataclass
class CallerLine:
    text: str
    at: datetime | None = None
    """When the caller finished."""


@dataclass
class AgentLine:
    text: str
    at: datetime | None = None
    """When the agent began."""
    beside_a_call: bool = False
    unheard: bool = False


@dataclass
class RecordedCall:
    id: str
    name: str
    arguments: Any
    answer: Any = MISSING
    """What the agent was told, if the log has it."""
    failed: bool = False
    """The log marks the answer as an error."""
    same_reply: bool = False
    """It was sent together with the call before it, so the agent had not seen that call's result."""


@dataclass
class Answer:
    """A tool's result, before it has been paired with its call."""

    call_id: str
    value: Any
    failed: bool = False
    tool: str = ""


@dataclass
class Instructions:
    """A system prompt. It is not graded, but it tells the agents in one trace apart."""

    text: str


@dataclass
class ModelUse:
    model: str
    tokens: Tokens


Move = CallerLine | AgentLine | RecordedCall
Item = Move | Answer | Instructions | ModelUse


@dataclass
class Conversation:
    moves: list[Move]
    id: str = ""
    """The platform's own."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    usage: list[ModelUse] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)
    """The system prompts."""
    task: str | None = None
    trial: Any = None
    clock: Any = None
    task_is_a_guess: bool = False
    """`task` is another tool's id for its test case, which the domain need not have."""
    reward: float | None = None
    crash: str | None = None
    """Why whatever played it could not finish it."""
    is_an_event: bool = False
    """It came by a webhook, which may deliver one conversation more than once."""
    format: str = ""
    file: str = ""
    line: int | None = None

    @classmethod
    def of(cls, items: Iterable[Item], **facts: Any) -> "Conversation":
        """The conversation that these items make, with each answer put into its call."""
        conversation = cls([], **facts)
        waiting = _Waiting()
        for item in items:
            if isinstance(item, ModelUse):
                conversation.usage.append(item)
            elif isinstance(item, Answer):
                waiting.answer(item)
            elif isinstance(item, Instructions):
                conversation.instructions.append(item.text)
            else:
                waiting.note(item)
                conversation.moves.append(item)
        times = [move.at for move in conversation.moves if not isinstance(move, RecordedCall) and move.at]
        conversation.started_at = conversation.started_at or min(times, default=None)
        conversation.ended_at = conversation.ended_at or max(times, default=None)
        return conversation


class _Waiting:
    """The calls that have no result yet. Ids may repeat or be empty, so order decides wherever they do not."""

    def __init__(self) -> None:
        self._latest: deque[RecordedCall] = deque()
        self._by_id: dict[str, deque[RecordedCall]] = {}
        self._ids_of_step: set[str] = set()
        self._is_calling = False

    def note(self, move: Move) -> None:
        if isinstance(move, RecordedCall):
            self._add(move)
        elif isinstance(move, CallerLine) or not move.beside_a_call:
            self._is_calling = False

    def _add(self, call: RecordedCall) -> None:
        """After a new step, an earlier call gets a result only by an id that the new calls do not use."""
        if not self._is_calling:
            call.same_reply = False
            self._latest.clear()
            self._ids_of_step.clear()
            self._by_id.pop("", None)
        if call.id not in self._ids_of_step:
            self._ids_of_step.add(call.id)
            self._by_id[call.id] = deque()
        self._is_calling = True
        self._latest.append(call)
        self._by_id[call.id].append(call)

    def answer(self, answer: Answer) -> None:
        self._is_calling = False
        call = _take(self._by_id.get(answer.call_id), answer.tool) or _take(self._latest, answer.tool)
        if call is None:
            raise BadRecord(
                f"a result of {answer.tool or answer.call_id or 'a tool'} has no call waiting for it.",
                "Put the assistant's call before it.",
            )
        call.answer = answer.value
        call.failed = answer.failed


def _take(calls: deque[RecordedCall] | None, tool: str) -> RecordedCall | None:
    """The first call with no answer, by preference one to that tool."""
    while calls and calls[0].answer is not MISSING:
        calls.popleft()
    if not calls:
        return None
    if not tool:
        return calls[0]
    return next((call for call in calls if call.name == tool and call.answer is MISSING), calls[0])
