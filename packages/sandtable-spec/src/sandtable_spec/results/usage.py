"""Tokens and what they cost."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Literal

from pydantic import Field, FiniteFloat

from sandtable_spec.results.record import Count, Record, UnlessEmpty

Side = Literal["agent", "user"]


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

    @classmethod
    def total(cls, parts: Iterable["Tokens"]) -> "Tokens":
        """The sum of each count."""
        each = list(parts)
        return cls(**{name: sum(map(attrgetter(name), each)) for name in cls.model_fields})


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
