"""Checking one call against many rules, without doing the same work again in every trial."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.outcomes import Broken, CouldNotTell, Kept, Outcome
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.rules.common import EVERY_ARGUMENT, row_named
from sandtable_spec.domain import FieldRef
from sandtable_spec.language import EvaluationError, read_field
from sandtable_spec.results import Check, Violation

_FEWEST_RULES_WORTH_REMEMBERING = 4
_MOST_BYTES_REMEMBERED = 32 * 2**20


@dataclass(slots=True)
class Found:
    """What some rules made of one call, or of the whole conversation."""

    decided: dict[str, None] = field(default_factory=dict)
    """The rules that were kept or broken, in order."""
    hard: list[Violation] = field(default_factory=list)
    soft: list[Violation] = field(default_factory=list)
    failed: dict[str, Check] = field(default_factory=dict)
    """For each hard rule that was broken, the check of its first violation."""
    doubts: list[tuple[str, CouldNotTell]] = field(default_factory=list)

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return 2_000 * (1 + len(self.hard) + len(self.soft) + len(self.doubts)) + 40 * len(self.decided)

    def add(self, rule: AnyRule, outcome: Outcome, call: LoggedCall | None = None) -> None:
        if isinstance(outcome, Kept):
            self.decided[rule.id] = None
        elif isinstance(outcome, CouldNotTell):
            self.doubts.append((rule.id, outcome))
        elif isinstance(outcome, Broken):
            self.decided[rule.id] = None
            if call:
                # Words that it rests on are in another event, so they become a quote.
                outcome = Broken(outcome.detail, call.event_index, quotes=tuple(outcome.all_quotes()))
            violation = Violation(
                invariant=rule.id,
                description=rule.invariant.description,
                detail=outcome.detail,
                call_index=call.index if call else None,
                message_index=outcome.message_index,
                event_index=outcome.event_index,
                words=outcome.words,
                quotes=list(outcome.quotes),
            )
            if rule.soft:
                self.soft.append(violation)
                return
            self.hard.append(violation)
            if rule.id not in self.failed:
                self.failed[rule.id] = Check(
                    id=rule.id, kind="invariant", passed=False, detail=outcome.detail, event_index=violation.event_index
                )


class Batch:
    """Rules that guard one tool. If each names all that it reads, what they find is remembered by those values."""

    def __init__(self, rules: Sequence[AnyRule]) -> None:
        self._rules = rules
        self._reads: list[str | FieldRef] = []
        if len(rules) >= _FEWEST_RULES_WORTH_REMEMBERING:
            self._reads = list(dict.fromkeys(read for rule in rules for read in rule.reads_only))
        self._remembered: dict[Hashable, Found] = {}
        self._size = 0

    def check(self, call: LoggedCall, log: Log) -> Found:
        """Check a call that is about to run. The result may be shared, and must not be changed."""
        if not self._reads:
            return self._check_each(call, log)
        try:
            # As text, in which 1 differs from true and from "1".
            values = repr([_value_of(read, call, log) for read in self._reads])
        except EvaluationError:
            return self._check_each(call, log)
        key = (values, call.valid, call.index, call.event_index, log.store.time)
        found = self._remembered.get(key)
        if found is None:
            found = self._check_each(call, log)
            if self._size > _MOST_BYTES_REMEMBERED:
                self._remembered = {}
                self._size = 0
            self._remembered[key] = found
            self._size += len(values) + found.size
        return found

    def _check_each(self, call: LoggedCall, log: Log) -> Found:
        found = Found()
        for rule in self._rules:
            if not call.valid and not rule.checks_invalid_calls:
                continue
            try:
                outcome = rule.check_call(call, log)
            except EvaluationError as error:
                outcome = CouldNotTell(str(error))
            found.add(rule, outcome, call)
        return found


def _value_of(read: str | FieldRef, call: LoggedCall, log: Log) -> Any:
    if read == EVERY_ARGUMENT:
        return call.args
    if isinstance(read, str):
        return read_field(call.args, read)
    key = read_field(call.args, read.key_arg)
    row = row_named(read.table, key, log.store)
    return [key] if row is None else [key, read_field(row, read.field)]


def in_batches(rules: Iterable[AnyRule]) -> list[Batch]:
    """The rules in their order, with neighbours together if what they find can be remembered, or cannot."""
    return [Batch(list(run)) for _, run in groupby(rules, key=lambda rule: bool(rule.reads_only))]
