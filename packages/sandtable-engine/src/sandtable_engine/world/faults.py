"""What a task does to the agent on purpose: tools that fail, and other people's changes."""

from collections.abc import Sequence
from contextlib import suppress

from sandtable_engine.errors import ToolError
from sandtable_engine.world.store import Store
from sandtable_spec.domain import Fault, WorldEvent
from sandtable_spec.results import InjectedFault


def fault_for(faults: Sequence[Fault], tool: str, number: int) -> Fault | None:
    return next((f for f in faults if f.tool == tool and (f.call is None or number in f.call)), None)


def injected(fault: Fault) -> InjectedFault:
    statuses = {"timeout": 504, "rate_limit": 429, "server_error": fault.status or 503, None: None}
    return InjectedFault(
        error=fault.error,
        status=statuses[fault.error],
        retry_after=fault.retry_after if fault.error == "rate_limit" else None,
        after_commit=fault.after_commit,
        latency_ms=fault.latency_ms,
    )


def fault_message(fault: Fault) -> str:
    if fault.message:
        return fault.message
    if fault.error == "timeout":
        return f"timeout: {fault.tool} did not answer in time"
    if fault.error == "rate_limit":
        return f"429 rate limit exceeded: retry after {fault.retry_after} s"
    return f"{fault.status or 503} server error: {fault.tool} is unavailable"


def apply_events(events: Sequence[WorldEvent], tool: str, number: int, store: Store) -> None:
    for event in events:
        if event.after.tool == tool and event.after.call == number:
            # The agent may have got there first, by deleting or creating that very row.
            with suppress(ToolError):
                if event.update:
                    store.update(event.update, event.key, event.set)
                else:
                    store.create(event.table, event.values)
