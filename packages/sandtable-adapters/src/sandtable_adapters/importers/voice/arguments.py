"""What a test asks of a tool call's arguments, as a clause."""

import json
import re
from typing import Any

from sandtable_adapters.importers.voice.agent import ArgumentTest
from sandtable_adapters.importers.voice.literal import escaped
from sandtable_spec.language import NotationError, as_number, as_text, compile_pattern, mentions_clock

# A test of a webhook may say which part of the request the argument is in.
_REQUEST_PART = re.compile(r"(?:(?:request_)?body|(?:query|path)(?:_params)?)\.")
_ESCAPE_OR_SET = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_ANYTHING: dict[str, Any] = {"type": None}


class _Unusable(Exception):
    """A test of an argument cannot be written as a condition. The message says why."""


def clause_of(tests: list[ArgumentTest], params: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The conditions on a tool's arguments. A test that cannot be one is added to the notes."""
    clause = {}
    for test in tests:
        path = re.sub(r"\[(\d+)\]", r".\1", test.path)
        if _param_at(path, params) is None and (part := _REQUEST_PART.match(path)):
            path = path[part.end() :]
        try:
            clause[path] = _condition(test, _param_at(path, params))
        except _Unusable as reason:
            notes.append(f'The check of {test.path} against "{as_text(test.value)}" is left out, because {reason}.')
    return clause


def _param_at(path: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if path.startswith("$"):  # a clause would read it as an operator
        return None
    if path in params:
        return dict(params[path])
    param: dict[str, Any] | None = {"type": "object", "properties": params}
    for step in path.split("."):
        if param is None or param is _ANYTHING:
            break
        if param["type"] == "array" and step.isdecimal():
            param = param.get("items", _ANYTHING)
        elif param["type"] != "object":
            param = None
        elif "properties" in param:
            param = param["properties"].get(step)
        else:
            param = _ANYTHING
    return param


def _condition(test: ArgumentTest, param: dict[str, Any] | None) -> Any:
    if param is None:
        raise _Unusable("the tool has no such param")
    if test.is_pattern:
        if param["type"] not in ("string", None):
            raise _Unusable("that param is not text")
        return {"$regex": _whole_match(test.value)}
    value = _converted(test.value, param["type"])
    if value is not None and value not in param.get("enum", [value]):
        raise _Unusable("that value is not in the param's enum")
    if mentions_clock(value) or "${$}" in as_text(value):
        value = escaped(value)
    if isinstance(value, dict):
        return {"$eq": value}
    return value


def _converted(value: Any, kind: str | None) -> Any:
    """A value in its param's type. A platform may keep every expected value as text."""
    if kind == "string" and as_number(value) is not None:
        return as_text(value)
    if not isinstance(value, str) or kind in ("string", None):
        return value
    converted = parsed_json(value.lower() if kind == "boolean" else value)
    wanted = {"boolean": (bool,), "integer": (int,), "number": (int, float), "array": (list,), "object": (dict,)}
    if type(converted) is float and converted.is_integer():
        converted = int(converted)
    if type(converted) not in wanted[str(kind)]:
        raise _Unusable(f"that value is not of the type {kind}")
    return converted


def parsed_json(text: str) -> Any:
    """What the text holds, or None unless it is JSON that a domain's file can hold."""
    try:
        data = json.loads(text)
        json.dumps(data, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return data


def _whole_match(pattern: str) -> str:
    if not pattern:
        raise _Unusable("the pattern is empty")
    if {r"\A", r"\Z", r"\z"} & set(_ESCAPE_OR_SET.findall(pattern)):
        raise _Unusable("JavaScript's patterns have no such anchor")
    try:
        compile_pattern(pattern)
    except NotationError as error:
        raise _Unusable(error.message.rstrip(".")) from None
    if _is_anchored(pattern):
        return pattern
    return f"^(?:{pattern})$"


def _is_anchored(pattern: str) -> bool:
    """`^a|b$` is not: each of its branches is tied to one end only."""
    outline = _ESCAPE_OR_SET.sub("x", pattern)
    while _INNERMOST_GROUP.search(outline):
        outline = _INNERMOST_GROUP.sub("x", outline)
    return outline.startswith("^") and outline.endswith("$") and "|" not in outline
