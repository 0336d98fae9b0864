"""Writing an export's text so that a domain does not take it for a reference or a date."""

import re
from typing import Any

from sandtable_adapters.importers.scrubbing import map_texts
from sandtable_spec.language import NotationError, compile_template, mentions_clock

_STARTS_A_REFERENCE = re.compile(r"\A\$(?=[^\W\d])|\$(?=\{)")
_DATE_WITH_OFFSET = re.compile(r"\A\$(?:today|now)\s*[+-].*|\$\{(?:today|now)\s*[+-][^{}]*\}", re.DOTALL)


def escaped(data: Any) -> Any:
    """Data for an op or a clause, in which each `$` that would start a reference is `${$}`."""
    return map_texts(data, lambda text: _STARTS_A_REFERENCE.sub("${$}", text))


def loadable(data: Any) -> Any:
    """Prose or rows that a domain accepts.

    With no clock a date such as `${today+2d}` stays text. Only one with a bad offset is refused, so it gets a space.
    """
    if not mentions_clock(data):
        return data
    return map_texts(data, lambda text: _DATE_WITH_OFFSET.sub(_spaced_if_bad, text))


def _spaced_if_bad(date: re.Match[str]) -> str:
    try:
        compile_template(date[0])
    except NotationError:
        return date[0].replace("$", "$ ")
    return date[0]
