"""What models charge."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, RootModel, model_validator
from pydantic.alias_generators import to_camel

from sandtable_spec.files import load_file, read_document
from sandtable_spec.files.text import AnyPath
from sandtable_spec.results import Tokens
from sandtable_spec.results.usage import PromptLength
from sandtable_spec.suggestions import misspelling_of

__all__ = ["Price", "Prices", "PricesFile", "cost", "load_prices", "price_of"]

Rate = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]


class Rates(BaseModel):
    """What each kind of token costs, in USD per million."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        json_schema_extra={"additionalProperties": {"not": {"type": "number"}}},
    )

    input: Rate
    output: Rate
    cache_read: Rate | None = Field(default=None, description="Left out, these tokens cost as much as input.")
    cache_write: Rate | None = Field(default=None, description="Left out, these tokens cost as much as input.")

    @model_validator(mode="before")
    @classmethod
    def _without_notes(cls, data: Any) -> Any:
        """An entry may hold notes, such as its source. An unknown number is refused, since it may be a rate."""
        if not isinstance(data, dict):
            return data
        return {
            key: value
            for key, value in data.items()
            if isinstance(value, int | float) or misspelling_of(str(key), cls.model_fields)
        }

    def charge_for(self, tokens: Tokens) -> float:
        """What the tokens cost at these rates, in USD."""
        cache_read = self.input if self.cache_read is None else self.cache_read
        cache_write = self.input if self.cache_write is None else self.cache_write
        return (
            tokens.input * self.input
            + tokens.output * self.output
            + tokens.cache_read * cache_read
            + tokens.cache_write * cache_write
        ) / 1_000_000


class LongPromptRates(Rates):
    """The rates for all the tokens of a model call whose prompt is long."""

    above: PromptLength = Field(description="The prompt's length in tokens, cached ones included.")


class Price(Rates):
    """What one model charges, in USD per million tokens."""

    long_prompt: LongPromptRates | None = None


Prices = Mapping[str, Price]
"""By model, named as in usage."""


class BarePrices(RootModel[dict[str, Price]]):
    """Prices by model."""


class DescribedPrices(BaseModel):
    """Prices by model under `prices`, beside any notes on them, such as a date and a source."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    prices: dict[str, Price]


PricesFile = DescribedPrices | BarePrices


def load_prices(path: AnyPath) -> dict[str, Price]:
    """The prices in a file, by model. Raises InputError with every problem in the file."""
    data = read_document(path, []).data
    if isinstance(data, dict) and "prices" in data:
        return load_file(path, DescribedPrices).prices
    return load_file(path, BarePrices).root


def price_of(model: str, prices: Prices) -> Price | None:
    """A model's price. LiteLLM's `openai/x` and `anthropic/x` cost what `x` does, unless they have their own."""
    return prices.get(model) or prices.get(model.removeprefix("openai/").removeprefix("anthropic/"))


def cost(tokens: Tokens, model: str, prices: Prices) -> float | None:
    """What tokens cost, in USD. None if the model has no price, or charges for tokens that were not all reported."""
    price = price_of(model, prices)
    if price is None or (tokens.unreported and (price.input or price.output)):
        return None
    usd = price.charge_for(tokens)
    for length, part in tokens.long_prompts.items():
        if price.long_prompt and length >= price.long_prompt.above:
            usd += price.long_prompt.charge_for(part) - price.charge_for(part)
    return usd
