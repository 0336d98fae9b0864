"""Printing what each side of a trial was sent."""

import json
from typing import Any

from sandtable_report.prompts import ROLES, how_prompted, why_no_prompts
from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import bold, dim
from sandtable_spec.results import Results, Trial
from sandtable_spec.text import plural, printable


def trial_prompts(trial: Trial, run: Results) -> dict[str, Any]:
    """Each side's system prompt and tools as JSON values, with whether it was `sent` them and a `note` on that."""
    prompts = run.prompts
    stored = prompts.of_trial(trial.task_id, trial.trial, trial.clock) if prompts else None
    found: dict[str, Any] = {"taskId": trial.task_id, "trial": trial.trial}
    for side in ROLES:
        found[side] = {"sent": None, "note": why_no_prompts(run), "system": None, "tools": []}
        if prompts and stored:
            system = prompts.text(getattr(stored, side)) or None
            found[side].update(sent=side in prompts.sent_to, note=how_prompted(run, side), system=system)
    if prompts and stored:
        found["agent"]["tools"] = prompts.tool_definitions(stored.tools)
        found["user"]["tools"] = prompts.tool_definitions(stored.user_tools)
    return found


def print_prompts(trial: Trial, run: Results) -> None:
    """Print each side's system prompt and tools. Their text is not indented or wrapped, so it can be copied."""
    found = trial_prompts(trial, run)
    print_lines([bold(f"{trial.task_id} trial {trial.trial + 1}: what each side was sent")])
    for side, role in ROLES.items():
        told = found[side]
        print_lines(["", bold(f"━━ {role} ━━"), dim(told["note"])])
        if told["system"]:
            print_lines(["", bold("── System prompt ──")])
            print(printable(told["system"]))
        if told["tools"]:
            print_lines(["", bold(f"── {plural(len(told['tools']), 'tool')} ──")])
            print(printable(json.dumps(told["tools"], indent=2, ensure_ascii=False)))
