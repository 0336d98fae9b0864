"""What the migration page says of `serve`. Tokens and requests that are not understood have tests of their own."""

import pytest

from sandtable_adapters.server import Service
from sandtable_engine.runs import load_run
from sandtable_spec import load_domain
from support.served import SPEECH_RULES, post, write_shop
from support.voice import Vapi

LOOK = ("get_order", {"id": "A1"})
REFUND = ("refund", {"id": "A1", "amount": 45})


@pytest.fixture
def service(cli, tmp_path):
    return Service(load_domain(write_shop(tmp_path)), port=0)


def open_session(service, task, *calls):
    session = post(f"{service.url}/sessions", {"task": task}).json
    for name, arguments in calls:
        post(f"{session['url']}/tools/{name}", arguments)
    return session


def end(service, session):
    return post(f"{service.url}/sessions/{session['id']}/end")


def test_with_no_session_and_no_task(service):
    with service:
        assert post(f"{service.url}/tools/get_order", LOOK[1]).status == 404
        answer = Vapi(service.url, "call-1").play("user: Refund it.", REFUND, "agent: Done.").hang_up().json
    assert (answer["task"], answer["violations"], "failed" in answer) == ("no-task", ["look-first"], False)


def test_a_fault_on_the_webhook_and_a_second_end(service):
    with service:
        session = open_session(service, "flaky")
        answer = post(session["webhook"], {"name": LOOK[0], "args": LOOK[1]})
        assert (answer.status, "429" in answer.json["error"]) == (200, True)
        assert [end(service, session).status for _ in range(2)] == [200, 404]


def test_a_secret_cannot_be_kept_without_a_transcript(tmp_path):
    with Service(load_domain(write_shop(tmp_path, SPEECH_RULES)), tmp_path / "out", port=0) as service:
        answer = end(service, open_session(service, None, LOOK)).json
    assert answer["skipped"]
    assert "pin" in [doubt.id for trial in service.results.trials() for doubt in trial.could_not_tell]


def test_what_is_stored_and_when(service):
    with service:
        for task in ("refund", "refund", "flaky"):
            end(service, open_session(service, task, LOOK, REFUND))
        open_session(service, "refund", LOOK)
        assert not (service.folder.path / "results.json").exists()
        assert len(list(load_run(service.folder.path).trials())) == 3
    results = load_run(service.folder.path)
    assert results.tasks[0].trials.outcomes == ["passed", "passed", "skipped"]
    assert (results.k, results.agent, service.folder.path.name.endswith("-shop")) == (1, "external", True)
