"""Tools: what the agent is shown, and what a call does to the world."""

from datetime import datetime
from operator import attrgetter
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, WithJsonSchema, model_validator
from pydantic.alias_generators import to_snake

from sandtable_spec.domain.base import Actor, Count, Fields, Key, Model, Name, Number, Reviewed, present
from sandtable_spec.language import (
    CONSTRAINT_TYPES,
    Constraints,
    Json,
    as_text,
    is_number,
    mentions_clock,
    resolve_values,
)

_constraint_values = attrgetter(*map(to_snake, CONSTRAINT_TYPES))
_NO_CONSTRAINTS = (None,) * len(CONSTRAINT_TYPES)


class Param(Model):
    """One argument of a tool, or one part of an argument."""

    _null_is_a_value = ("default",)

    type: Literal["string", "number", "integer", "boolean", "object", "array"]
    description: str | None = Field(None, description="Shown to the agent.")
    required: bool = Field(True, description="True unless it says otherwise or has a default.")
    default: Json = Field(None, description="The value when the agent leaves it out.")
    enum: list[Json] | None = Field(None, min_length=1, description="The only values allowed.")
    nullable: bool = Field(False, description='Null and "" are values. Otherwise they mean "left out".')
    items: "Param | None" = Field(None, description="What an array holds. Anything, if left out.")
    properties: "dict[str, Param] | None" = Field(None, description="An object's fields. Any, if left out.")
    minimum: Number | None = Field(None, description="The smallest number allowed.")
    maximum: Number | None = Field(None, description="The largest number allowed.")
    min_items: Count | None = Field(None, alias="minItems", description="The fewest items in an array.")
    max_items: Count | None = Field(None, alias="maxItems", description="The most items in an array.")
    min_length: Count | None = Field(None, alias="minLength", description="The fewest characters in a string.")
    max_length: Count | None = Field(None, alias="maxLength", description="The most characters in a string.")
    format: Name | None = Field(None, description="These are checked: date, date-time, time, email, uri and uuid.")
    pattern: Name | None = Field(None, description="Must match somewhere in a string. Use ^ and $ for the whole.")

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if isinstance(data, dict) and "default" in data:
            return {"required": False, **data}
        return data

    @property
    def has_default(self) -> bool:
        return self.default is not None or (self.nullable and "default" in self.model_fields_set)

    @property
    def constraints(self) -> Constraints:
        """The JSON Schema keywords that it has, such as `minimum`, with their values."""
        values = _constraint_values(self)
        if values == _NO_CONSTRAINTS:  # the usual case, and this is asked for every argument of every call
            return ()
        pairs = zip(CONSTRAINT_TYPES, values, strict=True)
        return tuple((keyword, value) for keyword, value in pairs if value is not None)

    def _schema(self, clock: datetime | None) -> dict[str, Json]:
        schema: dict[str, Json] = {}
        if self.properties is not None:
            schema = _object_schema(self.properties, clock)
        schema["type"] = [self.type, "null"] if self.nullable else self.type
        if self.description:
            schema["description"] = self.description
        if self.enum is not None:
            schema["enum"] = self._enum_schema(self.enum)
        schema.update(self.constraints)
        if self.items is not None:
            schema["items"] = self.items._schema(clock)
        elif self.type == "array":
            schema["items"] = {}  # OpenAI refuses an array without it
        if self.has_default and (clock or not mentions_clock(self.default)):
            schema["default"] = resolve_values(self.default, clock)
        return schema

    def _enum_schema(self, enum: list[Json]) -> list[Json]:
        choices = list(enum)
        if self.type == "string":
            # YAML reads `enum: [1, 2]` as numbers, which no string could match.
            choices = [as_text(choice) if is_number(choice) else choice for choice in choices]
        if self.nullable and None not in choices:
            choices.append(None)
        return choices


def _object_schema(params: dict[str, Param], clock: datetime | None) -> dict[str, Json]:
    return {
        "type": "object",
        "properties": {name: param._schema(clock) for name, param in params.items()},
        "required": [name for name, param in params.items() if param.required],
        "additionalProperties": False,
    }


class Check(Model):
    """A precondition of the API itself: the row exists and matches."""

    table: Name
    key: Key = Field(description="The row's key, usually an argument such as `$order_id`.")
    where: Fields = Field({}, description="Conditions that the row must meet.")
    error: str | None = Field(None, description="What the agent is told when the check fails.")


class GetOp(Model):
    """An op that gives one row."""

    get: Name = Field(description="The table.")
    key: Key

    @property
    def table(self) -> str:
        return self.get


def _limit(value: Any) -> Any:
    if (type(value) is int and value >= 0) or (isinstance(value, str) and value.startswith("$")):
        return value
    raise ValueError("must be a whole number or an argument such as $limit")


class ListOp(Model):
    """An op that gives the rows that match."""

    list: Name = Field(description="The table.")
    where: Fields = Field({}, description="Conditions that a row must meet.")
    limit: Annotated[Json, AfterValidator(_limit), WithJsonSchema({"type": ["integer", "string"]})] = Field(
        None, description="The most rows to give: a number, or an argument such as `$limit`."
    )

    @property
    def table(self) -> str:
        return self.list


class CreateOp(Model):
    """An op that adds a row, and gives it."""

    create: Name = Field(description="The table.")
    values: Fields = Field(description="The new row. Without its key field it gets `<table>-<n>`.")

    @property
    def table(self) -> str:
        return self.create


class UpdateOp(Model):
    """An op that merges fields into a row, and gives the row."""

    update: Name = Field(description="The table.")
    key: Key
    set: Fields = Field(description="The fields to change.")

    @property
    def table(self) -> str:
        return self.update


class DeleteOp(Model):
    """An op that removes a row, and gives it."""

    delete: Name = Field(description="The table.")
    key: Key

    @property
    def table(self) -> str:
        return self.delete


class RespondOp(Model):
    """An op that gives a value, and touches no table."""

    _null_is_a_value = ("respond",)

    respond: Json = Field(description="Any value. References in it are filled in.")


OPS = {"get": GetOp, "list": ListOp, "create": CreateOp, "update": UpdateOp, "delete": DeleteOp, "respond": RespondOp}


def _op_tag(op: Any) -> str | None:
    if not isinstance(op, dict):
        return type(op).__name__
    verbs = present(op, OPS)
    if not verbs:
        return None
    return OPS[verbs[0]].__name__


Op: TypeAlias = Annotated[
    Annotated[GetOp, Tag("GetOp")]
    | Annotated[ListOp, Tag("ListOp")]
    | Annotated[CreateOp, Tag("CreateOp")]
    | Annotated[UpdateOp, Tag("UpdateOp")]
    | Annotated[DeleteOp, Tag("DeleteOp")]
    | Annotated[RespondOp, Tag("RespondOp")],
    Discriminator(
        _op_tag,
        custom_error_type="needs_one_key",
        custom_error_message="needs one of these keys",
        custom_error_context={"keys": ", ".join(OPS)},
    ),
]


_Method: TypeAlias = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]


def _upper_case(method: Any) -> Any:
    return method.upper() if isinstance(method, str) else method


class HttpRoute(Model):
    """Where the served world answers for a tool."""

    method: Annotated[
        _Method,
        BeforeValidator(_upper_case),
        WithJsonSchema({"enum": [*get_args(_Method), *map(str.lower, get_args(_Method))]}),
    ]
    path: str = Field(pattern=r"^/", description="Such as `/orders/{order_id}`, where the braces hold a param.")
    names: dict[str, Name | None] = Field(
        {}, description="The param that takes a query or body field of another name. Null accepts a field and drops it."
    )
    body: Name | None = Field(None, description="The param that takes the whole body, such as an array.")
    status: int = Field(200, ge=200, le=299, description="The status of a success. With 204 or 205 it has no body.")


class Tool(Reviewed):
    """Something that one side can call. It has either `ops` or a `handler`, unless it only names a tool in logs."""

    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")
    by: Actor = Field("agent", description="Whose tool it is. The other side sees neither its calls nor its results.")
    description: str = Field("", description="Shown to whoever has the tool.")
    params: dict[str, Param] = Field({}, description="The arguments, by name.")
    checks: list[Check] = Field([], description="Preconditions, tested before anything runs.")
    ops: list[Op] = Field([], description="What a call does: in order, all or nothing.")
    handler: str | None = Field(None, description="A Python function in the domain's folder: `tools.py:refund`.")
    returns: Count = Field(0, description="The op, counted from 0, whose result the agent gets.")
    ends_call: bool = Field(False, description="The conversation ends when this tool succeeds.")
    http: HttpRoute | None = Field(None, description="Its route in the served world.")

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.ops and self.handler:
            raise ValueError('has both "ops" and a "handler"\nKeep one of them.')
        return self

    def input_schema(self, clock: datetime | None = None) -> dict[str, Json]:
        """The JSON Schema that agents are shown. A default such as `$today` appears only when a clock is given."""
        return _object_schema(self.params, clock)
