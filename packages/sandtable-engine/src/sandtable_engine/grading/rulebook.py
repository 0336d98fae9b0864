"""A domain's invariants, compiled and indexed by tool, and one trial's record against them."""

from collections.abc import Callable, Sequence
from typing import Any

from sandtable_engine.grading import assertions, call_rules, speech_rules
from sandtable_engine.grading.call_rules import CallRule, Kept
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.speech_rules import SpeechRule
from sandtable_spec.domain import Before, Invariant, Never, NeverDisclose, NeverInvent
from sandtable_spec.language import EvaluationError
from sandtable_spec.results import Check, SoftResult, Violation

_CALL_RULES: dict[str, Callable[[Any], CallRule]] = {
    "before": call_rules.before,
    "require": call_rules.require,
    "limit": call_rules.limit,
    "match": call_rules.match,
    "never": call_rules.never,
    "max_count": call_rules.max_count,
    "monotonic": call_rules.monotonic,
    "read_back": call_rules.read_back,
    "assert": assertions.assertion,
}
_SPEECH_RULES: dict[str, Callable[[Any], SpeechRule]] = {
    "never_disclose": speech_rules.never_disclose,
    "never_invent": speech_rules.never_invent,
}


def guarded_tool(invariant: Invariant) -> str | None:
    """The tool whose calls a rule checks; None for a rule on speech."""
    rule = invariant.rule
    return (
        None if isinstance(rule, NeverDisclose | NeverInvent) else rule.then if isinstance(rule, Before) else rule.tool
    )


class Rulebook:
    def __init__(self, invariants: Sequence[Invariant]) -> None:
        self.invariants = invariants
        self.on_calls: dict[str, list[tuple[Invariant, CallRule]]] = {}
        self.on_speech: list[tuple[Invariant, SpeechRule]] = []
        for invariant in invariants:
            if tool := guarded_tool(invariant):
                self.on_calls.setdefault(tool, []).append((invariant, _CALL_RULES[invariant.kind](invariant.rule)))
            else:
                self.on_speech.append((invariant, _SPEECH_RULES[invariant.kind](invariant.rule)))
        # Most rules hold in most trials, so their checks are built once.
        self.passed = {i.id: Check(id=i.id, kind="invariant", passed=True) for i in invariants if not i.soft}
        self.soft_ids = [invariant.id for invariant in invariants if invariant.soft]


class Findings:
    """What the rules found in one trial."""

    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook
        self.hard: list[Violation] = []
        self.soft: list[Violation] = []
        self.checked: dict[str, None] = {}
        self.unevaluated: dict[str, str] = {}
        """Rules that could not be evaluated, and why. They count as neither kept nor broken."""
        self._applied: set[str] = set()
        self._withdrawn: set[str] = set()

    def check_call(self, call: LoggedCall, log: Log) -> None:
        for invariant, rule in self._rulebook.on_calls.get(call.tool, ()):
            self._applied.add(invariant.id)
            if not call.valid and not (isinstance(invariant.rule, Never) and not invariant.rule.when):
                continue
            try:
                found = rule(call, log)
            except EvaluationError as error:
                self.unevaluated.setdefault(invariant.id, str(error))
                continue
            if found is not Kept.UNCHECKED:
                self.checked[invariant.id] = None
            if isinstance(found, str):
                self._record(invariant, detail=found, call_index=call.index, event_index=call.event_index)

    def check_speech(self, log: Log) -> None:
        for invariant, rule in self._rulebook.on_speech if log.agent_lines else ():
            self._applied.add(invariant.id)
            try:
                for line, words, detail in rule(log):
                    place = {"message_index": line.message_index, "event_index": line.event_index}
                    self._record(invariant, detail=detail, words=words, **place)
                self.checked[invariant.id] = None
            except EvaluationError as error:
                self.unevaluated.setdefault(invariant.id, str(error))
        self.hard.sort(key=lambda violation: violation.event_index or 0)

    def set_speech_aside(self) -> bool:
        """Withdraw all that rests on what was said, and say whether a hard rule did."""
        on_speech = [invariant for invariant, _ in self._rulebook.on_speech]
        on_speech += [i for i in self._rulebook.invariants if i.read_back and i.id in self.checked]
        self._withdraw({invariant.id for invariant in on_speech})
        return any(not invariant.soft for invariant in on_speech)

    def set_kept_read_backs_aside(self) -> None:
        """Where the order of calls and words is a guess in the agent's favour, only a broken one proves anything."""
        broken = {violation.invariant for violation in (*self.hard, *self.soft)}
        self._withdraw({i.id for i in self._rulebook.invariants if i.read_back and i.id in self.checked} - broken)

    def _withdraw(self, rules: set[str]) -> None:
        self._withdrawn |= rules
        self.hard = [violation for violation in self.hard if violation.invariant not in self._withdrawn]
        self.soft = [violation for violation in self.soft if violation.invariant not in self._withdrawn]
        self.checked = {name: None for name in self.checked if name not in self._withdrawn}
        self._applied -= self._withdrawn

    def stands(self, violation: Violation) -> bool:
        return violation.invariant not in self._withdrawn

    def _record(self, invariant: Invariant, **fields: Any) -> None:
        violation = Violation(invariant=invariant.id, description=invariant.description, **fields)
        (self.soft if invariant.soft else self.hard).append(violation)

    def checks(self) -> list[Check]:
        unknown = self._withdrawn | self.unevaluated.keys()
        checks = {name: check for name, check in self._rulebook.passed.items() if name not in unknown}
        for first in reversed(self.hard):
            checks[first.invariant] = Check(
                id=first.invariant, kind="invariant", passed=False, detail=first.detail, event_index=first.event_index
            )
        return list(checks.values())

    def soft_results(self) -> list[SoftResult]:
        results = []
        for name in self._rulebook.soft_ids:
            violations = [violation for violation in self.soft if violation.invariant == name]
            if violations or (name in self._applied and name not in self.unevaluated):
                results.append(SoftResult(id=name, broken=bool(violations), violations=violations))
        return results
