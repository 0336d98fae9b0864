"""`-c auto` against endpoints that allow only so many requests at once. The benchmark measures its speed."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web

from sandtable_engine import arun, load_run, run
from sandtable_spec import SandtableError
from support.domains import shop, write_domain
from support.fakes import MODELS, Failure
from support.judging import fair_judge, stored, trials_in

CHAT = {"id": "chat", "user": {"instructions": "Chat.", "script": ["Hello.", "Go on."]}}


class Limited:
    """A script for the fake that answers 429 past `places` requests at once."""

    def __init__(self, places, answer=lambda asked: "Very well.", seconds=0.05):
        self.places = places
        self.answer = answer
        self.seconds = seconds
        self.under_way = 0
        self.most = 0
        self.answered = 0
        self.refused = 0

    async def __call__(self, asked):
        if self.under_way >= self.places:
            self.refused += 1
            return Failure("rate_limit")
        self.under_way += 1
        self.most = max(self.most, self.under_way)
        await asyncio.sleep(self.seconds)
        self.under_way -= 1
        self.answered += 1
        return self.answer(asked)


@pytest.fixture
def domain(cli):
    return write_domain("shop", shop(tasks=[CHAT]))


def play(cli, *flags, agent=MODELS["chat"]):
    return cli("run", "shop", "-a", agent, "-u", "scripted", "-o", "run", "--no-html", *flags)


@pytest.mark.slow
def test_run_grows_past_its_first_limit_and_skips_nothing(cli, fake, domain):
    fake.script = endpoint = Limited(12, seconds=0.2)
    assert play(cli, "-k", 40, "-c", "auto").code == 0
    assert load_run("run").graded == 40
    assert (endpoint.most, endpoint.answered) == (12, 80)


@pytest.mark.slow
def test_run_backs_off_from_an_endpoint_that_bears_little(cli, fake, domain):
    fake.script = endpoint = Limited(2, seconds=0.02)
    assert play(cli, "-k", 30, "-c", "AUTO").code == 0
    assert endpoint.answered == 60
    assert endpoint.refused < 30


@pytest.mark.slow
def test_wait_for_a_place_is_no_part_of_the_agents_latency(fake, domain):
    fake.script = Limited(1, seconds=0.05)
    results = run(domain, MODELS["chat"], k=8, concurrency="auto", save=False)
    turns = [event.latency_ms for trial in results.trials() for event in trial.events if event.type == "agent"]
    assert len(turns) == 16
    assert sum(turns) < results.duration_ms * 3  # with the waits, it would be about 7 times


@pytest.mark.slow
def test_leaderboard_takes_auto(cli, fake, domain):
    fake.script = endpoint = Limited(3, seconds=0.02)
    models = [{"label": wire, "agent": MODELS[wire]} for wire in ("chat", "messages")]
    Path("models.json").write_text(json.dumps({"models": models}))
    done = cli("leaderboard", "shop", "-m", "models.json", "-u", "scripted", "-k", 8, "-c", "auto", "-o", "board")
    assert done.code == 0, done.err
    assert endpoint.answered == 32


@pytest.mark.slow
def test_judge_takes_auto(cli, fake):
    cli("init", "--example", "freight", "-o", "freight")
    cli("run", "freight", "-a", "scripted:careful", "-u", "scripted", "-o", "run", "--no-html")
    fake.script = endpoint = Limited(3, fair_judge, seconds=0.02)
    assert cli("judge", "run", "-d", "freight", "--no-html", "-c", "auto").code == 0
    assert endpoint.refused < endpoint.answered
    assert all(trial["judged"] for trial in trials_in(stored()))


@pytest.mark.slow
def test_pytest_fixture_takes_auto(pytester, fake):
    fake.script = endpoint = Limited(2, seconds=0.02)
    write_domain(pytester.path / "shop", shop(tasks=[CHAT]))
    pytester.makepyfile(f"""
        import pytest

        @pytest.mark.sandtable("shop")
        def test_chat(rehearse):
            assert rehearse({MODELS["chat"]!r}, k=8, concurrency="auto").graded == 8
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert endpoint.answered == 16


@pytest.mark.parametrize(("concurrency", "skipped"), [("auto", 0), (8, 1)])
def test_http_agents_429_is_tried_again_only_at_auto(domain, concurrency, skipped):
    refusals = [web.Response(status=429, text="Too many.")]

    async def step(request):
        await request.read()
        if refusals:
            return refusals.pop()
        return web.json_response({"reply": "Very well.", "tool_calls": []})

    async def serve_and_play():
        runner = web.ServerRunner(web.Server(step, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        try:
            url = f"http://127.0.0.1:{runner.addresses[0][1]}/step"
            return await arun(domain, url, k=8, concurrency=concurrency, save=False)
        finally:
            await runner.cleanup()

    assert asyncio.run(serve_and_play()).skipped == skipped


def test_python_agent_is_played_four_at_once_with_a_notice(cli, domain):
    Path("agent.py").write_text("class Agent:\n    def reply(self, message):\n        return 'Very well.'\n")
    done = play(cli, "-c", "auto", agent="agent.py")
    assert done.code == 0
    assert "plays 4 trials at once" in " ".join(done.err.split())


@pytest.mark.parametrize("concurrency", [4, 32, "auto"])
def test_cap_on_cost_is_passed_by_less_than_a_trial(cli, fake, domain, concurrency):
    """A model call costs a cent, so a trial costs two."""
    fake.script = endpoint = Limited(64, seconds=0.005)
    Path("prices.json").write_text(json.dumps({"gpt-4o": {"input": 100, "output": 0}}))
    assert play(cli, "-k", 100, "-c", concurrency, "--prices", "prices.json", "--max-cost", 0.49).code == 2
    results = load_run("run")
    assert (results.graded, results.part_played, endpoint.answered) == (25, [], 50)


@pytest.mark.parametrize("flags", [["-c", "0"], ["-c", "many"], ["-c", "1.5"], ["-c", "auto", "--serve"]])
def test_bad_concurrency_is_refused(cli, domain, flags):
    done = play(cli, *flags, agent="noop")
    assert done.code == 2
    assert "-c takes a number" in done.err


def test_python_api_refuses_another_word(domain):
    with pytest.raises(SandtableError, match='or "auto"'):
        run(domain, "noop", concurrency="many")
