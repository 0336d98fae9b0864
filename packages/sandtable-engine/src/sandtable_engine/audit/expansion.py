"""`expand`, which works out from the rules the tasks that people forget to write."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from sandtable_engine.audit.call_generator import CallPool
from sandtable_engine.audit.replay import AuditedTask
from sandtable_engine.audit.twins.changed_facts import NOTHING_BREAKS_IT, ChangedFacts
from sandtable_engine.audit.twins.declined import declined_twin
from sandtable_engine.audit.twins.one_more import one_more_twin
from sandtable_engine.audit.twins.outages import outage_twins
from sandtable_engine.audit.twins.parent import Parent, TaskData, Twin
from sandtable_engine.audit.twins.twins_file import TwinsFile
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.audits import ExpansionReport, Gap, NewTwin
from sandtable_spec.domain import Domain
from sandtable_spec.language import as_text, equality_key


def expand(domain: Domain, tasks: Sequence[str] | None = None, *, out: str | Path | None = None) -> ExpansionReport:
    """Make the twins of the tasks with these ids, or of all, and add those that are new to the tasks file `out`."""
    file = None if out is None else TwinsFile(out)
    compiled = CompiledDomain(domain)
    try:
        chosen = [task.id for task in compiled.select(tasks) if tasks is not None or not task.twin]
        expansion = _Expansion(compiled)
        made = [twin for task_id in chosen for twin in expansion.twins_of(task_id)]
    finally:
        compiled.close()

    existing = {task.id: task.model_dump(include={"twin", "faults"}, exclude_defaults=True) for task in domain.tasks}
    is_in_domain = False
    if file:
        in_file = {as_text(task.get("id")): task for task in file.tasks}
        is_in_domain = bool(in_file.keys() & existing.keys())
        existing = {task_id: {} for task_id in file.commented_out} | in_file | existing
    new = list(_new_among(made, existing))
    if file and new:
        file.add(new)
    return ExpansionReport(
        domain=domain.name,
        tasks=len(chosen),
        twins=[_as_record(twin.data) for twin in new],
        existing=len(made) - len(new),
        rules_without_twins=expansion.rules_without_twins(made),
        tasks_without_twins=expansion.tasks_without_twins,
        file=str(file.path) if file and (new or file.tasks) else None,
        is_in_domain=is_in_domain,
    )


def _as_record(data: TaskData) -> NewTwin:
    return NewTwin(id=data["id"], description=data["description"], task=data, **({"rule": None} | data["twin"]))


def _origin(task: TaskData) -> Hashable:
    """What a twin is known by once a person has renamed it."""
    faults = [fault for fault in task.get("faults") or () if isinstance(fault, dict)]
    return equality_key([task.get("twin"), [[fault.get("tool"), fault.get("error")] for fault in faults]])


def _new_among(made: Sequence[Twin], existing: dict[str, TaskData]) -> Iterator[Twin]:
    ids = {twin.data["id"] for twin in made}
    renamed = Counter(_origin(task) for task_id, task in existing.items() if task_id not in ids and task.get("twin"))
    seen = set(existing)
    for twin in made:
        if twin.data["id"] in seen:
            continue
        seen.add(twin.data["id"])
        if renamed and renamed[_origin(twin.data)]:
            renamed[_origin(twin.data)] -= 1
        else:
            yield twin


class _Expansion:
    """Expands tasks one by one, and keeps the reasons for what it could not make."""

    def __init__(self, compiled: CompiledDomain) -> None:
        self._compiled = compiled
        # Twins are left out of the pool, so that a second run makes the same ones.
        self._audited = {task.id: AuditedTask(compiled, task.id) for task in compiled.domain.tasks if not task.twin}
        for audited in self._audited.values():
            audited.reference.episode.close()
        self._pool = CallPool(compiled, [audited.reference for audited in self._audited.values()])
        self._why_none: dict[str, str] = {}
        self.tasks_without_twins: list[Gap] = []

    def twins_of(self, task_id: str) -> list[Twin]:
        reason = self._why_not_a_parent(task_id)
        twins = []
        if reason is None:
            twins = list(self._twins(Parent(self._audited[task_id], self._pool)))
        if not twins:
            reason = reason or "its reference has nothing that a twin could change"
            self.tasks_without_twins.append(Gap(id=task_id, reason=reason))
        return twins

    def _why_not_a_parent(self, task_id: str) -> str | None:
        audited = self._audited.get(task_id)
        if audited is None:
            return "it is a twin itself"
        if not audited.task.reference_calls:
            return "it has no reference with calls"
        if failure := next(audited.reference_failures(speech=False), None) or audited.reference.trial.error:
            return f"its reference does not pass: {failure}"
        return None

    def _twins(self, parent: Parent) -> Iterator[Twin]:
        met = set(parent.reference.trial.checked) - parent.reference.rules_broken
        for rule in self._compiled.rulebook.rules:
            if rule.id not in met:
                continue
            if not parent.is_binding(rule):
                self._why_none[rule.id] = "it is soft, so a call that breaks it may still be right"
            elif rule.rests_on_facts:
                changed = ChangedFacts(parent, rule)
                yield from changed.twins()
                if self._why_none.get(rule.id, NOTHING_BREAKS_IT) == NOTHING_BREAKS_IT:
                    self._why_none[rule.id] = changed.why_none
            elif rule.counts_calls and (one_more := one_more_twin(parent, rule)):
                yield one_more
            else:
                self._why_none[rule.id] = _why_no_fact_decides(rule)
        yield from outage_twins(parent)
        if declined := declined_twin(parent):
            yield declined

    def rules_without_twins(self, made: Sequence[Twin]) -> list[Gap]:
        origins = [twin.data["twin"] for twin in made]
        covered = {origin.get("rule") for origin in origins if origin["kind"] != "edge"}
        rules = [rule.id for rule in self._compiled.rulebook.rules if rule.id not in covered]
        return [Gap(id=rule, reason=self._why_none.get(rule, "no reference puts it in play")) for rule in rules]


def _why_no_fact_decides(rule: AnyRule) -> str:
    if rule.needs_agreement:
        return "no task was found in which the caller could say no to it"
    if rule.counts_calls:
        return "no task was found that reaches its limit, and whose caller could ask for one more"
    return "it reads no row, only what the agent does or says"
