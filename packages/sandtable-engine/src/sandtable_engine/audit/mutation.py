"""Testing the tests: wrong conversations must fail, and harmless ones must pass."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from sandtable_engine.audit.call_generator import CallGenerator, CallPool
from sandtable_engine.audit.harmless import harmless_mutants
from sandtable_engine.audit.probes import can_be_tripped, tripped_by
from sandtable_engine.audit.replay import Mutant, ReferenceReplay, Replay
from sandtable_engine.audit.suggestions import SecrecyRule, adding, expectation_against
from sandtable_engine.audit.wrong_calls import WrongCalls, spread
from sandtable_engine.audit.wrong_order import Habits, breaks
from sandtable_engine.audit.wrong_words import disclosures, private_fields
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.audits import KindCount, Mishap, MutationReport, Survivor
from sandtable_spec.domain import Domain


def mutate(domain: Domain, tasks: Sequence[str] | None = None) -> MutationReport:
    """Grade mutants of the tasks with these ids, or of all. The same domain always gives the same report."""
    compiled = CompiledDomain(domain)
    chosen = compiled.select(tasks)
    # Mutants borrow from every task, so a task gets the same ones whichever others are chosen.
    rehearsals = {task.id: ReferenceReplay(compiled, task.id) for task in domain.tasks}
    audit = _Audit(compiled, list(rehearsals.values()))
    for task in chosen:
        audit.test(rehearsals[task.id])
    return audit.report(len(chosen))


def _distinct(mutants: Iterable[Mutant], reference: Replay) -> Iterator[Mutant]:
    seen = {repr(reference.moves)}
    for mutant in mutants:
        if (moves := repr(mutant.moves)) not in seen:
            seen.add(moves)
            yield mutant


def _is_wrong(mutant: Mutant, replay: Replay, replayer: ReferenceReplay) -> bool:
    """It rests on what the mutant did, never on what the task's expectations made of it."""
    if mutant.secret or replay.trial.violations or replay.trial.error:
        return True
    return _breaks_a_habit(mutant, replay) or replayer.ends_differently(replay)


def _breaks_a_habit(mutant: Mutant, replay: Replay) -> bool:
    return mutant.lacking is not None and any(breaks(mutant.lacking, [replay]))


def _mishap(mutant: Mutant, replay: Replay) -> Mishap:
    failed = next(check for check in replay.trial.checks if not check.passed)
    reason = f'it breaks "{failed.id}": {failed.detail}' if failed.kind == "invariant" else failed.detail
    reason = replay.trial.error or reason
    return Mishap(task=replay.trial.task_id, kind=mutant.kind, detail=mutant.detail, reason=reason)


class _Audit:
    def __init__(self, compiled: CompiledDomain, everyone: list[ReferenceReplay]) -> None:
        self._domain = compiled.domain
        self._secrecy_rule = cache(lambda table, field: SecrecyRule(table, field, everyone))
        self._pool = CallPool(compiled, everyone)
        self._habits = Habits(compiled.domain, everyone)
        self._secrets = private_fields(compiled.domain)
        self._tested: list[CallGenerator] = []
        self._made: Counter[str] = Counter()
        self._tripped: set[str] = set()
        self._equivalent = self._harmless = 0
        self._survivors: list[Survivor] = []
        self._harmless_failed: list[Mishap] = []
        self._ungraded: list[Mishap] = []
        self._failing_references: list[Mishap] = []
        self._noop_passes: list[str] = []

    def test(self, replayer: ReferenceReplay) -> None:
        task, reference = replayer.task, replayer.reference
        if replayer.idle.trial.passed:
            self._noop_passes.append(task.id)
        if task.reference is not None and not reference.trial.passed:
            reason = next(replayer.reference_failures(speech=True))
            self._failing_references.append(Mishap(task=task.id, kind="reference", detail="unchanged", reason=reason))
            return
        generator = CallGenerator(replayer, self._pool)
        self._tested.append(generator)
        self._count(Mutant("do-nothing", "does nothing", replayer.idle.moves), replayer.idle, generator)
        leaks = spread(m for rule in self._secrets for m in disclosures(replayer, rule))
        reversals = spread(self._habits.reversals(generator))
        for mutant in _distinct([*reversals, *WrongCalls(generator), *leaks], reference):
            replay = replayer.play(mutant.moves)
            self._tripped |= tripped_by(replay)
            if _is_wrong(mutant, replay, replayer):
                self._count(mutant, replay, generator)
            else:
                self._equivalent += 1
        if task.reference is not None:
            self._try_harmless(generator)

    def _count(self, mutant: Mutant, replay: Replay, generator: CallGenerator) -> None:
        if replay.trial.skipped:
            self._ungraded.append(_mishap(mutant, replay))
            return
        self._made[mutant.kind] += 1
        if replay.trial.passed:
            if mutant.secret:
                suggestion = self._secrecy_rule(*mutant.secret).against(replay)
            elif mutant.lacking and _breaks_a_habit(mutant, replay):
                suggestion = adding(mutant.lacking)
            else:
                suggestion = expectation_against(mutant, replay, generator)
            survivor = Survivor(
                task=replay.trial.task_id,
                kind=mutant.kind,
                detail=mutant.detail,
                suggestion=suggestion.text,
                paste_under=suggestion.under,
                verified=suggestion.verified,
            )
            self._survivors.append(survivor)

    def _try_harmless(self, generator: CallGenerator) -> None:
        replayer = generator.replayer
        for mutant in _distinct(harmless_mutants(generator), replayer.reference):
            replay = replayer.play(mutant.moves)
            if replay.trial.skipped:
                self._ungraded.append(_mishap(mutant, replay))
            elif not replayer.ends_differently(replay):  # or else a handler that seemed only to read has written
                self._harmless += 1
                if not replay.trial.passed:
                    self._harmless_failed.append(_mishap(mutant, replay))

    def report(self, tasks: int) -> MutationReport:
        survived = Counter(survivor.kind for survivor in self._survivors)
        untried = [invariant for invariant in self._domain.invariants if invariant.id not in self._tripped]
        return MutationReport(
            domain=self._domain.name,
            tasks=tasks,
            mutants=self._made.total(),
            caught=self._made.total() - len(self._survivors),
            kinds=[KindCount(kind=kind, mutants=n, caught=n - survived[kind]) for kind, n in self._made.items()],
            survivors=self._survivors,
            equivalent=self._equivalent,
            harmless=self._harmless,
            harmless_failed=self._harmless_failed,
            ungraded=self._ungraded,
            failing_references=self._failing_references,
            untripped_rules=[invariant.id for invariant in untried if not can_be_tripped(invariant, self._tested)],
            noop_passes=self._noop_passes,
        )
