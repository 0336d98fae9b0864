"""Asking for an answer that is JSON."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_core import from_json

from sandtable_engine.errors import PlayError
from sandtable_engine.models.messages import Request, UserText
from sandtable_engine.models.model import Model
from sandtable_engine.models.retry import OnUsage, ask
from sandtable_spec.results import Tokens
from sandtable_spec.surrogates import replace_escaped_surrogates
from sandtable_spec.text import shorten

T = TypeVar("T")

_FENCED = re.compile(r"^[ \t]*```[a-z]*[ \t\r]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_BYTES_PER_TOKEN = 2  # about half of what English and JSON come to, so that the bound errs upwards
_MORE_ROOM = 2
"""By how much the token limit is multiplied after an answer was cut off."""
_NOT_WORTH_REPEATING = {
    "refused": "refused to answer",
    "context_overflow": "was sent more than its context holds",
}


async def ask_json(
    model: Model, request: Request, on_usage: OnUsage, parse: Callable[[Any], T] = lambda data: data
) -> T:
    """Ask for JSON that fits `request.schema`, and return what `parse` makes of it. Raises PlayError if none comes.

    If the answer is not JSON, or `parse` raises ValueError, the model is told why and asked once more.
    If it was cut off, the second try has a higher limit, since a model may spend much of it on reasoning.
    """
    request = replace(request, messages=list(request.messages))
    for is_last_try in (False, True):
        reply = await ask(model, request, on_usage)
        if why := _NOT_WORTH_REPEATING.get(reply.stop):
            raise PlayError(reply.explain(f"{model.spec} {why}"))
        if reply.stop == "cut_off":
            if is_last_try or not request.max_tokens:
                raise PlayError(reply.explain(f"{model.spec} was cut off at the token limit"))
            request = replace(request, max_tokens=request.max_tokens * _MORE_ROOM)
            continue
        try:
            return parse(_json_in(reply.text))
        except ValueError as error:
            fault = shorten(str(error), 2000)
        request.messages.extend([reply, UserText(f"That answer cannot be used: {fault}\nGive the whole JSON again.")])
    raise PlayError(f"{model.spec} gave no usable answer in two tries: {fault}")


def most_tokens(request: Request, more_bytes: int = 0) -> Tokens:
    """The most that `ask_json` can use, given `max_tokens`: an answer of full length that is unusable, and one more."""
    texts = [request.system, json.dumps(request.schema)]
    texts.extend(getattr(message, "text", "") for message in request.messages)
    prompt = (sum(len(text.encode()) for text in texts) + more_bytes) // _BYTES_PER_TOKEN
    answer = request.max_tokens or 0
    first = Tokens.of_one_call(input=prompt, output=answer)
    second = Tokens.of_one_call(input=prompt + answer + 1000, output=answer * _MORE_ROOM)
    return Tokens.total([first, second])


def _json_in(text: str) -> Any:
    """Servers that do not enforce a schema let the model wrap its JSON in a code fence or in prose."""
    text = replace_escaped_surrogates(text)  # the parser would refuse them
    candidates = [text]
    fenced = _FENCED.findall(text)
    if len(fenced) == 1:  # of two fenced answers, nothing says which one is meant
        candidates.append(fenced[0])
    candidates.append(text[text.find("{") : text.rfind("}") + 1])
    for candidate in candidates:
        with suppress(ValueError):
            return from_json(candidate, allow_inf_nan=False)
    raise ValueError(f"it is not JSON: {shorten(text)!r}")
