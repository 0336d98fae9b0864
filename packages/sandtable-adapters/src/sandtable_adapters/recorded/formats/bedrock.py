"""The messages of Amazon Bedrock's Converse API, in which a block's one key says what it is."""

from typing import Any

from sandtable_adapters.recorded.content import parts_of, read_content, role_of
from sandtable_adapters.recorded.conversation import Answer, Item
from sandtable_adapters.recorded.fields import Fields, named_call, object_in, objects_in, text_in

FIELDS = {"role", "content"}

_WORDS = {"reasoningContent": "", "cachePoint": "", "image": "[image]", "document": "[file]", "video": "[file]"}
_KINDS = {"text", "toolUse", "toolResult", "guardContent", "citationsContent", *_WORDS}


def recognises(message: Fields) -> bool:
    return any("type" not in block and not _KINDS.isdisjoint(block) for block in parts_of(message.get("content")))


def read(message: Fields) -> list[Item]:
    return read_content(role_of(message), message["content"], _read_block)


def _read_block(block: Fields) -> list[Item] | str | None:
    if use := object_in(block, "toolUse"):
        return [named_call(text_in(use, "toolUseId"), use.get("name"), use.get("input"))]
    if result := object_in(block, "toolResult"):
        return [Answer(text_in(result, "toolUseId"), _value_of(result), result.get("status") == "error")]
    if guarded := object_in(block, "guardContent"):
        return text_in(object_in(guarded, "text"), "text")
    if cited := object_in(block, "citationsContent"):
        return "".join(text_in(part, "text") for part in objects_in(cited, "content"))
    if block.keys() == {"text"}:
        return text_in(block, "text")
    return next((words for kind, words in _WORDS.items() if kind in block), None)


def _value_of(result: Fields) -> Any:
    values = [block.get("json", block.get("text")) for block in objects_in(result, "content")]
    return values[0] if len(values) == 1 else values
