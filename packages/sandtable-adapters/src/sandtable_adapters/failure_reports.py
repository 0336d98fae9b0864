"""Results that are not marked as errors, and whose status says that the call failed."""

from typing import Any

_FIELDS_OF_AN_ERROR = ("ok", "success", "status", "error", "message", "code", "reason", "detail", "details", "data")
_STATUS_FIELDS = ("status", "status_code", "statusCode")
_FAILED = ("error", "failed", "failure")
_HTTP_ERRORS = range(400, 600)


def is_a_record(result: dict[str, Any]) -> bool:
    """Whether it holds more than an error would. A failed payment that is looked up has `success: false` too."""
    return len([name for name in result if name not in _FIELDS_OF_AN_ERROR and not name.endswith("id")]) >= 2


def has_failed_status(result: Any, tool: str, arguments: Any) -> bool:
    """Whether a tool that acts answered `{"status": "failed"}` or `{"status": 500}`, and was not asked to set that."""
    if not isinstance(result, dict) or result.get("ok") is True or result.get("success") is True:
        return False
    if is_a_record({name: value for name, value in result.items() if name not in _STATUS_FIELDS}):
        return False
    if "fail" in tool.lower():  # such as mark_failed
        return False
    asked_for = list(arguments.values()) if isinstance(arguments, dict) else []
    statuses = [result[name] for name in _STATUS_FIELDS if name in result and result[name] not in asked_for]
    return any(status in _HTTP_ERRORS or str(status).lower() in _FAILED for status in statuses)
