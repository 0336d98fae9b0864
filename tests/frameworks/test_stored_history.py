"""A framework's agent goes on from a stored conversation."""

import pytest

from sandtable_engine.runs import load_run
from support.fakes import Answer, Call, in_order
from support.frameworks import LOOK, SOURCES


@pytest.fixture(params=SOURCES)
def framework(request):
    return request.param


@pytest.mark.slow
def test_its_model_is_sent_what_it_was_sent_in_the_whole_trial(rehearse_it, fake):
    rehearse_it()
    whole = fake.requests[2]
    del fake.requests[:]
    done = rehearse_it("--from", "out", "--turn", "2", "-o", "part")
    assert next(load_run("part").trials()).passed, done
    assert len(fake.requests) == 2
    assert fake.requests[0].system == whole.system
    for again, then in zip(fake.requests[0].messages, whole.messages, strict=True):
        assert (again.role, again.text) == (then.role, then.text)
        assert [call.name for call in again.calls] == [call.name for call in then.calls]


@pytest.mark.slow
def test_turns_in_which_it_delegated_are_refused(rehearse_it, project, fake):
    project.add("agent = delegating()")
    ask = Answer(calls=[Call("ask_porter", {"input": "Look at L1."})])
    fake.script = in_order(ask, Answer(calls=[LOOK]), "It is shut.")
    rehearse_it()
    del fake.requests[:]
    done = rehearse_it("--from", "out", "--turn", "2", "-o", "part")
    assert done.code == 2
    assert "several agents acted in them" in done.err
    assert not fake.requests
