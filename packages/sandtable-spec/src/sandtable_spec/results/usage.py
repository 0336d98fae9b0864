"""Tokens and what they cost."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, get_args

from pydantic import Field, FiniteFloat

from sandtable_spec.results.record import Count, Record, UnlessEmpty

Side = Literal["agent", "user"]

PromptLength = Literal[32_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000]
"""The lengths of a prompt, in tokens, above which some provider charges more."""
_PROMPT_LENGTHS: tuple[int, ...] = get_args(PromptLength)


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum of costs in USD, rounded to drop float noise. One unknown cost makes the total unknown."""
    each = list(costs)
    if None in each:
        return None
    return round(sum(cost for cost in each if cost), 10)


class Tokens(Record):
    """What one model used. `input` excludes cached tokens, whichever way the provider counts."""

    calls: Count = 0
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cut_off: UnlessEmpty[Count] = Field(default=0, description="Replies that hit the token limit.")
    unreported: UnlessEmpty[Count] = Field(default=0, description="Answers that came with no count of their tokens.")
    long_prompts: UnlessEmpty[dict[Count, "Tokens"]] = Field(
        default_factory=dict,
        description="The part of these counts that may cost more, by the greatest length that its prompts were above.",
    )

    @classmethod
    def of_one_call(cls, **counts: int) -> "Tokens":
        """One model call's tokens. It notes a long prompt, which a sum of calls could not tell from many short ones."""
        tokens = cls(**{"calls": 1, **counts})
        prompt = tokens.input + tokens.cache_read + tokens.cache_write
        if tokens.calls != 1 or prompt <= _PROMPT_LENGTHS[0]:
            return tokens
        length = max(length for length in _PROMPT_LENGTHS if prompt > length)
        return tokens.replace(long_prompts={length: tokens})

    @classmethod
    def total(cls, parts: Iterable["Tokens"]) -> "Tokens":
        """The sum of each count."""
        each = list(parts)
        counts = {name: sum(map(attrgetter(name), each)) for name in _COUNTS}
        long_prompts = {}
        for length in sorted({length for part in each for length in part.long_prompts}):
            long_prompts[length] = cls.total(part.long_prompts[length] for part in each if length in part.long_prompts)
        return cls(**counts, long_prompts=long_prompts)


_COUNTS = [name for name in Tokens.model_fields if name != "long_prompts"]


class Usage(Record):
    """Tokens by side and model."""

    agent: dict[str, Tokens] = Field(default_factory=dict)
    user: dict[str, Tokens] = Field(default_factory=dict)
    cost_usd: FiniteFloat | None = Field(default=None, description="Null if any model's cost is unknown.")
    costs: UnlessEmpty[dict[Side, dict[str, FiniteFloat | None]]] = Field(
        default_factory=dict, description="USD by side and model; null for a model with no price or unreported usage."
    )

    def cost_of(self, side: Side) -> float | None:
        """One side's cost in USD, or None if that of one of its models is unknown."""
        return total_cost(self.costs.get(side, {}).get(model) for model in getattr(self, side))
