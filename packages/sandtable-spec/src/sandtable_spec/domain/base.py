"""What the models of the format share."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from sandtable_spec.language import Json, NotationError, as_number, is_number, parse_clock


class Model(BaseModel):
    """A part of a domain file. Each attribute is named as its key is."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, serialize_by_alias=True, defer_build=True
    )
    _null_is_a_value: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            # A key with nothing after it, such as `tasks:` above a comment, is a key left out.
            blank = cls.__pydantic_fields__.keys() - cls._null_is_a_value
            data = {key: value for key, value in data.items() if value is not None or key not in blank}
        return cls._expand(data)

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Turn a shorthand into the long form."""
        return data


def as_list(value: Any) -> Any:
    """A list as it is, and any other value as a list of one."""
    if isinstance(value, list):
        return value
    return [value]


def lower_case(value: Any) -> Any:
    """Text trimmed and in lower case. Any other value is left for its field to refuse."""
    if isinstance(value, str):
        return value.strip().lower()
    return value


def _number(value: Any) -> int | float:
    number = as_number(value)
    if number is None:
        raise ValueError("must be a number")
    return number


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a whole number")
    return value


def _key(value: Any) -> Any:
    if not (isinstance(value, str) or is_number(value)):
        raise ValueError("must be text or a number")
    return value


def _clock(text: str) -> str:
    try:
        parse_clock(text)
    except NotationError as error:
        raise ValueError(f"is wrong: {error.message}\n{error.fix}") from None
    return text


_TEXT_OR_NUMBER = WithJsonSchema({"type": ["string", "number"]})

Text: TypeAlias = Annotated[str, _TEXT_OR_NUMBER]
"""Text that people often write as a bare number."""
Name: TypeAlias = Annotated[str, Field(min_length=1), _TEXT_OR_NUMBER]
Key: TypeAlias = Annotated[Json, AfterValidator(_key), _TEXT_OR_NUMBER]
Number: TypeAlias = Annotated[float, BeforeValidator(_number), AfterValidator(_number)]
Seconds: TypeAlias = Annotated[float, Field(ge=0), BeforeValidator(_number), AfterValidator(_number)]
Count: TypeAlias = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Positive: TypeAlias = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
ClockText: TypeAlias = Annotated[str, Field(examples=["2027-03-08T09:00", "now"]), AfterValidator(_clock)]
Actor: TypeAlias = Annotated[Literal["agent", "caller"], BeforeValidator(lower_case)]
"""Who makes a tool call."""
Fields: TypeAlias = dict[str, Json]
Row: TypeAlias = dict[str, Json]


class Source(Model):
    """Where an item came from."""

    file: str = Field(description="The document that it was drawn from.")
    quote: str | None = Field(None, description="The words there that it rests on.")


class Reviewed(Model):
    """An item that a model may have drafted, and that a person then reviews."""

    review: Literal["pending", "accepted"] | None = Field(
        None, description="`pending` until a person has checked a drafted item."
    )


class Sourced(Reviewed):
    """A reviewed item that can say where it came from."""

    source: Source | None = Field(None, description="Where this came from.")


def present(data: Mapping[str, object], keys: Mapping[str, object]) -> list[str]:
    """Those of the keys that the data has, for telling which kind of thing it is."""
    return [key for key in data if key in keys]
