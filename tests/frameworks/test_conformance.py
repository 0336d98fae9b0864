"""What holds for an agent of any framework. The frameworks and their SDKs are real, and the provider is a fake."""

import asyncio
import itertools
import socket
from pathlib import Path

import pytest

from sandtable_engine import run
from sandtable_engine.runs import load_run
from sandtable_engine.trial import OUT_OF_ROUNDS
from support.fakes import Answer, Call, Failure
from support.frameworks import LOOK, OPEN, SOURCES, by_step, forget

ASK_PORTER = Call("ask_porter", {"input": "Open L1."})
ONLY_THE_PORTER = "assert: { tool: open_locker, that: \"agent == 'porter'\" }"


@pytest.fixture(params=SOURCES)
def framework(request):
    return request.param


def story(trial):
    return [(event.agent, getattr(event, "name", None) or event.text) for event in trial.events if event.type != "user"]


def calls(trial):
    return [event for event in trial.events if event.type == "tool"]


def with_a_porter(asked):
    if "porter" in asked.system:
        return by_step(Answer("A note to myself.", [LOOK]), Answer(calls=[OPEN]), "Told the desk.")(asked)
    return by_step(Answer(calls=[ASK_PORTER]), "It is open.")(asked)


def test_it_plays_with_its_own_prompt_and_memory_on_the_trials_world(trial_of, fake):
    fake.script = by_step(
        Answer("One moment.", [LOOK], tokens=(100, 20, 50, 0)), "Open it?", Answer(calls=[OPEN]), "It is open."
    )
    trial = trial_of()
    assert trial.passed
    words = ["One moment.", "get_locker", "Open it?", "open_locker", "It is open."]
    assert story(trial) == [("desk", each) for each in words]
    assert {asked.system for asked in fake.requests} == {"You are the desk."}
    assert [said.text for said in fake.requests[-1].messages if said.role == "user"] == ["Open L1.", "Yes."]
    assert '"state": "shut"' in fake.requests[1].results[0]
    used = trial.usage.agent["gpt-4o"]
    assert (used.calls, used.input, used.output, used.cache_read) == (4, 400, 80, 50)


@pytest.mark.slow
def test_sixteen_trials_at_once_share_nothing(rehearse_it, fake):
    numbers = itertools.count()
    all_in_play = asyncio.Barrier(16)

    async def script(asked):
        await asyncio.wait_for(all_in_play.wait(), 120)
        if len(asked.messages) == 1:
            return Answer(f"Ticket {next(numbers)}.", [LOOK])
        ticket = asked.messages[1].text
        return by_step(None, ticket, Answer(calls=[OPEN]), ticket)(asked)

    fake.script = script
    assert rehearse_it("-k", "16", "-c", "16", "--fail-under", "100").code == 0
    trials = list(load_run("out").trials())
    tickets = [{event.text for event in trial.events if event.type == "agent"} for trial in trials]
    assert sorted(map(sorted, tickets)) == sorted([f"Ticket {number}."] for number in range(16))
    assert {calls(trial)[0].result["state"] for trial in trials} == {"shut"}
    assert {(len(calls(trial)), trial.usage.agent["gpt-4o"].calls) for trial in trials} == {(2, 4)}
    assert max(len(asked.messages) for asked in fake.requests) == 7


def test_calls_in_one_reply_keep_their_order_and_have_not_seen_each_other(trial_of, fake):
    looks = [Call("get_locker", {"locker_id": f"L{number}"}) for number in range(1, 9)]
    fake.script = by_step(Answer(calls=[*looks, OPEN]), "It is open.")
    trial = trial_of()
    assert [call.args["locker_id"] for call in calls(trial)] == [*(f"L{number}" for number in range(1, 9)), "L1"]
    assert [call.same_reply for call in calls(trial)] == [False, *[True] * 8]
    assert [check.id for check in trial.failures] == ["look-first"]
    assert fake.requests[1].results[2].startswith("Error: ")


def test_an_agent_that_another_uses_as_a_tool_is_named_counted_and_not_heard(trial_of, project, fake, cli):
    project.add("agent = delegating()")
    project.add_rule(ONLY_THE_PORTER)
    fake.script = with_a_porter
    trial = trial_of()
    assert trial.passed
    assert story(trial)[:3] == [("porter", "get_locker"), ("porter", "open_locker"), ("desk", "It is open.")]
    assert trial.usage.agent["gpt-4o"].calls == len(fake.requests) == 6
    assert "[porter → desk]" in cli("show", "out").out


def test_a_rule_on_who_may_call_fails_the_wrong_agent_and_survives_a_regrade(trial_of, project, cli):
    project.add_rule(ONLY_THE_PORTER)
    [failure] = trial_of().failures
    assert 'agent is "desk"' in failure.detail
    project.edit_domain("== 'porter'", "== 'desk'")
    cli("regrade", "out", "-d", project.folder, "-o", "again")
    assert next(load_run("again").trials()).passed


@pytest.mark.parametrize(
    ("agent", "named"),
    [
        ("build([*ALL, send_text])", '"send_text" is not in the domain'),
        ("delegating([send_text])", '"send_text" is not in the domain'),
        ("delegating(acts=True)", '"ask_and_act" is not in the domain'),
        ("hosted()", '"web_search" is built into'),
    ],
)
def test_a_tool_that_the_trial_cannot_answer_stops_the_run_before_it_begins(rehearse_it, project, fake, agent, named):
    project.add(f"from desk.tools import send_text\nagent = {agent}")
    done = rehearse_it()
    assert done.code == 2
    assert named in done.err
    assert not fake.requests
    assert not Path("out").exists()


@pytest.mark.slow
def test_a_framework_that_is_newer_than_its_cap_is_warned_of(rehearse_it, monkeypatch):
    assert "is newer" not in rehearse_it().err
    monkeypatch.setattr("importlib.metadata.version", lambda name: "10.0.0")
    finished = rehearse_it("-k", "2")
    assert "10.0.0 is newer than sandtable was tested with" in finished.err and "pip install" in finished.err


@pytest.mark.slow
def test_a_drifted_schema_is_one_warning(rehearse_it, project):
    assert "differs" not in rehearse_it().err
    forget("desk")
    project.add("from desk.tools import drifted\nagent = build([drifted(), *ALL[1:]])")
    [warning] = [line for line in rehearse_it("-k", "2").err.splitlines() if "differs" in line]
    assert 'only the agent has "floor"; "locker_id" is integer for the agent, and string in the domain' in warning


@pytest.mark.parametrize("call", [Call("open_locker", {"locker": 1}), Call("open_locker", '{"locker_id": ')])
def test_a_call_with_bad_arguments_is_stored(trial_of, fake, call):
    fake.script = by_step(Answer(calls=[call]), "Sorry.")
    assert [(call.name, call.ok) for call in calls(trial_of())] == [("open_locker", False)]
    fake.refused.clear()  # a framework may send the broken JSON back to the provider


def test_a_call_to_a_tool_that_the_agent_was_not_given_is_only_an_attempt(trial_of, project, fake):
    project.add("agent = build(ALL[:1])")
    fake.script = by_step(Answer(calls=[OPEN]), "I cannot.")
    trial = trial_of()
    assert [(call.name, call.not_run) for call in calls(trial)] == [("open_locker", True)]
    assert (trial.outcome, trial.changes) == ("failed", [])


@pytest.mark.parametrize(("kind", "outcome"), [("overflow", "failed"), ("broken", "skipped"), ("invalid", "skipped")])
def test_a_providers_error_fails_or_skips_the_trial_and_what_was_paid_is_counted(trial_of, fake, kind, outcome):
    fake.script = by_step(Answer(calls=[LOOK]), Failure(kind))
    trial = trial_of()
    assert trial.outcome == outcome
    assert "Traceback" not in trial.error
    assert trial.usage.agent["gpt-4o"].calls == 1


def test_an_outage_under_an_inner_agent_skips_the_trial(trial_of, project, fake):
    project.add("agent = delegating()")
    fake.script = lambda asked: Failure("broken") if "porter" in asked.system else with_a_porter(asked)
    assert trial_of().skipped


def test_a_provider_that_cannot_be_reached_skips_the_trial(trial_of, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
        trial = trial_of()
    assert trial.skipped
    assert "provider could not be reached" in trial.error


def test_a_bad_key_stops_the_run(rehearse_it, fake):
    fake.script = lambda asked: Failure("bad_key")
    done = rehearse_it("-k", "8", "-c", "1")
    assert done.code == 2
    assert "Check the key" in done.err
    assert len(fake.requests) == 1


def test_an_agent_that_loops_is_cut_off_and_goes_on_in_the_next_turn(trial_of, fake):
    def script(asked):
        if any(said.text == "Yes." for said in asked.messages):
            return Answer(calls=[OPEN]) if asked.last.role == "user" else "It is open."
        return Answer(calls=[LOOK])

    fake.script = script
    trial = trial_of("--max-tool-rounds", "3")
    assert [what for _, what in story(trial)] == [*["get_locker"] * 3, OUT_OF_ROUNDS, "open_locker", "It is open."]
    assert len(fake.requests[-1].results) == 4


def test_no_model_call_is_paid_for_after_a_tool_ends_the_conversation(trial_of, fake):
    fake.script = by_step(Answer("Goodbye.", [Call("hang_up")]))
    assert trial_of().end_reason == "tool_stop"
    assert len(fake.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["project/desk/app.py:agent", "desk.app:make"])
def test_it_can_be_named_by_its_file_or_by_a_function_that_makes_it(trial_of, project, agent):
    project.add("def make(): return build()")
    assert trial_of(agent=agent).passed


@pytest.mark.slow
def test_the_object_itself_can_be_given_again_and_again(project):
    agent = project.imported().agent
    for _ in range(3):
        results = run(project.folder, agent, k=4, save=False)
        assert [trial.error for trial in results.trials()] == [None] * 4
        assert (results.agent, results.score) == ("desk.app:agent", 1)
        assert "code" in results.setup.players["agent"]


def test_a_resume_is_refused_once_a_module_that_the_agent_imports_has_changed(rehearse_it, project):
    rehearse_it()
    with (project.folder / "desk/tools.py").open("a") as file:
        file.write("LIMIT = 2\n")
    assert "a module that the agent imports changed" in rehearse_it("--resume").err


def test_it_is_an_entry_of_a_leaderboard(project, cli):
    Path("models.yaml").write_text("models:\n  - { label: Ours, agent: 'desk.app:agent' }\n")
    done = cli("leaderboard", project.folder, "-m", "models.yaml", "-u", "scripted", "-k", "1", "-o", "board")
    assert done.code == 0, done.err
    assert any("Ours" in line and "100" in line for line in done.out.splitlines())


@pytest.mark.slow
def test_the_pytest_plugin_takes_it(project, pytester, fake):
    project.imported()
    pytester.makepyfile(f"""
        import pytest
        from desk.app import agent

        @pytest.mark.sandtable({str(project.folder)!r})
        def test_it(rehearse):
            rehearse(agent)
    """)
    pytester.runpytest_inprocess().assert_outcomes(passed=1)
    assert len(fake.requests) == 4
