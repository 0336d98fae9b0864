"""`sandtable import` for every voice platform: what they have in common."""

import copy
import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sandtable_adapters.importers import domain_from_voice_export
from sandtable_adapters.server import Service
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import InputError, load_domain
from support.fakes import Answer, Call, FakeProvider, in_order
from support.served import post
from support.voice_exports import BOAT, KEY, PROMPT, elevenlabs_export, retell_export, vapi_export, write_export

BUILDERS = {"vapi": vapi_export, "retell": retell_export, "elevenlabs": elevenlabs_export}
CALLS = [Call("get_boat", {"boat_id": "B7"}), Call("hire_boat", {"boat_id": "B7", "hours": 2})]
every_platform = pytest.mark.parametrize("platform", BUILDERS)


@cache
def built(platform):
    return BUILDERS[platform]()


def export_of(platform):
    return copy.deepcopy(built(platform))


def imported(cli, platform, files, *flags):
    done = cli("import", platform, write_export(files), "--force", *flags)
    assert done.code == 0, done.err
    return load_domain("sandtable"), done.out


def written():
    return "".join(file.read_text() for file in Path("sandtable").iterdir())


def tools_of(domain):
    return {tool.name: tool for tool in domain.tools}


def answer_to(domain, task, tool, args):
    return Episode(CompiledDomain(domain), task).call(tool, args)


def assistant(*tools, prompt="Help."):
    return {"name": "Desk", "model": {"messages": [{"role": "system", "content": prompt}], "tools": list(tools)}}


def function(name, **properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def scenario(name, *results, tool="find", **more):
    mocks = [{"toolName": tool, "result": each if isinstance(each, str) else json.dumps(each)} for each in results]
    return {"name": name, "instructions": "Ask.", "toolMocks": mocks} | more


FIND = function("find", day={"type": "string"})


@pytest.mark.slow
@every_platform
def test_an_export_imports_validates_and_runs(cli, monkeypatch, platform):
    domain, shown = imported(cli, platform, export_of(platform))
    assert "4 tools, 1 task, 1 judged criterion" in shown
    assert sorted(file.name for file in Path("sandtable").iterdir()) == ["policy.md", "sandtable.yaml", "tasks.yaml"]
    assert (domain.name, domain.clock, domain.invariants, domain.warnings) == ("pike-boats", None, [], [])
    assert domain.policy.startswith(PROMPT)
    assert domain.policy.strip().endswith("Ahoy!")
    (task,) = domain.tasks
    assert (task.id, task.given.context) == ("two-hours", {"branch": "north"})
    assert [(each.id, each.source.quote) for each in task.judged] == [("two-hours-judged-1", "The agent is polite.")]
    assert {each.review for each in (*domain.tools, task, *task.judged)} == {"pending"}
    assert [tool.params["destination"].enum for tool in domain.tools if "destination" in tool.params] == [["+15550100"]]
    assert KEY not in written() + shown
    assert "desk.example" not in written()
    assert (cli("validate", "sandtable").code, cli("validate", "sandtable", "--strict").code) == (0, 1)

    with FakeProvider(in_order(Answer(calls=CALLS), "It is yours.")) as fake:
        fake.set_environment(monkeypatch)
        assert cli("run", "sandtable", "-a", "claude", "-u", "scripted", "--fail-under", 1, "--no-html").code == 0
        assert json.loads(fake.requests[-1].results[0]) == BOAT
    assert cli("run", "sandtable", "-a", "noop", "-u", "scripted", "--fail-under", 1, "--no-html").code == 1


@pytest.mark.slow
@every_platform
def test_an_imported_domain_is_served(cli, platform):
    domain, _ = imported(cli, platform, export_of(platform))
    with Service(domain, Path("out"), port=0) as service:
        for calls, passes in ((CALLS, True), (CALLS[:1], False)):
            session = post(f"{service.url}/sessions", {"task": "two-hours"}).json
            for call in calls:
                assert post(f"{session['url']}/tools/{call.name}", call.arguments).status == 200
            assert post(f"{service.url}/sessions/{session['id']}/end").json["passed"] is passes


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        pytest.param({"a.json": [scenario("x")]}, [], "has no agent", id="no-agent"),
        pytest.param({"a.json": [assistant(FIND), {"name": "Night", "model": {}}]}, [], "Desk\n    Night", id="two"),
        pytest.param({"a.json": assistant(FIND)}, ["--agent", "Day"], 'no agent called "Day"', id="unknown-agent"),
        pytest.param({"a.json": assistant({"type": "mcp"})}, [], 'the type "mcp"', id="no-usable-tool"),
    ],
)
def test_an_unusable_export_is_refused_and_nothing_is_written(cli, files, flags, words):
    done = cli("import", "vapi", write_export(files), *flags)
    assert (done.code, Path("sandtable").exists()) == (2, False)
    assert words in done.err


def test_bad_json_is_refused_with_its_line(cli):
    write_export({"a.json": assistant(FIND)})
    Path("export/b.json").write_text('{\n"name": }')
    done = cli("import", "vapi", "export")
    assert (done.code, Path("sandtable").exists()) == (2, False)
    assert "b.json:2: this is not valid JSON" in done.err


def test_no_file_is_replaced_without_force(cli):
    Path("sandtable").mkdir()
    Path("sandtable/policy.md").write_text("Mine.")
    done = cli("import", "vapi", write_export({"a.json": assistant(FIND)}))
    assert (done.code, written()) == (2, "Mine.")
    assert "--force" in done.err


@pytest.mark.parametrize(
    ("results", "key", "args", "answer"),
    [
        ([{"day": "mon"}, {"day": "tue", "n": 1}], "day", {"day": "tue"}, {"day": "tue", "n": 1}),
        ([{"n": 1}], "id", {"day": "x"}, [{"id": "t-1", "n": 1}]),
        (
            [[{"day": "x", "id": 5}, {"day": "x"}]],
            "id",
            {"day": "x"},
            [{"id": 5, "day": "x"}, {"id": "t-2", "day": "x"}],
        ),
        ([{"id": None}], "mock_id", {"day": "x"}, [{"mock_id": "t-1", "id": None}]),
        ([[]], "id", {"day": "x"}, []),
        (["[1, 2]", "Other."], None, {"day": "x"}, "[1, 2]"),
        (['{"n": NaN}'], None, {"day": "x"}, '{"n": NaN}'),
        ([], None, {"day": "x"}, {"status": "ok"}),
    ],
)
def test_a_tool_answers_with_its_mocks(cli, results, key, args, answer):
    domain, _ = imported(cli, "vapi", {"a.json": [assistant(FIND), scenario("t", *results)]})
    assert [table.key for table in domain.world.tables.values()] == [key] * bool(key)
    assert answer_to(domain, "t", "find", args).result == answer
    assert len(domain.tasks[0].expect.called) == bool(results)


def test_names_are_made_valid_and_mocks_still_find_their_tools(cli):
    tools = [function("Find boat"), function("find_boat"), function("予約"), function("../x")]
    tests = [scenario(name, "Yes.", tool="Find boat") for name in ("../A b", "a B", "予約", "予約", "No task")]
    domain, shown = imported(cli, "vapi", {"a.json": [assistant(*tools), *tests]})
    assert list(tools_of(domain)) == ["find_boat_2", "find_boat", "tool", "x"]
    assert [task.id for task in domain.tasks] == ["a-b", "a-b-2", "test", "test-2", "test-no-task"]
    assert domain.tasks[2].description == "予約"
    assert domain.tasks[0].expect.called[0].tool == "find_boat_2"
    assert '"Find boat" is called find_boat_2' in shown


def test_a_param_that_cannot_be_written_does_not_stop_the_import(cli):
    tool = function("find", a={"anyOf": [{}]}, b={"$ref": "#/x"}, c={}, d={"type": "string", "pattern": "(?P<x>a)"})
    domain, _ = imported(cli, "vapi", {"a.json": assistant(tool)})
    params = domain.tools[0].params
    assert {name: (param.type, param.pattern) for name, param in params.items()} == dict.fromkeys(
        "cd", ("string", None)
    )
    assert "because it uses anyOf" in written()


def test_a_task_that_checks_nothing_is_pointed_out(cli):
    domain, shown = imported(cli, "vapi", {"a.json": [assistant(FIND), scenario("Chat"), scenario("Look", "Yes.")]})
    assert [task.tags for task in domain.tasks] == [["checks-nothing"], []]
    assert "any agent passes them" in shown
    assert cli("lint", "sandtable").code == 1


def test_a_key_is_removed_wherever_it_was_pasted(cli):
    tool = function("find", api_key={"type": "string", "default": "short"}) | {"server": {"secret": KEY}}
    tool["function"]["parameters"]["required"] = []
    transfer = {"type": "transferCall", "destinations": [{"sipUri": "sip:desk:hunter2@pbx.example"}]}
    test = scenario("t", {"echo": KEY}, variableValues={"secret__pin": "9917", "name": "Ida"})
    domain, shown = imported(cli, "vapi", {"a.json": [assistant(tool, transfer, prompt=f"Send {KEY}."), test]})
    assert [secret for secret in (KEY, "9917", "hunter2", "short") if secret in written() + shown] == []
    assert domain.tasks[0].given.context["name"] == "Ida"


PIECES = ["${day}", "$day", "${x}", "$today", "${today+1d}", "${$}", "$", "{", "}", "\n", ": ", " #", "- ", "'", '"']
PIECES += ["---", "*a", "&a", "!!x", "../p.md", "船", "\x1b", "\x85", "\\", "1", "null", " "]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip))
@example("$day")
def test_text_stays_text(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("text")
    judged = [{"structuredOutput": {"description": text, "schema": {"type": "boolean"}}}]
    spoken = scenario(text, text, instructions=text, variableValues={text: text}, evaluations=judged)
    agent = assistant(FIND, function("rows"), function(text + "?"), prompt=text) | {"name": text}
    write_export({"a.json": [agent, spoken, scenario("second", {"v": text}, tool="rows")]}, folder)
    domain_from_voice_export("vapi", folder / "a.json", folder / "sandtable.yaml").write()
    domain = load_domain(folder)
    task = domain.tasks[0]
    assert (task.user.instructions, task.judged[0].criterion, task.given.context) == (text, text, {text: text})
    assert domain.policy.startswith(text.strip())
    assert answer_to(domain, task.id, "find", {"day": "mon"}).result == text
    assert answer_to(domain, "second", "rows", {}).result[0]["v"] == text


def test_a_bad_date_offset_does_not_stop_the_import(cli):
    test = scenario("t", {"due": "$now-ish"}, instructions="On ${today + 1}.")
    domain, _ = imported(cli, "vapi", {"a.json": [assistant(FIND, prompt="${now+1y}"), test]})
    assert domain.tasks[0].user.instructions == "On $ {today + 1}."


def places(data):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from places(data[key])


@pytest.mark.slow
@every_platform
@settings(max_examples=40)
@given(choices=st.data())
def test_a_field_of_the_wrong_type_gives_a_valid_domain_or_a_clear_error(tmp_path_factory, platform, choices):
    files = export_of(platform)
    spots = list(places(files))
    for _ in range(3):
        holder, key = spots[choices.draw(st.integers(0, len(spots) - 1))]
        holder[key] = choices.draw(st.sampled_from([None, "", "x", 7, True, [], [[]], [{}], {}, {"": {}}]))
    folder = write_export(files, tmp_path_factory.mktemp("export"))
    try:
        domain_from_voice_export(platform, folder, folder / "out/sandtable.yaml").write()
    except InputError as error:
        problem = error.problems[0]
    else:
        assert load_domain(folder / "out").tools
        return
    assert "Correct that part" not in problem.fix


# What is particular to one platform


def test_vapi_lists_what_it_skips(cli):
    files = export_of("vapi")
    files["assistant.json"]["model"]["toolIds"] = ["t1", "t9"]
    files["assistant.json"]["model"]["tools"].append({"type": "apiRequest", "name": "weather"})
    files["assistant.json"]["model"]["messages"][0]["content"] = "Greet {{name}}."
    files["assistant.json"]["firstMessageMode"] = "assistant-waits-for-user"
    domain, shown = imported(cli, "vapi", files, "--agent", "a1")
    assert list(tools_of(domain)) == ["endCall", "get_boat"]
    assert domain.policy.strip().endswith("The caller speaks first.")
    for words in ("t9: no file", "hire_boat (t2)", '"apiRequest"', "{{name}}", "is disabled", 'evaluation "q = 2"'):
        assert words in shown


def test_retell_reads_a_flow_from_the_dashboard_and_skips_other_engines_tests(cli):
    files = export_of("retell")
    nested = {"type": "object", "properties": {"at": {"type": "object"}}}
    nodes = [
        {"type": "conversation", "name": "Greet", "instruction": {"text": "Ask the name."}},
        {"type": "end", "name": "Bye"},
        {"type": "transfer_call", "transfer_destination": {"type": "predefined", "number": "+15550100"}},
        {"type": "transfer_call", "transfer_destination": {"type": "inferred", "prompt": "The nearest shop"}},
    ]
    tools = [{"type": "custom", "name": "find", "method": "GET", "parameters": nested}]
    flow = {"global_prompt": "Be brief.", "start_speaker": "user", "nodes": nodes, "tools": tools}
    engine = {"type": "conversation-flow", "conversation_flow_id": "f1"}
    rule = {"type": "partial_match", "args": {"at": {"dock": "$now-ish"}, "gone": 1}}
    mocks = [{"tool_name": "find", "output": "Yes.", "input_match_rule": rule}, {"tool_name": "Bye", "output": "{}"}]
    own = files["test.json"] | {"test_case_definition_id": "c2", "response_engine": engine, "tool_mocks": mocks}
    agent = files["agent.json"] | {"response_engine": engine, "conversationFlow": flow}
    domain, shown = imported(cli, "retell", {"a.json": agent, "t.json": {"items": [files["test.json"], own]}})
    assert domain.policy.split() == "Be brief. ## Step: Greet Ask the name. The caller speaks first.".split()  # noqa: SIM905
    assert tools_of(domain)["transfer_call"].params["destination"].enum is None
    assert list(domain.world.tables) == ["transfers"]
    episode = Episode(CompiledDomain(domain), "two-hours")
    episode.call("find", {"at": {"dock": "$now-ish", "more": 1}})
    assert episode.call("end_call", {}).result == {"status": "ended"}
    assert episode.grade(0, "user_stop").passed
    for words in ("for another engine, llm1", "is a GET function", "no such param"):
        assert words in shown


def test_retell_needs_an_engine_and_nothing_more(cli):
    files = export_of("retell")
    assert "not in the export" in cli("import", "retell", write_export({"a.json": files["agent.json"]}, "alone")).err
    custom = files["agent.json"] | {"response_engine": {"type": "custom-llm"}}
    assert "custom-llm" in cli("import", "retell", write_export({"a.json": custom}, "custom")).err
    domain, _ = imported(cli, "retell", {"a.json": [files["llm.json"], {"llm_id": "llm2"}]}, "--agent", "llm1")
    assert list(tools_of(domain)["hire_boat"].params) == ["boat_id", "hours"]


def tool_test(*parameters, tool="t2", **more):
    history = [{"role": "user", "message": "B7, please."}, {"role": "agent", "message": "Sure."}]
    wanted = {"referenced_tool": {"id": tool}, "parameters": [{"path": path, "eval": e} for path, e in parameters]}
    return {"type": "tool", "name": "Check", "chat_history": history, "tool_call_parameters": wanted | more}


@pytest.mark.parametrize(
    ("path", "kind", "value", "args"),
    [
        ("hours", "exact", "2", {"hours": 2}),
        ("body.boat_id", "exact", "007", {"boat_id": "007"}),
        ("hours", "exact", "two", {}),
        ("boat_id", "regex", r"B\d", {"boat_id": {"$regex": r"^(?:B\d)$"}}),
        ("boat_id", "regex", "^(a|b)$", {"boat_id": {"$regex": "^(a|b)$"}}),
        ("boat_id", "regex", "^a|b$", {"boat_id": {"$regex": "^(?:^a|b$)$"}}),
        *(("boat_id", "regex", pattern, {}) for pattern in ("", "(", r"\AB\Z")),
        ("hours", "regex", "2", {}),
        ("hours", "llm", "", {}),
    ],
)
def test_an_elevenlabs_tool_test_gives_conditions_or_a_note(cli, path, kind, value, args):
    test = tool_test((path, {"type": kind, "expected_value": value, "pattern": value}))
    domain, _ = imported(cli, "elevenlabs", export_of("elevenlabs") | {"a.json": test})
    task = domain.tasks[0]
    assert (task.user.script, task.expect.called[0].args) == (["B7, please."], args)
    assert (f" {path}" in Path("sandtable/tasks.yaml").read_text().partition("- id")[0]) is (not args)


def test_an_elevenlabs_look_up_that_is_expected_and_not_mocked_finds_a_row(cli):
    look_up = tool_test(("boat_id", {"type": "exact", "expected_value": "B9"}), tool="t1")
    absent = tool_test(verify_absence=True)
    domain, _ = imported(cli, "elevenlabs", export_of("elevenlabs") | {"a.json": [look_up, absent]})
    assert answer_to(domain, "check", "get_boat", {"boat_id": "B9"}).ok
    assert [call.tool for call in domain.tasks[1].expect.not_called] == ["hire_boat"]


@pytest.mark.parametrize(("strategy", "called"), [("all", ["a", "b"]), ("selected", ["b"]), ("none", [])])
def test_elevenlabs_tools_bring_their_own_mocks(cli, strategy, called):
    mocks = [{"mock_result": "Down.", "is_error": True}, {"mock_result": "Fine."}]
    tools = [{"id": name, "tool_config": {"type": "client", "name": name}, "response_mocks": mocks} for name in "ab"]
    step = {"type": "override_agent", "additional_prompt": "Then b.", "additional_tool_ids": ["b"]}
    agent = {
        "conversation_config": {"agent": {"prompt": {"prompt": "First a.", "tool_ids": ["a"]}}},
        "workflow": {"nodes": {"n1": step}},
        "platform_settings": {"testing": {"attached_tests": [{"test_id": "s1"}]}},
    }
    test = {"type": "simulation", "tool_mock_config": {"mocking_strategy": strategy, "mocked_tool_ids": ["b"]}}
    files = {"a.json": [agent, {"tools": tools}, test | {"id": "s1"}, test | {"id": "s2"}]}
    domain, shown = imported(cli, "elevenlabs", files)
    assert [[call.tool for call in task.expect.called] for task in domain.tasks] == [called]
    assert "Then b." in domain.policy
    assert "s2: it is not attached" in shown


@pytest.mark.parametrize("name", [None, "night", "b1", "Pike Boats.night"])
def test_an_elevenlabs_branch_is_imported_only_by_name(cli, name):
    files = export_of("elevenlabs")
    files["night.json"] = copy.deepcopy(files["agent_configs/desk.json"])
    files["night.json"]["conversation_config"]["agent"]["first_message"] = "We are closed."
    files["agents.json"]["agents"][0]["branches"] = {"night": {"config": "./night.json", "branch_id": "b1"}}
    domain, _ = imported(cli, "elevenlabs", files, *(["--agent", name] if name else []))
    assert ("We are closed." in domain.policy) is bool(name)


@pytest.mark.parametrize(
    ("path", "reason"),
    [("/sessions", "is reserved"), ("/boats/{id}", "get_boat already has"), ("/h/a1b2c3d4e5f6g7h8i9j0k", "hold a key")],
)
def test_an_elevenlabs_route_that_cannot_be_served_is_left_out(cli, path, reason):
    files = export_of("elevenlabs")
    files["tools/hire.json"]["api_schema"] |= {"url": f"https://desk.example{path}", "method": "GET"}
    domain, shown = imported(cli, "elevenlabs", files)
    assert [tool.http and tool.http.path for tool in domain.tools[:2]] == ["/boats/{boat_id}", "/tools/hire_boat"]
    assert reason in shown
    assert "a1b2c3" not in written() + shown


def test_an_elevenlabs_index_names_no_file_outside_the_export(cli):
    files = export_of("elevenlabs")
    write_export({"hire.json": files.pop("tools/hire.json")}, ".")
    files["tools.json"]["tools"][1]["config"] = "../hire.json"
    domain, shown = imported(cli, "elevenlabs", files)
    assert "hire_boat" not in tools_of(domain)
    assert "../hire.json: tools.json names it" in shown
