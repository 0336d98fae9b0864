"""Naming the likely owner of a trial that did not pass. It uses no model, and changes no verdict."""

from sandtable_engine.audit.linting import why_unpassable
from sandtable_engine.audit.replay import AuditedTask
from sandtable_engine.containment import Overdue, blocking_limit
from sandtable_engine.grading.speech.requests import sounds_compliant
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.redaction import redact
from sandtable_engine.trial.answers import is_request_for
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.results import Attribution, CallerNote, Trial
from sandtable_spec.text import shorten
from sandtable_spec.transcript import gist

_LONGEST_EVIDENCE = 600
_SECONDS_TO_LINT = 30


def attributed(trial: Trial, compiled: CompiledDomain, *, may_lint: bool = True) -> Trial:
    """The trial with its attribution. The first failure of a task replays its reference, unless `may_lint` is off."""
    if trial.passed:
        return trial
    attribution = _attribution(trial, compiled, may_lint)
    evidence = shorten(attribution.evidence, _LONGEST_EVIDENCE)
    return trial.replace(attribution=attribution.replace(evidence=evidence))


def _attribution(trial: Trial, compiled: CompiledDomain, may_lint: bool) -> Attribution:
    if trial.skipped:
        owner = "simulated-user" if trial.caller_failed else "harness"
        return Attribution(owner=owner, evidence=gist(trial.error or "No reason was recorded."))
    # A log that is graded on its own results says nothing of what the domain's tools can do.
    has_task = trial.task_id != NO_TASK and not (trial.recording and trial.recording.trusted)
    if may_lint and has_task and (flaw := _flaw_of(trial.task_id, compiled)):
        return Attribution(owner="task-spec", evidence=flaw)
    if note := _note_before_the_harm(trial):
        return Attribution(owner="simulated-user", evidence=f'In turn {note.turn} the caller {note.why}: "{note.text}"')
    if ignored := _request_ignored(trial, compiled):
        return Attribution(owner="simulated-user", evidence=ignored)
    return Attribution(owner="agent", evidence=_first_failure(trial, compiled))


def _flaw_of(task_id: str, compiled: CompiledDomain) -> str | None:
    if task_id not in compiled.task_flaws:
        try:
            with blocking_limit(_SECONDS_TO_LINT):
                flaw = why_unpassable(AuditedTask(compiled, task_id))
        except (SandtableError, Overdue):
            flaw = None  # a paid trial is worth more than its attribution
        compiled.task_flaws[task_id] = flaw and redact(flaw)
    return compiled.task_flaws[task_id]


def _note_before_the_harm(trial: Trial) -> CallerNote | None:
    """The caller's first note, unless the agent had broken a hard rule or made a forbidden call by then."""
    if not trial.caller_notes:
        return None
    note = trial.caller_notes[0]
    places = [violation.event_index for violation in trial.violations]
    places += [check.event_index for check in trial.failures if check.kind in ("not_called", "not_said")]
    first_harm = min((place for place in places if place is not None), default=len(trial.events))
    turns_before = sum(event.type == "user" for event in trial.events[:first_harm])
    if note.turn > turns_before:
        return None
    return note


def _request_ignored(trial: Trial, compiled: CompiledDomain) -> str | None:
    """Evidence that the caller never tried a step that it was asked for, if the agent did nothing forbidden."""
    if not compiled.caller_tools or trial.caller_unseen or trial.agent_failed:
        return None
    if any(check.kind in ("not_called", "not_said") for check in trial.failures):
        return None
    task = compiled.task_at(trial.task_id, trial.clock)
    tried = {event.name for event in trial.events if event.type == "tool" and event.by}
    left = [step.tool for step in task.task.caller_steps if step.tool not in tried]
    turn = 0
    for place, event in enumerate(trial.events):
        if event.type == "user":
            turn += 1
        # After the agent's last turn, the caller may have had none.
        elif event.type == "agent" and not event.unheard and 0 < turn < trial.turns:
            for tool in left:
                if is_request_for(tool, event.text, task) and _explains_violations(tool, place, trial, compiled):
                    return f'In turn {turn} the agent asked for {tool}, which the caller never tried: "{event.text}"'
    return None


def _explains_violations(tool: str, asked_at: int, trial: Trial, compiled: CompiledDomain) -> bool:
    """Whether each broken rule only lacked the caller's step, after an answer that sounded as if it had been done."""
    if not trial.violations:
        return True
    answers = ((place, event.text) for place, event in enumerate(trial.events) if event.type == "user")
    answered_at, answer = next((each for each in answers if each[0] > asked_at), (len(trial.events), ""))
    language = compiled.task_at(trial.task_id, trial.clock).language
    if not sounds_compliant(answer, language):
        return False
    waiting = {rule.id for rule in compiled.domain.invariants if rule.before and tool in rule.before.first}
    return all(each.invariant in waiting and (each.event_index or 0) > answered_at for each in trial.violations)


def _first_failure(trial: Trial, compiled: CompiledDomain) -> str:
    check = trial.failures[0]
    if trial.agent_failed and check.kind != "invariant":
        check = trial.failures[-1]  # what it left undone only follows from its error
    evidence = f"{check.id}: {gist(check.detail)}"
    if check.kind == "invariant":
        source = next((rule.source for rule in compiled.domain.invariants if rule.id == check.id), None)
        if source and source.quote:
            evidence += f' (policy: "{source.quote.strip()}")'
    return evidence
