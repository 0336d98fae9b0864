"""What `run` takes: typed keywords, and a caller written in Python."""

import asyncio
import inspect
import threading
from dataclasses import fields

import pytest

from sandtable_engine import STOP, arun, run
from sandtable_engine.runs import RunConfig
from sandtable_pytest.rehearsal import RehearsalSettings
from sandtable_spec import SandtableError
from sandtable_spec.domain import parse_domain
from sandtable_spec.results import Tokens
from support.domains import shop


class Echo:
    async def reply(self, message):
        return f"You said: {message}"


class SyncCaller:
    def __init__(self, brief):
        self.lines = iter(brief.script)

    def speak(self, heard):
        return next(self.lines, STOP)


class AsyncCaller(SyncCaller):
    async def speak(self, heard):
        return super().speak(heard)


async def async_factory(brief):
    return SyncCaller(brief)


def only_trial(user, agent=Echo):
    (trial,) = run(parse_domain(shop()), agent, user, save=False).trials()
    return trial


def test_every_setting_is_a_named_typed_keyword_of_run_arun_and_rehearse():
    parameters = inspect.signature(run).parameters
    assert parameters == inspect.signature(arun).parameters
    assert all(parameter.annotation is not parameter.empty for parameter in parameters.values())
    keywords = {name: each.annotation for name, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
    assert keywords.keys() == {field.name for field in fields(RunConfig)} | {"out", "resume", "save", "on_progress"}
    for of_a_whole_run in ("tasks", "failed", "start_from", "fail_under", "fail_on_regression", "exact_score"):
        del keywords[of_a_whole_run]
    assert keywords == RehearsalSettings.__annotations__


def test_run_hands_every_keyword_to_arun(monkeypatch):
    async def given(domain, agent, user, **keywords):
        return keywords

    keywords = {name: object() for name in list(inspect.signature(arun).parameters)[3:]}
    monkeypatch.setattr("sandtable_engine.api.arun", given)
    assert run("shop", Echo, **keywords) == keywords


def test_mistyped_keyword_is_refused_by_run_itself():
    with pytest.raises(TypeError, match=r"^run\(\) got an unexpected keyword argument 'trials'"):
        run("shop", Echo, trials=2)


@pytest.mark.parametrize("user", [SyncCaller, AsyncCaller, async_factory, lambda brief: AsyncCaller(brief)])
def test_caller_class_or_factory_can_play_the_script_to_a_pass(user):
    trial = only_trial(user, agent="reference")
    assert trial.passed and trial.end_reason == "user_stop"
    assert trial.turns == only_trial("scripted", agent="reference").turns


def test_caller_hears_the_agent_and_its_usage_is_counted():
    heard_so_far = []

    class Brief:
        def __init__(self, brief):
            brief.record_usage("tiny", Tokens(calls=1, input=7))

        def speak(self, heard):
            heard_so_far.append(heard)
            return STOP if heard else "Hello."

    results = asyncio.run(arun(parse_domain(shop()), Echo, Brief, save=False))
    assert heard_so_far == [None, "You said: Hello."]
    assert results.user == "Brief" and results.usage.user["tiny"].input == 7


def test_sync_caller_keeps_to_one_thread_which_ends_with_its_trial():
    threads = []

    class Closing:
        def __init__(self):
            threads.append(threading.current_thread())

        def speak(self, heard):
            threads.append(threading.current_thread())
            return STOP

        def close(self):
            threads.append(threading.current_thread())

    only_trial(Closing)
    assert len(threads) == 3 and len(set(threads)) == 1
    threads[0].join(10)
    assert not threads[0].is_alive()


def test_resume_plays_a_task_again_once_a_script_that_the_caller_may_read_has_changed(tmp_path):
    def with_script(*lines):
        return parse_domain(shop(task={"user": {"instructions": "Talk.", "script": list(lines)}}))

    run(with_script("Hello."), Echo, SyncCaller, out=tmp_path)
    assert run(with_script("Hello."), Echo, SyncCaller, out=tmp_path, resume=True, k=2).graded == 2
    assert not (tmp_path / "earlier").exists()
    again = run(with_script("Goodbye."), Echo, SyncCaller, out=tmp_path, resume=True, k=2)
    assert again.graded == 2 and (tmp_path / "earlier" / again.run_id / "results.json").exists()


class Raises:
    def speak(self, heard):
        raise ValueError("lost for words")


class ReturnsNothing:
    def speak(self, heard):
        pass


@pytest.mark.parametrize(
    ("user", "why"),
    [(Raises, "lost for words"), (ReturnsNothing, "`speak` must return text"), (lambda: 3, "has no `speak` method")],
)
def test_broken_caller_skips_the_trial_and_is_not_blamed_on_the_agent(user, why):
    trial = only_trial(user)
    assert trial.skipped and trial.error.startswith("The caller could not go on") and why in trial.error


@pytest.mark.parametrize(
    ("user", "why"),
    [
        (Raises(), "Give the class Raises, not an instance of it"),
        (Echo, "Echo is not a caller: it has no `speak` method"),
        (None, "neither a class nor a function"),
        (lambda brief, more: None, "is built with the brief alone"),
    ],
)
def test_what_is_no_caller_is_refused_before_any_trial(user, why):
    with pytest.raises(SandtableError, match=why):
        only_trial(user)
