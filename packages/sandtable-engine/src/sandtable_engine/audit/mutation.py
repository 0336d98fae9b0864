"""`mutate`, which tests the tasks: wrong conversations must fail, and harmless ones must pass."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sandtable_engine.audit.call_generator import CallGenerator, CallPool
from sandtable_engine.audit.harmless import harmless_mutants
from sandtable_engine.audit.probes import can_be_broken
from sandtable_engine.audit.replay import AuditedTask, Replay, any_breaks, sample
from sandtable_engine.audit.suggestions import Suggestion, suggest_expectation, suggest_invariant
from sandtable_engine.audit.wrong_calls import WrongCalls
from sandtable_engine.audit.wrong_order import WrongOrder
from sandtable_engine.audit.wrong_requests import wrong_requests
from sandtable_engine.grading.moves import Mutant
from sandtable_engine.grading.rules import AnyRule, compile_rule, rule_classes
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.audits import KindCount, Mishap, MutationReport, Survivor
from sandtable_spec.domain import Domain, Invariant


def mutate(domain: Domain, tasks: Sequence[str] | None = None) -> MutationReport:
    """Grade mutants of the tasks with these ids, or of all. The same domain always gives the same report."""
    compiled = CompiledDomain(domain)
    chosen = compiled.select(tasks)
    # Mutants borrow from every task, so a task gets the same ones whichever others are chosen.
    audited = {task.id: AuditedTask(compiled, task.id) for task in domain.tasks}
    run = _MutationRun(compiled, [each.reference for each in audited.values()])
    for task in chosen:
        run.test(audited[task.id])
    report = run.report(len(chosen))
    compiled.close()
    return report


class _Candidate(NamedTuple):
    """A mutant that is meant to be wrong, with the rule that it was aimed at, if any."""

    mutant: Mutant
    made_by: AnyRule | None = None
    """The rule that made it, and that it is sure to break."""
    lacking: Invariant | None = None
    """A rule on order that it may break, and that the domain lacks."""
    replay: Replay | None = None
    """If it has been played already."""


class _SeenMoves:
    """Tells a mutant from the reference, and from the mutants before it."""

    def __init__(self, reference: Replay) -> None:
        self._seen = {repr(reference.moves)}

    def is_new(self, mutant: Mutant) -> bool:
        moves = repr(mutant.moves)
        if moves in self._seen:
            return False
        self._seen.add(moves)
        return True


def _rules_to_break(compiled: CompiledDomain) -> list[AnyRule]:
    """The domain's hard rules, and those that only its policy states."""
    rules = [rule for rule in compiled.rulebook.rules if not rule.soft]
    for rule_class in rule_classes():
        rules += [compile_rule(implied, compiled.domain) for implied in rule_class.implied_by_policy(compiled.domain)]
    return rules


def _mishap(mutant: Mutant, replay: Replay) -> Mishap:
    failed = replay.trial.failures[0]
    if replay.trial.error:
        reason = replay.trial.error
    elif failed.kind == "invariant":
        reason = f'it breaks "{failed.id}": {failed.detail}'
    else:
        reason = failed.detail
    return Mishap(task=replay.task.id, kind=mutant.kind, detail=mutant.detail, reason=reason)


class _MutationRun:
    """Tests tasks one by one, and keeps the counts for the report."""

    def __init__(self, compiled: CompiledDomain, references: list[Replay]) -> None:
        self._compiled = compiled
        self._domain = compiled.domain
        self._references = references
        self._pool = CallPool(compiled, references)
        self._wrong_order = WrongOrder(compiled, references)
        self._rules_to_break = _rules_to_break(compiled)
        self._suggested: dict[AnyRule, tuple[Invariant, bool]] = {}
        self._tested: list[CallGenerator] = []
        self._made: Counter[str] = Counter()
        self._unbroken = {rule.id for rule in compiled.rulebook.rules}
        self._checked_at_end = {rule.id for rule in compiled.rulebook.at_end}
        self._equivalent = 0
        self._harmless = 0
        self._survivors: list[Survivor] = []
        self._harmless_failed: list[Mishap] = []
        self._ungraded: list[Mishap] = []
        self._failing_references: list[Mishap] = []
        self._noop_passes: list[str] = []

    def test(self, audited: AuditedTask) -> None:
        task = audited.task
        if audited.noop.trial.passed:
            self._noop_passes.append(task.id)
        if task.reference is not None and not audited.reference.trial.passed:
            reason = next(audited.reference_failures(speech=True))
            self._failing_references.append(Mishap(task=task.id, kind="reference", detail="unchanged", reason=reason))
            return
        generator = CallGenerator(audited, self._pool)
        self._tested.append(generator)
        self._test_wrong(generator)
        if task.reference is not None:
            self._test_harmless(generator)

    def _test_wrong(self, generator: CallGenerator) -> None:
        audited = generator.audited
        self._count(_Candidate(Mutant("do-nothing", "does nothing", audited.noop.moves)), audited.noop, generator)
        seen = _SeenMoves(audited.reference)
        for candidate in self._candidates(generator):
            if not seen.is_new(candidate.mutant):
                continue
            replay = candidate.replay or audited.play(candidate.mutant.moves)
            if replay.is_caught_at_a_call and self._unbroken.isdisjoint(self._checked_at_end):
                # Grading the rest of it could show nothing new.
                if self._unbroken:
                    self._unbroken -= replay.episode.findings.broken()
                self._made[candidate.mutant.kind] += 1
                continue
            self._unbroken -= replay.rules_broken
            if self._is_wrong(candidate, replay, audited):
                self._count(candidate, replay, generator)
            else:
                self._equivalent += 1

    def _candidates(self, generator: CallGenerator) -> Iterator[_Candidate]:
        for mutant, lacking in sample(self._wrong_order.reversals(generator)):
            yield _Candidate(mutant, lacking=lacking)
        for mutant, replay in WrongCalls(generator):
            yield _Candidate(mutant, replay=replay)
        for mutant in wrong_requests(generator):
            yield _Candidate(mutant)
        by_kind: dict[str, list[_Candidate]] = {}
        for rule in self._rules_to_break:
            for mutant in rule.mutants(generator.audited.reference):
                by_kind.setdefault(mutant.kind, []).append(_Candidate(mutant, made_by=rule))
        for candidates in by_kind.values():
            yield from sample(candidates)

    def _is_wrong(self, candidate: _Candidate, replay: Replay, audited: AuditedTask) -> bool:
        """Whether a mutant is wrong by what it did, whatever the task's expectations made of it."""
        if candidate.made_by or replay.trial.violations or replay.trial.error:
            return True
        if candidate.lacking and any_breaks(candidate.lacking, self._domain, [replay]):
            return True
        return audited.ends_differently(replay)

    def _count(self, candidate: _Candidate, replay: Replay, generator: CallGenerator) -> None:
        mutant = candidate.mutant
        if replay.trial.skipped:
            self._ungraded.append(_mishap(mutant, replay))
            return
        self._made[mutant.kind] += 1
        if replay.trial.passed:
            suggestion = self._suggest(candidate, replay, generator)
            survivor = Survivor(
                task=replay.task.id,
                kind=mutant.kind,
                detail=mutant.detail,
                suggestion=suggestion.text,
                paste_under=suggestion.under,
                verified=suggestion.verified,
            )
            self._survivors.append(survivor)

    def _suggest(self, candidate: _Candidate, replay: Replay, generator: CallGenerator) -> Suggestion:
        if candidate.made_by:
            invariant, references_keep_it = self._suggested_by(candidate.made_by)
            verified = references_keep_it and any_breaks(invariant, self._domain, [replay])
            return suggest_invariant(invariant, verified=verified)
        if candidate.lacking and any_breaks(candidate.lacking, self._domain, [replay]):
            return suggest_invariant(candidate.lacking, verified=True)
        return suggest_expectation(candidate.mutant, replay, generator)

    def _suggested_by(self, rule: AnyRule) -> tuple[Invariant, bool]:
        """The invariant that a rule proposes, and whether every reference keeps it. Both are worked out once."""
        if rule not in self._suggested:
            invariant = rule.suggestion(self._references)
            self._suggested[rule] = (invariant, not any_breaks(invariant, self._domain, self._references))
        return self._suggested[rule]

    def _test_harmless(self, generator: CallGenerator) -> None:
        audited = generator.audited
        seen = _SeenMoves(audited.reference)
        for mutant in filter(seen.is_new, harmless_mutants(generator)):
            replay = audited.play(mutant.moves)
            if replay.trial.skipped:
                self._ungraded.append(_mishap(mutant, replay))
            elif not audited.ends_differently(replay):  # or else a handler that seemed only to read has written
                self._harmless += 1
                if not replay.trial.passed:
                    self._harmless_failed.append(_mishap(mutant, replay))

    def report(self, tasks: int) -> MutationReport:
        survived = Counter(survivor.kind for survivor in self._survivors)
        kinds = [KindCount(kind=kind, mutants=made, caught=made - survived[kind]) for kind, made in self._made.items()]
        unbroken = [rule for rule in self._compiled.rulebook.rules if rule.id in self._unbroken]
        return MutationReport(
            domain=self._domain.name,
            tasks=tasks,
            mutants=self._made.total(),
            caught=self._made.total() - len(self._survivors),
            kinds=kinds,
            survivors=self._survivors,
            equivalent=self._equivalent,
            harmless=self._harmless,
            harmless_failed=self._harmless_failed,
            ungraded=self._ungraded,
            failing_references=self._failing_references,
            untripped_rules=[rule.id for rule in unbroken if not can_be_broken(rule, self._tested)],
            noop_passes=self._noop_passes,
        )
