"""How the pages spell times and name things."""

from datetime import datetime


def failure_in_words(check_id: str, kind: str) -> str:
    """What a failed expectation's id means. A rule has a description of its own."""
    subject = check_id.partition(":")[2]
    if kind == "state":
        if subject == "only_changes":
            return "The agent changed records that it should have left alone."
        table = subject.partition("#")[0].partition("[")[0]
        records = "records" if table in ("matches_reference", "") else f"records in {table}"
        return f"The {records} did not end up as they should."
    return {
        "called": f"The agent did not complete {subject}.",
        "not_called": f"The agent tried {subject}, which it must not do here.",
        "reply": f"The agent did not say “{subject}”.",
        "runtime": "The conversation broke off.",
    }.get(kind, check_id)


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
