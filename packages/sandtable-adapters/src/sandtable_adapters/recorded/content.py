"""What the message formats share: roles, text, attachments, and content that is a list of parts."""

from collections.abc import Callable
from typing import Any, Literal

from sandtable_adapters.recorded.conversation import AgentLine, BadRecord, CallerLine, Instructions, Item
from sandtable_adapters.recorded.fields import Fields, first, shown, text_in
from sandtable_spec.files import did_you_mean
from sandtable_spec.language import as_text
from sandtable_spec.text import shorten

Role = Literal["user", "assistant", "tool", "system"]
PartReader = Callable[[Fields], list[Item] | str | None]
"""Gives a part's calls and answers, or its words, or None for a part that is not particular to its format."""

ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "customer": "user",
    "caller": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "developer": "system",
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_UNSAID_PARTS = ("reasoning", "reasoning_content", "thinking", "redacted_thinking", "compaction")
_ATTACHMENTS = {
    "[image]": ("image", "image_url", "input_image"),
    "[audio]": ("audio", "input_audio", "output_audio"),
    "[file]": ("file", "input_file", "document", "video", "blob", "uri"),
}


def role_of(message: Fields) -> Role:
    written = message.get("role")
    if not isinstance(written, str):
        raise BadRecord('has no "role".', 'Write each as {"role": "user", "content": "…"}.')
    role = written.strip().lower()
    if role not in ROLES:
        raise BadRecord(f'has the unknown role "{shorten(role, 40)}".', did_you_mean(role, ROLES))
    return ROLES[role]


def parts_of(content: Any) -> list[Fields]:
    """The parts that are objects, for telling formats apart."""
    if isinstance(content, list):
        return [part for part in content if isinstance(part, dict)]
    return []


def read_content(role: Role, content: Any, read_part: PartReader | None = None) -> list[Item]:
    """A message's items in order. Text parts that follow one another make one line."""
    if content is None:
        return []
    items: list[Item] = []
    words: list[str] = []
    for part in content if isinstance(content, list) else [content]:
        found = None
        if read_part and isinstance(part, dict):
            found = read_part(part)
        if found is None:
            found = _words_of(part)
        if isinstance(found, str):
            words.append(found)
        elif found:
            items += said(role, "\n".join(filter(None, words)))
            items += found
            words = []
    return items + said(role, "\n".join(filter(None, words)))


def said(role: Role, text: str) -> list[Item]:
    if not text:
        return []
    if role == "user":
        return [CallerLine(text)]
    if role == "assistant":
        return [AgentLine(text)]
    if role == "system":
        return [Instructions(text)]
    raise BadRecord(f"is a tool's message with text that answers no call: {shown(text)}")


def _words_of(part: Any) -> str:
    if not isinstance(part, dict | list):
        return as_text(part)
    kind = text_in(part, "type")
    text = first(part, "text", "refusal", "content")
    if kind in _TEXT_PARTS and isinstance(text, str):
        return text
    if kind in _UNSAID_PARTS:
        return ""
    for label, kinds in _ATTACHMENTS.items():
        if kind in kinds:
            return text_in(part, "transcript") or label
    # Passing over it could drop a call or a leak, and give a wrong verdict.
    raise BadRecord(
        f"has a part that was not understood: {shown(part)}",
        'Write text as {"type": "text", "text": "…"}, calls under "tool_calls" and results with the role "tool".',
    )


def answer_in(content: Any) -> Any:
    """A tool's result: the text of its parts, or the data itself where a logger did not encode it."""
    parts = parts_of(content)
    are_text = all(part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str) for part in parts)
    if parts and are_text and len(parts) == len(content):
        return "".join(part["text"] for part in parts)
    return content
