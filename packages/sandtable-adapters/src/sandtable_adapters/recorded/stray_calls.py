"""The guard against a silent misread: a field that looks like a call, and that no reader took, stops the reading."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord, Item, RecordedCall
from sandtable_adapters.recorded.fields import Fields, decoded, first
from sandtable_spec.text import shorten

CALL_FIELD = re.compile(
    r"(tool|function|fn|api|mcp|action)s?_?(call|use|invo|request|exec|run|input|arg)"
    r"|(called|used|invoked)_?(tool|function)"
    r"|^(calls|actions|invocations|intermediate_?steps)$",
    re.IGNORECASE,
)
# What a test expected, what the model was offered, and figures about calls are no calls.
_NOT_MADE = re.compile(
    r"expected|reference|golden|ground_?truth|available|allowed|defin|schema|tool_?choice"
    r"|usage|tokens|metrics|latency|signature|_ids$",
    re.IGNORECASE,
)
_OFFERED = ("tools", "functions", "toolConfig", "tool_config")
_NAMES = ("name", "tool", "tool_name", "toolName", "function", "function_name", "action")
_ARGUMENTS = {"arguments", "args", "input", "params", "parameters", "kwargs", "tool_input", "tool_args", "action_input"}
_DEEPEST = 6
_FIX = 'Move the calls to "tool_calls" in OpenAI\'s chat format, or remove the field if it holds none.'


def refuse_stray_calls(fields: Fields, understood: Collection[str], read: Iterable[Item]) -> None:
    """Raise BadRecord for a call in any other field, unless that field only repeats calls that were read."""
    others = {name: value for name, value in fields.items() if value and name not in understood}
    if not others:
        return
    known = Counter(item.name for item in read if isinstance(item, RecordedCall))
    for path, names in _suspects(others, "", 0):
        if not Counter(names) <= known:
            raise BadRecord(
                f'has the field "{shorten(path, 80)}", which looks like a tool call and was not read.', _FIX
            )


def _suspects(fields: Fields, prefix: str, depth: int) -> Iterator[tuple[str, list[str]]]:
    """Each field that seems to hold calls, with the tools that it names. One that it does not name is ""."""
    for name, value in fields.items():
        if not value or not isinstance(value, str | list | dict) or _NOT_MADE.search(name):
            continue
        value = decoded(value)
        members = value if isinstance(value, list) else [value]
        if name in ("arguments", "args") and _tool_named(fields):
            yield prefix + name, [_tool_named(fields)]
            continue
        if CALL_FIELD.search(name) and not isinstance(value, str):
            yield prefix + name, [_tool_named(member) for member in members]
            continue
        objects = [member for member in members if isinstance(member, dict)]
        calls = [each for each in objects if _is_shaped_like_a_call(each, is_offered=name in _OFFERED)]
        if calls:
            yield prefix + name, [_tool_named(call) for call in calls]
        elif depth < _DEEPEST and name not in _OFFERED:
            for each in objects:
                yield from _suspects(each, f"{prefix}{name}.", depth + 1)


def _is_shaped_like_a_call(fields: Fields, *, is_offered: bool) -> bool:
    arguments = _ARGUMENTS.intersection(fields)
    if is_offered or "description" in fields:
        arguments.discard("parameters")  # a tool's definition has these too
    return bool(arguments) and bool(_tool_named(fields))


def _tool_named(call: Any) -> str:
    while isinstance(call, dict):
        call = first(call, *_NAMES)
    return call if isinstance(call, str) else ""
