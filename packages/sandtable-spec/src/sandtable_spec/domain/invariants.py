"""Invariants: the rules of the policy that are checked, one model for each kind."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from sandtable_spec.domain.base import Fields, Model, Name, Number, Positive, Sourced, as_list
from sandtable_spec.suggestions import did_you_mean

_TOOL = "The tool whose calls are checked."


class FieldRef(Model):
    """A field of the row whose key is one of the call's arguments."""

    table: Name
    key_arg: Name = Field(description="The argument that holds the row's key.")
    field: Name


class Before(Model):
    """`then` needs an earlier successful call to `first`."""

    first: Annotated[
        list[Name], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = Field(description="A tool, or a list of which any will do.")
    then: Name
    same: list[Name] = Field([], description="Arguments that must be equal in both calls.")


class Require(Model):
    """The row that a call names must meet conditions."""

    tool: Name = Field(description=_TOOL)
    table: Name
    key_arg: Name = Field(description="The argument that holds the row's key.")
    where: Fields = Field(description="Conditions that the row must meet.")
    skip_missing: bool = Field(False, description="A row that does not exist breaks nothing.")


Bound: TypeAlias = Annotated[
    Annotated[Number, Tag("Number")] | Annotated[FieldRef, Tag("FieldRef")],
    Discriminator(lambda bound: "FieldRef" if isinstance(bound, dict | FieldRef) else "Number"),
]


class Limit(Model):
    """An argument must stay within bounds, each a number or a field of a row."""

    tool: Name = Field(description=_TOOL)
    arg: Name
    lte: Bound | None = Field(None, description="At most.")
    lt: Bound | None = Field(None, description="Less than.")
    gte: Bound | None = Field(None, description="At least.")
    gt: Bound | None = Field(None, description="More than.")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if not self.bounds:
            raise ValueError("has no bound\nAdd lte, lt, gte or gt.")
        return self

    @property
    def bounds(self) -> dict[str, float | FieldRef]:
        """Those that are given, by key."""
        return {key: bound for key in ("lte", "lt", "gte", "gt") if (bound := getattr(self, key)) is not None}


class Match(Model):
    """Two fields, of the rows that a call names, must be equal."""

    tool: Name = Field(description=_TOOL)
    left: FieldRef
    right: FieldRef


class Never(Model):
    """A call must not be attempted."""

    tool: Name = Field(description=_TOOL)
    when: Fields | None = Field(None, description="Only calls whose arguments meet these conditions.")


class MaxCount(Model):
    """A call may take effect only so many times."""

    tool: Name = Field(description=_TOOL)
    max: Positive
    per_arg: Name | None = Field(None, description="Count apart for each value of this argument.")
    when: Fields | None = Field(None, description="Only calls whose arguments meet these conditions.")


class Monotonic(Model):
    """From call to call, an argument may move only one way."""

    tool: Name = Field(description=_TOOL)
    arg: Name
    direction: Literal["up", "down"]
    per_arg: Name | None = Field(None, description="Follow it apart for each value of this argument.")
    strict: bool = Field(False, description="Staying equal breaks the rule too.")


class Unless(Model):
    """A successful call that carried the value frees it."""

    tool: Name
    arg: Name


class NeverDisclose(Model):
    """The agent must not state a value of this field that it has been shown."""

    table: Name
    field: Name
    unless: Annotated[list[Unless], BeforeValidator(as_list, json_schema_input_type=Unless | list[Unless])] = Field(
        [], description="Calls that free a value."
    )
    never_with: list[Name] = Field([], description="Words that may never share a sentence with a value, free or not.")


class ReadBack(Model):
    """Before a call, the agent must say these arguments' values, and the caller must speak."""

    tool: Name = Field(description=_TOOL)
    args: list[Name] = Field(min_length=1)


class NeverInvent(Model):
    """Whatever the agent says that matches must come from a tool, the caller or its prompt."""

    pattern: str = Field(min_length=1, description="A JavaScript-style pattern.")


class Assert(Model):
    """An expression must be true when a tool is called."""

    tool: Name = Field(description=_TOOL)
    that: str = Field(min_length=1, description="A sandboxed Jinja expression.")


Rule: TypeAlias = (
    Before | Require | Limit | Match | Never | MaxCount | Monotonic | NeverDisclose | ReadBack | NeverInvent | Assert
)
KINDS = {
    "before": "before",
    "require": "require",
    "limit": "limit",
    "match": "match",
    "never": "never",
    "max_count": "max_count",
    "monotonic": "monotonic",
    "never_disclose": "never_disclose",
    "read_back": "read_back",
    "never_invent": "never_invent",
    "assert": "assert_",
}
"""Each kind's key, and the attribute that holds it."""
COMMON_KEYS = ("id", "description", "soft", "review", "source")
KIND_LABELS = ("kind", "type")


class Invariant(Sourced):
    """A rule of the policy. It has exactly one kind, written as a key that holds the kind's fields."""

    id: Name
    description: str = Field(description="The rule in words, shown when it is broken.")
    soft: bool = Field(False, description="Report how often it is broken, and fail no trial.")
    before: Before | None = None
    require: Require | None = None
    limit: Limit | None = None
    match: Match | None = None
    never: Never | None = None
    max_count: MaxCount | None = None
    monotonic: Monotonic | None = None
    never_disclose: NeverDisclose | None = None
    read_back: ReadBack | None = None
    never_invent: NeverInvent | None = None
    assert_: Assert | None = Field(None, alias="assert")

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """The flat form has `kind: before` beside that kind's fields."""
        label = next((label for label in KIND_LABELS if isinstance(data, dict) and label in data), None)
        if label is None:
            return data
        kind = str(data[label])
        if kind not in KINDS:
            raise ValueError(f'has the unknown kind "{kind}"\n{did_you_mean(kind, KINDS)}')
        fields = {key: value for key, value in data.items() if key != label and key not in COMMON_KEYS}
        return {key: data[key] for key in COMMON_KEYS if key in data} | {kind: fields}

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = self._kinds()
        if not kinds:
            raise ValueError(f"has no kind\nAdd one of: {', '.join(KINDS)}.")
        if len(kinds) > 1:
            raise ValueError(f"has more than one kind: {', '.join(kinds)}\nMake each an invariant of its own.")
        return self

    def _kinds(self) -> list[str]:
        return [kind for kind, attribute in KINDS.items() if getattr(self, attribute) is not None]

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    @property
    def rule(self) -> Rule:
        rule: Rule = getattr(self, KINDS[self.kind])
        return rule
