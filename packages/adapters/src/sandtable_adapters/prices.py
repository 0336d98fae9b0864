"""The built-in prices."""

from functools import cache
from types import MappingProxyType

from sandtable_spec.installation import bundled
from sandtable_spec.prices import Prices, load_prices

__all__ = ["builtin_prices"]

# The other files there hold for one region only, so they are not built in.
_FOLDER = bundled(__file__, "prices")


@cache
def builtin_prices() -> Prices:
    """Claude's, on Anthropic's API and on Bedrock, and OpenAI's."""
    return MappingProxyType(load_prices(_FOLDER / "anthropic.json") | load_prices(_FOLDER / "openai.json"))
