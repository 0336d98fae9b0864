"""JUnit XML, with a test case for each trial."""

import os
from collections import Counter
from xml.sax.saxutils import escape, quoteattr

from sandtable_report.wording import no_tool_warning
from sandtable_spec.files import atomic_write
from sandtable_spec.results import CleanShare, Gate, GateReport, Results, Trial, score_in_words
from sandtable_spec.text import plural, printable, shorten
from sandtable_spec.transcript import gist, transcript_text

_LONGEST_MESSAGE = 1000


def write_junit(results: Results, file: str | os.PathLike[str], gates: GateReport | None = None) -> None:
    """Replace `file` with the run as JUnit XML.

    A failed trial is a `failure`. A skipped one is an `error`, since CI shows JUnit's `skipped` as green.
    """
    outcomes = Counter(outcome for task in results.tasks for outcome in task.trials.outcomes)
    is_unfinished = results.unplayed and results.unfinished
    if is_unfinished:
        outcomes["skipped"] += 1  # one more test case, which says so
    totals = _attributes(
        name=results.domain,
        tests=outcomes.total(),
        failures=outcomes["failed"],
        errors=outcomes["skipped"],
        time=_seconds(results.duration_ms),
    )
    suite = totals + _attributes(skipped=0)
    if results.started_at:
        suite += _attributes(timestamp=results.started_at[:19])
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites{totals}>\n<testsuite{suite}>\n'
    with atomic_write(file) as out:
        out.write((head + _properties(results, gates)).encode())
        for task in results.tasks:
            alone = results.replace(tasks=[task])  # so that no transcript has to search for its task
            out.writelines(_trial_case(trial, alone).encode() for trial in task.trials)
        if is_unfinished:
            why = f"{plural(results.unplayed, 'trial')} not played: {results.unfinished}"
            error = _element("error", escape(printable(why)), message=why, type="unfinished")
            out.write(_element("testcase", error, classname=results.domain, name="the run is complete").encode())
        out.write(b"</testsuite>\n</testsuites>\n")


def _properties(results: Results, gates: GateReport | None) -> str:
    score = (f"pass^{results.k}", score_in_words(results.score, results.bounds))
    if results.logs:
        score = ("clean", CleanShare.of(results).figure)
    facts = [
        ("runId", results.run_id),
        ("agent", results.agent),
        ("caller", results.user),
        ("k", str(results.k)),
        score,
        ("graded", f"{results.graded} of {results.planned}"),
    ]
    if warning := no_tool_warning(results):
        facts.insert(0, ("warning", warning))
    if gates:
        for gate in gates.gates:
            facts.append((f"gate.{gate.kind}", f"{_status(gate)}: {gate.detail}"))
    properties = "".join(_element("property", name=name, value=value) for name, value in facts)
    return _element("properties", "\n" + properties)


def _status(gate: Gate) -> str:
    if gate.passed:
        return "held"
    return "failed" if gate.failed else "not settled"


def _trial_case(trial: Trial, results: Results) -> str:
    body = ""
    if trial.outcome != "passed":
        body = _error_or_failure(trial, results)
    # Many viewers show the name alone, and follow a test's history by it.
    name = f"{trial.task_id} trial {trial.trial + 1}"
    return _element("testcase", body, classname=results.domain, name=name, time=_seconds(trial.duration_ms))


def _error_or_failure(trial: Trial, results: Results) -> str:
    if trial.skipped:
        tag = "error"
        kind = "skipped"
        why = trial.error
    else:
        tag = "failure"
        kind = next((check.kind for check in trial.failures), "failed")
        why = "; ".join(f"{check.id}: {check.detail}" for check in trial.failures)
    message = shorten(gist(why or trial.outcome), _LONGEST_MESSAGE)
    return _element(tag, escape(transcript_text(trial, results)), message=message, type=kind)


def _element(tag: str, body: str = "", **attributes: object) -> str:
    """An XML element. `body` is XML already."""
    if not body:
        return f"<{tag}{_attributes(**attributes)}/>\n"
    return f"<{tag}{_attributes(**attributes)}>{body}</{tag}>\n"


def _attributes(**values: object) -> str:
    return "".join(f" {name}={quoteattr(printable(str(value)))}" for name, value in values.items())


def _seconds(ms: float) -> str:
    return f"{ms / 1000:.3f}"
