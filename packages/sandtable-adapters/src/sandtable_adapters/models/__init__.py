"""The built-in model providers. Each takes the text after the colon in a spec, and `ModelOptions`."""

from sandtable_adapters.models.providers import bedrock, claude, litellm, openai

__all__ = ["bedrock", "claude", "litellm", "openai"]
