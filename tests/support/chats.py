"""Messages in OpenAI's chat format."""

import json


def user(content):
    return {"role": "user", "content": content}


def agent(content):
    return {"role": "assistant", "content": content}


def calling(*calls, text=None, ids=None):
    """Each call is `(tool, arguments)`. Their ids are all the same unless given."""
    made = [
        {"id": key, "type": "function", "function": {"name": name, "arguments": _encoded(arguments)}}
        for key, (name, arguments) in zip(ids or ["call_1"] * len(calls), calls, strict=True)
    ]
    return {"role": "assistant", "content": text, "tool_calls": made}


def answer(content, key="call_1"):
    return {"role": "tool", "tool_call_id": key, "content": _encoded(content)}


def _encoded(value):
    return value if isinstance(value, str) else json.dumps(value)
