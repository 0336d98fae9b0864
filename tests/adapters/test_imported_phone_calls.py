"""Phone calls to an imported domain, with all that a platform adds to them by itself."""

import json
from contextlib import ExitStack

import pytest

from sandtable_adapters.importers import domain_from_voice_export
from sandtable_adapters.server import Service
from sandtable_engine.runs import load_run, regrade
from sandtable_spec import load_domain
from support.served import get, post
from support.voice import ElevenLabs, Retell, Vapi
from support.voice_exports import elevenlabs_export, retell_export, vapi_export, write_export

HIRE = {"boat_id": "B7", "hours": 2}
MOVES = ["user: B7, please.", ("get_boat", {"boat_id": "B7"}), ("hire_boat", HIRE), "agent: It is yours."]
MANAGER = "+15550100"


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(platform, files):
            export = write_export(files, tmp_path / "export")
            domain_from_voice_export(platform, export, tmp_path / "desk" / "sandtable.yaml").write()
            domain = load_domain(tmp_path / "desk")
            service = stack.enter_context(Service(domain, tmp_path / "out", port=0))
            service.domain = domain
            return service

        yield start


def last_tool_call(service):
    """The outcome of the only phone call, and the name and arguments of its last tool call."""
    run = load_run(service.folder.path)
    assert not regrade(run, service.domain).changed
    (trial,) = run.trials()
    event = [event for event in trial.events if event.type == "tool"][-1]
    return trial.outcome, event.name, event.args


@pytest.mark.slow
def test_vapis_fixed_parameters_are_no_unknown_arguments(serve):
    files = vapi_export()
    files["tools/hire.json"]["parameters"] = [{"key": "shop", "value": "north"}]
    service = serve("vapi", files)
    Vapi(service.url, "v").play(*MOVES[:2], ("hire_boat", HIRE | {"shop": "north"}), MOVES[3]).hang_up()
    assert last_tool_call(service) == ("passed", "hire_boat", HIRE)


def test_retells_constants_and_waiting_words_are_no_unknown_arguments_but_a_made_up_one_is(serve):
    files = retell_export()
    tool = files["llm.json"]["states"][0]["tools"][0]
    tool["speak_during_execution"] = True
    crew = {"type": "object", "properties": {"name": {"type": "string"}, "kind": {"const": "guest"}}}
    tool["parameters"]["properties"]["crew"] = {"type": "array", "items": crew}
    service = serve("retell", files)
    added = {"shop": "north", "execution_message": "One moment.", "crew": [{"name": "Ann", "kind": "guest"}]}
    call = Retell(service.url, "r").play(*MOVES[:2])
    assert "colour" in call.step(("hire_boat", HIRE | {"colour": "red"}))
    call.play(("hire_boat", HIRE | added), MOVES[3]).hang_up()
    assert last_tool_call(service) == ("passed", "hire_boat", HIRE | {"crew": [{"name": "Ann"}]})


def test_elevenlabs_may_fill_in_parts_of_the_path_the_query_and_the_body(serve):
    files = elevenlabs_export()
    api = files["tools/hire.json"]["api_schema"]
    api["url"] = "https://desk.example/callers/{caller}/hires?shop=north"
    api["path_params_schema"] = {"caller": {"type": "string", "dynamic_variable": "system__caller_id"}}
    service = serve("elevenlabs", files)
    call = ElevenLabs(service.url, "e").play(*MOVES[:2])
    hired = post(f"{service.url}/callers/7/hires?shop=north", HIRE | {"phone": "+15550199"}, X_Sandtable_Call="e")
    assert hired.json == "Hired."
    call.list_only("hire_boat", HIRE).play(MOVES[3]).hang_up()
    assert last_tool_call(service) == ("passed", "hire_boat", HIRE)
    assert "/callers/{caller}/hires" in get(f"{service.url}/openapi.json").json["paths"]


def test_with_no_task_and_no_rule_a_phone_call_does_not_pass(serve):
    files = vapi_export()
    files["other.json"] = files["scenario.json"] | {"id": "s2", "name": "Another"}
    answer = Vapi(serve("vapi", files).url, "v").play(*MOVES).hang_up().json
    assert (answer["task"], answer["skipped"]) == ("no-task", True)


FORWARDED = {"endedReason": "assistant-forwarded-call", "destination": {"type": "number", "number": MANAGER}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("listed", "ending", "expected"),
    [
        ("transferCall", {}, ("passed", "transferCall", {"destination": MANAGER})),
        ("to_the_manager", FORWARDED, ("passed", "transferCall", {"destination": MANAGER})),
        ("say_goodbye", {"endedReason": "assistant-ended-call"}, ("passed", "endCall", {})),
        ("endCall", {"endedReason": "assistant-ended-call"}, ("passed", "endCall", {})),
        ("get_boat", {"endedReason": "assistant-ended-call"}, ("skipped", "hire_boat", HIRE)),
        ("get_boat", FORWARDED, ("skipped", "hire_boat", HIRE)),
    ],
)
def test_vapis_report_gives_its_own_last_tool_call(serve, listed, ending, expected):
    service = serve("vapi", vapi_export())
    call = Vapi(service.url, "v").play(*MOVES).list_only(listed, {})
    call.send("/webhook", {"message": call.report()["message"] | ending})
    assert last_tool_call(service) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("listed", "reason", "expected"),
    [
        ("to_manager", "call_transfer", ("passed", "to_manager", {"destination": "sip:ann@desk.example"})),
        ("to_manager", "user_hangup", ("skipped", "hire_boat", HIRE)),
        ("Wrap up", "agent_hangup", ("passed", "end_call", {})),
    ],
)
def test_retells_report_gives_its_own_last_tool_call(serve, listed, reason, expected):
    files = retell_export()
    files["llm.json"]["general_tools"][2]["transfer_destination"] = {"type": "inferred", "prompt": "Whoever is in."}
    service = serve("retell", files)
    call = Retell(service.url, "r").play(*MOVES).list_only(listed, {})
    report = call.report()
    report["call"] |= {"disconnection_reason": reason, "transfer_destination": "sip:ann@desk.example;transport=tls"}
    call.send("/webhook", report)
    assert last_tool_call(service) == expected


def test_elevenlabs_report_gives_which_of_several_numbers_it_transferred_to(serve):
    files = elevenlabs_export()
    prompt = files["agent_configs/desk.json"]["conversation_config"]["agent"]["prompt"]
    transfers = prompt["built_in_tools"]["transfer_to_number"]["params"]["transfers"]
    transfers.append(json.loads(json.dumps(transfers[0]).replace(MANAGER, "+15550111")))
    service = serve("elevenlabs", files)
    call = ElevenLabs(service.url, "e").play(*MOVES)
    report = call.list_only("transfer_to_number", {"transfer_number": "+15550111", "reason": "Asked."}).report()
    report["data"]["transcript"][-2]["tool_calls"][0]["type"] = "system"
    call.send("/webhook", report)
    assert last_tool_call(service) == ("passed", "transfer_to_number", {"destination": "+15550111"})
