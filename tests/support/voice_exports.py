"""A boat-hire desk as each voice platform exports it, built with that platform's own types."""

import json
from pathlib import Path

PROMPT = "You answer the phone at Pike Boats. Look a boat up before you hire it out."
KEY = "sk-fictional-4471-aaaa-bbbb"
BOAT = {"boat_id": "B7", "status": "free"}
_STAMPS = {"org_id": "o1", "created_at": "2027-03-08T09:00:00Z", "updated_at": "2027-03-08T09:00:00Z"}


def write_export(files, folder="export"):
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data, indent=2), encoding="utf-8")
    return folder


def _as_sent(model):
    return json.loads(model.model_dump_json(by_alias=True, exclude_none=True))


def vapi_export():
    import vapi

    def function(name, **types):
        properties = {each: vapi.JsonSchema(type=kind) for each, kind in types.items()}
        parameters = vapi.OpenAiFunctionParameters(type="object", properties=properties, required=list(types))
        return vapi.OpenAiFunction(name=name, description=f"The desk's {name}.", parameters=parameters)

    def evaluation(kind, description, value):
        output = vapi.CreateStructuredOutputDto(name="q", description=description, schema_=vapi.JsonSchema(type=kind))
        return vapi.EvaluationPlanItem(structured_output=output, comparator="=", value=value)

    server = vapi.Server(url=f"https://desk.example/hook?key={KEY}", headers={"Authorization": f"Bearer {KEY}"})
    manager = vapi.TransferCallToolDestinationsItem_Number(number="+15550100", description="The manager")
    model = vapi.AssistantModel_Openai(
        model="gpt-4o",
        messages=[vapi.OpenAiMessage(role="system", content=PROMPT)],
        tools=[vapi.OpenAiModelToolsItem_EndCall()],
        tool_ids=["t1", "t2", "t3"],
    )
    scenario = vapi.Scenario(
        id="s1",
        name="Two hours",
        instructions="You want B7 for two hours.",
        target_overrides=vapi.AssistantOverrides(variable_values={"branch": "north"}),
        tool_mocks=[
            vapi.ScenarioToolMock(tool_name="get_boat", result=json.dumps(BOAT)),
            vapi.ScenarioToolMock(tool_name="hire_boat", result="Hired."),
            vapi.ScenarioToolMock(tool_name="endCall", result="Bye", enabled=False),
        ],
        evaluations=[evaluation("boolean", "The agent is polite.", True), evaluation("number", "The hours.", 2)],
        **_STAMPS,
    )
    get_boat = function("get_boat", boat_id="string")
    hire_boat = function("hire_boat", boat_id="string", hours="integer")
    files = {
        "assistant.json": vapi.Assistant(id="a1", name="Pike Boats", first_message="Ahoy!", model=model, **_STAMPS),
        "tools/get.json": vapi.GetToolsResponse_Function(id="t1", function=get_boat, server=server, **_STAMPS),
        "tools/hire.json": vapi.GetToolsResponse_Function(id="t2", function=hire_boat, server=server, **_STAMPS),
        "tools/transfer.json": vapi.GetToolsResponse_TransferCall(id="t3", destinations=[manager], **_STAMPS),
        "scenario.json": scenario,
    }
    return {name: _as_sent(model) for name, model in files.items()}


def retell_export():
    from retell import types

    def function(name, **properties):
        return {
            "type": "custom",
            "name": name,
            "url": "https://desk.example/hook",
            "headers": {"x-api-key": KEY},
            "parameters": {"type": "object", "properties": properties, "required": list(properties)},
        }

    text = {"type": "string"}
    engine = {"type": "retell-llm", "llm_id": "llm1"}
    transfer = {
        "type": "transfer_call",
        "name": "to_manager",
        "transfer_destination": {"type": "predefined", "number": "+15550100"},
        "transfer_option": {"type": "cold_transfer"},
    }
    hire_boat = function("hire_boat", boat_id=text, hours={"type": "integer"}, shop=text | {"const": "north"})
    hired = {"type": "partial_match", "args": {"hours": 2}}
    files = {
        "agent.json": types.AgentResponse(
            agent_id="a1",
            agent_name="Pike Boats",
            response_engine=engine,
            voice_id="v",
            version=1,
            last_modification_timestamp=1,
        ),
        "llm.json": types.LlmResponse(
            llm_id="llm1",
            last_modification_timestamp=1,
            general_prompt=PROMPT,
            begin_message="Ahoy!",
            general_tools=[function("get_boat", boat_id=text), {"type": "end_call", "name": "end_call"}, transfer],
            states=[{"name": "hiring", "state_prompt": "Ask for how long.", "tools": [hire_boat]}],
            starting_state="hiring",
            default_dynamic_variables={"branch": "north"},
        ),
        "test.json": types.TestCaseDefinitionResponse(
            test_case_definition_id="c1",
            type="simulation",
            name="Two hours",
            user_prompt="You want B7 for two hours.",
            metrics=["The agent is polite.", "The agent is polite."],
            response_engine=engine,
            dynamic_variables={},
            llm_model="gpt-4.1",
            creation_timestamp=1,
            user_modified_timestamp=1,
            tool_mocks=[
                {"tool_name": "get_boat", "output": json.dumps(BOAT), "input_match_rule": {"type": "any"}},
                {"tool_name": "hire_boat", "output": "Hired.", "input_match_rule": hired},
            ],
        ),
    }
    return {name: _as_sent(model) for name, model in files.items()}


def elevenlabs_export():
    """A project, whose files have no ids of their own."""
    from elevenlabs import types
    from elevenlabs.conversational_ai.tests import TestsGetResponse_Simulation

    def webhook(name, path, **schemas):
        headers = {"Authorization": f"Bearer {KEY}"}
        api = types.WebhookToolApiSchemaConfigOutput(
            url=f"https://desk.example{path}", request_headers=headers, **schemas
        )
        return types.ToolResponseModelToolConfig_Webhook(name=name, description=f"The desk's {name}.", api_schema=api)

    text = types.LiteralJsonSchemaProperty(type="string", description="An id.", constant_value="")
    caller = types.LiteralJsonSchemaProperty(type="string", dynamic_variable="system__caller_id")
    body = types.ObjectJsonSchemaPropertyOutput(
        properties={"boat_id": text, "hours": types.LiteralJsonSchemaProperty(type="integer"), "phone": caller},
        required=["boat_id", "hours"],
    )
    manager = types.PhoneNumberTransfer(
        transfer_destination=types.PhoneNumberTransferTransferDestination_Phone(phone_number="+15550100"),
        condition="The manager",
    )
    built_in = types.BuiltInToolsOutput(
        end_call=types.SystemToolConfigOutput(name="end_call", params=types.SystemToolConfigOutputParams_EndCall()),
        transfer_to_number=types.SystemToolConfigOutput(
            name="transfer_to_number", params=types.SystemToolConfigOutputParams_TransferToNumber(transfers=[manager])
        ),
    )
    prompt = types.PromptAgentApiModelOutput(prompt=PROMPT, tool_ids=["t1", "t2"], built_in_tools=built_in)
    agent = types.AgentConfig(first_message="Ahoy!", prompt=prompt)
    config = _as_sent(types.ConversationalConfig(agent=agent))
    config["agent"]["dynamic_variables"] = {"dynamic_variable_placeholders": {"branch": "north"}}
    simulation = TestsGetResponse_Simulation(
        id="",
        name="Two hours",
        simulation_scenario="You want B7 for two hours.",
        simulation_max_turns=6,
        success_conditions=["The agent is polite."],
        tool_mock_overrides={
            "t1": [types.ToolResponseMockConfigOutput(mock_result=json.dumps(BOAT))],
            "t2": [types.ToolResponseMockConfigOutput(mock_result="Hired.")],
        },
    )
    get_boat = webhook("get_boat", "/boats/{boat_id}", path_params_schema={"boat_id": text})
    hire_boat = webhook("hire_boat", f"/hires?key={KEY}", method="POST", request_body_schema=body)
    return {
        "agents.json": {"agents": [{"id": "a1", "config": "agent_configs/desk.json"}]},
        "tools.json": {"tools": [{"id": "t1", "config": "tools/get.json"}, {"id": "t2", "config": "tools/hire.json"}]},
        "tests.json": {"tests": [{"id": "s1", "config": "tests/two.json"}]},
        "agent_configs/desk.json": {"name": "Pike Boats", "conversation_config": config},
        "tools/get.json": _as_sent(get_boat),
        "tools/hire.json": _as_sent(hire_boat),
        "tests/two.json": _as_sent(simulation),
    }
