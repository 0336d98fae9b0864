"""Asking for an answer that is JSON."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_core import from_json

from sandtable_engine.errors import PlayError
from sandtable_engine.models.asking import OnUsage, ask
from sandtable_engine.models.messages import Request, UserText
from sandtable_engine.models.model import Model
from sandtable_spec.text import shorten

T = TypeVar("T")

_FENCED = re.compile(r"^[ \t]*```[a-z]*[ \t\r]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_NOT_WORTH_REPEATING = {
    "cut_off": "was cut off at the token limit",
    "refused": "refused to answer",
    "context_overflow": "was sent more than its context holds",
}


async def ask_json(
    model: Model, request: Request, on_usage: OnUsage, parse: Callable[[Any], T] = lambda data: data
) -> T:
    """`parse` of the JSON that the model gives for `request.schema`. Raises PlayError if it gives none.

    If the answer is not JSON, or `parse` raises ValueError, the model is told why and asked once more.
    """
    request = replace(request, messages=list(request.messages))
    for _ in range(2):
        reply = await ask(model, request, on_usage)
        if why := _NOT_WORTH_REPEATING.get(reply.stop):
            raise PlayError(f"{model.spec} {why}" + (f": {reply.detail}" if reply.detail else "."))
        try:
            return parse(_json_in(reply.text))
        except ValueError as error:
            fault = shorten(str(error), 2000)
        request.messages.extend([reply, UserText(f"That answer cannot be used: {fault}\nGive the whole JSON again.")])
    raise PlayError(f"{model.spec} gave no usable answer in two tries: {fault}")


def _json_in(text: str) -> Any:
    """Servers that do not enforce a schema let the model wrap its JSON in a code fence or in prose."""
    fenced = _FENCED.findall(text)
    # Of two fenced answers, nothing says which one is meant.
    for candidate in [text, *(fenced if len(fenced) == 1 else []), text[text.find("{") : text.rfind("}") + 1]]:
        with suppress(ValueError):
            return from_json(candidate, allow_inf_nan=False)
    raise ValueError(f"it is not JSON: {shorten(text)!r}")
