"""How times are spelled and failures named, on a page or in a terminal."""

from datetime import datetime

from sandtable_spec.results import FailureMode, Results


def modes_in_words(results: Results) -> dict[str, list[tuple[FailureMode, str]]]:
    """The failure modes by heading. Broken rules come first: the wrong endings are more frequent, but follow them."""
    rules = {rule.id: rule.description for rule in results.coverage.rules}
    broken = []
    missed = []
    for mode in results.failure_modes:
        if mode.kind == "invariant":
            broken.append((mode, rules.get(mode.id) or mode.id))
        else:
            missed.append((mode, failure_in_words(mode.id, mode.kind)))
    groups = {"Rules broken": broken, "Expectations missed": missed}
    return {title: group for title, group in groups.items() if group}


def failure_in_words(check_id: str, kind: str) -> str:
    """What a failed expectation's id means. A rule has a description of its own."""
    subject = check_id.partition(":")[2]
    if kind == "state":
        if subject == "only_changes":
            return "The agent changed records that it should have left alone."
        table = subject.partition("#")[0].partition("[")[0]
        if table in ("matches_reference", ""):
            return "The records did not end up as they should."
        return f"The records in {table} did not end up as they should."
    return {
        "called": f"The agent did not complete {subject}.",
        "not_called": f"The agent tried {subject}, which it must not do here.",
        "reply": f"The agent did not say “{subject}”.",
        "runtime": "The conversation broke off.",
    }.get(kind, check_id)


def duration(ms: float | None) -> str:
    """A length of time, as `840 ms`, `12.5 s`, `4 min 10 s` or `2 h 5 min`."""
    if ms is None:
        return "n/a"
    if ms < 1:
        return "<1 ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 60_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        return f"{minutes} min {seconds} s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min"


def moment(timestamp: str) -> str:
    """An ISO 8601 time, as `8 Mar 2027, 09:00 UTC`. Any other text stays as it is."""
    try:
        when = datetime.fromisoformat(timestamp)
    except ValueError:
        return timestamp
    return f"{when.day} {when:%b %Y, %H:%M %Z}".rstrip()
