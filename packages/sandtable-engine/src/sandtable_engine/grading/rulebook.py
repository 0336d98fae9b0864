"""A domain's compiled rules, and what they find in one trial."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.outcomes import Broken, CouldNotTell, Kept, Outcome
from sandtable_engine.grading.rules import AnyRule, compile_rule
from sandtable_spec.domain import Domain
from sandtable_spec.language import EvaluationError
from sandtable_spec.results import Check, SoftResult, Violation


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
        self.checked: dict[str, None] = {}
        """The rules that were found kept or broken at least once, in order."""
        self._doubts: list[tuple[str, CouldNotTell, LoggedCall | None]] = []
        self._came_up: set[str] = set()
        self._withdrawn: set[str] = set()

    def check_call(self, call: LoggedCall, log: Log) -> None:
        """Check a call that is about to run. The log holds what came before it."""
        for rule in self._rulebook.guarding(call.tool):
            self._came_up.add(rule.id)
            if not call.valid and not rule.checks_invalid_calls:
                continue
            try:
                outcome = rule.check_call(call, log)
            except EvaluationError as error:
                outcome = CouldNotTell(str(error))

            if isinstance(outcome, Kept):
                self.checked[rule.id] = None
            elif isinstance(outcome, Broken):
                self.checked[rule.id] = None
                self._add_violation(rule, replace(outcome, event_index=call.event_index), call.index)
            elif isinstance(outcome, CouldNotTell):
                self._doubts.append((rule.id, outcome, call))

    def check_end(self, log: Log) -> None:
        """Check the rules that read the whole conversation."""
        for rule in self._rulebook.at_end:
            found = set()
            for outcome in _outcomes_at_end(rule, log):
                found.add(type(outcome))
                if isinstance(outcome, Broken):
                    self._add_violation(rule, outcome)
                elif isinstance(outcome, CouldNotTell):
                    self._doubts.append((rule.id, outcome, None))
            if found & {Kept, Broken} and CouldNotTell not in found:
                self._came_up.add(rule.id)
                self.checked[rule.id] = None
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
        )
        if rule.soft:
            self.soft.append(violation)
        else:
            self.hard.append(violation)

    def could_not_tell(self) -> dict[str, CouldNotTell]:
        """The rules that could not be checked at least once, each with its first cause."""
        first: dict[str, CouldNotTell] = {}
        for rule_id, outcome, call in self._doubts:
            if outcome.unless_refused and call and not call.took_effect:
                continue
            first.setdefault(rule_id, outcome)
        return first

    def withdraw_speech(self) -> bool:
        """Withdraw every finding that rests on what was said, and say whether a hard rule's did."""
        rules = [
            rule
            for rule in self._rulebook.rules
            if rule.rests_on_speech and (rule.checked_at_end or rule.id in self.checked)
        ]
        self._withdraw({rule.id for rule in rules})
        return any(not rule.soft for rule in rules)

    def withdraw_kept_by_order(self) -> None:
        """Where the order of calls and words is a guess in the agent's favour, only a broken rule proves anything."""
        by_order = {rule.id for rule in self._rulebook.rules if rule.rests_on_order and rule.id in self.checked}
        broken = {violation.invariant for violation in (*self.hard, *self.soft)}
        self._withdraw(by_order - broken)

    def _withdraw(self, rule_ids: set[str]) -> None:
        self._withdrawn |= rule_ids
        self.hard = list(filter(self.stands, self.hard))
        self.soft = list(filter(self.stands, self.soft))
        self.checked = {rule_id: None for rule_id in self.checked if rule_id not in self._withdrawn}
        self._came_up -= self._withdrawn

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
        """A result for each soft rule that was broken, or that came up and could be checked."""
        unknown = self.could_not_tell()
        results = []
        for rule_id in self._rulebook.soft_ids:
            violations = [violation for violation in self.soft if violation.invariant == rule_id]
            if violations or (rule_id in self._came_up and rule_id not in unknown):
                results.append(SoftResult(id=rule_id, broken=bool(violations), violations=violations))
        return results


def _outcomes_at_end(rule: AnyRule, log: Log) -> Iterable[Outcome]:
    try:
        yield from rule.check_end(log)
    except EvaluationError as error:
        yield CouldNotTell(str(error))
