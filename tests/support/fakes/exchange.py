"""Requests and answers in the same form for every wire."""

import hashlib
import itertools
import json
import re
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Call:
    name: str
    arguments: Any = field(default_factory=dict)
    """Text goes out as it is on the wires that carry arguments as text."""
    id: str | None = None

    @property
    def arguments_text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Said:
    role: str
    """`user`, `assistant`, or `tool` for one result."""
    text: str = ""
    calls: list[Call] = field(default_factory=list)


@dataclass
class Asked:
    wire: str
    """`messages`, `invoke`, `converse`, `chat` or `responses`. Through LiteLLM, also `gemini` or `vertex` (Claude)."""
    path: str
    headers: Any
    body: dict
    model: str = ""
    system: str = ""
    messages: list[Said] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    schema: dict | None = None
    time: float = 0.0

    @property
    def last(self):
        return self.messages[-1]

    @property
    def results(self):
        """The text of every tool result so far."""
        return [said.text for said in self.messages if said.role == "tool"]


@dataclass
class Answer:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str | None = None
    """Goes out signed, and must come back unchanged."""
    stop: str | None = None
    """`cut_off`, `refused`, `malformed`, or any word to send as it is."""
    tokens: tuple[int, int, int, int] = (100, 20, 0, 0)
    """Fresh input, output, cache read, cache write."""
    as_update: bool = False
    """Claude puts the text in a thinking block, which is empty unless the request asks for updates."""


@dataclass
class Failure:
    kind: str
    """`rate_limit`, `unavailable`, `broken`, `bad_key`, `no_model`, `quota`, `overflow` or `invalid`."""
    retry_after: Any = None
    message: str | None = None


class Refused(Exception):
    """The real service would not take this request."""


def in_order(*answers):
    """A script that gives these answers one by one, and then repeats the last."""
    queue = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda asked: next(queue)


def require(condition, complaint):
    if not condition:
        raise Refused(complaint)


def tool_name(name):
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"{name!r} does not match the pattern for a tool's name")
    return name


def strict_schema(node):
    """Structured output takes only part of JSON Schema."""
    require(not {"oneOf", "not"} & set(node), "schema: oneOf and not are unsupported")
    if node.get("type") == "object":
        require(node.get("additionalProperties") is False, "schema: additionalProperties must be false")
        require(set(node.get("required", ())) == set(node.get("properties", ())), "schema: all must be required")
    inner = [*node.get("properties", {}).values(), *node.get("$defs", {}).values(), *node.get("anyOf", ())]
    if "items" in node:
        inner.append(node["items"])
    for child in inner:
        strict_schema(child)
    return node


def signature(*bound):
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()
