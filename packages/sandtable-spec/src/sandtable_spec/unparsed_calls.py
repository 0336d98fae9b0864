"""Recognising a tool call that came back as text, because its server has no parser for the form it is written in."""

import re

__all__ = ["TURN_ON_THE_PARSER", "looks_like_tool_call"]

TURN_ON_THE_PARSER = (
    "On your own server, turn on its tool parser: --jinja for llama.cpp, or --enable-auto-tool-choice and"
    " --tool-call-parser for vLLM."
)

_FORMS = (
    r"<[|｜]?tool[_▁]call",  # Qwen, Hermes, Granite, DeepSeek, Kimi
    r"\[TOOL_CALLS\]",  # Mistral
    r"<\|python_tag\|>|<function=",  # Llama
    r"\A\s*\[\w+\((?:\w+=|\)\])",  # Llama's later form, which is a Python list
    r"```tool_(?:code|call)",  # Gemma
    r"<invoke name=",
    r"\bto=functions\.",  # gpt-oss
    r'"name":\s*"[\w.-]+",\s*"(?:arguments|parameters)":',
)
_ANY_FORM = re.compile("|".join(_FORMS))


def looks_like_tool_call(text: str) -> bool:
    """Whether a model's words hold a tool call, in one of the forms that models are trained to write."""
    return bool(_ANY_FORM.search(text))
