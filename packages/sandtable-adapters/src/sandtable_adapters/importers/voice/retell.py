"""A Retell export: agents, their response engines (an LLM or a conversation flow), and test cases."""

from collections.abc import Iterator
from typing import Any

from sandtable_adapters.importers.voice.agent import ArgumentTest, Mock, VoiceAgent, VoiceTest, VoiceTool
from sandtable_adapters.importers.voice.export import Entry, Export, map_at, maps_at, text_at, texts_at, value_at
from sandtable_adapters.importers.voice.params import function_tool

_HOW_TO_EXPORT = "Export the agent from Retell's dashboard, or save the answer to GET /get-retell-llm/<id> as JSON."
_ID_KEYS = {"test": "test_case_definition_id", "agent": "agent_id", "engine": "conversation_flow_id llm_id"}
_ENGINE_ID = ("response_engine.llm_id", "response_engine.conversation_flow_id")


def read_agent(export: Export, wanted: str | None) -> VoiceAgent:
    """The export's only agent, or the one that is wanted. An engine alone will do."""
    found = export.sort(_kind_of, _ID_KEYS)
    engines = found["engine"]
    named_engines = [engine for engine in engines if engine.id == wanted]
    agent = export.choose(named_engines or found["agent"] or engines, wanted, _HOW_TO_EXPORT)
    engine = agent
    if _kind_of(agent.data) == "agent":
        engine = _engine_of(agent, engines, export)

    tests = []
    for case in found["test"]:
        owner = text_at(case.data, *_ENGINE_ID)
        if owner and engine.id and owner != engine.id:
            export.left_out.append(f"the test {case.label}: it is for another engine, {owner}")
        else:
            tests.append(_test(case, engine.data))
    tools = [tool for definition in _tool_definitions(engine.data) if (tool := _tool(definition, export))]
    tools += _node_tools(engine.data)
    return VoiceAgent(agent.name or engine.id, _prompts(engine.data, export), _opening(engine.data), tools, tests)


def _kind_of(data: dict[str, Any]) -> str | None:
    keys = data.keys()
    if "test_case_definition_id" in keys or ("user_prompt" in keys and keys & {"metrics", "response_engine"}):
        return "test"
    if keys & {"agent_id", "response_engine"}:
        return "agent"
    is_flow = "conversation_flow_id" in keys or keys >= {"nodes", "start_node_id"}
    if is_flow or keys & {"llm_id", "general_prompt", "general_tools", "states"}:
        return "engine"
    return None


def _engine_of(agent: Entry, engines: list[Entry], export: Export) -> Entry:
    if value_at(agent.data, "response_engine.type") == "custom-llm":
        message = f"the agent {agent.label} runs on a custom-llm, so its prompt and tools are in your own code."
        raise export.refusal(message, "Draft the domain from a list of its tools instead.")
    engine_id = text_at(agent.data, *_ENGINE_ID)
    if embedded := map_at(agent.data, "retellLlmData") or map_at(agent.data, "conversationFlow"):
        return Entry(agent.file, embedded, engine_id or text_at(embedded, "llm_id", "conversation_flow_id"))
    for engine in engines:
        if engine.id == engine_id:
            return engine
    message = f'the agent {agent.label} runs on the engine "{engine_id}", which is not in the export.'
    raise export.refusal(message, "Add the answer to GET /get-retell-llm/<id> or /get-conversation-flow/<id>.")


def _flows(engine: dict[str, Any]) -> list[dict[str, Any]]:
    """A flow's components have nodes and tools, as the flow itself has."""
    return [engine, *maps_at(engine, "components")]


def _nodes(engine: dict[str, Any]) -> list[dict[str, Any]]:
    return [node for flow in _flows(engine) for node in maps_at(flow, "nodes")]


def _prompts(engine: dict[str, Any], export: Export) -> list[str]:
    prompts = [text_at(engine, "general_prompt", "global_prompt")]
    for state in maps_at(engine, "states"):
        name = text_at(state, "name")
        heading = f"## State: {name}"
        if name == engine.get("starting_state"):
            heading += " (the starting state)"
        prompts.append(f"{heading}\n\n{text_at(state, 'state_prompt')}")
        if state.get("edges"):
            export.left_out.append(f"the edges of the state {name}: the agent is given every state's prompt and tools")
    for node in _nodes(engine):
        instruction = text_at(node, "instruction.text")
        if instruction and node.get("type") in ("conversation", "subagent"):
            prompts.append(f"## Step: {text_at(node, 'name', 'id')}\n\n{instruction}")
    if _nodes(engine):
        export.left_out.append("the edges of the flow: the agent is given every step's prompt and every tool")
    return prompts


def _opening(engine: dict[str, Any]) -> str | None:
    """With no `begin_message` at all, Retell has the model open the phone call."""
    if engine.get("start_speaker") == "user":
        return ""
    if engine.get("begin_message") is None:
        return None
    return text_at(engine, "begin_message")


def _tool_definitions(engine: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from maps_at(engine, "general_tools")
    for holder in (*_flows(engine), *maps_at(engine, "states"), *_nodes(engine)):
        yield from maps_at(holder, "tools")


def _tool(definition: dict[str, Any], export: Export) -> VoiceTool | None:
    kind = text_at(definition, "type")
    name = text_at(definition, "name") or kind
    description = text_at(definition, "description")
    if kind == "end_call":
        return VoiceTool(name, "end", description)
    if kind == "transfer_call":
        return VoiceTool(name, "transfer", description, destinations=[_destination(definition)])
    if kind != "custom":
        export.skip_tool(name, kind)
        return None
    tool = function_tool(name, description, definition.get("parameters"), lambda field: "const" in field)
    if definition.get("speak_during_execution") and "execution_message" not in tool.params:
        tool.ignored.append("execution_message")  # what the agent says while it waits may come as an argument
    method = text_at(definition, "method").upper()
    if method in ("GET", "DELETE"):
        warning = f"{name} is a {method} function, which gets none of the model's arguments. Use POST to serve it."
        tool.notes.append(warning)
        export.warnings.append(warning)
    return tool


def _node_tools(engine: dict[str, Any]) -> Iterator[VoiceTool]:
    """A flow ends or transfers a phone call with a node. Here that takes a tool."""
    for node in _nodes(engine):
        aliases = [text_at(node, "name")]
        if node.get("type") == "end":
            yield VoiceTool("end_call", "end", aliases=aliases)
        elif node.get("type") == "transfer_call":
            yield VoiceTool("transfer_call", "transfer", destinations=[_destination(node)], aliases=aliases)


def _destination(transfer: dict[str, Any]) -> tuple[str, str]:
    """An `inferred` destination has a prompt in place of a number."""
    return text_at(transfer, "transfer_destination.number"), text_at(transfer, "transfer_destination.prompt")


def _test(case: Entry, engine: dict[str, Any]) -> VoiceTest:
    variables = map_at(case.data, "dynamic_variables") or map_at(engine, "default_dynamic_variables")
    test = VoiceTest(case.name, case.file, text_at(case.data, "user_prompt"), variables=variables)
    test.criteria = texts_at(case.data, "metrics")
    for mock in maps_at(case.data, "tool_mocks"):
        arguments = []
        if value_at(mock, "input_match_rule.type") == "partial_match":
            arguments = list(_flattened(map_at(mock, "input_match_rule.args")))
        test.mocks.append(Mock(text_at(mock, "tool_name"), mock.get("output"), arguments))
    return test


def _flattened(args: dict[str, Any], prefix: str = "") -> Iterator[ArgumentTest]:
    for name, value in args.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield ArgumentTest(prefix + name, value)
