"""The JSON Schema constraints that a param can have, such as `minimum` and `pattern`.

jsonschema does the checking. It is slow to import, so that waits until there is a value to check.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cache, lru_cache
from typing import Any, TypeAlias

from sandtable_spec.language.patterns import compile_pattern
from sandtable_spec.language.values import Json, as_text
from sandtable_spec.text import plural

Constraints: TypeAlias = tuple[tuple[str, Json], ...]
"""Pairs of a keyword and its value, in the order of CONSTRAINT_TYPES."""

# `pattern` comes last, so that text which is too long is refused before it is searched.
CONSTRAINT_TYPES = {
    "minimum": ("number", "integer"),
    "maximum": ("number", "integer"),
    "minItems": ("array",),
    "maxItems": ("array",),
    "minLength": ("string",),
    "maxLength": ("string",),
    "format": ("string",),
    "pattern": ("string",),
}
"""Each keyword, with the types of param that can have it."""


@dataclass(frozen=True)
class Format:
    """A value of `format` that is checked."""

    description: str
    shape: str
    """A pattern for the whole text."""
    parse: Callable[[str], object] = str
    """Raises ValueError for text that has the shape and is still wrong, such as 30 February."""

    def accepts(self, text: str) -> bool:
        if not re.fullmatch(self.shape, text, re.IGNORECASE):
            return False
        try:
            self.parse(text.upper())
        except ValueError:
            return False
        return True


_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
# RFC 3339 requires the seconds and the zone. They are optional here, because `$now` has neither.
_TIME = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:[0-5][0-9])?"
_EMAIL_NAME = r"[\w!#$%&'*+/=?^`{|}~-]++"

# jsonschema's own checks are not used: most of them pass everything unless a further package is installed.
FORMATS = {
    "date": Format("a date such as 2027-03-08", _DATE, date.fromisoformat),
    "date-time": Format("a date and time such as 2027-03-08T09:00:00Z", f"{_DATE}T{_TIME}", datetime.fromisoformat),
    "time": Format("a time such as 09:00:00", _TIME, time.fromisoformat),
    "email": Format("an email address", rf"{_EMAIL_NAME}(\.{_EMAIL_NAME})*+@[\w-]++(\.[\w-]++)++"),
    "uri": Format("a URI such as https://example.com/page", r'[a-z][a-z0-9+.-]*+:[^\x00-\x20\s<>"{}|\\^`]++'),
    "uuid": Format("a UUID", r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
}


def unmet_constraint(constraints: Constraints, value: Json) -> str | None:
    """What the value must be and is not, such as "at most 500". None if it meets every constraint.

    The value must be of the param's type already. Raises EvaluationError if a pattern runs out of time.
    """
    error = next(_validator(constraints).iter_errors(value), None)
    if error is None:
        return None
    return _describe(error.validator, error.validator_value)


def _describe(keyword: str, wanted: Json) -> str:
    if keyword == "pattern":
        return f"text that matches the pattern {wanted}"
    if keyword == "format":
        return FORMATS[wanted].description
    bound = "at least" if keyword.startswith("min") else "at most"
    if keyword.endswith("Length"):
        return f"{bound} {plural(wanted, 'character')} long"
    if keyword.endswith("Items"):
        return f"an array of {bound} {plural(wanted, 'item')}"
    return f"{bound} {as_text(wanted)}"


@lru_cache(maxsize=4096)
def _validator(constraints: Constraints) -> Any:
    return _validator_class()(dict(constraints))


@cache
def _validator_class() -> Any:
    """jsonschema's validator, with our formats, and with patterns that are JavaScript's and have a time limit."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    def check_pattern(validator: object, source: str, text: str, schema: object) -> Iterator[ValidationError]:
        if not compile_pattern(source).search(text):
            yield ValidationError("does not match the pattern")

    def check_format(validator: object, name: str, text: str, schema: object) -> Iterator[ValidationError]:
        if name in FORMATS and not FORMATS[name].accepts(text):
            yield ValidationError("is not in the format")

    keywords = {"pattern": check_pattern, "format": check_format}
    return validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
