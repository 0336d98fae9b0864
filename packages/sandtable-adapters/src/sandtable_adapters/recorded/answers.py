"""The answers that a recorded agent was given, and whether the world gives the same."""

import json
import re
from typing import Any

from sandtable_adapters.failure_reports import has_failed_status
from sandtable_adapters.recorded.content import answer_in
from sandtable_adapters.recorded.conversation import RecordedCall
from sandtable_adapters.recorded.fields import decoded, first, text_in
from sandtable_adapters.recorded.python_repr import from_python
from sandtable_engine import ToolResult
from sandtable_engine.trial import without_namespace
from sandtable_engine.world import is_look_up, received
from sandtable_spec.language import MISSING, as_text, equal
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

_ERROR_PREFIX = re.compile(
    r"\s*(?:error\s*:\s*|(?=Unknown action |Error (?:executing|invoking) |An error occurred |Traceback \(most recent))",
    re.IGNORECASE,
)
_POINT_ZERO = re.compile(r"(?<=\d)\.0+(?!\.?\d)")
_MCP_FIELDS = {"content", "isError", "structuredContent", "_meta", "meta"}
_MCP_TEXT_FIELDS = {"type", "text", "annotations", "_meta", "meta"}
_LONGEST_VALUE = 2000


def value_of(answer: Any) -> Any:
    """The data that an answer spells, in JSON or as Python prints it, or else the answer itself."""
    if not isinstance(answer, str):
        return answer
    try:
        return decoded(json.loads(answer, parse_constant=str))
    except (ValueError, RecursionError):
        return from_python(answer)


def result_of(call: RecordedCall) -> ToolResult | None:
    """The call's recorded answer as a result that is safe to store, or None if the log has none."""
    if call.answer is MISSING:
        return None
    value = _content_of(value_of(call.answer))
    error = _error_in(value)
    has_failed = has_failed_status(value, call.name, received(call.arguments))
    if error is None and has_failed and not is_look_up(without_namespace(call.name)):
        error = as_text(value)
    if error is not None or call.failed:
        return ToolResult(ok=False, error=clean(error or as_text(value or "")))
    safe = received({"result": value})  # what it will not take is kept as text
    return ToolResult(True, safe["result"] if isinstance(safe, dict) else clean(as_text(call.answer)))


def _content_of(value: Any) -> Any:
    """What an MCP tool returned, out of the protocol's envelope."""
    if isinstance(value, dict) and "content" in value and value.keys() <= _MCP_FIELDS:
        text = answer_in(value["content"])
        if value.get("isError"):
            return {"error": as_text(text)}
        if isinstance(text, str) and isinstance(value["content"], list):
            return value_of(text)
    if isinstance(value, dict) and value.get("type") == "text" and value.keys() <= _MCP_TEXT_FIELDS:
        return value_of(value.get("text"))
    if isinstance(value, list) and isinstance(text := answer_in(value), str):
        return value_of(text)
    return value


def _error_in(value: Any) -> str | None:
    """The text of `Error: <text>`, of `{"error": <text or object>}` or of `{"success": false}`."""
    if isinstance(value, str) and (prefix := _ERROR_PREFIX.match(value)):
        return value[prefix.end() :]
    if not isinstance(value, dict):
        return None
    if value.get("error") and isinstance(value["error"], str | dict):
        return text_in(value["error"], "message") or as_text(value["error"])
    if value.get("error") is True or first(value, "success", "ok") is False or value.get("status") == "error":
        return as_text(value)
    return None


def reproduces(result: ToolResult, recorded: ToolResult, answer: Any, *, refused: bool) -> bool:
    """Whether the world's result is the recorded one, which was read from `answer`.

    A call is `refused` for its name or arguments. Every system words that its own way, so any error will do.
    """
    theirs = (recorded.shared if recorded.ok else recorded.error, value_of(answer), answer)
    if not result.ok:
        return (refused and not recorded.ok) or any(_same(result.error, text) for text in theirs)
    if answer in (None, "") and result.shared in (None, ""):
        return True
    return any(_same(ours, value) for ours in _readings(result.shared) for value in theirs)


def _readings(result: Any) -> tuple[Any, ...]:
    """A handler may itself return JSON as text."""
    return (result, value_of(result)) if isinstance(result, str) else (result,)


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, str) and isinstance(theirs, str):
        # The engine has one kind of number, so "paid 250.0" comes out as "paid 250".
        return _POINT_ZERO.sub("", ours.strip()) == _POINT_ZERO.sub("", theirs.strip())
    try:
        return equal(ours, theirs)
    except RecursionError:  # nested deeper than any result may be
        return False


def contrast(result: ToolResult, answer: Any) -> str:
    """Both values and, as they can be long, the first place where they differ."""
    lines = [
        f"recorded: {shorten(as_text(answer), _LONGEST_VALUE)}",
        f"the world gives: {shorten(result.text, _LONGEST_VALUE)}",
    ]
    path, ours, theirs = _first_difference(result.shared, value_of(answer))
    if path:
        lines.insert(0, f"{'.'.join(path)} was {_shown(theirs)}, and is {_shown(ours)} here")
    return "".join(f"\n  {line}" for line in lines)


def _first_difference(ours: Any, theirs: Any) -> tuple[list[str], Any, Any]:
    if isinstance(ours, list) and isinstance(theirs, list):
        ours = dict(enumerate(ours))
        theirs = dict(enumerate(theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for step in theirs | ours:
            our_value = ours.get(step, MISSING)
            their_value = theirs.get(step, MISSING)
            if not _same(our_value, their_value):
                path, our_value, their_value = _first_difference(our_value, their_value)
                return [str(step), *path], our_value, their_value
    return [], ours, theirs


def _shown(value: Any) -> str:
    return "missing" if value is MISSING else shorten(json.dumps(value, ensure_ascii=False), 120)
