"""JUnit XML, with a test case for each trial."""

import os
from collections import Counter
from xml.sax.saxutils import escape, quoteattr

from sandtable_spec.files import atomic_write
from sandtable_spec.results import GateReport, Results, Trial
from sandtable_spec.text import percent, plural, printable, shorten
from sandtable_spec.transcript import gist, transcript_text

_LONGEST_MESSAGE = 1000


def write_junit(results: Results, file: str | os.PathLike[str], gates: GateReport | None = None) -> None:
    """A failed trial is a `failure`. A skipped one is an `error`, since CI shows JUnit's `skipped` as green."""
    outcomes = Counter(outcome for task in results.tasks for outcome in task.trials.outcomes)
    unfinished = bool(results.unplayed)
    totals = _attributes(
        name=results.domain,
        tests=outcomes.total() + unfinished,
        failures=outcomes["failed"],
        errors=outcomes["skipped"] + unfinished,
        time=_seconds(results.duration_ms),
    )
    started = _attributes(timestamp=results.started_at[:19]) if results.started_at else ""
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites{totals}>\n<testsuite{totals} skipped="0"{started}>\n'
    with atomic_write(file) as out:
        out.write((head + _properties(results, gates)).encode())
        for task in results.tasks:
            alone = results.replace(tasks=[task])  # so that no transcript has to search for its task
            out.writelines(_trial_case(trial, alone).encode() for trial in task.trials)
        if unfinished:
            why = f"{plural(results.unplayed, 'trial')} not played: {results.unfinished}"
            error = _element("error", escape(printable(why)), message=why, type="unfinished")
            out.write(_element("testcase", error, classname=results.domain, name="the run is complete").encode())
        out.write(b"</testsuite>\n</testsuites>\n")


def _properties(results: Results, gates: GateReport | None) -> str:
    facts = [("runId", results.run_id), ("agent", results.agent), ("caller", results.user), ("k", str(results.k))]
    facts += [(f"pass^{results.k}", percent(results.score)), ("graded", f"{results.graded} of {results.planned}")]
    for gate in gates.gates if gates else ():
        facts.append((f"gate.{gate.kind}", f"{'held' if gate.passed else 'failed'}: {gate.detail}"))
    return _element("properties", "\n" + "".join(_element("property", name=name, value=value) for name, value in facts))


def _trial_case(trial: Trial, results: Results) -> str:
    body = ""
    if trial.outcome != "passed":
        why = trial.error if trial.skipped else "; ".join(f"{check.id}: {check.detail}" for check in trial.failures)
        body = _element(
            "error" if trial.skipped else "failure",
            escape(transcript_text(trial, results)),
            message=shorten(gist(why or trial.outcome), _LONGEST_MESSAGE),
            type="skipped" if trial.skipped else next((check.kind for check in trial.failures), "failed"),
        )
    # Many viewers show the name alone, and follow a test's history by it.
    name = f"{trial.task_id} trial {trial.trial + 1}"
    return _element("testcase", body, classname=results.domain, name=name, time=_seconds(trial.duration_ms))


def _element(tag: str, body: str = "", **attributes: object) -> str:
    """`body` is XML already."""
    return f"<{tag}{_attributes(**attributes)}" + (f">{body}</{tag}>\n" if body else "/>\n")


def _attributes(**values: object) -> str:
    return "".join(f" {name}={quoteattr(printable(str(value)))}" for name, value in values.items())


def _seconds(ms: float) -> str:
    return f"{ms / 1000:.3f}"
