"""An ElevenLabs export: a project of its command-line tool, or loose agents, tools and tests."""

import posixpath
from collections.abc import Iterator
from typing import Any

from sandtable_adapters.importers.voice.agent import ArgumentTest, Mock, ToolCheck, VoiceAgent, VoiceTest, VoiceTool
from sandtable_adapters.importers.voice.export import Entry, Export, map_at, maps_at, text_at, texts_at, value_at
from sandtable_adapters.importers.voice.params import function_tool
from sandtable_adapters.importers.voice.routes import Routes
from sandtable_adapters.tool_schemas.references import as_list, as_map
from sandtable_spec.language import as_number

_HOW_TO_EXPORT = "Give a project's folder, or save the answer to GET /v1/convai/agents/<id> as a .json file."
_ID_KEYS = {"agent": "agent_id id", "tool": "id", "test": "id"}
_INDEXES = ("agents", "tools", "tests")
_FILLED_IN_BY = ("dynamic_variable", "is_system_provided", "is_omitted")


def read_agent(export: Export, wanted: str | None) -> VoiceAgent:
    """The export's only agent, or the agent or branch that is wanted."""
    branches = _apply_indexes(export)
    found = export.sort(_kind_of, _ID_KEYS)
    named_branches = [branch for names, branch in branches if wanted in names]
    if named_branches:
        agent = export.choose(named_branches, None, _HOW_TO_EXPORT)
    else:
        agent = export.choose(found["agent"], wanted, _HOW_TO_EXPORT)
        export.left_out += [f"the branch {branch.label}: it is imported only by name" for _, branch in branches]

    settings = map_at(agent.data, "conversation_config.agent")
    prompts = [text_at(settings, "prompt.prompt")]
    tool_ids = texts_at(settings, "prompt.tool_ids")
    for node in _workflow_nodes(agent.data):
        tool_ids += texts_at(node, "additional_tool_ids")
        if prompt := text_at(node, "additional_prompt"):
            prompts.append(f"## Step: {text_at(node, 'label', 'id')}\n\n{prompt}")

    for entry in found["tool"]:
        entry.name = entry.name or text_at(entry.data, "tool_config.name")
    saved = export.pick_tools(found["tool"], tool_ids)
    own_mocks = {entry.id: mocks for entry in saved if (mocks := maps_at(entry.data, "response_mocks"))}
    defaults = map_at(settings, "dynamic_variables.dynamic_variable_placeholders")
    tests = [_test(entry, defaults, own_mocks) for entry in _attached_tests(agent, found["test"], export)]
    return VoiceAgent(agent.name, prompts, text_at(settings, "first_message"), _tools(settings, saved, export), tests)


def _kind_of(data: dict[str, Any]) -> str | None:
    if "conversation_config" in data:
        return "agent"
    if data.get("type") in ("llm", "tool", "simulation"):
        return "test"
    if "tool_config" in data or data.get("type") in ("webhook", "client", "system", "mcp", "api_integration_webhook"):
        return "tool"
    if data.keys() & {"success_condition", "tool_call_parameters", "simulation_scenario"}:
        return "test"
    return None


def _apply_indexes(export: Export) -> list[tuple[set[str], Entry]]:
    """Give each file of a project the id that its index has for it, and set the branches aside, with their names."""
    branches = []
    for index, data in list(export.files.items()):
        items = [item for key in _INDEXES for item in maps_at(data, key) if text_at(item, "config")]
        if not items:
            continue
        del export.files[index]
        files = [_config_file(index, item, export) for item in items]
        for item, file in zip(items, files, strict=True):
            config = as_map(export.files.get(file))
            if text_at(item, "id"):
                config["id"] = item["id"]
            for name, branch in map_at(item, "branches").items():
                branch_file = _config_file(index, branch, export)
                branch_id = text_at(branch, "branch_id")
                agent_name = text_at(config, "name")
                names = {name, branch_id, f"{agent_name}.{name}", f"{text_at(item, 'id')}.{name}"}
                entry = Entry(branch_file, as_map(export.files.get(branch_file)), branch_id, f"{agent_name}.{name}")
                if entry.data:
                    branches.append((names, entry))
                if branch_file not in files:  # the main branch may be the agent's own file
                    export.files.pop(branch_file, None)
    return branches


def _config_file(index: str, item: Any, export: Export) -> str:
    """The file that an index names. Only those in the export's folder have been read, so it can name no other."""
    written = text_at(item, "config")
    file = posixpath.normpath(posixpath.join(posixpath.dirname(index), written.replace("\\", "/")))
    if file not in export.files:
        export.left_out.append(f"{written}: {index} names it, but it is not in the export")
    return file


def _workflow_nodes(agent: dict[str, Any]) -> list[dict[str, Any]]:
    by_id = [{"id": node_id} | as_map(node) for node_id, node in map_at(agent, "workflow.nodes").items()]
    return [node for node in by_id or maps_at(agent, "workflow.nodes") if node.get("type") == "override_agent"]


def _attached_tests(agent: Entry, tests: list[Entry], export: Export) -> list[Entry]:
    attached = [text_at(each, "test_id") for each in maps_at(agent.data, "platform_settings.testing.attached_tests")]
    if not attached:
        return tests
    ids = set(attached)
    export.left_out += [
        f"the test {test.label}: it is not attached to the agent" for test in tests if test.id not in ids
    ]
    missing = ids - {test.id for test in tests}
    export.left_out += [f"the test {each}: no file of the export has that id" for each in sorted(missing)]
    return [test for test in tests if test.id in ids]


# Tools


def _tools(settings: dict[str, Any], saved: list[Entry], export: Export) -> list[VoiceTool]:
    configs = [(entry.id, map_at(entry.data, "tool_config") or entry.data) for entry in saved]
    configs += [(text_at(config, "id"), config) for config in maps_at(settings, "prompt.tools")]
    for name, config in map_at(settings, "prompt.built_in_tools").items():
        if isinstance(config, dict):
            configs.append((name, {"type": "system", "name": name} | config))
    routes = Routes(export)
    tools = []
    for tool_id, config in configs:
        if tool := _tool(config, routes, export):
            tool.aliases.append(tool_id)
            tools.append(tool)
    return tools


def _tool(config: dict[str, Any], routes: Routes, export: Export) -> VoiceTool | None:
    name = text_at(config, "name")
    description = text_at(config, "description")
    kind = text_at(config, "type") or "webhook"
    if kind == "system":
        kind = text_at(config, "params.system_tool_type") or name
    if kind == "webhook":
        api = map_at(config, "api_schema")
        tool = function_tool(name, description, _webhook_schema(api), _is_filled_in)
        routes.add(tool, text_at(api, "method") or "GET", text_at(api, "url"))
        return tool
    if kind == "client":
        return function_tool(name, description, config.get("parameters"), _is_filled_in)
    if kind == "end_call":
        return VoiceTool(name or kind, "end", description, aliases=[kind])
    if kind == "transfer_to_number":
        destinations = [_destination(transfer) for transfer in maps_at(config, "params.transfers")]
        return VoiceTool(name or kind, "transfer", description, destinations=destinations, aliases=[kind])
    export.skip_tool(name, kind)
    return None


def _webhook_schema(api: dict[str, Any]) -> dict[str, Any]:
    """The path, the query and the body as one object."""
    properties = dict(map_at(api, "path_params_schema"))
    required = list(properties)
    for part in ("query_params_schema", "request_body_schema"):
        for name, field in map_at(api, f"{part}.properties").items():
            properties.setdefault(name, field)
        required += texts_at(api, f"{part}.required")
    return {"properties": properties, "required": required}


def _is_filled_in(field: dict[str, Any]) -> bool:
    """The API gives empty text for a `constant_value` that is not set, while 0 and false are values."""
    return any(field.get(key) for key in _FILLED_IN_BY) or field.get("constant_value") not in (None, "")


def _destination(transfer: dict[str, Any]) -> tuple[str, str]:
    target = text_at(transfer, "transfer_destination.phone_number", "transfer_destination.sip_uri", "phone_number")
    if text_at(transfer, "transfer_destination.type").endswith("dynamic_variable"):
        target = ""
    return target, text_at(transfer, "condition")


# Tests


def _test(entry: Entry, defaults: dict[str, Any], own_mocks: dict[str, list[dict[str, Any]]]) -> VoiceTest:
    data = entry.data
    test = VoiceTest(entry.name, entry.file, text_at(data, "simulation_scenario"))
    test.variables = defaults | map_at(data, "dynamic_variables")
    history = [turn for turn in maps_at(data, "chat_history") if text_at(turn, "message")]
    test.lines = [turn["message"] for turn in history if turn.get("role") == "user"]
    if len(test.lines) < len(history):
        test.notes.append("The agent's lines in its chat history are left out. Here the agent gives its own.")
    test.criteria = [*texts_at(data, "success_conditions"), text_at(data, "success_condition")]
    for key in ("success_examples", "failure_examples"):
        if examples := [f'"{text_at(example, "response")}"' for example in maps_at(data, key)]:
            test.notes.append(f"Its {key} are left out: {', '.join(examples)}")
    turns = as_number(data.get("simulation_max_turns"))
    if turns is not None and turns >= 1:
        test.max_turns = int(turns)
    _add_tool_check(map_at(data, "tool_call_parameters"), test)
    for tool_id, mock in _mocks(data, own_mocks):
        _add_mock(tool_id, mock, test)
    return test


def _mocks(data: dict[str, Any], own_mocks: dict[str, list[dict[str, Any]]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The test's mocks, and then those of the tools themselves."""
    for tool_id, mocks in map_at(data, "tool_mock_overrides").items():
        for mock in as_list(mocks):
            yield tool_id, as_map(mock)
    strategy = value_at(data, "tool_mock_config.mocking_strategy")
    mocked = []
    if strategy == "all":
        mocked = list(own_mocks)
    elif strategy == "selected":
        mocked = texts_at(data, "tool_mock_config.mocked_tool_ids")
    for tool_id in mocked:
        for mock in own_mocks.get(tool_id, ()):
            yield tool_id, mock


def _add_mock(tool_id: str, mock: dict[str, Any], test: VoiceTest) -> None:
    if mock.get("is_error"):
        test.notes.append(f"An error mock of {tool_id} is left out. Write it under faults: {mock.get('mock_result')}")
        return
    if mock.get("parameter_conditions"):
        test.notes.append(f"A mock of {tool_id} has conditions on the arguments. Here it is used without them.")
    test.mocks.append(Mock(tool_id, mock.get("mock_result")))


def _add_tool_check(wanted: dict[str, Any], test: VoiceTest) -> None:
    for key in ("workflow_node_transition", "guardrail_trigger"):
        if wanted.get(key):
            test.notes.append(f"Its check of a {key} is left out.")
    tool_id = text_at(wanted, "referenced_tool.id")
    if not tool_id:
        return
    check = ToolCheck(tool_id, is_forbidden=bool(wanted.get("verify_absence")))
    for parameter in maps_at(wanted, "parameters"):
        path = text_at(parameter, "path")
        kind = value_at(parameter, "eval.type")
        if kind == "exact":
            check.arguments.append(ArgumentTest(path, value_at(parameter, "eval.expected_value")))
        elif kind == "regex":
            check.arguments.append(ArgumentTest(path, text_at(parameter, "eval.pattern"), is_pattern=True))
        elif kind != "anything":
            test.notes.append(f"A model judges {path}, which is left out: {text_at(parameter, 'eval.description')}")
    test.checks.append(check)
