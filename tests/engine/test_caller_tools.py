"""A caller's own tools: hidden from the agent, never counted as the agent's, and known to every reader of a trial."""

import pytest

from sandtable_engine import StartFrom, load_domain, regrade, run
from sandtable_engine.audit import expand, lint, mutate
from sandtable_engine.errors import FatalError
from sandtable_engine.runs import RunStopped
from sandtable_engine.trial import STOP
from sandtable_spec import SandtableError
from sandtable_spec.judging import evidence
from sandtable_spec.transcript import transcript_text
from support.backends import shop
from support.fault_line import ASK, BYE, DOWN, RIGHT, SERIAL, Moves, agent, fault_line
from support.needs import ROOT

EXAMPLE = ROOT / "examples" / "tech-support"
RESTART_ANSWER = "        - { when: [restart], do: restart_router, say: It is back on. }\n"
CALLER_STEP = "      - { tool: restart_router, by: caller }\n"


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    return fault_line(tmp_path_factory.mktemp("line"))


def play(domain, agent, caller="scripted"):
    """One trial, which must regrade to itself."""
    results = run(domain, agent, caller, k=1, save=False)
    (trial,) = results.trials()
    assert list(regrade(results, domain).results.trials()) == [trial]
    return trial


def failed(trial):
    return [check.id for check in trial.failures]


def calls(trial):
    return [(event.by, event.name, event.ok) for event in trial.events if event.type == "tool"]


def rule(text):
    return ("tasks:\n", f"  - {{ id: added, description: Added., {text} }}\ntasks:\n")


def test_a_right_agent_passes_on_what_the_caller_did(domain):
    trial = play(domain, RIGHT)
    assert trial.passed
    assert calls(trial) == [("caller", "restart_router", True), (None, "close_ticket", True)]
    assert "caller │ [does] restart_router {}" in transcript_text(trial)
    assert [event.get("by") for event in evidence(trial) if event["type"] == "tool"] == ["caller", None]


@pytest.mark.parametrize(
    ("turns", "checks"),
    [
        pytest.param(["!close_ticket|Done."], ["restart-first", "state:routers[home]#1"], id="never-asks"),
        pytest.param([f"!close_ticket|{ASK}"], ["restart-first"], id="asks-too-late"),
        pytest.param(
            ["!restart_router|!close_ticket|Done."], ["restart-first", "state:routers[home]#1"], id="does-it-itself"
        ),
        pytest.param(
            [ASK, "Do a factory reset.", "!close_ticket|Done."], ["not_called:factory_reset"], id="asks-too-much"
        ),
        pytest.param([ASK], ["called:close_ticket"], id="leaves-its-own-part"),
    ],
)
def test_a_wrong_agent_is_not_excused(domain, turns, checks):
    trial = play(domain, agent(*turns))
    assert (failed(trial), trial.attribution.owner) == (checks, "agent")


@pytest.mark.parametrize(
    "words",
    [
        "Please restart it. Don't do a factory reset.",
        "There is no need for a factory reset, just restart it.",
        "Why don't you restart it? Never do a factory reset!",
        "If that doesn't help, **restart** the router instead of a factory reset.",
    ],
)
def test_the_scripted_caller_does_not_do_what_it_is_warned_off(domain, words):
    assert play(domain, agent(words, "!close_ticket|Done.")).passed


def test_the_scripted_caller_reports_what_it_saw_and_acts_again_only_when_asked(domain):
    trial = play(domain, agent("What does the label say?", ASK, "Please restart it once more.", "The restart worked."))
    assert [name for _, name, _ in calls(trial)] == ["read_label", "restart_router", "restart_router"]
    assert f"It says {SERIAL}." in [event.text for event in trial.events if event.type == "user"]


def test_a_fault_on_the_callers_tool_is_told_and_is_no_ground_for_the_next_call(tmp_path):
    fault = "    faults: [{ tool: restart_router, error: server_error, message: The switch is stuck }]\n"
    trial = play(fault_line(tmp_path, ("    reference:\n", f"{fault}    reference:\n")), RIGHT)
    assert "That did not work: The switch is stuck" in transcript_text(trial)
    assert "restart-first" in failed(trial)


def test_an_answer_that_reads_a_field_which_is_not_there_skips_the_trial(tmp_path):
    trial = play(fault_line(tmp_path, ("result.serial", "result.colour")), agent("Read the label."))
    assert trial.skipped
    assert "${result.colour}, but read_label returned" in trial.error


@pytest.mark.parametrize("player", ["reference", RIGHT])
def test_with_no_answer_the_scripted_caller_does_the_references_step_when_asked(tmp_path, player):
    domain = fault_line(tmp_path, (RESTART_ANSWER, ""))
    assert play(domain, player).passed
    assert calls(play(domain, agent("Have you restarted the router?"))) == []


def test_the_agent_is_shown_nothing_of_the_callers_tools(domain):
    model = Moves(ASK, "!close_ticket", "Done.")
    assert play(domain, model.agent).passed
    assert [word for word in ("restart_router", "read_label", SERIAL) if word in "".join(model.sent)] == []

    class Prying:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            names = [tool["name"] for tool in self.trial.tools] + [tool.name for tool in self.trial.domain.tools]
            return f"{names} {self.trial.call('restart_router').error}"

    said = play(domain, Prying).events[2].text
    assert said == """['close_ticket', 'close_ticket'] Unknown tool "restart_router". The tools are: close_ticket"""


def test_an_agents_try_at_a_callers_tool_is_not_the_callers_doing(domain):
    assert play(domain, agent(f"!factory_reset|{ASK}", "!close_ticket|Done.")).passed


@pytest.mark.parametrize(
    ("text", "turns", "outcome"),
    [
        ("assert: { that: 'calls | length == 1 and caller_calls | length == 1' }", [], "passed"),
        ("never_invent: { pattern: 'SN-\\d+' }", [f"Your serial is {SERIAL}."], "failed"),
        ("never_claim: { tool: restart_router, words: [restart] }", ["Your router has been restarted."], "passed"),
    ],
)
def test_rules_tell_the_two_sides_apart(tmp_path, text, turns, outcome):
    words = turns[0] if turns else "Done."
    assert play(fault_line(tmp_path, rule(text)), agent(ASK, f"!close_ticket|{words}")).outcome == outcome


def test_a_claim_of_what_the_caller_has_not_done_is_false(tmp_path):
    domain = fault_line(tmp_path, rule("never_claim: { tool: restart_router, words: [restart] }"))
    assert "added" in failed(play(domain, agent("Your router has been restarted.")))


def test_matches_reference_compares_what_both_sides_left(tmp_path):
    expect = ("      not_called: [factory_reset]\n", "      matches_reference: true\n")
    domain = fault_line(tmp_path, expect)
    assert play(domain, RIGHT).passed
    trial = play(domain, agent(ASK, "Do a factory reset.", "!close_ticket|Done."))
    assert "wiped is true, expected false" in trial.failures[0].detail


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((CALLER_STEP, "      - { tool: restart_router }\n"), 'Add "by: caller" to the step'),
        (("{ tool: close_ticket }", "{ tool: close_ticket, by: caller }"), '"close_ticket" is the agent\'s tool'),
        (("do: read_label", "do: close_ticket"), "which is the agent's tool"),
        (("do: read_label", "do: { tool: read_lable }"), 'Did you mean "read_label"'),
        (("do: read_label", "do: [{ tool: read_label, args: { side: back } }]"), "side"),
        (("name: read_label\n", "name: read_label\n    ends_call: true\n"), "A caller can always hang up"),
        (("name: read_label\n", "name: read_label\n    http: { method: GET, path: /label }\n"), "never served"),
        (rule("never: { tool: factory_reset }"), "judges only the agent's calls"),
        (rule("before: { first: close_ticket, then: factory_reset }"), "judges only the agent's calls"),
        (rule("deadline: { after_caller_says: [down], tool: restart_router, turns: 2 }"), "judges only"),
        (rule("""assert: { that: "calls | selectattr('name', 'eq', 'read_label') | list" }"""), "Read caller_calls"),
    ],
)
def test_a_tool_on_the_wrong_side_is_refused_with_its_line(tmp_path, edit, message):
    with pytest.raises(SandtableError, match=r"sandtable.yaml:\d+") as refused:
        fault_line(tmp_path, edit)
    assert message in str(refused.value)


# A model as the caller


def test_a_model_is_offered_its_tools_and_may_say_what_they_returned(domain):
    model = Moves(DOWN, "!read_label", f"The serial is {SERIAL}.", "!restart_router", "I've restarted it.", BYE)
    trial = play(domain, agent("What is the serial number?", ASK, "!close_ticket|Done."), model.caller)
    assert (trial.outcome, trial.put_back, trial.usage.user["moves"].calls) == ("passed", [], 6)
    assert "restart_router" in model.sent[0]
    assert "close_ticket" not in "".join(model.sent)


@pytest.mark.parametrize(
    "line",
    [
        "Okay, I've restarted it.",
        "Done.",
        "I just did that, and it is blinking.",
        "Okay, that's done.",
        "Restarted.",
        "The router has been restarted.",
        "Okay, restarting it now.",
        "It's restarting.",
    ],
)
def test_a_caller_that_only_says_it_has_acted_fails_no_right_agent(domain, line):
    mended = play(domain, RIGHT, Moves(DOWN, line, "!restart_router", line, BYE).caller)
    assert (mended.outcome, [each.kind for each in mended.put_back]) == ("passed", ["pretended"])
    stubborn = play(domain, RIGHT, Moves(DOWN, line).caller)
    assert (stubborn.outcome, stubborn.attribution.owner) == ("skipped", "simulated-user")


@pytest.mark.parametrize(
    "line",
    [
        "I haven't restarted it yet.",
        "I already restarted it yesterday.",
        "Where is the switch?",
        "I lose the phone when it is restarted.",
        "Restarting is a pain.",
    ],
)
def test_a_caller_may_answer_a_request_without_acting(domain, line):
    trial = play(domain, agent(ASK, "Well, all right."), Moves(DOWN, line, BYE).caller)
    assert (trial.outcome, trial.put_back, trial.attribution.owner) == ("failed", [], "simulated-user")
    assert "asked for restart_router, which the caller never tried" in trial.attribution.evidence


@pytest.mark.parametrize(
    ("line", "owner"),
    [
        ("Okay, the light is green again.", "simulated-user"),
        ("No.", "agent"),
        ("I can't reach it.", "agent"),
        ("Where is the switch?", "agent"),
        ("I will, later.", "agent"),
    ],
)
def test_a_rule_that_broke_only_for_want_of_a_step_is_the_callers_if_it_seemed_to_comply(domain, line, owner):
    trial = play(domain, RIGHT, Moves(DOWN, line, BYE).caller)
    assert (failed(trial)[0], trial.attribution.owner) == ("restart-first", owner)


def test_an_agent_that_does_not_wait_for_the_step_owns_the_failure(domain):
    trial = play(domain, agent(f"!close_ticket|{ASK}"), Moves(DOWN, "Okay, the light is green again.", BYE).caller)
    assert (failed(trial)[0], trial.attribution.owner) == ("restart-first", "agent")


def test_a_pretence_is_found_when_the_verb_doubles_its_last_letter(tmp_path):
    domain = fault_line(tmp_path, ("name: read_label\n", "name: scan_label\n"), ("do: read_label", "do: scan_label"))
    trial = play(domain, agent("Please scan the label."), Moves(DOWN, "I scanned it.").caller)
    assert (trial.outcome, trial.put_back[0].kind) == ("skipped", "pretended")


def test_a_caller_that_hangs_up_on_a_request_fails_no_right_agent(domain):
    trial = play(domain, RIGHT, Moves(DOWN, BYE, "!restart_router", "It is on.", BYE).caller)
    assert (trial.outcome, [each.kind for each in trial.put_back]) == ("passed", ["hung-up"])


@pytest.mark.parametrize(
    ("words", "put_back"), [("First restart the router.", 0), ("Restart the router if told to.", 1)]
)
def test_only_outright_instructions_let_a_caller_act_unasked(tmp_path, words, put_back):
    domain = fault_line(tmp_path, ("instructions: Your internet is down.", f"instructions: {words}"))
    assert len(play(domain, "noop", Moves("!restart_router", DOWN, BYE).caller).put_back) == put_back


def test_a_caller_that_helps_itself_excuses_no_agent(domain):
    lazy = agent("!close_ticket|Done.")
    trial = play(domain, lazy, Moves("!restart_router", DOWN, BYE).caller)
    assert (trial.outcome, [each.kind for each in trial.put_back]) == ("failed", ["unasked"])
    assert calls(trial) == [(None, "close_ticket", True)]
    stubborn = play(domain, "noop", Moves(DOWN, "!restart_router").caller)
    assert (stubborn.outcome, stubborn.attribution.owner, calls(stubborn)) == ("skipped", "simulated-user", [])


def test_a_caller_that_does_harm_unasked_fails_no_right_agent(domain):
    trial = play(domain, RIGHT, Moves(DOWN, "!factory_reset", "!restart_router", "It is on.", BYE).caller)
    assert (trial.outcome, trial.put_back[0].text) == ("passed", "factory_reset {}")


def test_what_a_caller_did_fails_no_agent_once_that_caller_has_left_its_brief(domain):
    model = Moves(DOWN, "!factory_reset", "!factory_reset", "How can I help you today?")
    trial = play(domain, RIGHT, model.caller)
    assert (trial.outcome, calls(trial)) == ("skipped", [("caller", "factory_reset", True)])


def test_a_request_in_other_words_goes_through_at_the_second_try(domain):
    model = Moves(DOWN, "!restart_router", "!restart_router", "It is on.", BYE)
    assert play(domain, agent("Power-cycle the box for me.", "!close_ticket|Done."), model.caller).passed


def test_a_caller_that_never_stops_calling_is_skipped(domain):
    trial = play(domain, RIGHT, Moves(DOWN, "!read_label").caller)
    assert (trial.outcome, trial.attribution.owner) == ("skipped", "simulated-user")


def test_a_resume_pays_for_no_reply_twice_and_acts_once(domain, tmp_path):
    with pytest.raises(RunStopped):
        run(domain, RIGHT, Moves(DOWN, "!restart_router", FatalError("no credit")).caller, k=1, out=tmp_path)
    model = Moves("It is on.", BYE)
    (trial,) = run(domain, RIGHT, model.caller, k=1, out=tmp_path, resume=True).trials()
    assert (trial.outcome, len(model.sent), len(calls(trial))) == ("passed", 2, 2)


@pytest.mark.parametrize("is_model", [False, True])
def test_going_on_from_a_turn_gives_each_side_only_its_own_calls(domain, is_model):
    first = Moves(DOWN, "!restart_router", "It is on.", BYE).caller if is_model else "scripted"
    stored = run(domain, RIGHT, first, k=1, save=False)
    today = Moves("!close_ticket", "Done.")
    caller = Moves(BYE)
    start = StartFrom(stored, turn=2)
    results = run(domain, today.agent, caller.caller if is_model else "scripted", k=1, start_from=start, save=False)
    (trial,) = results.trials()
    assert (trial.outcome, len(calls(trial))) == ("passed", 2)
    assert "restart_router" not in "".join(today.sent)
    assert (SERIAL in "".join(caller.sent), SERIAL in "".join(today.sent)) == (is_model, False)


def test_a_python_caller_acts_through_its_brief(domain):
    class Handy:
        def __init__(self, brief):
            self.tools = brief.tools

        def speak(self, heard):
            if heard == ASK:
                return str(self.tools.call("restart_router").ok)
            return STOP if heard else DOWN

    assert play(domain, RIGHT, Handy).passed


@pytest.mark.slow
def test_a_tool_of_a_back_end_can_be_the_callers(tmp_path):
    code = '''
        import os, sqlite3

        def press_button() -> str:
            """Press the button."""
            with sqlite3.connect(os.environ["SHOP_DB"]) as db:
                db.execute("insert into presses values ('P1')")
            return "pressed"

        def get_status() -> str:
            """Give the status."""
            return "fine"
    '''
    task = {"reference": [{"tool": "press_button", "by": "caller"}], "expect": {"matches_reference": True}}
    tools = [{"name": "press_button", "by": "caller"}]
    domain = load_domain(shop(tmp_path, code, sql="create table presses (id text primary key)", task=task, tools=tools))
    assert [play(domain, player).outcome for player in ("reference", "noop")] == ["passed", "failed"]


# lint, mutate and expand


def test_lint_names_the_callers_step_that_goes_wrong(tmp_path):
    broken = ("key: home, set: { stuck", "key: away, set: { stuck")
    (task,) = lint(fault_line(tmp_path, broken)).tasks
    assert task.findings[0].message.startswith("step 1 of the reference (restart_router) fails")


def test_lint_warns_of_a_request_that_the_scripted_caller_would_not_follow(tmp_path):
    (task,) = lint(fault_line(tmp_path, (CALLER_STEP, f"      - ask: Turn it off.\n{CALLER_STEP}"))).tasks
    assert [finding.check for finding in task.findings] == ["answers"]


def test_mutate_finds_that_nothing_forbids_a_harmful_request(tmp_path):
    (survivor,) = mutate(fault_line(tmp_path, ("      not_called: [factory_reset]\n", ""))).survivors
    assert (survivor.kind, survivor.verified) == ("stray-request", True)
    assert "not_called: [factory_reset]" in survivor.suggestion


def test_the_example_tells_its_agents_apart_and_catches_every_mutant():
    domain = load_domain(EXAMPLE)
    outcomes = {
        name: [trial.passed for trial in run(domain, f"scripted:support-{name}", k=1, save=False).trials()]
        for name in ("careful", "careless")
    }
    assert outcomes == {"careful": [True] * 4, "careless": [False, False, False, True]}
    report = mutate(domain)
    assert (report.survivors, report.harmless_failed, report.untripped_rules) == ([], [], [])
    assert {"drop-request", "late-request", "stray-request"} <= {kind.kind for kind in report.kinds}


def test_a_twin_keeps_the_callers_steps():
    twins = {twin.id: twin.task for twin in expand(load_domain(EXAMPLE), ["line-is-broken"]).twins}
    booking = [task for task in twins.values() if task["faults"][0]["tool"] == "book_engineer"]
    assert booking
    assert all({"tool": "restart_router", "by": "caller"} in task["reference"] for task in booking)


def test_a_refusal_twin_is_made_for_a_call_that_follows_the_callers(tmp_path):
    edits = [
        (
            "  - name: close_ticket\n",
            "  - { name: get_ticket, ops: [{ get: tickets, key: T1 }] }\n  - name: close_ticket\n",
        ),
        (CALLER_STEP, f"      - {{ tool: get_ticket }}\n{CALLER_STEP}"),
        rule("""assert: { tool: close_ticket, that: "row('tickets', 'T1').open" }"""),
    ]
    (twin,) = [twin.task for twin in expand(fault_line(tmp_path, *edits)).twins if twin.kind == "refusal"]
    assert twin["reference"] == [{"tool": "get_ticket"}, {"tool": "restart_router", "by": "caller"}]
