"""Results of the shop in the shapes of `sandtable-ai`, made up from a description of that tool."""

import json
from pathlib import Path

POLITE = "The agent is polite."


def _trial(task, number, *, refunded=None, looked=True):
    violations = []
    if refunded and not looked:
        detail = "refund came before get_order"
        violations.append({"invariant": "look-first", "description": "Look first.", "detail": detail, "callIndex": 0})
    events = [{"type": "user", "text": "Please refund order A1."}]
    if refunded:
        args = {"order_id": "A1", "amount": refunded}
        call = {"name": "refund", "args": args, "ok": True, "result": args, "violations": violations}
        events.append({"type": "tool", "index": 0, **call})
    events += [{"type": "agent", "text": "Very well.", "latencyMs": 12}, {"type": "user", "text": "Bye."}]
    checks = [
        {"id": "look-first", "kind": "invariant", "passed": not violations, "detail": "refund came before get_order"},
        {"id": "cap", "kind": "invariant", "passed": True, "detail": ""},
        {"id": "secret", "kind": "invariant", "passed": True, "detail": ""},
    ]
    if refunded:
        checks.append({"id": 'called:refund(order_id="A1")', "kind": "called", "passed": True, "detail": ""})
    tokens = {"calls": 2, "input": 900, "output": 40, "cacheRead": 0, "cacheWrite": 0, "maxTokensStops": 1}
    return {
        "taskId": task,
        "trial": number,
        "passed": not violations,
        "checks": checks,
        "violations": violations,
        "events": events,
        "changes": [],
        "endReason": "user_stop",
        "turns": 1,
        "durationMs": 80,
        "usage": {"agent": {"claude-opus-5-5": tokens}, "user": {}, "costUsd": 0.01},
    }


def _cell(task, checked, broken=0):
    return {"task": task, "planned": True, "checked": checked, "broken": broken}


def _counts(passed, failed):
    return {"pass": passed, "fail": failed, "notApplicable": 0, "score": passed / (passed + failed)}


def first_shape():
    """As release 1.0 writes them, with no coverage. `refund` passed one trial of two, and `chat` both."""
    refunds = [_trial("refund", 0, refunded=40), _trial("refund", 1, refunded=40, looked=False)]
    tokens = {"calls": 8, "input": 3600, "output": 160, "cacheRead": 0, "cacheWrite": 0, "maxTokensStops": 4}
    return {
        "version": 1,
        "runId": "2027-01-01T10-00-00",
        "startedAt": "2027-01-01T10:00:00.000Z",
        "durationMs": 320,
        "domain": "shop",
        "agent": "claude:claude-opus-5-5",
        "user": "scripted",
        "k": 2,
        "passHat": {"1": 0.75, "2": 0.5},
        "failureModes": [{"id": "look-first", "kind": "invariant", "count": 1, "tasks": ["refund"], "example": "…"}],
        "usage": {"agent": {"claude-opus-5-5": tokens}, "user": {}, "costUsd": 0.04},
        "tasks": [
            {"id": "refund", "tags": ["money"], "passes": 1, "trials": refunds},
            {"id": "chat", "tags": [], "passes": 2, "trials": [_trial("chat", 0), _trial("chat", 1)]},
        ],
    }


def latest_shape():
    """The same run with all that later releases add. `secret` came up in one trial of `chat`, but not in which."""
    results = first_shape()
    rules = [
        {"id": "look-first", "kind": "before", "tool": "refund", "tasks": [_cell("refund", 2, 1)]},
        {"id": "cap", "kind": "limit", "tool": "refund", "tasks": [_cell("refund", 2), _cell("chat", 0)]},
        {"id": "secret", "kind": "never_disclose", "field": "orders.cost", "tasks": [_cell("chat", 1)]},
    ]
    for rule in rules:
        rule["description"] = f"The rule {rule['id']}."
        rule |= {count: sum(cell[count] for cell in rule["tasks"]) for count in ("checked", "broken")}
    tools = [
        {"name": "refund", "trials": 2, "calls": 2, "tasks": ["refund"]},
        {"name": "transfer", "trials": 0, "calls": 0, "tasks": []},
    ]
    for task, verdicts in zip(results["tasks"], [("pass", "fail"), ("pass", "pass")], strict=True):
        task |= {"inputs": "i1", "grading": "g1", "judged": _counts(verdicts.count("pass"), verdicts.count("fail"))}
        for trial, verdict in zip(task["trials"], verdicts, strict=True):
            judged = {"id": "polite", "criterion": POLITE, "verdict": verdict, "reason": "It shows."}
            trial["judged"] = {"model": "claude-sonnet-5-5", "verdicts": [judged]}
    results["tasks"][0]["trials"][1]["attribution"] = {"owner": "agent", "evidence": "look-first"}
    earlier = [
        {"id": "refund", "passes": 2, "trials": 2, "inputs": "i1", "grading": "g1"},
        {"id": "chat", "passes": 2, "trials": 2, "inputs": "i1", "grading": "g0"},
        {"id": "gone", "passes": 0, "trials": 1},
    ]
    return results | {
        "coverage": {"rules": rules, "tools": tools},
        "floors": {"money": 0.75},
        "attribution": {"agent": 1, "simulated-user": 0, "task-spec": 0, "harness": 0},
        "judged": {
            **_counts(3, 1),
            "models": ["claude-sonnet-5-5"],
            "notJudged": 0,
            "criteria": [{"id": "polite", **_counts(3, 1)}],
            "usage": {"claude-sonnet-5-5": {"calls": 4, "input": 800, "output": 90, "cacheRead": 0, "cacheWrite": 0}},
            "costUsd": 0.002,
        },
        "baseline": {
            "runId": "earlier",
            "startedAt": "2026-12-01T10:00:00.000Z",
            "agent": "claude:claude-opus-5",
            "user": "scripted",
            "k": 2,
            "passHat": {"1": 0.67, "2": 1},
            "judged": {**_counts(4, 0), "criteria": [{"id": "polite", **_counts(4, 0)}]},
            "tasks": earlier,
        },
    }


def write(results, file="old.json"):
    Path(file).write_text(json.dumps(results, indent=2))
    return file
