"""A domain's compiled rules, and what they find in one trial."""

from collections.abc import Collection, Iterable, Sequence

from sandtable_engine.grading.batches import Found, in_batches
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.outcomes import CouldNotTell, Outcome
from sandtable_engine.grading.rules import AnyRule, compile_rule
from sandtable_spec.domain import Domain
from sandtable_spec.language import EvaluationError
from sandtable_spec.results import Check, Doubt, SoftResult, Violation


class Rulebook:
    """A domain's rules, compiled once and indexed by when they are checked."""

    def __init__(self, rules: Sequence[AnyRule]) -> None:
        self.rules = rules
        self.by_tool: dict[str, list[AnyRule]] = {}
        for rule in rules:
            for tool in rule.tools:
                self.by_tool.setdefault(tool, []).append(rule)
        self.batches = {tool: in_batches(guards) for tool, guards in self.by_tool.items()}
        self.by_order = {
            tool: [rule for rule in guards if rule.rests_on_order] for tool, guards in self.by_tool.items()
        }
        """Those of each tool's rules that depend on what was said before the call."""
        self.at_end = [rule for rule in rules if rule.checked_at_end]
        self.soft_ids = [rule.id for rule in rules if rule.soft]
        # Most rules hold in most trials, so their checks are built once.
        self.passed = {rule.id: Check(id=rule.id, kind="invariant", passed=True) for rule in rules if not rule.soft}

    @classmethod
    def of(cls, domain: Domain) -> "Rulebook":
        return cls([compile_rule(invariant, domain) for invariant in domain.invariants])

    def guarding(self, tool: str) -> Sequence[AnyRule]:
        """The rules that check each call to a tool."""
        return self.by_tool.get(tool, ())


class Findings:
    """What the rules found in one trial."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.hard: list[Violation] = []
        self.soft: list[Violation] = []
        self._decided: dict[str, None] = {}
        self._doubts: list[tuple[str, CouldNotTell, LoggedCall | None]] = []
        self._failed: dict[str, Check] = {}
        self._withdrawn: set[str] = set()

    def check_call(self, call: LoggedCall, log: Log) -> None:
        """Check a call that is about to run. The log holds what came before it."""
        for batch in self._rulebook.batches.get(call.tool, ()):
            self._add(batch.check(call, log), call)

    def doubt(self, rule_id: str, why: CouldNotTell, call: LoggedCall) -> None:
        """Note that a rule may have missed something in a call."""
        self._doubts.append((rule_id, why, call))

    def check_end(self, log: Log) -> None:
        """Check the rules that read the whole conversation."""
        found = Found()
        for rule in self._rulebook.at_end:
            for outcome in _outcomes_at_end(rule, log):
                found.add(rule, outcome)
        self._add(found, None)
        if found.hard:
            self.hard.sort(key=lambda violation: violation.event_index or 0)

    def _add(self, found: Found, call: LoggedCall | None) -> None:
        self._decided |= found.decided
        self.hard += found.hard
        if found.failed:
            self._failed = found.failed | self._failed  # each rule keeps its first
        self.soft += found.soft
        self._doubts += [(rule_id, outcome, call) for rule_id, outcome in found.doubts]

    def broken(self) -> set[str]:
        """The hard and the soft rules that have been broken so far."""
        return (self._failed.keys() - self._withdrawn) | {violation.invariant for violation in self.soft}

    def could_not_tell(self) -> dict[str, Doubt]:
        """The rules that were never broken, and at least once could not be checked. Each has its first cause."""
        if not self._doubts:
            return {}
        first: dict[str, Doubt] = {}
        broken = self.broken()
        for rule_id, outcome, call in self._doubts:
            if rule_id in first or rule_id in broken or (outcome.unless_refused and call and not call.took_effect):
                continue
            first[rule_id] = Doubt(
                id=rule_id,
                soft=rule_id not in self._rulebook.passed,
                cause=outcome.cause,
                fix=outcome.fix,
                event_index=call.event_index if call else None,
            )
        return first

    @property
    def checked(self) -> list[str]:
        """The rules that were broken, or were kept every time that they came up."""
        unknown = self.could_not_tell()
        if not unknown:
            return list(self._decided)
        return [rule_id for rule_id in self._decided if rule_id not in unknown]

    def withdraw_speech(self, why: CouldNotTell) -> None:
        """Withdraw every finding that rests on what was said."""
        on_speech = [rule for rule in self._rulebook.rules if rule.rests_on_speech]
        self.withdraw([rule.id for rule in on_speech if rule.checked_at_end or rule.id in self._decided], why)

    def withdraw(self, rule_ids: Collection[str], why: CouldNotTell) -> None:
        """Put a doubt in the place of whatever these rules found."""
        self._doubts[:0] = [(rule.id, why, None) for rule in self._rulebook.rules if rule.id in rule_ids]
        self._withdrawn.update(rule_ids)
        self.hard = list(filter(self.stands, self.hard))
        self.soft = list(filter(self.stands, self.soft))
        self._decided = {rule_id: None for rule_id in self._decided if rule_id not in self._withdrawn}

    def stands(self, violation: Violation) -> bool:
        """Whether a violation has not been withdrawn."""
        return violation.invariant not in self._withdrawn

    def checks(self) -> list[Check]:
        """A check for each hard rule. One that is unknown has none, unless it was also broken."""
        checks = self._rulebook.passed | self._failed
        for rule_id in (*self._withdrawn, *self.could_not_tell()):
            checks.pop(rule_id, None)
        return list(checks.values())

    def soft_results(self) -> list[SoftResult]:
        """A result for each soft rule that was kept or broken."""
        if not self._rulebook.soft_ids:
            return []
        checked = set(self.checked)
        violations: dict[str, list[Violation]] = {id_: [] for id_ in self._rulebook.soft_ids if id_ in checked}
        for violation in self.soft:
            violations[violation.invariant].append(violation)
        return [SoftResult(id=rule_id, broken=bool(found), violations=found) for rule_id, found in violations.items()]


def _outcomes_at_end(rule: AnyRule, log: Log) -> Iterable[Outcome]:
    try:
        yield from rule.check_end(log)
    except EvaluationError as error:
        yield CouldNotTell(str(error))
