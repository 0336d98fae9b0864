"""`before`: one tool may be called only after another has succeeded."""

from collections.abc import Iterator, Sequence

from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.outcomes import CALLER_UNSEEN, KEPT, NOT_TRIGGERED, Broken, Outcome
from sandtable_engine.grading.rules.base import OrderedPair, ReferenceWrite, Rule
from sandtable_engine.grading.rules.common import EarlierCalls, are_all_absent, with_arguments
from sandtable_spec.domain import Before, Invariant

# A reference has to list its writes in some order, so one alone does not show that the order matters.
_FEWEST_REFERENCES = 2


class BeforeRule(Rule[Before]):
    """Checks each call to `then` for an earlier successful call to one of `first`."""

    def prepare(self) -> None:
        self._firsts = [EarlierCalls([tool], self.model.same, _succeeded) for tool in self.model.first]

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        earliest = [earlier for first in self._firsts for earlier in first.like(call, log)[:1]]
        # A write is done whether or not its result was read, but the agent makes a look-up for its result.
        if any(earlier.writes or earlier.by_caller or earlier.reply_index < call.reply_index for earlier in earliest):
            return NOT_TRIGGERED if are_all_absent(call, self.model.same) else KEPT
        if log.may_lack_calls_to(self.model.first):
            return CALLER_UNSEEN
        if earliest:
            return Broken(f"{call.tool} was called in the same reply as {earliest[0].tool}, before its result was seen")
        names = [f"{tool} by the caller" if tool in log.caller_tools else tool for tool in self.model.first]
        wanted = " or ".join(names) + with_arguments(call, self.model.same)
        return Broken(f"{call.tool} was called with no earlier successful {wanted}")

    def tools_to_call_first(self) -> list[str]:
        callers = {tool.name for tool in self.domain.caller_tools}
        return [tool for tool in self.model.first if tool not in callers]

    @classmethod
    def implied_by_order(cls, writes: Sequence[ReferenceWrite]) -> Iterator[OrderedPair]:
        """The first calls to two tools, where they are about one record."""
        first_by_tool: dict[str, ReferenceWrite] = {}
        for write in writes:
            first_by_tool.setdefault(write.call.tool, write)
        firsts = list(first_by_tool.values())

        for position, then in enumerate(firsts):
            if then.references_using_tool < _FEWEST_REFERENCES:
                continue
            for first in firsts[:position]:
                same = sorted(name for name, _ in first.keys & then.keys)
                if same:
                    yield OrderedPair(first.call, then.call, _invariant(first.call.tool, then.call.tool, same))

    def covers(self, implied: Invariant) -> bool:
        other = implied.before
        return other is not None and other.then in self.tools and other.first[0] in self.model.first


def _succeeded(call: LoggedCall, log: Log) -> bool:
    return call.ok and not call.declined and (bool(call.writes) or not call.unseen)


def _invariant(first: str, then: str, same: list[str]) -> Invariant:
    return Invariant(
        id=f"{first}-before-{then}",
        description=f"{first} comes before {then}.",
        before=Before(first=[first], then=then, same=same),
    )
