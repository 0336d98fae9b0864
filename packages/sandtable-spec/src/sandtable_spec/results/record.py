"""The base of everything that sandtable stores as JSON."""

import operator
from functools import partial
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

T = TypeVar("T")

# Fields that the file leaves out when they have nothing to say.
Omittable = Annotated[T | None, Field(exclude_if=partial(operator.is_, None))]
UnlessEmpty = Annotated[T, Field(exclude_if=operator.not_)]

# Bounded, so that a damaged file is refused when it is read, and cannot overflow a sum later.
Count = Annotated[int, Field(ge=0, le=10**18)]
_EITHER_WAY = Field(ge=-(10**18), le=10**18)
Milliseconds = Annotated[int, _EITHER_WAY] | Annotated[float, _EITHER_WAY]


class Record(BaseModel):
    """A stored object, snake_case in Python and camelCase on disk. Unknown fields are kept when it is rewritten."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="allow",
        frozen=True,
        defer_build=True,
        protected_namespaces=(),
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)
