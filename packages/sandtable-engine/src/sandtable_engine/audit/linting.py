"""`lint`, which checks that each task can be passed, and only by doing something."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from sandtable_engine.audit.reachability import could_be_met, is_met_for_good, write_ops
from sandtable_engine.audit.replay import AuditedTask, Replay, hands_off
from sandtable_engine.grading.log import show
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.trial.answers import AnswerPicker
from sandtable_engine.trial.reference import caller_steps
from sandtable_engine.world.faults import fault_for
from sandtable_engine.world.rows import Row
from sandtable_spec.audits import Finding, LintReport, TaskKind, TaskLint
from sandtable_spec.domain import Domain, RespondOp, Task, Tool
from sandtable_spec.language import Json, read_field
from sandtable_spec.results import Check
from sandtable_spec.text import plural

_ERROR_TEXT = re.compile(r"\W*(\w*(error|exception)|failed|failure)\b", re.IGNORECASE)


def lint(domain: Domain, tasks: Sequence[str] | None = None) -> LintReport:
    """Check the tasks with these ids, or else all of them and the domain as a whole. It runs the domain's handlers."""
    compiled = CompiledDomain(domain)
    chosen = domain.tasks if tasks is None else compiled.select(tasks)
    audited_tasks = [AuditedTask(compiled, task.id) for task in chosen]
    linted = [lint_task(audited) for audited in audited_tasks]
    findings = []
    if tasks is None:
        findings = [*_untested_parts(compiled, audited_tasks), *_lists_that_may_pair_up(domain, audited_tasks)]
    compiled.close()
    return LintReport(
        domain=domain.name,
        ok=not any(task.errors for task in linted),
        tasks=linted,
        findings=findings,
        noop_passes=[task.id for task in linted if task.noop_passes],
    )


def why_unpassable(audited: AuditedTask) -> str | None:
    """The error that `lint` gives a task which is not ready or not solvable, or None. It plays as little as it can."""
    task = audited.task
    failure = None
    if task.reference is not None:
        failure = next(audited.reference_failures(speech=task.reference_speaks), None)
        if failure is None:
            return None
    if task.expect.state and (impossible := next(_impossible_rows(audited), None)):
        return impossible.message
    return failure


def _finding(level: str, check: str, message: str, fix: str = "") -> Finding:
    return Finding.model_validate({"level": level, "check": check, "message": message, "fix": fix})


_error = partial(_finding, "error")
_warning = partial(_finding, "warning")


def lint_task(audited: AuditedTask) -> TaskLint:
    """Check one task."""
    task = audited.task
    kind = _kind(audited)
    noop_passes = audited.noop.trial.passed
    impossible = list(_impossible_rows(audited))

    findings = []
    if kind == "ungraded":
        fix = "Add state, called, not_called, only_changes or matches_reference under expect."
        findings.append(_error("graded", "it expects nothing of the world and no call", fix))
    findings += impossible
    if kind == "write" and noop_passes:
        fix = "Expect something that is not already true in the seed."
        findings.append(_error("non-vacuous", "it expects a write, yet doing nothing passes", fix))
    elif kind == "no write" and noop_passes:
        findings.append(_passes_doing_nothing(audited))

    solvable = None
    if task.reference is not None:
        failures = list(audited.reference_failures(speech=task.reference_speaks))
        solvable = not failures
        findings += [_error("solvable", failure) for failure in failures]
        if solvable:
            findings += [_warning("solvable", failure) for failure in audited.reference_failures(speech=True)]
        findings += _unreached(task, audited.reference)
        findings += _errors_as_results(audited)
        findings += _unchecked_hand_off(audited)
        findings += _steps_that_no_answer_does(audited)
    elif kind == "write":
        fix = "List the calls that a right agent makes under reference."
        findings.append(_warning("reference", "it expects a write, but has no reference to prove it possible", fix))
    return TaskLint(
        id=task.id, kind=kind, ready=not impossible, solvable=solvable, noop_passes=noop_passes, findings=findings
    )


def _state_checks(task: Task, replay: Replay) -> list[Check | None]:
    """The check of each of `expect.state`, whose id ends in its number. None if it could not be evaluated."""
    checks = {check.id.rpartition("#")[2]: check for check in replay.trial.checks if check.kind == "state"}
    return [checks.get(str(number)) for number in range(1, len(task.expect.state) + 1)]


def _kind(audited: AuditedTask) -> TaskKind:
    expect = audited.task.expect
    on_world = expect.state or expect.matches_reference or expect.only_changes is not None
    if not (on_world or expect.called or expect.not_called or expect.attempted_any or expect.python):
        return "ungraded"
    if _expects_write(audited):
        return "write"
    return "no write"


def _expects_write(audited: AuditedTask) -> bool:
    task = audited.task
    expect = task.expect
    compiled = audited.compiled
    called = {pattern.tool for pattern in expect.called}
    unmet = any(check and not check.passed for check in _state_checks(task, audited.noop))
    if task.reference is None:
        met_already = any(is_met_for_good(state, compiled.domain.tools) for state in expect.state)
        return unmet or met_already or any(write_ops(tool for tool in compiled.domain.tools if tool.name in called))

    reference = audited.reference
    writes = [write for call in reference.log.all_calls for write in call.writes]
    if not writes:
        # With no write to explain it, a row that is unmet at first may be an event's.
        return any(check and not check.passed for check in _state_checks(task, reference))
    emptied = {write.table for write in writes if write.after is None}
    watched = {state.table for state in expect.state if state.count != 0 or state.table in emptied}
    return (
        unmet
        or (expect.matches_reference and bool(reference.changes))
        or any(call.writes and call.tool in called for call in reference.log.all_calls)
        or any(write.table in watched or write.table in (expect.only_changes or ()) for write in writes)
    )


def _impossible_rows(audited: AuditedTask) -> Iterator[Finding]:
    """Expected rows that are not there at first, and that nothing could bring about."""
    task = audited.task
    outcomes = zip(_state_checks(task, audited.noop), _state_checks(task, audited.reference), strict=True)
    for state, (at_first, at_last) in zip(task.expect.state, outcomes, strict=True):
        if state.count == 0 or not (at_first and at_last) or at_first.passed or at_last.passed:
            continue
        if not could_be_met(state, audited):
            message = f"it expects {at_first.expected}, which is not seeded and which no tool could create or change"
            yield _error("ready", message, "Correct the expectation, or seed the row under given.rows.")


def _unreached(task: Task, reference: Replay) -> Iterator[Finding]:
    """The faults and events that the reference never sets off."""

    def count(tool: str) -> int:
        return sum(call.valid for call in reference.log.calls_to(tool))

    for number, fault in enumerate(task.faults, 1):
        calls = count(fault.tool)
        if not any(fault_for(task.faults, fault.tool, call) is fault for call in range(1, calls + 1)):
            made = f"the reference makes {plural(calls, 'call')} to {fault.tool}"
            if calls:
                made += ", and it hits none"
            yield _warning("fault", f"fault {number} is never reached: {made}")
    for number, event in enumerate(task.events, 1):
        calls = count(event.after.tool)
        if calls < event.after.call:
            follows = f"it follows call {event.after.call} to {event.after.tool}, and the reference makes {calls}"
            yield _warning("event", f"event {number} is never reached: {follows}")


def _unchecked_hand_off(audited: AuditedTask) -> Iterator[Finding]:
    """A hand-off of the reference's that an agent could leave out and still pass."""
    reference = audited.reference
    for tool in dict.fromkeys(call.tool for call in reference.log.calls if call.ok):
        if hands_off(audited.compiled.tools[tool]):
            without = audited.with_speech([call for call in reference.calls if call.tool != tool])
            if audited.play(without).trial.passed:
                yield _warning("hand-off", f"nothing checks the hand-off {tool}", f"Add {tool} to expect.called.")
                return


def _steps_that_no_answer_does(audited: AuditedTask) -> Iterator[Finding]:
    """The caller's steps that have an answer, which the reference's words would not bring out."""
    answers = audited.task.user.answers
    answered = {action.tool for answer in answers for action in answer.do}
    for step in caller_steps(audited.task):
        picked = AnswerPicker(answers, audited.reference.episode.mentions).answers_to(step.request)
        if step.tool in answered and not any(action.tool == step.tool for answer in picked for action in answer.do):
            message = f"the scripted caller would not call {step.tool} when the reference says {show(step.request)}"
            yield _warning("answers", message, "Add some of those words to the answer's `when`.")


def _passes_doing_nothing(audited: AuditedTask) -> Finding:
    if audited.reference.changes:
        message = f"the reference changes {', '.join(audited.reference.changed_tables)}, which nothing checks"
        return _warning("non-vacuous", message, "If a right agent must, expect it under expect.state.")
    fix = "Expect the look-up that a right agent makes under called, or a word of its answer under reply_includes."
    return _warning("non-vacuous", "an agent that does nothing passes", fix)


def _errors_as_results(audited: AuditedTask) -> Iterator[Finding]:
    """The reference's calls that count as successes, although their results say otherwise."""
    for call in audited.reference.log.calls:
        if call.ok and _reads_as_error(call.result, audited.compiled.tools[call.tool]):
            message = f"{audited.name_step(call.index)} counts as a success, but returns"
            fix = "If that is a failure, raise ToolError in the handler, or give the tool a check."
            yield _warning("solvable", f"{message} {show(call.result)}", fix)


def _reads_as_error(result: Json, tool: Tool) -> bool:
    if tool.ops and not isinstance(tool.ops[tool.returns], RespondOp):
        return False  # it is a row, and a payment's own status may well be "error"
    if isinstance(result, str):
        return bool(_ERROR_TEXT.match(result))
    if not isinstance(result, dict):
        return False
    has_failed = result.get("ok") is False or result.get("success") is False or result.get("status") == "error"
    return has_failed or bool(result.get("error") or result.get("errors"))


def _lists_that_may_pair_up(domain: Domain, audited_tasks: list[AuditedTask]) -> Iterator[Finding]:
    """Lists whose order `matches_reference` ignores, although each is always as long as another."""
    references = [each.reference for each in audited_tasks if each.task.expect.matches_reference]
    for name, table in domain.world.tables.items():
        free = [field for field in table.unordered if not any(field in group for group in table.aligned)]
        if not free or not references:
            continue
        changes = (change for reference in references for change in reference.trial.changes)
        rows = [*table.keyed_rows().values(), *(each.after for each in changes if each.table == name and each.after)]
        lists = dict.fromkeys(field for row in rows for field, value in row.items() if isinstance(value, list))
        for first, second in combinations(dict.fromkeys([*free, *lists]), 2):
            if first in free and second not in table.ignore and _are_always_as_long(rows, first, second):
                message = f"{name}.{first} and {name}.{second} seem to pair up, yet reordering only {first} passes"
                fix = f"If they do, give the table aligned: [[{first}, {second}]]. If not, aligned: [[{first}]]."
                yield _warning("unordered", message, fix)


def _are_always_as_long(rows: list[Row], first: str, second: str) -> bool:
    pairs = ((read_field(row, first), read_field(row, second)) for row in rows)
    lengths = {(len(one), len(other)) for one, other in pairs if isinstance(one, list) and isinstance(other, list)}
    return all(one == other for one, other in lengths) and any(one > 1 for one, _ in lengths)


def _tools_used(audited: AuditedTask) -> set[str]:
    task = audited.task
    tools = audited.compiled.domain.tools
    used = {call.tool for call in task.all_reference_calls}
    used |= {action.tool for answer in task.user.answers for action in answer.do}
    used |= {pattern.tool for pattern in (*task.expect.called, *task.expect.not_called)}
    used |= {fault.tool for fault in task.faults} | {event.after.tool for event in task.events}
    if task.reference is None:
        used |= {tool.name for tool in tools for state in task.expect.state if any(write_ops([tool], state.table))}
    return used


def _untested_parts(compiled: CompiledDomain, audited_tasks: list[AuditedTask]) -> Iterator[Finding]:
    """The rules and the tools that no task puts to the test."""
    if not audited_tasks:
        yield _warning("tasks", "the domain has no tasks")
        return
    used = {tool for audited in audited_tasks for tool in _tools_used(audited)}
    references = [audited.reference for audited in audited_tasks]
    for rule in compiled.rulebook.rules:
        if why := rule.why_never_tested(references, used):
            yield _warning("rule", f'no task puts the rule "{rule.id}" in play: {why}')
    for tool in (*compiled.tools, *compiled.caller_tools):
        if tool not in used:
            yield _warning("tool", f'no task uses the tool "{tool}"')
