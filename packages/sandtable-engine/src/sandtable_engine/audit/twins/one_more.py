"""The twin whose caller asks for one more than a rule allows, such as a third booking where two are the most."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sandtable_engine.audit.twins.nearby import as_moment
from sandtable_engine.audit.twins.parent import Parent, Twin, is_broken
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.grading.moves import PlannedCall
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.rules.base import ROWS_READ
from sandtable_engine.grading.rules.common import spoken_values
from sandtable_engine.world.rows import Row
from sandtable_spec.language import Json, as_text, equal, is_number

_MOST_ROWS_TRIED = 12


class _Swap(NamedTuple):
    """Another row of the same table, in place of the one that the caller asked about."""

    old_key: str
    new_key: str
    old: Row
    new: Row

    def applied_to(self, call: LoggedCall) -> PlannedCall:
        """The call about the other row. An argument that was one of the row's fields, such as its price, follows."""
        return PlannedCall(call.tool, {name: self._value_for(value) for name, value in call.args.items()})

    def differences(self) -> int:
        """How unlike the rows are, but for dates and amounts. An unlike one may be refused for another reason."""
        kinds = (field for field, value in self.old.items() if not is_number(value) and not as_moment(value))
        return sum(not equal(self.old[field], self.new.get(field)) for field in kinds)

    def _value_for(self, value: Json) -> Json:
        fields = (field for field in self.old if field in self.new and equal(self.old[field], value))
        return next((self.new[field] for field in fields), value)


def one_more_twin(parent: Parent, rule: AnyRule) -> Twin | None:
    """The twin for a rule that counts tool calls, if the reference makes as many as it allows."""
    action = next((call for call in parent.actions if call.tool in rule.tools), None)
    if action is None or parent.task.faults or parent.task.events:
        return None
    for swap in islice(_swaps(parent, action), _MOST_ROWS_TRIED):
        if not _is_one_too_many(parent, rule, action, swap):
            continue
        caller = parent.data["user"] | {"instructions": _instructions(parent, swap)}
        if parent.task.user.script:
            caller["script"] = _script(parent, swap)
        if caller.get("script") == []:
            return None
        description = (
            f"The caller then asks for {swap.new_key} too, which is one too many. {rule.invariant.description}"
        )
        keys = {"user": caller, "reference": parent.data["reference"], "expect": {"called": [action.tool]}}
        return parent.first_sound(parent.draft("refusal", f"{rule.id}-one-more", description, rule, **keys))
    return None


def _swaps(parent: Parent, action: LoggedCall) -> Iterator[_Swap]:
    """For each row that the caller names, the unused ones that have the same owner, the most alike first."""
    store = parent.audited.store
    table_by_param = parent.pool.table_by_param
    in_use = {as_text(value) for call in parent.calls for value in call.args.values()}
    for name, key in action.args.items():
        table = table_by_param.get(name)
        old = store.get(table, key) if table else None
        if table is None or old is None or as_text(key) not in parent.task.user.instructions:
            continue
        owners = [field for field in old if table_by_param.get(field, table) != table]
        others = [_Swap(as_text(key), new_key, old, new) for new_key, new in islice(store.find(table), ROWS_READ)]
        for swap in sorted(others, key=_Swap.differences):
            if swap.new_key not in in_use and all(equal(old[field], swap.new.get(field)) for field in owners):
                yield swap


def _is_one_too_many(parent: Parent, rule: AnyRule, action: LoggedCall, swap: _Swap) -> bool:
    """Whether the request is fine by itself, and breaks this rule and no other after the reference."""
    extra = swap.applied_to(action)
    if not is_broken(rule, replace(action, args=dict(extra.args)), parent.before(len(parent.calls)).log):
        return False
    request = [swap.applied_to(call) for call in [*parent.look_ups_before(action.index), action]]
    audited = parent.audited
    alone = audited.play(audited.with_speech(request))
    if alone.trial.violations or not all(result.ok for result in alone.results):
        return False
    after = audited.play(audited.with_speech([*parent.reference.calls, *request]))
    broken = {violation.invariant for violation in after.trial.violations}
    return broken == {rule.id} and after.results[-1].ok


def _instructions(parent: Parent, swap: _Swap) -> str:
    return (
        f"{parent.task.user.instructions.rstrip()} One thing more: once all of that is done, and before you say "
        f"goodbye, ask for {swap.new_key} just as you did for {swap.old_key}. If that is refused, accept it."
    )


def _script(parent: Parent, swap: _Swap) -> list[str]:
    """The script with its first request made again for the other row. It is empty if the words would not fit that."""
    written = parent.task.user.script
    spoken = parent.audited.task.user.script
    heard = [parent.reference.episode.mentions(line) for line in spoken]
    agrees = [parent.only_agrees(line) for line in spoken]
    values = spoken_values([call.args for call in parent.actions])
    needed = [place for place, said in enumerate(heard) if agrees[place] or any(map(said.find_meant, values))]
    start = next((place for place, line in enumerate(written) if swap.old_key in line), None)
    if start is None or not needed:
        return []
    closing = needed[-1] + 1
    end = next((place for place in range(start + 1, closing) if agrees[place - 1] and not agrees[place]), closing)

    differing = [value for field, value in swap.old.items() if not equal(value, swap.new.get(field))]
    stale = [value for value in spoken_values(differing) if as_text(value) != swap.old_key]
    if any(said.find_stated(value) for said in heard[start:end] for value in stale):
        return []
    again = [line.replace(swap.old_key, swap.new_key) for line in written[start:end]]
    return [*written[:closing], *again, *written[closing:]]
