"""`init --tools`, from the tool lists that teams already have."""

import json
from pathlib import Path

import pytest

from sandtable_engine import load_domain

SCHEMA = {
    "type": "object",
    "$defs": {"Address": {"type": "object", "properties": {"zip": {"type": "string"}}, "required": ["zip"]}},
    "properties": {
        "card_id": {"type": "string", "pattern": r"^K\d+$", "description": "As printed."},
        "days": {"type": "integer", "minimum": 1, "default": 5},
        "to": {"anyOf": [{"$ref": "#/$defs/Address"}, {"type": "null"}], "default": None},
    },
    "required": ["card_id"],
}
NAMED = {"name": "send_card", "description": "Post a new card."}
CHAT = {"type": "function", "function": NAMED | {"parameters": SCHEMA}}


def init(cli, listed):
    Path("tools.json").write_text(json.dumps(listed, indent=1))
    return cli("init", "--tools", "tools.json", "-o", "desk")


@pytest.mark.parametrize(
    "listed",
    [
        pytest.param([CHAT], id="openai-chat"),
        pytest.param({"model": "any", "tools": [CHAT]}, id="a-whole-request"),
        pytest.param([NAMED | {"type": "function", "parameters": SCHEMA}], id="openai-responses"),
        pytest.param([NAMED | {"input_schema": SCHEMA}], id="anthropic"),
        pytest.param({"jsonrpc": "2.0", "result": {"tools": [NAMED | {"inputSchema": SCHEMA}]}}, id="mcp"),
    ],
)
def test_each_kind_of_list_gives_the_same_tool(cli, listed):
    assert init(cli, listed).code == 0
    (tool,) = load_domain("desk").tools
    assert (tool.name, tool.description, tool.review) == ("send_card", "Post a new card.", "pending")
    schema = tool.input_schema()
    assert schema["required"] == ["card_id"]
    assert schema["properties"]["card_id"] == SCHEMA["properties"]["card_id"]
    assert schema["properties"]["days"] == SCHEMA["properties"]["days"]
    assert schema["properties"]["to"]["type"] == ["object", "null"]
    assert schema["properties"]["to"]["required"] == ["zip"]


def test_a_providers_own_tool_is_listed_as_left_out_and_odd_names_are_mended(cli):
    done = init(cli, [{"type": "web_search"}, {"name": "cards.list"}])
    assert "web_search: the provider runs this tool itself" in done.out + done.err
    assert [tool.name for tool in load_domain("desk").tools] == ["cards_list"]


@pytest.mark.parametrize(
    ("listed", "message"),
    [({"openapi": "3.0"}, "not a list of tools"), (["a"], "tools.json:2: this is not a tool"), ([], "no tool")],
)
def test_another_kind_of_file_is_refused_and_nothing_is_written(cli, listed, message):
    done = init(cli, listed)
    assert done.code == 2
    assert message in done.err
    assert not Path("desk").exists()
