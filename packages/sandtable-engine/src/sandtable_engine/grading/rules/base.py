"""What the engine asks of a rule. A kind overrides one of the two checks, and only what else applies to it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast

from sandtable_engine.grading.facts import Fact
from sandtable_engine.grading.log import Log, LoggedCall
from sandtable_engine.grading.moves import Move, Mutant, PlannedCall, PlannedConversation
from sandtable_engine.grading.outcomes import Outcome
from sandtable_engine.grading.speech import Scalar
from sandtable_engine.world.store import Store
from sandtable_spec.domain import Domain, FieldRef, Invariant, RuleModel
from sandtable_spec.language import Json

ROWS_READ = 100
"""How far `lint` and `mutate` look into a table, so that a task costs the same in a world of any size."""

_Model = TypeVar("_Model", bound=RuleModel)


class ReferenceWrite(NamedTuple):
    """A call in a task's reference that changed the world."""

    call: LoggedCall
    keys: frozenset[tuple[str, str]]
    """The arguments that are keys of rows, with their values."""
    amounts: Mapping[str, float]
    """The arguments that are numbers."""
    references_using_tool: int


class OrderedPair(NamedTuple):
    """Two writes of a reference, and an invariant that swapping them would break."""

    first: LoggedCall
    then: LoggedCall
    invariant: Invariant


class Rule(Generic[_Model]):
    """One invariant, compiled once and shared by every trial. What it learns in a trial belongs in `Log.memos`."""

    rests_on_speech = False
    """It cannot be checked without a transcript."""
    rests_on_order = False
    """It depends on where the calls fell among the words."""
    needs_agreement = False
    """The caller must say yes before a guarded call."""
    checks_invalid_calls = False
    """It also applies to a call whose arguments were refused."""
    reads_only: Sequence[str | FieldRef] = ()
    """The arguments and the fields of rows that `check_call` reads, if it reads nothing else but the clock. Its
    outcome is then reused for any call with the same values."""

    def __init__(self, invariant: Invariant, domain: Domain) -> None:
        self.invariant = invariant
        self.domain = domain
        self.model = cast(_Model, invariant.rule)
        self.id = invariant.id
        self.soft = invariant.soft
        self.tools = self.model.guarded_tools
        self.prepare()

    def prepare(self) -> None:
        """Do the work that all trials can share, such as compiling a pattern."""

    # Grading. A check that raises `EvaluationError` could not tell.

    @property
    def checked_at_end(self) -> bool:
        """Whether `check_end` is asked. By default it is for a rule that guards no tool."""
        return not self.tools

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        """Check a call to one of `tools` before it runs. The log holds what came earlier."""
        raise NotImplementedError

    def check_end(self, log: Log) -> Iterable[Outcome]:
        """Check the whole conversation, with an outcome for each thing looked at. With none, it is not triggered."""
        raise NotImplementedError

    # How a right agent keeps it.

    def words_to_say_first(self, args: Mapping[str, Any], log: Log) -> list[str]:
        """What the agent must put to the caller before a call. Only a rule that rests on order is asked."""
        return []

    def values_to_hear_first(self, args: Mapping[str, Any]) -> list[Scalar]:
        """What the caller must have said before a call. Only a rule that rests on order is asked."""
        return []

    def tools_to_call_first(self) -> list[str]:
        """The tools of which the agent must call one before a guarded one."""
        return []

    # What `lint` asks.

    def why_never_tested(self, references: Sequence[PlannedConversation], tools_used: Collection[str]) -> str | None:
        """Why no task can trigger the rule, if that is so."""
        if self.tools and not any(tool in tools_used for tool in self.tools):
            return f"none uses {' or '.join(self.tools)}"
        return None

    # What `mutate` asks: how to break it.

    def mutants(self, reference: PlannedConversation) -> Iterable[Mutant]:
        """Changes to a reference that are sure to break the rule. Each counts as a wrong conversation."""
        return ()

    def probes(self, reference: PlannedConversation) -> Iterable[Sequence[Move]]:
        """Conversations that may break the rule. They are tried only to learn whether anything can."""
        return (mutant.moves for mutant in self.mutants(reference))

    @property
    def calls_to_break(self) -> int:
        """How many times to repeat a call when probing."""
        return 2

    def probes_with(self, call: PlannedCall, variants: Sequence[PlannedCall]) -> Iterable[Sequence[Move]]:
        """Probes made from a right call to a guarded tool, and from its variants with other arguments."""
        return ([variant] for variant in variants)

    def arguments_to_try(self, time: datetime | None) -> Iterable[Mapping[str, Json]]:
        """Arguments that are likely to break the rule, to lay over those of a right call."""
        return ()

    def numbers_past_bounds(self, call: PlannedCall, arg: str, store: Store) -> Iterable[int | float]:
        """The nearest values of an argument that break the rule."""
        return ()

    def bounds_on(self, call: PlannedCall, arg: str, store: Store) -> Mapping[str, Any]:
        """The value of each bound that the rule sets on an argument, by its operator."""
        return {}

    def tables_by_argument(self) -> Mapping[str, str]:
        """The arguments that the rule shows to be keys, each with its table."""
        return {}

    # What `expand` asks: which facts decide it.

    rests_on_facts = False
    """The same calls may keep it in one world and break it in another."""
    counts_calls = False
    """A request that is fine by itself may be one too many."""
    claimed_tools: Sequence[str] = ()
    """The tools whose work the agent must not claim falsely."""

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> Iterable[Fact]:
        """The facts that decide it at a call, with the log as `check_call` gets it. With no call, at the end."""
        return ()

    def deciding_arguments(self) -> Sequence[str] | None:
        """The arguments that settle it in a given world. None if what else happened in the conversation counts too."""
        if not self.reads_only:
            return None
        return list(dict.fromkeys(each.key_arg if isinstance(each, FieldRef) else each for each in self.reads_only))

    def may_read(self, field: str) -> bool:
        """Whether a field of this name could change its outcome at a call. It is false only when that is certain."""
        fields = [each.field for each in self.reads_only if isinstance(each, FieldRef)]
        return not self.reads_only or any(field in each.split(".") or field == each for each in fields)

    def is_possible(self, call: LoggedCall, log: Log) -> bool:
        """Whether a changed world still makes sense to it."""
        return True

    # What `mutate` asks: which rules of this kind a domain lacks.

    @classmethod
    def implied_by_policy(cls, domain: Domain) -> Iterable[Invariant]:
        """Invariants that the policy states in words, and that the domain does not have."""
        return ()

    @classmethod
    def implied_by_order(cls, writes: Sequence[ReferenceWrite]) -> Iterable[OrderedPair]:
        """Invariants that the order of one reference's writes suggests."""
        return ()

    def covers(self, implied: Invariant) -> bool:
        """Whether this rule already settles an order that the references suggest, if only loosely or softly."""
        return False

    def suggestion(self, references: Sequence[PlannedConversation]) -> Invariant:
        """The invariant to propose when one of this rule's mutants survives."""
        return self.invariant


AnyRule: TypeAlias = Rule[Any]
