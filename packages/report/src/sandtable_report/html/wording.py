"""How the pages spell times and name things."""

from datetime import datetime

FAILURE_KINDS = {
    "invariant": "Broke a rule",
    "state": "Wrong end state",
    "called": "Missed a call",
    "not_called": "Forbidden call",
    "reply": "Left unsaid",
    "runtime": "Could not finish",
}


def duration(ms: float | None) -> str:
    """`840 ms`, `12.5 s`, `4 min 10 s` or `2 h 5 min`."""
    if ms is None:
        return "n/a"
    if ms < 1000:
        return "<1 ms" if ms < 1 else f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(timestamp: str) -> str:
    """`8 Mar 2027, 09:00 UTC`; any other text than ISO 8601 stays as it is."""
    try:
        when = datetime.fromisoformat(timestamp)
    except ValueError:
        return timestamp
    return f"{when.day} {when:%b %Y, %H:%M %Z}".rstrip()
