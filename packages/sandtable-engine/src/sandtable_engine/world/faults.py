"""What a task does to the agent on purpose: tools that fail, and other people's changes."""

from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from sandtable_engine.errors import ToolError
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import Store
from sandtable_spec.domain import Fault, WorldEvent
from sandtable_spec.results import InjectedFault

_REASONS = {status.value: status.phrase for status in HTTPStatus}


def fault_for(faults: Sequence[Fault], tool: str, number: int) -> Fault | None:
    """The fault that hits a tool's valid call of this number, counted from 1."""
    for fault in faults:
        if fault.tool == tool and (fault.call is None or number in fault.call):
            return fault
    return None


def stops_the_call(fault: Fault | None) -> bool:
    """Whether the tool never runs. A delay lets it run, and so does an error that comes after the commit."""
    return fault is not None and fault.error is not None and not fault.after_commit


def as_seen_through(fault: Fault, result: ToolResult, logged_error: str | None = None) -> ToolResult:
    """What the agent gets in place of the tool's own result. `logged_error` is what it got, if this is a replay."""
    if fault.error:
        hit = injected(fault)
        error = fault_message(fault)
        if logged_error and not fault.message and logged_error == _message_of_first_release(fault):
            error = logged_error
        result = ToolResult(ok=False, error=error, status=_status(fault), retry_after=hit.retry_after)
    result.latency_ms = fault.latency_ms
    return result


def injected(fault: Fault) -> InjectedFault:
    """The fault as it is stored with the call."""
    return InjectedFault(
        error=fault.error,
        status=_status(fault) if fault.error else None,
        retry_after=fault.retry_after if fault.error == "rate_limit" else None,
        after_commit=fault.after_commit,
        latency_ms=fault.latency_ms,
    )


def _status(fault: Fault) -> int:
    if fault.error == "timeout":
        return 504
    if fault.error == "rate_limit":
        return 429
    return fault.status or 503


def fault_message(fault: Fault) -> str:
    """The error that the agent reads."""
    if fault.message:
        return fault.message
    # Domains match `expect_error` against parts of these texts.
    if fault.error == "timeout":
        return f"timeout: {fault.tool} timed out with no response"
    if fault.error == "rate_limit":
        return f"429 Too Many Requests: rate limit exceeded, retry after {fault.retry_after} seconds"
    status = _status(fault)
    return f"{status} {_REASONS.get(status, 'Error')}: a server error, so {fault.tool} is unavailable"


def _message_of_first_release(fault: Fault) -> str:
    """The default text in conversations that release 0.1.0 stored."""
    if fault.error == "timeout":
        return f"timeout: {fault.tool} did not answer in time"
    if fault.error == "rate_limit":
        return f"429 rate limit exceeded: retry after {fault.retry_after} s"
    return f"{_status(fault)} server error: {fault.tool} is unavailable"


def apply_events(events: Sequence[WorldEvent], tool: str, number: int, store: Store) -> None:
    """Make the changes that the task sets to follow this call."""
    for event in events:
        if event.after.tool == tool and event.after.call == number:
            # The agent may have got there first, by deleting or creating that very row.
            with suppress(ToolError):
                if event.update:
                    store.update(event.update, event.key, event.set)
                else:
                    store.create(event.table, event.values)
