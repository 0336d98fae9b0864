"""Reading what an HTTP agent answered to one step."""

import json
from typing import Any

from sandtable_engine.trial import Step, ToolRequest
from sandtable_spec.results import Tokens

_COUNTS = ("input", "output", "cacheRead", "cacheWrite", "calls")
_LARGEST_COUNT = 10**12
_BESIDE_A_REPLY = 'Not run: the answer also had a "reply", which ends the turn. Send "tool_calls" alone.'


def read_answer(body: bytes) -> tuple[Step, dict[str, Tokens]]:
    """The agent's move, and what it says that it spent. Raises ValueError, saying what is wrong with it."""
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if isinstance(answer, dict):
        reply = answer.get("reply")
        calls = answer.get("tool_calls") or []
        if isinstance(calls, list) and (isinstance(reply, str) or (reply is None and calls)):
            not_run = None if reply is None else _BESIDE_A_REPLY
            return Step(reply or "", [_request(call) for call in calls], not_run), _usage(answer.get("usage"))
    raise ValueError('is neither {"reply": "…"} nor {"tool_calls": [{id, name, arguments}]}')


def _request(call: Any) -> ToolRequest:
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError("has a tool call that is not {id, name, arguments}")
    return ToolRequest(call.get("id", ""), call["name"], call.get("arguments"))


def _usage(usage: Any) -> dict[str, Tokens]:
    # An agent may pass on its provider's own flat `usage`. That names no model, and was not meant for us.
    if not isinstance(usage, dict) or not all(isinstance(counts, dict) for counts in usage.values()):
        return {}
    for model, counts in usage.items():
        if not all(name in _COUNTS and type(n) is int and 0 <= n < _LARGEST_COUNT for name, n in counts.items()):
            raise ValueError(f'has a usage for "{model}" that is not whole numbers named {", ".join(_COUNTS)}')
    return {model: _tokens(counts) for model, counts in usage.items()}


def _tokens(counts: dict[str, int]) -> Tokens:
    calls = counts.get("calls", 1)
    if counts.keys() <= {"calls"}:  # with no word of their tokens, the calls have an unknown cost, not one of zero
        return Tokens(calls=calls, unreported=calls)
    return Tokens.of_one_call(**counts)
