"""Tokens and what they cost."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from sandtable_spec.results.record import Count, Record, UnlessEmpty

Side = Literal["agent", "user"]


def total_cost(costs: Iterable[float | None]) -> float | None:
    """In USD, rid of float noise. One unknown cost makes the total unknown."""
    each = list(costs)
    return None if None in each else round(sum(filter(None, each)), 10)


class Tokens(Record):
    """What one model used. `input` excludes cached tokens, whichever way the provider counts."""

    calls: Count = 0
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cut_off: UnlessEmpty[Count] = Field(default=0, description="Replies that hit the token limit.")
    unreported: UnlessEmpty[Count] = Field(default=0, description="Answers that came with no count of their tokens.")

    @classmethod
    def total(cls, parts: Iterable["Tokens"]) -> "Tokens":
        counts = [(p.calls, p.input, p.output, p.cache_read, p.cache_write, p.cut_off, p.unreported) for p in parts]
        return cls(**dict(zip(cls.model_fields, map(sum, zip(*counts, strict=True)), strict=False)))


class Usage(Record):
    """Tokens by side and model."""

    agent: dict[str, Tokens] = Field(default_factory=dict)
    user: dict[str, Tokens] = Field(default_factory=dict)
    cost_usd: float | None = Field(default=None, description="Null if any model's cost is unknown.")
    costs: UnlessEmpty[dict[Side, dict[str, float | None]]] = Field(
        default_factory=dict, description="USD by side and model; null for a model with no price or unreported usage."
    )

    def cost_of(self, side: Side) -> float | None:
        """One side's cost in USD, or None if that of one of its models is unknown."""
        return total_cost(self.costs.get(side, {}).get(model) for model in getattr(self, side))
