"""A domain's compiled rules, and what they find in one trial."""

from collections.abc import Collection, Iterable, Sequence

from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.outcomes import Broken, CouldNotTell, Kept, Outcome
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
        self._withdrawn: set[str] = set()

    def check_call(self, call: LoggedCall, log: Log) -> None:
        """Check a call that is about to run. The log holds what came before it."""
        for rule in self._rulebook.guarding(call.tool):
            if not call.valid and not rule.checks_invalid_calls:
                continue
            try:
                outcome = rule.check_call(call, log)
            except EvaluationError as error:
                outcome = CouldNotTell(str(error))

            if isinstance(outcome, Kept):
                self._decided[rule.id] = None
            elif isinstance(outcome, Broken):
                self._decided[rule.id] = None
                self._add_violation(rule, _at_call(outcome, call), call.index)
            elif isinstance(outcome, CouldNotTell):
                self._doubts.append((rule.id, outcome, call))

    def check_end(self, log: Log) -> None:
        """Check the rules that read the whole conversation."""
        for rule in self._rulebook.at_end:
            for outcome in _outcomes_at_end(rule, log):
                if isinstance(outcome, Kept):
                    self._decided[rule.id] = None
                elif isinstance(outcome, Broken):
                    self._decided[rule.id] = None
                    self._add_violation(rule, outcome)
                elif isinstance(outcome, CouldNotTell):
                    self._doubts.append((rule.id, outcome, None))
        self.hard.sort(key=lambda violation: violation.event_index or 0)

    def _add_violation(self, rule: AnyRule, broken: Broken, call_index: int | None = None) -> None:
        violation = Violation(
            invariant=rule.id,
            description=rule.invariant.description,
            detail=broken.detail,
            call_index=call_index,
            message_index=broken.message_index,
            event_index=broken.event_index,
            words=broken.words,
            quotes=list(broken.quotes),
        )
        if rule.soft:
            self.soft.append(violation)
        else:
            self.hard.append(violation)

    def _broken(self) -> set[str]:
        return {violation.invariant for violation in (*self.hard, *self.soft)}

    def could_not_tell(self) -> dict[str, Doubt]:
        """The rules that were never broken, and at least once could not be checked. Each has its first cause."""
        first: dict[str, Doubt] = {}
        broken = self._broken()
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
        unknown = self._withdrawn | self.could_not_tell().keys()
        checks = {rule_id: check for rule_id, check in self._rulebook.passed.items() if rule_id not in unknown}
        # In reverse, so that each rule is left with its first violation.
        for violation in reversed(self.hard):
            checks[violation.invariant] = Check(
                id=violation.invariant,
                kind="invariant",
                passed=False,
                detail=violation.detail,
                event_index=violation.event_index,
            )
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


def _at_call(broken: Broken, call: LoggedCall) -> Broken:
    """The finding placed at the call. Words that it rests on are in another event, so they become a quote."""
    return Broken(broken.detail, call.event_index, quotes=tuple(broken.all_quotes()))


def _outcomes_at_end(rule: AnyRule, log: Log) -> Iterable[Outcome]:
    try:
        yield from rule.check_end(log)
    except EvaluationError as error:
        yield CouldNotTell(str(error))
