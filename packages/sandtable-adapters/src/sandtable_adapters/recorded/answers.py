"""Whether the world gives the answer that a recorded agent was given."""

import json
import re
from typing import Any

from sandtable_engine import ToolResult
from sandtable_spec.language import MISSING, as_text, equal
from sandtable_spec.text import shorten

_ERROR_PREFIX = re.compile(r"\s*(?:error\s*:\s*|(?=Unknown action ))", re.IGNORECASE)
_POINT_ZERO = re.compile(r"(?<=\d)\.0+(?!\.?\d)")
_LONGEST_VALUE = 2000


def value_of(answer: Any) -> Any:
    """The data that an answer spells in JSON, or else the answer itself."""
    if not isinstance(answer, str):
        return answer
    try:
        return json.loads(answer, parse_constant=str)
    except (ValueError, RecursionError):
        return answer


def error_in(answer: Any) -> str | None:
    """The text of `Error: <text>` or of `{"error": "<text>"}`."""
    value = value_of(answer)
    if isinstance(value, dict) and isinstance(error := value.get("error"), str):
        return error
    if isinstance(value, str) and (prefix := _ERROR_PREFIX.match(value)):
        return value[prefix.end() :]
    return None


def reproduces(result: ToolResult, answer: Any, *, refused: bool) -> bool:
    """Whether the world's result is the recorded answer.

    A call is `refused` for its name or arguments. Every system words that its own way, so any error will do.
    """
    value = value_of(answer)
    if result.ok:
        nothing = answer in (None, "") and result.shared in (None, "")
        return nothing or any(_same(ours, theirs) for ours in _readings(result.shared) for theirs in (value, answer))
    error = error_in(answer)
    return (refused and error is not None) or any(_same(result.error, text) for text in (error, value))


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
