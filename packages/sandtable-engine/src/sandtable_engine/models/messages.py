"""What is said to a model and what it answers, whichever provider carries it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sandtable_spec.results import Tokens

Stop = Literal["end", "cut_off", "refused", "context_overflow", "malformed"]
"""`end` also stands for a stop to call tools, and for reasons that we do not know. `malformed`: the provider
disowned the answer, so the reply has no text and no calls."""


class UserText(NamedTuple):
    """Words that are said to the model."""

    text: str


class AssistantText(NamedTuple):
    """Words put in the model's mouth, such as a greeting or a fixed opening."""

    text: str


class ToolRequest(NamedTuple):
    """A call that an agent asks for. `arguments` is an object, or the JSON text of one as a model wrote it."""

    id: str
    name: str
    arguments: Any


class ToolOutput(NamedTuple):
    """The result of one call, under the id of its request."""

    id: str
    content: str
    is_error: bool = False


class ToolOutputs(NamedTuple):
    """The results of all the calls in the reply before it, in their order."""

    outputs: Sequence[ToolOutput]


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's answer. Append it to the request as it is, and it goes back as the provider needs it."""

    text: str
    """What was said, without reasoning."""
    calls: Sequence[ToolRequest] = ()
    """Each with an id of its own, even if the provider gave none."""
    tokens: Tokens = field(default_factory=lambda: Tokens(calls=1))
    stop: Stop = "end"
    detail: str = ""
    """The provider's own words on a refusal or an overflow, or the likely cause of an empty reply."""
    raw: Any = field(default=None, repr=False)
    """The provider's form of this turn, with its signed reasoning."""

    def explain(self, problem: str) -> str:
        """A sentence that states a problem with this reply, with the provider's own words if it gave any."""
        if self.detail:
            return f"{problem}: {self.detail}"
        return f"{problem}."


Message = UserText | AssistantText | Reply | ToolOutputs


@dataclass(frozen=True, slots=True)
class Request:
    """One conversation with a model. Keep it, append to `messages`, and ask again.

    Only append: providers sign reasoning together with all that came before it, and each message is encoded once.
    Blank texts, empty replies and an assistant who speaks first are fine; the provider's adapter mends them.
    """

    system: str
    messages: list[Message] = field(default_factory=list)
    tools: Sequence[Mapping[str, Any]] = ()
    """`name`, `description` and `input_schema` of each."""
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for the answer. For every provider to take it, each object requires all its properties and sets
    `additionalProperties: false`, and nothing uses `oneOf`, `not`, bounds or recursion."""
    max_tokens: int | None = None
    """Reasoning included. None leaves it to the provider's adapter."""
    kept: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """What an adapter has encoded so far."""
