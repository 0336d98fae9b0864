"""The built-in prices."""

from functools import cache
from types import MappingProxyType

from sandtable_adapters.models.regions import bedrock_names
from sandtable_spec.installation import bundled
from sandtable_spec.prices import Prices, load_prices

__all__ = ["builtin_prices", "prices_with"]

# The other files there hold for one region only, so they are not built in.
_FOLDER = bundled(__file__, "prices")


@cache
def builtin_prices() -> Prices:
    """Claude's, on Anthropic's API and on Bedrock, and OpenAI's."""
    return MappingProxyType(load_prices(_FOLDER / "anthropic.json") | load_prices(_FOLDER / "openai.json"))


def prices_with(own: Prices) -> Prices:
    """The built-in prices under the user's. One under Claude's plain name holds on Bedrock too, as the name does."""
    on_bedrock = {alias: price for name, price in own.items() for alias in bedrock_names(name)}
    return {**builtin_prices(), **on_bedrock, **own}
