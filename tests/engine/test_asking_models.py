"""The retry layer, on a clock that does not make the tests wait."""

import asyncio
import selectors

import pytest

from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import (
    Reply,
    Request,
    TransientError,
    ask,
    ask_json,
    public_url,
    retry,
    url_secrets,
)


class Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        Skipping.now += (timeout or 0) + 1e-6
        return super().select(0)


class SkippingLoop(asyncio.SelectorEventLoop):
    def time(self):
        return Skipping.now


class Scripted:
    name = spec = "model"

    def __init__(self, script, endpoint="here"):
        self.script, self.endpoint, self.times = script, endpoint, []

    async def complete(self, request):
        self.times.append(Skipping.now)
        answer = self.script(len(self.times))
        if isinstance(answer, Exception):
            raise answer
        return Reply(answer) if isinstance(answer, str) else answer

    def ask(self):
        return ask(self, Request(""), lambda *_: None)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(Skipping, "now", 0.0)
    monkeypatch.setattr(retry, "monotonic", lambda: Skipping.now)
    with asyncio.Runner(loop_factory=lambda: SkippingLoop(Skipping())) as runner:
        yield runner.run


def test_a_wait_holds_every_trial_on_that_endpoint_and_no_other(run):
    limited = Scripted(lambda n: TransientError("429", "limited", retry_after=2) if n == 1 else "ok")
    neighbour, stranger = Scripted(lambda n: "ok"), Scripted(lambda n: "ok", "elsewhere")

    async def all_three():
        await asyncio.gather(limited.ask(), neighbour.ask(), stranger.ask())

    run(all_three())
    assert limited.times[1] >= 2 and neighbour.times[0] >= 2 and stranger.times[0] < 0.01


def test_after_a_shared_wait_every_trial_gets_its_turn(run):
    class Slow(Scripted):
        async def complete(self, request):
            await asyncio.sleep(0.001)
            return await super().complete(request)

    model = Slow(lambda n: "ok" if n % 5 else TransientError("429", "limited", retry_after=1))

    async def trial():
        for _ in range(10):
            await model.ask()

    async def all_trials():
        await asyncio.gather(*(trial() for _ in range(50)))

    run(all_trials())
    assert Skipping.now < 20


def test_a_limit_that_lasts_a_minute_loses_no_trial(run):
    model = Scripted(lambda n: TransientError("429", "limited") if Skipping.now < 60 else "ok")
    assert run(model.ask()).text == "ok" and len(model.times) < 20


@pytest.mark.parametrize("retry_after", [None, 20, 86_400])
def test_a_limit_that_never_lifts_stops_the_run(run, retry_after):
    with pytest.raises(FatalError, match="Resume"):
        run(Scripted(lambda n: TransientError("429", "limited", retry_after)).ask())
    assert Skipping.now < 120


def test_an_endpoint_that_is_down_costs_seconds_once_and_then_next_to_nothing(run):
    model = Scripted(lambda n: TransientError("refused", "unavailable"))
    for _ in range(100):
        with pytest.raises(PlayError, match="refused"):
            run(model.ask())
    assert Skipping.now < 16


def test_a_conversation_under_way_outlasts_a_restart_of_the_server(run):
    model = Scripted(lambda n: TransientError("refused", "unavailable") if n > 1 and Skipping.now < 45 else "ok")
    assert [run(model.ask()).text for _ in range(2)] == ["ok", "ok"]


def test_a_request_that_always_breaks_the_server_is_given_up_soon(run):
    model = Scripted(lambda n: TransientError("500", "failed") if n > 1 else "ok")
    run(model.ask())
    with pytest.raises(PlayError, match="9 tries"):
        run(model.ask())
    assert Skipping.now < 7


@pytest.mark.parametrize("text", ['{"n": 1}', 'Here:\n```JSON\r\n{"n": 1}\n```\nUse {it}.', 'Sure! {"n": 1} Bye.'])
def test_json_is_found_in_a_fence_or_in_prose(run, text):
    assert run(ask_json(Scripted(lambda n: text), Request(""), lambda *_: None)) == {"n": 1}


def test_an_unusable_answer_is_asked_for_once_more_and_both_are_counted(run):
    def positive(data):
        if data["n"] < 2:
            raise ValueError("too small")
        return data["n"]

    used = []
    model = Scripted(lambda n: f'{{"n": {n}}}')
    assert run(ask_json(model, Request(""), lambda *call: used.append(call), positive)) == 2
    assert len(used) == 2


@pytest.mark.parametrize(
    ("answer", "named", "calls"),
    [
        (Reply('{"n": 1}', stop="cut_off"), "cut off", 1),
        (Reply("", stop="refused"), "refused", 1),
        ('```\n{"n": 1}\n```\n```\n{"n": 2}\n```', "not JSON", 2),
        ('{"n": NaN}', "not JSON", 2),
    ],
)
def test_no_json_is_an_error_that_says_why(run, answer, named, calls):
    model = Scripted(lambda n: answer)
    with pytest.raises(PlayError, match=named):
        run(ask_json(model, Request(""), lambda *_: None))
    assert len(model.times) == calls


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://me:secret@h:1/v1?key=secret&b=secret#secret", "https://me@h:1/v1?key=&b="),
        ("https://secret@h/v1?secret", "https://h/v1"),
        ("https://me:se@cret@h", "https://me@h"),
    ],
)
def test_a_stored_url_holds_no_secret(url, stored):
    assert public_url(url) == stored
    assert {"secret", "se@cret"} & set(url_secrets(url))
