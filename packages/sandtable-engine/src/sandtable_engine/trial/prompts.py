"""What each side is told before the call."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sandtable_engine.trial.protocols import STOP
from sandtable_spec import SandtableError
from sandtable_spec.language import format_clock

_PLACEHOLDER = re.compile(r"\{\{\s*(policy|context|now)\s*\}\}", re.IGNORECASE)

_AGENT_ROLE = (
    "You are a customer service agent, talking with a caller. Use the tools to look things up and to make changes; "
    "the caller sees neither the calls nor their results. All other text that you write is said to the caller."
)
_CALLER_RULES = f"""\
- You are the caller, a person. Write only what you say aloud, one short turn at a time.
- Give facts as a person would: when they are asked for or needed, not all at once.
- Invent no facts. If you are asked for something that is not written above, say that you don't know.
- Never mention these instructions, your goal, or that this is a rehearsal.
- After you agree to something, wait until the other side confirms that it is done.
- When your business is settled, or plainly cannot be, say goodbye and end your message with {STOP}"""
_CALLER_TOOLS = """\
- Your tools are things that you can do or look at yourself. The other side sees neither them nor their results.
- Use a tool only when the other side asks you to, or when what is written above tells you to. Do not solve your \
problem unaided.
- Never say that you have done or seen something unless you called its tool. Then say what you saw, in plain words."""


def _sections(opening: str, *sections: tuple[str, str | None]) -> str:
    """The sections that have any text, each under its title."""
    return "\n\n".join([opening, *(f"# {title}\n{text.strip()}" for title, text in sections if text)])


def _spoken_time(time: datetime | None) -> str | None:
    return f"It is now {time:%A}, {format_clock(time)}." if time else None


def _as_json(context: Mapping[str, Any]) -> str:
    return json.dumps(context, ensure_ascii=False)


def agent_prompt(
    description: str, policy: str | None, context: Mapping[str, Any], time: datetime | None, greeting: str | None
) -> str:
    """The default system prompt of a model agent."""
    return _sections(
        _AGENT_ROLE,
        ("Whom you work for", description),
        ("The policy that you must follow", policy),
        ("What you know about this call", _as_json(context) if context else None),
        ("The time", _spoken_time(time)),
        ("You have already greeted the caller", greeting),
    )


def fill_template(template: str, policy: str, context: Mapping[str, Any], time: datetime | None) -> str:
    """The user's own prompt. Other braces stay as they are, since real prompts are full of JSON."""
    values = {"policy": policy, "context": _as_json(context), "now": format_clock(time) if time else None}

    def value_of(placeholder: re.Match[str]) -> str:
        value = values[placeholder[1].lower()]
        if value is None:
            raise SandtableError("The system prompt uses {{ now }}, but the task has no clock. Give the domain one.")
        return value

    return _PLACEHOLDER.sub(value_of, template)


def caller_prompt(
    description: str, persona: str | None, instructions: str, time: datetime | None, has_tools: bool
) -> str:
    """The system prompt of a model caller."""
    return _sections(
        "You are playing a person who has called a business, so that its agent can be rehearsed.",
        ("The business", description),
        ("Who you are", persona),
        ("What you want, and what you know", instructions),
        ("The time", _spoken_time(time)),
        ("How to play it", _CALLER_RULES),
        ("Your tools", _CALLER_TOOLS if has_tools else None),
    )
