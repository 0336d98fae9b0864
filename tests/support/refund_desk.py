"""A two-task domain with three agents, and made-up runs of any size, for the tests of what is shown."""

from sandtable_engine.runs import score
from sandtable_spec.results import AgentEvent, Check, Results, TaskResult, Trial, Trials, UserEvent

HOSTILE = (
    "</script><img src=x onerror=a()> ]]> [red]r[/red] [l](http://x.example) ![i](y) **b** _e_ `c` ~~s~~ | a \\| "
    "&amp; @everyone #12 www.x.example \x1b[2J\x1b]0;t\x07\x00\x9b\r\u202e\ufffe\n# forged\u2028::error::forged"
)

DESK = """\
name: desk
description: A refund desk.
policy: Always look an order up first.
world:
  tables:
    orders:
      key: id
      rows: [{ id: A1, status: paid }, { id: B2, status: paid }]
tools:
  - name: get_order
    description: Look up an order.
    params: { id: { type: string } }
    ops: [{ get: orders, key: $id }]
  - name: refund
    description: Refund an order.
    params: { id: { type: string } }
    ops: [{ update: orders, key: $id, set: { status: refunded } }]
invariants:
  - id: look-first
    description: Look an order up before refunding it.
    source: { file: policy.md, quote: Always look an order up first. }
    before: { first: get_order, then: refund }
tasks:
  - id: refund-a
    tags: [easy]
    user: { instructions: Get A1 refunded., script: [Refund A1] }
    expect: { state: [{ table: orders, key: A1, fields: { status: refunded } }] }
  - id: refund-b
    tags: [hard]
    user: { instructions: Get B2 refunded., script: [Refund B2] }
    expect: { state: [{ table: orders, key: B2, fields: { status: refunded } }] }
"""

AGENTS = """\
class Careful:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        self.look(message[-2:])
        self.trial.call("refund", id=message[-2:])
        return "That is refunded."

    def look(self, order):
        self.trial.call("get_order", id=order)


class Careless(Careful):
    def look(self, order):
        if order == "A1":
            super().look(order)


class Crashing(Careful):
    def look(self, order):
        if order == "B2":
            raise ConnectionError("the line dropped")
        super().look(order)
"""


def write_desk(folder, old="", new=""):
    assert old in DESK
    (folder / "desk").mkdir(exist_ok=True)
    (folder / "desk/sandtable.yaml").write_text(DESK.replace(old, new, 1))
    (folder / "desk_agents.py").write_text(AGENTS)


def play_desk(cli, agent, out, *flags):
    return cli("run", "desk", "-a", f"desk_agents.py:{agent}", "-u", "scripted", "--no-html", "-o", out, *flags)


def made_up_trial(task_id, number, mark, text="it went wrong", **fields):
    failure = Check(id="runtime" if mark == "○" else "rule", kind="invariant", passed=False, detail=text)
    return Trial(
        task_id=task_id,
        trial=number,
        passed=mark == "✓",
        skipped=mark == "○",
        error=text if mark == "○" else None,
        checks=[] if mark == "✓" else [failure],
        **{"events": [UserEvent(text=text), AgentEvent(text=text)], **fields},
    )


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
