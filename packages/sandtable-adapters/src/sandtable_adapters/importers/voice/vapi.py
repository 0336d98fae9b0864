"""A Vapi export: assistants, tools and simulation scenarios."""

from typing import Any

from sandtable_adapters.importers.voice.agent import Mock, VoiceAgent, VoiceTest, VoiceTool
from sandtable_adapters.importers.voice.export import Entry, Export, map_at, maps_at, text_at, texts_at, value_at
from sandtable_adapters.importers.voice.params import function_tool
from sandtable_spec.language import as_text

_HOW_TO_EXPORT = "Save the answer to GET /assistant/<id> on api.vapi.ai as a .json file."


def read_agent(export: Export, wanted: str | None) -> VoiceAgent:
    """The export's only assistant, or the one that is wanted. A scenario names no assistant, so all are taken."""
    found = export.sort(_kind_of, {"assistant": "id", "scenario": "id", "tool": "id"})
    assistant = export.choose(found["assistant"], wanted, _HOW_TO_EXPORT)
    model = map_at(assistant.data, "model")
    prompts = [text_at(each, "content") for each in maps_at(model, "messages") if each.get("role") == "system"]
    for entry in found["tool"]:
        entry.name = entry.name or text_at(entry.data, "function.name")
    saved = export.pick_tools(found["tool"], texts_at(model, "toolIds"))
    definitions = [*maps_at(model, "tools"), *(entry.data for entry in saved)]
    tools = [tool for definition in definitions if (tool := _tool(definition, export))]
    tests = [_test(scenario) for scenario in found["scenario"]]
    return VoiceAgent(assistant.name, prompts, _opening(assistant.data), tools, tests)


def _kind_of(data: dict[str, Any]) -> str | None:
    if isinstance(data.get("model"), dict):
        return "assistant"
    if isinstance(data.get("instructions"), str):
        return "scenario"
    if isinstance(data.get("type"), str):
        return "tool"
    return None


def _opening(assistant: dict[str, Any]) -> str | None:
    mode = assistant.get("firstMessageMode")
    if mode == "assistant-waits-for-user":
        return ""
    if mode == "assistant-speaks-first-with-model-generated-message":
        return None
    return text_at(assistant, "firstMessage")


def _tool(definition: dict[str, Any], export: Export) -> VoiceTool | None:
    kind = text_at(definition, "type") or "function"
    name = text_at(definition, "function.name", "name")
    description = text_at(definition, "function.description")
    if kind == "function" and name:
        tool = function_tool(name, description, value_at(definition, "function.parameters"))
        fixed = [text_at(each, "key") for each in maps_at(definition, "parameters")]
        tool.ignored += [key for key in fixed if key and key not in tool.params]
        return tool
    if kind == "endCall":
        return VoiceTool(kind, "end", description, aliases=[name])
    if kind == "transferCall":
        destinations = [
            (text_at(each, "number", "sipUri", "assistantName"), text_at(each, "description"))
            for each in maps_at(definition, "destinations")
        ]
        return VoiceTool(kind, "transfer", description, destinations=destinations, aliases=[name])
    if kind == "function":
        export.left_out.append("a function tool: it has no name")
    else:
        export.skip_tool(name, kind)
    return None


def _test(scenario: Entry) -> VoiceTest:
    data = scenario.data
    variables = map_at(data, "targetOverrides.variableValues") or map_at(data, "variableValues")
    test = VoiceTest(scenario.name, scenario.file, text_at(data, "instructions"), variables=variables)
    for mock in maps_at(data, "toolMocks"):
        tool = text_at(mock, "toolName")
        if mock.get("enabled") is False:
            test.notes.append(f"Its mock of {tool} is disabled, so it is left out.")
        else:
            test.mocks.append(Mock(tool, mock.get("result")))
    for evaluation in maps_at(data, "evaluations"):
        _add_evaluation(evaluation, test)
    return test


def _add_evaluation(evaluation: dict[str, Any], test: VoiceTest) -> None:
    """A criterion is something that should be true, so any other evaluation is only a note."""
    description = text_at(evaluation, "structuredOutput.description", "structuredOutput.schema.description")
    comparator = evaluation.get("comparator")
    value = evaluation.get("value")
    is_boolean = value_at(evaluation, "structuredOutput.schema.type") == "boolean"
    asks_for_true = (comparator is None and value is None) or (comparator == "=" and value is True)
    if description and is_boolean and asks_for_true:
        test.criteria.append(description)
        return
    name = text_at(evaluation, "structuredOutput.name", "structuredOutputId")
    demand = " ".join(as_text(part) for part in (name, comparator, value) if part is not None)
    test.notes.append(f'The evaluation "{demand}" is left out. Write it under expect or judged. {description}')
