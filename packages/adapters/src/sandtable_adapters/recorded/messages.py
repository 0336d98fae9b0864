"""OpenAI chat messages, as the things that happened in a conversation."""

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
    def __init__(self, message: str, fix: str | None = None) -> None:
        self.message, self.fix = message, fix


class CallerLine(NamedTuple):
    text: str
    hangs_up: bool


class AgentLine(NamedTuple):
    text: str
    beside_a_call: bool


@dataclass
class Call:
    id: str
    name: str
    arguments: Any
    answer: Any = MISSING
    """What the agent was told, if the recording has it."""


Move = CallerLine | AgentLine | Call


def read_messages(messages: list[Any]) -> list[Move]:
    moves: list[Move] = []
    latest: list[Call] = []
    role = None
    for number, message in enumerate(messages, 1):
        try:
            previous_role, role = role, _role_of(message)
            if role == "user":
                text = text_of(message.get("content"))
                moves.append(CallerLine(text.replace(STOP, "").strip(), STOP in text))
            elif role == "assistant":
                calls = list(_calls_in(message))
                moves += [AgentLine(_words_of(message), bool(calls)), *calls]
                if calls:
                    latest = [*latest, *calls] if previous_role == "assistant" else calls
            elif role in ("tool", "function"):
                _call_answered_by(message, latest, moves).answer = _answer_in(message.get("content"))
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


def _calls_in(message: dict[str, Any]) -> Iterator[Call]:
    calls = message.get("tool_calls") or []
    if not calls and message.get("function_call"):
        calls = [{"function": message["function_call"]}]
    for call in calls if isinstance(calls, list) else [None]:
        function = call.get("function") if isinstance(call, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise BadRecord("has a tool call that names no function.", _CALL_SHAPE)
        yield Call(as_text(call.get("id") or ""), function["name"], function.get("arguments"))


def _call_answered_by(message: dict[str, Any], latest: list[Call], moves: list[Move]) -> Call:
    """Ids may repeat or be empty, so they only choose among the calls that still lack a result."""
    wanted = as_text(message.get("tool_call_id") or "")
    waiting = [call for call in latest if call.answer is MISSING]
    earlier = (move for move in reversed(moves) if isinstance(move, Call) and move.answer is MISSING)
    call = next((call for call in waiting if call.id == wanted), None)
    call = call or (next((call for call in earlier if call.id == wanted), None) if wanted else None)
    if call is None and not waiting:
        raise BadRecord("is a tool's result, but no call is waiting for one.", "Put the assistant's call before it.")
    return call or waiting[0]


def _answer_in(content: Any) -> Any:
    """Text, or the data itself where a logger did not encode it."""
    parts = content if isinstance(content, list) else []
    are_text = parts and all(isinstance(p, dict) and p.get("type") == "text" and "text" in p for p in parts)
    return text_of(parts, between_parts="") if are_text else content
