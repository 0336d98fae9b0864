"""Anthropic's messages, whose calls and results are blocks of content."""

from sandtable_adapters.recorded.content import answer_in, parts_of, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, named_call, text_in

FIELDS = {"role", "content"}


def recognises(message: Fields) -> bool:
    blocks = parts_of(message.get("content"))
    return any(text_in(block, "type").endswith(("tool_use", "tool_result")) for block in blocks)


def read(message: Fields) -> list[Item]:
    return read_content(role_of(message), message["content"], read_block)


def read_block(block: Fields) -> list[Item] | None:
    """Also a block of a tool that the provider runs, such as `server_tool_use` or `mcp_tool_result`."""
    kind = text_in(block, "type")
    if kind.endswith("tool_use"):
        return [named_call(text_in(block, "id"), block.get("name"), block.get("input"))]
    if kind.endswith("tool_result"):
        return [Answer(text_in(block, "tool_use_id"), answer_in(block.get("content")), bool(block.get("is_error")))]
    return None
