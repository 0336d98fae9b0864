"""Which of a tool's results and exceptions refuse the call. A refused call has not happened, as far as rules go."""

import json
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from sandtable_adapters.backends.channel import Message
from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.importing import is_own
from sandtable_adapters.backends.worker.tools import InvalidArguments
from sandtable_adapters.failure_reports import has_failed_status, is_a_record

_ERROR_TEXT = re.compile(r"\s*error\b:?\s*", re.IGNORECASE)
_REFUSING_CLASSES = {
    "ValueError",
    "PermissionError",
    "IntegrityError",  # of any database driver
    "ToolError",  # ours, and MCP's
    "ToolException",  # LangChain
    "ModelBehaviorError",  # the Agents SDK, for arguments of the wrong type
    "ModelRetry",  # Pydantic AI
}
# These are kinds of ValueError, but nobody raises them to say no.
_ACCIDENTS = (json.JSONDecodeError, UnicodeError, Misconfigured)


def of_result(value: Any, tool: str, args: dict[str, Any], is_look_up: bool) -> Message:
    """The reply for what a tool has returned. Text that holds a JSON object or list is read as that."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value, parse_constant=str)
    if isinstance(value, str) and (start := _ERROR_TEXT.match(value)):
        return {"error": value[start.end() :] or value, "status": 409}
    if not is_look_up and has_failed_status(value, tool, args):
        return {"error": json.dumps(value, ensure_ascii=False), "status": 409}
    if not isinstance(value, dict) or not _says_no(value) or (is_look_up and is_a_record(value)):
        return {"result": value}
    if list(value) == ["error"] and isinstance(value["error"], str):
        return {"error": value["error"], "status": 409}
    return {"error": json.dumps(value, ensure_ascii=False), "status": 409}


def _says_no(result: dict[str, Any]) -> bool:
    for flag in ("ok", "success"):
        if isinstance(result.get(flag), bool):
            return not result[flag]
    return bool(result.get("error")) or result.get("status") == "error"


def of_exception(error: Exception, args: dict[str, Any], also: Collection[str]) -> Message | None:
    """The reply for an exception that refuses the call, or None for one that is a bug in the tool."""
    if isinstance(error, InvalidArguments):
        return {"error": str(error), "status": 400}
    if type(error) is KeyError and error.args and _is_among(error.args[0], args):
        return {"error": f"{error.args[0]} not found", "status": 404}
    if _is_deliberate(error, also):
        return {"error": _words_of(error), "status": 409}
    return None


def _is_deliberate(error: Exception, also: Collection[str]) -> bool:
    classes = type(error).__mro__
    names = {each.__name__ for each in classes}
    if not names.isdisjoint(also):
        return True
    if isinstance(error, _ACCIDENTS):
        return False
    if type(error) in (Exception, LookupError) or not names.isdisjoint(_REFUSING_CLASSES):
        return True
    if "HTTPException" in names:
        return 400 <= getattr(error, "status_code", 500) < 500
    return any(map(_is_the_users, classes))


def _is_the_users(error_class: type) -> bool:
    return is_own(getattr(sys.modules.get(error_class.__module__), "__file__", None))


def _words_of(error: Exception) -> str:
    if isinstance(error, KeyError) and error.args:  # its str() adds quotes
        return str(error.args[0])
    return str(error) or type(error).__name__


def _is_among(key: Any, value: Any) -> bool:
    """Whether the agent sent this value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return any(_is_among(key, item) for item in value)
    return bool(key == value)
