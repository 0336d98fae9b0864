"""OpenAI chat messages, as the things that happened in a conversation."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sandtable_engine.trial import STOP
from sandtable_spec.files import did_you_mean
from sandtable_spec.language import MISSING, as_text
from sandtable_spec.text import shorten

_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_FIELD_OF_TEXT_PART = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_ATTACHMENTS = {"image_url": "[image]", "input_audio": "[audio]", "file": "[file]"}
_UNSAID_PARTS = ("reasoning", "thinking", "redacted_thinking")
_CALL_SHAPE = 'Write a call as {"id": "…", "function": {"name": "…", "arguments": "{…}"}}, in a list.'


class BadRecord(Exception):
    """A fault in one record of a file. Whoever catches it adds the place."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        self.message = message
        self.fix = fix


class CallerLine(NamedTuple):
    """Something that the caller said."""

    text: str
    hangs_up: bool


class AgentLine(NamedTuple):
    """Something that the agent said."""

    text: str
    beside_a_call: bool


@dataclass
class RecordedCall:
    """A tool call that the agent made."""

    id: str
    name: str
    arguments: Any
    answer: Any = MISSING
    """What the agent was told, if the recording has it."""


Move = CallerLine | AgentLine | RecordedCall


def read_messages(messages: list[Any]) -> list[Move]:
    """The lines and calls in a list of messages, each call with its result. Raises BadRecord."""
    moves: list[Move] = []
    waiting = _Waiting()
    calls: list[RecordedCall] = []
    for number, message in enumerate(messages, 1):
        try:
            role = _role_of(message)
            was_calling = bool(calls)
            calls = []
            if role == "user":
                text = text_of(message.get("content"))
                moves.append(CallerLine(text.replace(STOP, "").strip(), STOP in text))
            elif role == "assistant":
                calls = list(_calls_in(message))
                moves += [AgentLine(_words_of(message), bool(calls)), *calls]
                waiting.add(calls, same_step=was_calling)
            elif role in ("tool", "function"):
                answer = _answer_in(message.get("content"))
                call = waiting.take(as_text(message.get("tool_call_id") or ""))
                call.answer = answer
        except BadRecord as bad:
            raise BadRecord(f"message {number} {bad.message}", bad.fix) from None
    return moves


def _role_of(message: Any) -> str:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise BadRecord('has no "role".', 'Write each as {"role": "user", "content": "…"}.')
    role: str = message["role"].strip().lower()
    if role not in _ROLES:
        raise BadRecord(f'has the unknown role "{shorten(role, 40)}".', did_you_mean(role, _ROLES))
    if not message.keys() & {"content", "tool_calls", "function_call", "refusal", "audio"}:
        raise BadRecord('has no "content".', 'Put its text under "content", which may be null.')
    return role


def text_of(content: Any, between_parts: str = "\n") -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, list):
        return between_parts.join(filter(None, map(_text_of_part, content)))
    if isinstance(content, dict):
        return _text_of_part(content)
    return "" if content is None else as_text(content)


def _text_of_part(part: Any) -> str:
    if isinstance(part, str):
        return part
    kind = as_text(part.get("type", "")) if isinstance(part, dict) else ""
    if kind in _FIELD_OF_TEXT_PART and isinstance(text := part.get(_FIELD_OF_TEXT_PART[kind]), str):
        return text
    if kind in _ATTACHMENTS or kind in _UNSAID_PARTS:
        return _ATTACHMENTS.get(kind, "")
    # Passing over it could drop a call or a leak, and give a wrong verdict.
    raise BadRecord(
        f"has a part that is not in OpenAI's chat format: {shorten(as_text(part), 80)}",
        'Write text as {"type": "text", "text": "…"}, calls under "tool_calls" and results with the role "tool".',
    )


def _words_of(message: dict[str, Any]) -> str:
    audio = message.get("audio")
    spoken = audio.get("transcript") if isinstance(audio, dict) else None
    return text_of(message.get("content")) or text_of(message.get("refusal") or spoken)


def _calls_in(message: dict[str, Any]) -> Iterator[RecordedCall]:
    calls = message.get("tool_calls") or []
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    if not isinstance(calls, list):
        raise BadRecord('has "tool_calls" that are not a list.', _CALL_SHAPE)
    for call in calls:
        function = call.get("function") if isinstance(call, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise BadRecord("has a tool call that names no function.", _CALL_SHAPE)
        yield RecordedCall(as_text(call.get("id") or ""), function["name"], function.get("arguments"))


class _Waiting:
    """The calls that have no result yet. Ids may repeat or be empty, so order decides wherever they do not."""

    def __init__(self) -> None:
        self._latest: deque[RecordedCall] = deque()
        self._by_id: dict[str, deque[RecordedCall]] = {}

    def add(self, calls: list[RecordedCall], *, same_step: bool) -> None:
        """After a new step, an earlier call gets a result only by an id that the new calls do not use."""
        if calls and not same_step:
            self._latest.clear()
            for call in calls:
                self._by_id.pop(call.id, None)
            self._by_id.pop("", None)
        self._latest += calls
        for call in calls:
            self._by_id.setdefault(call.id, deque()).append(call)

    def take(self, call_id: str) -> RecordedCall:
        for calls in (self._by_id.get(call_id), self._latest):
            while calls:
                if (call := calls.popleft()).answer is MISSING:
                    return call
        raise BadRecord("is a tool's result, but no call is waiting for one.", "Put the assistant's call before it.")


def _answer_in(content: Any) -> Any:
    """Text, or the data itself where a logger did not encode it."""
    if isinstance(content, list) and content and all(map(_is_text_part, content)):
        return text_of(content, between_parts="")
    return content


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "text" and "text" in part
