"""Made-up runs of any size, for the tests of what is compared and shown."""

from sandtable_engine.runs import score
from sandtable_spec.results import AgentEvent, Check, Results, TaskResult, Trial, Trials, UserEvent

HOSTILE = (
    "</script><img src=x onerror=a()> ]]> [red]r[/red] [l](http://x.example) ![i](y) **b** _e_ `c` ~~s~~ | a \\| "
    "&amp; @everyone #12 www.x.example \x1b[2J\x1b]0;t\x07\x00\x9b\r\u202e\ufffe\n# forged\u2028::error::forged"
)


def made_up_trial(task_id, number, mark, text="it went wrong", **fields):
    """`mark` is ✓ for passed, ✗ for failed or ○ for skipped."""
    defaults = {"error": None, "checks": [], "events": [UserEvent(text=text), AgentEvent(text=text)]}
    if mark == "✗":
        defaults["checks"] = [Check(id="rule", kind="invariant", passed=False, detail=text)]
    elif mark == "○":
        defaults["checks"] = [Check(id="runtime", kind="invariant", passed=False, detail=text)]
        defaults["error"] = text
    return Trial(task_id=task_id, trial=number, passed=mark == "✓", skipped=mark == "○", **defaults | fields)


def made_up_run(marks, *, text="it went wrong", critical=(), trial_fields=None, **fields):
    """A scored run from each task's outcomes, as in {"a": "✓✗○"}."""
    tasks = [
        TaskResult(
            id=name,
            critical=name in critical,
            trials=Trials(made_up_trial(name, n, mark, text, **trial_fields or {}) for n, mark in enumerate(row)),
        )
        for name, row in marks.items()
    ]
    named = {"domain": "desk", "agent": "a", "user": "scripted", "run_id": "r1", **fields}
    return score(Results(k=max(map(len, marks.values())), tasks=tasks, **named))
