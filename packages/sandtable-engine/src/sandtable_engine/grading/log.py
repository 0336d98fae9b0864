"""What grading reads: everything that happened in a trial, in order."""

import json
from bisect import bisect_left
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeVar

from sandtable_engine.grading.speech import ENGLISH, Document, Language, Mentions
from sandtable_engine.world.store import Store, Write
from sandtable_spec.language import MISSING, as_text
from sandtable_spec.text import shorten

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def as_read(data: Any) -> list[str]:
    """The values in some data, and those of its keys that may be values too, as in a map of seats or of dates."""
    texts: list[str] = []
    _add_texts([data], texts)
    return texts


def _add_texts(values: Iterable[Any], texts: list[str]) -> None:
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict):
            texts += filter(_may_be_a_value, value)
            _add_texts(value.values(), texts)
        elif isinstance(value, list):
            _add_texts(value, texts)
        elif value is not None and not isinstance(value, bool):
            texts.append(as_text(value))


@lru_cache(maxsize=1024)
def _may_be_a_value(key: str) -> bool:
    return not key.isidentifier() or any(map(str.isdigit, key))


@dataclass
class LoggedCall:
    """One attempt to call a tool. The fields from `ok` on are filled in once it has run."""

    tool: str
    args: dict[str, Any]
    """Coerced, with defaults. In an invalid call, those that could be."""
    valid: bool
    index: int
    event_index: int
    turn: int
    reply_index: int = 0
    """The index of the first call that was asked for in the same reply."""
    agent: str | None = None
    """Which of several agents made it, if that is known."""
    by_caller: bool = False
    unseen: bool = False
    """The agent was never given its result."""
    ok: bool = False
    took_effect: bool = False
    """True also when the write landed and a fault hid that from the agent."""
    declined: bool = False
    """A back end answered, and said no: `{"verified": false}`. It is no ground for another call, or for a claim."""
    result: Any = None
    result_is_unknown: bool = False
    """It was recorded elsewhere, and the log has no result for it."""
    error: str | None = None
    writes: list[Write] = field(default_factory=list)

    @cached_property
    def shown(self) -> Document:
        """What came back to the side that made it."""
        answer = self.result if self.ok else self.error
        return Document(" ;\n".join(as_read(answer)))


@dataclass
class LoggedLine:
    """Words that the other side heard."""

    speaker: Literal["user", "agent"]
    said: Mentions
    event_index: int
    turn: int
    message_index: int | None = None
    agent: str | None = None


@dataclass
class Log:
    """One trial's world, and its calls and lines so far."""

    store: Store
    context: Mapping[str, Any]
    prompt: Document
    """All that the agent was told beforehand."""
    language: Language = ENGLISH
    caller_tools: Collection[str] = ()
    calls: list[LoggedCall] = field(default_factory=list)
    """The agent's alone, so that nothing takes a call of the caller's for the agent's by mistake."""
    caller_calls: list[LoggedCall] = field(default_factory=list)
    caller_unseen: bool = False
    """The caller has tools, and was not played here, so `caller_calls` says nothing of what it did."""
    calls_by_tool: dict[str, list[LoggedCall]] = field(default_factory=dict)
    agent_lines: list[LoggedLine] = field(default_factory=list)
    user_lines: list[LoggedLine] = field(default_factory=list)
    memos: dict[Hashable, Any] = field(default_factory=dict)
    """What each rule has gathered from the calls so far, so that none reads them all again at every call."""
    has_transcript: bool = True
    """False if what was said is unknown. This and `cut_short` are set when the conversation ends."""
    cut_short: bool = False
    """An error ended it, so the agent might yet have done what is missing."""
    read_speech: set[str] = field(default_factory=set)
    """The ids of the `python` checks that turned out to read the messages."""

    def calls_to(self, tool: str) -> list[LoggedCall]:
        """The calls to a tool by the side that has it."""
        return self.calls_by_tool.get(tool, [])

    @property
    def all_calls(self) -> list[LoggedCall]:
        """Both sides' calls, in order."""
        if not self.caller_calls:
            return self.calls
        return sorted([*self.calls, *self.caller_calls], key=lambda call: call.event_index)

    def may_lack_calls_to(self, tools: Iterable[str]) -> bool:
        """Whether one of these tools may have been used by a caller who was not seen."""
        return self.caller_unseen and any(tool in self.caller_tools for tool in tools)

    def lines_since(self, event_index: int) -> list[LoggedLine]:
        """Both sides' lines from an event on, in order."""
        lines = []
        for side in (self.user_lines, self.agent_lines):
            lines += side[bisect_left(side, event_index, key=lambda line: line.event_index) :]
        return sorted(lines, key=lambda line: line.event_index)

    def add(self, call: LoggedCall) -> None:
        if call.by_caller:
            self.caller_calls.append(call)
        else:
            self.calls.append(call)
        # A side that tries the other's tool has only tried an unknown name.
        if call.by_caller == (call.tool in self.caller_tools):
            self.calls_by_tool.setdefault(call.tool, []).append(call)


_Logged = TypeVar("_Logged", LoggedCall, LoggedLine)


def earlier_than(line: LoggedLine, items: Sequence[_Logged], since: int = 0) -> Iterator[_Logged]:
    """The calls or lines that came before a line, from the event `since` on, newest first."""
    start = bisect_left(items, since, key=lambda item: item.event_index)
    end = bisect_left(items, line.event_index, key=lambda item: item.event_index)
    return (items[index] for index in reversed(range(start, end)))


def show(value: Any, most: int = 160) -> str:
    """A value as it reads in the detail of a failure."""
    if value is MISSING:
        return "missing"
    return shorten(_ENCODER.encode(value), most)


def show_mismatches(failures: list[tuple[str, Any, Any]]) -> str:
    """The conditions that a row or a call fails, in words."""
    return "; ".join(f"{name} is {show(actual)}, expected {show(wanted)}" for name, wanted, actual in failures)
