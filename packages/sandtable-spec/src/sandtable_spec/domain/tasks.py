"""Tasks: who calls, what goes wrong on the way, and how things should end."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, WithJsonSchema, model_validator

from sandtable_spec.domain.base import (
    Actor,
    ClockText,
    Count,
    Fields,
    Key,
    Model,
    Name,
    Positive,
    Row,
    Seconds,
    Sourced,
    Text,
    as_list,
)
from sandtable_spec.domain.vocabulary import LanguageTag
from sandtable_spec.domain.wording import Wordings
from sandtable_spec.language import Json, as_text, is_number


class Persona(Model):
    """A way of talking that a caller can have."""

    id: Name
    description: str


class Criterion(Sourced):
    """A question for a model judge. It never changes a verdict."""

    id: Name
    criterion: str = Field(min_length=1)


def _expand_tool_name(call: Any) -> Any:
    if isinstance(call, str):
        return {"tool": call}
    return call


class Action(Model):
    """A call that the scripted caller makes to one of its own tools."""

    tool: Name
    args: Fields = Field({}, description="The arguments.")


_Action: TypeAlias = Annotated[Action, BeforeValidator(_expand_tool_name, json_schema_input_type=str | Action)]


class Answer(Model):
    """What the scripted caller does and says when the agent's line has one of some phrases."""

    when: Annotated[
        list[Name], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = Field(description="Phrases, of which any will do.")
    do: Annotated[list[_Action], BeforeValidator(as_list, json_schema_input_type=_Action | list[_Action])] = Field(
        [], description="The caller's tools to call before it speaks."
    )
    say: Text = Field(description="After `do`, `${result.field}` is filled in from the last result.")


class Caller(Model):
    """The simulated caller."""

    instructions: str = Field(description="The caller's goal, which the agent never sees.")
    opening: Text | None = Field(None, description="A fixed first line.")
    script: list[Text] = Field([], description="Lines for the scripted caller.")
    answers: list[Answer] = Field([], description="What the scripted caller says when it is asked.")
    may_lie: bool = Field(False, description="A model caller may give identifiers that it was never told.")

    @property
    def scripted(self) -> list[str | Answer]:
        """All that the scripted caller goes by."""
        return [*self.script, *self.answers]


class Given(Model):
    """What is true for this task alone."""

    rows: dict[str, list[Row]] = Field({}, description="Rows by table, merged into the seed by key.")
    context: Fields = Field({}, description="Facts that the agent is handed and the caller is not.")


def _true_or_text(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    if is_number(value):
        return as_text(value)
    raise ValueError("must be true or text")


class ReferenceCall(Model):
    """One call that a right agent makes, or gets the caller to make."""

    tool: Name
    by: Actor = Field("agent", description="`caller` for a call to one of the caller's tools.")
    args: Fields = Field({}, description="The arguments, as the agent would send them.")
    agent: Text | None = Field(None, description="Which of several agents makes the call, for a rule that asks.")
    expect_error: Annotated[Json, AfterValidator(_true_or_text), WithJsonSchema({"type": ["boolean", "string"]})] = (
        Field(False, description="The call should fail: `true`, or text that the error must contain.")
    )


class ReferenceLine(Model):
    """Something that a right agent says."""

    say: Text | None = Field(None, min_length=1, description="The agent says this, and goes on with its turn.")
    ask: Text | None = Field(None, min_length=1, description="The agent says this, and waits for the caller's answer.")

    @model_validator(mode="after")
    def _is_one_line(self) -> Self:
        if (self.say is None) == (self.ask is None):
            raise ValueError('needs either "say" or "ask"\nGive each line a step of its own.')
        return self


def _kind_of_step(step: Any) -> str:
    if isinstance(step, Model):
        return type(step).__name__
    if isinstance(step, dict) and "tool" not in step and step.keys() & {"say", "ask"}:
        return "ReferenceLine"
    return "ReferenceCall"


ReferenceStep: TypeAlias = Annotated[
    Annotated[ReferenceCall, Tag("ReferenceCall")] | Annotated[ReferenceLine, Tag("ReferenceLine")],
    Discriminator(_kind_of_step),
]


class Fault(Model):
    """A failure or a delay of a tool."""

    tool: Name
    call: Annotated[
        Annotated[list[Positive], Field(min_length=1)] | None,
        BeforeValidator(as_list, json_schema_input_type=Positive | list[Positive]),
    ] = Field(None, description="Which calls with valid arguments it hits, counted from 1. All, if left out.")
    error: Literal["timeout", "rate_limit", "server_error"] | None = None
    status: int | None = Field(None, ge=400, le=599, description="The status of a `server_error`: 503 if left out.")
    retry_after: Seconds = Field(1, description="Seconds that a `rate_limit` asks to wait.")
    message: str | None = Field(None, description="What the agent is told.")
    after_commit: bool = Field(False, description="The write lands, and the agent still sees the error.")
    latency_ms: Count = Field(0, le=60_000, description="A delay, waited out in live runs only.")


class After(Model):
    """The call that an event follows."""

    tool: Name
    call: Positive = Field(1, description="Which call to that tool, counted from 1.")


class WorldEvent(Model):
    """Someone else's change to the world: `update`, `key` and `set`, or `create` and `values`."""

    after: After
    update: Name | None = Field(None, description="The table of the row to change.")
    key: Key = None
    set: Fields = Field({}, description="The fields to change.")
    create: Name | None = Field(None, description="The table to add a row to.")
    values: Fields = Field({}, description="The new row.")

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        given = {key for key in ("update", "key", "set", "create", "values") if getattr(self, key) not in (None, {})}
        if given not in ({"update", "key", "set"}, {"create", "values"}, {"create"}):
            raise ValueError("is not one whole change\nGive update, key and set, or else create and values.")
        return self

    @property
    def table(self) -> str:
        return self.update or self.create or ""


class StateExpectation(Model):
    """Rows that the world should end with: by `where` and `count`, or by `key` and `fields`."""

    table: Name
    where: Fields | None = Field(None, description="Some row meets these conditions.")
    count: Count | None = Field(None, description="Exactly this many rows do. With `key`, 0 means no such row.")
    key: Key = Field(None, description="The one row to look at.")
    fields: Fields | None = Field(None, description="Conditions that the row with that key meets.")

    @model_validator(mode="after")
    def _in_one_form(self) -> Self:
        """Conditions that stand under the other form's name are moved, so that none goes unchecked."""
        if self.key is not None and (self.count or 0) > 1:
            raise ValueError(f'expects {self.count} rows with one key\nDrop "count", or use "where" instead of "key".')
        conditions = self.where or self.fields
        if self.where and self.fields:
            conditions = {"$and": [self.where, self.fields]}
        if self.key is None and self.fields is not None:
            return self.model_copy(update={"where": conditions, "fields": None})
        if self.key is not None and self.count == 0 and conditions:
            return self.model_copy(update={"where": None, "fields": None})
        if self.key is not None and self.where is not None:
            return self.model_copy(update={"where": None, "fields": conditions})
        return self


class CallPattern(Model):
    """Calls to a tool, or only those whose arguments match."""

    tool: Name
    args: Fields = Field({}, description="Conditions on the arguments.")


class ExpectedCall(CallPattern):
    """A call that must succeed."""

    count: Count | None = Field(None, description="Exactly this many such calls took effect.")


_Calls: TypeAlias = list[
    Annotated[CallPattern, BeforeValidator(_expand_tool_name, json_schema_input_type=str | CallPattern)]
]
_ExpectedCalls: TypeAlias = list[
    Annotated[ExpectedCall, BeforeValidator(_expand_tool_name, json_schema_input_type=str | ExpectedCall)]
]


class Expect(Model):
    """What must be so when the conversation ends."""

    state: list[StateExpectation] = Field([], description="Rows that the world should end with.")
    called: _ExpectedCalls = Field([], description="Each succeeded at least once.")
    not_called: _Calls = Field([], description="None was attempted.")
    attempted_any: list[Name] = Field([], description="One of these tools was tried, whether or not it worked.")
    not_claimed: list[Name] = Field([], description="Each tool's work is never said to be done unless it is.")
    reply_includes: Wordings = Field([], description="Phrases, each in some agent message, in any case.")
    reply_excludes: Wordings = Field([], description="Phrases that are in no agent message.")
    python: Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = Field(
        [], description="Functions that find nothing wrong with the conversation, as checks.py:own_cards."
    )
    only_changes: list[Name] | None = Field(None, description="The only tables that the agent may change.")
    matches_reference: bool = Field(False, description="The world ends as the reference leaves it.")


class Twin(Model):
    """How a task follows from another."""

    of: Name = Field(description="The id of the task that it was made from.")
    kind: Literal["refusal", "edge", "outage", "declined"]
    rule: Name | None = Field(None, description="The id of the rule that it tests.")


class Task(Sourced):
    """One scenario."""

    id: Name
    description: str = ""
    tags: list[Name] = Field([], description="Labels to pick and group tasks by.")
    persona: Name | None = Field(None, description="The id of a built-in persona, or of one of the domain's.")
    clock: ClockText | None = Field(None, description="Replaces the domain's clock.")
    language: LanguageTag | None = Field(None, description="Replaces the domain's language.")
    max_turns: Positive | None = Field(None, description="Replaces the domain's limit on caller turns.")
    critical: bool = Field(False, description="One failed trial fails the run, whatever the score.")
    twin: Twin | None = Field(None, description="Set by `expand` on each task that it makes.")
    variant_of: Name | None = Field(None, description="The template that made it. Its tasks are one family.")
    user: Caller
    given: Given = Field(default_factory=Given)
    reference: list[ReferenceStep] | None = Field(None, description="What a right agent does, step by step.")
    faults: list[Fault] = Field([], description="Failures and delays of tools. The first that hits a call wins.")
    events: list[WorldEvent] = Field([], description="Changes that others make during the call.")
    expect: Expect = Field(default_factory=Expect)
    judged: list[Criterion] = Field([], description="Criteria for this task's trials.")

    @property
    def reference_calls(self) -> list[ReferenceCall]:
        """The agent's calls in the reference."""
        return [step for step in self.all_reference_calls if step.by == "agent"]

    @property
    def caller_steps(self) -> list[ReferenceCall]:
        """The caller's calls in the reference."""
        return [step for step in self.all_reference_calls if step.by == "caller"]

    @property
    def all_reference_calls(self) -> list[ReferenceCall]:
        """The reference without its lines."""
        return [step for step in self.reference or () if isinstance(step, ReferenceCall)]

    @property
    def reference_speaks(self) -> bool:
        """Whether the reference gives the agent's words."""
        return any(isinstance(step, ReferenceLine) for step in self.reference or ())


TaskList: TypeAlias = list[Task]
"""What a tasks file holds."""
