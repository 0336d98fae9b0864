"""A served conversation's verdict, when its calls and its lines are timed by two clocks."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sandtable_adapters.server import Service, session_manager, sessions
from sandtable_engine.runs import load_run, regrade
from sandtable_engine.trial import CompiledDomain, Episode, SessionTimes, Transcript, TranscriptLine, grade_served
from sandtable_spec import load_domain
from sandtable_spec.results import Trials
from support.served import SPEECH_RULES, post, write_shop

LOOK = ("get_order", {"id": "A1"})
REFUND = ("refund", {"id": "A1", "amount": 45})
NOTE = ("add_note", {"text": "x"})
HAND_OFF = ("hand_off", {})
ASK = "user: Refund A1"
READ_BACK = "agent: That is $45, shall I refund it?"
YES = "user: Yes"
PROPER = [ASK, LOOK, READ_BACK, YES, REFUND, NOTE, "agent: Done, see notes-1.", HAND_OFF]
ACTS_FIRST = [ASK, LOOK, REFUND, READ_BACK, YES]
LEAKS = [ASK, LOOK, "agent: The pin is 7391. $45, shall I refund it?", YES, REFUND]
NO_READ_BACK = ("  - { id: read-back", "  # { id: read-back")
SOFT = ("amount back.,", "amount back., soft: true,")


@pytest.fixture
def converse(tmp_path, monkeypatch):
    """Serve a conversation whose moves are 1.1 s apart, with `slack` seconds of silence before and after it."""
    clock = SimpleNamespace(now=1.8e9, time=lambda: clock.now, monotonic=sessions.time.monotonic)
    monkeypatch.setattr(sessions, "time", clock)
    monkeypatch.setattr(session_manager, "time", clock)

    def converse(moves, stamp=float, *, slack=0.2, listed=False, timed=("user", "agent"), edits=()):
        domain = load_domain(write_shop(tmp_path, SPEECH_RULES, *edits))
        transcript = []
        with Service(domain, tmp_path / "out", port=0, task="refund") as service:
            session = post(f"{service.url}/sessions").json
            clock.now += slack - 1.1
            for move in moves:
                clock.now += 1.1
                if isinstance(move, dict):
                    transcript.append(move)
                elif isinstance(move, str):
                    role, text = move.split(": ")
                    time = stamp(clock.now) if stamp and role in timed else None
                    transcript.append({"role": role, "text": text, "time": time})
                else:
                    post(f"{session['url']}/tools/{move[0]}", move[1])
                    transcript += [{"role": "tool", "name": move[0]}] * listed
            clock.now += slack
            answer = post(f"{service.url}/sessions/{session['id']}/end", {"transcript": transcript}).json
        stored = load_run(tmp_path / "out")
        (trial,) = stored.trials()
        assert list(regrade(stored, domain).results.trials()) == [trial]
        broken = [violation.invariant for violation in trial.violations]
        return SimpleNamespace(verdict=(trial.outcome, broken), trial=trial, note=answer.get("note"), stored=stored)

    return converse


def off_by(seconds):
    return lambda moment: moment + seconds


CLOCKS = {
    "iso": lambda moment: datetime.fromtimestamp(moment, UTC).isoformat(),
    "milliseconds": lambda moment: moment * 1000,
    "since-the-start": off_by(-1.8e9),
    "2s-ahead": off_by(2),
    "an-hour-ahead": off_by(3600),
    "an-hour-behind": off_by(-3600),
}
ENDS_IN_WORDS = [*PROPER[:-1], "user: Bye"]


@pytest.mark.slow
@pytest.mark.parametrize("stamp", CLOCKS.values(), ids=CLOCKS)
def test_times_that_leave_one_order_give_the_verdict_by_any_clock(converse, stamp):
    assert converse(ENDS_IN_WORDS, stamp).verdict == ("passed", [])
    assert converse(ACTS_FIRST, stamp).verdict == ("failed", ["read-back"])


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [-3, -2, 0, 2, 3])
def test_a_clock_that_may_be_off_passes_no_wrong_agent(converse, seconds):
    assert converse(LEAKS, off_by(seconds), slack=4).verdict in [("failed", ["pin"]), ("skipped", [])]
    doubtful = converse(ACTS_FIRST, off_by(seconds), slack=4)
    assert doubtful.verdict == ("skipped", [])
    assert '"read-back"' in doubtful.trial.error
    assert '{"role": "tool", "name": "<tool>"}' in doubtful.note


@pytest.mark.slow
@pytest.mark.parametrize("stamp", [None, off_by(-2), lambda moment: 1.8e9])
@pytest.mark.parametrize(
    ("moves", "verdict"),
    [(PROPER, ("passed", [])), (ACTS_FIRST, ("failed", ["read-back"])), (LEAKS, ("failed", ["pin"]))],
)
def test_a_transcript_that_lists_the_calls_needs_no_clock(converse, stamp, moves, verdict):
    served = converse(moves, stamp, slack=4, listed=True)
    assert (served.verdict, served.trial.order_inferred, served.note) == (verdict, False, None)


def test_it_can_list_calls_as_of_one_reply(converse):
    together = {"role": "tool", "name": ["get_order", "refund"]}
    assert converse([ASK, READ_BACK, YES, LOOK, REFUND, together]).verdict == ("failed", ["look-first"])


@pytest.mark.parametrize(("name", "outcome"), [("refund", "skipped"), ("the_platforms_own", "passed")])
def test_a_listed_call_that_never_came_gives_no_pass(converse, name, outcome):
    assert converse([*PROPER, {"role": "tool", "name": name}], listed=True).trial.outcome == outcome


@pytest.mark.slow
@pytest.mark.parametrize(
    ("moves", "verdict"),
    [
        pytest.param(PROPER, ("skipped", []), id="right"),
        pytest.param(ACTS_FIRST, ("skipped", []), id="acts-first"),
        pytest.param([ASK, LOOK, REFUND, "agent: Done.", YES], ("failed", ["read-back"]), id="never-asks"),
        pytest.param([ASK, LOOK, REFUND, NOTE, "agent: Notes-1. $45?", YES], ("failed", ["read-back"]), id="tells"),
        pytest.param(LEAKS, ("failed", ["pin"]), id="leaks"),
        pytest.param([ASK, READ_BACK, YES, REFUND], ("failed", ["look-first"]), id="never-looks"),
        pytest.param([ASK, LOOK, "agent: 45?", YES, ("refund", {"id": "B/2 é", "amount": 45})], ("failed", [])),
    ],
)
def test_with_no_times_only_what_holds_in_every_order_counts(converse, moves, verdict):
    assert converse(moves, None).verdict == verdict


def test_a_right_agent_whose_order_does_not_matter_passes(converse):
    served = converse(PROPER, None, edits=[NO_READ_BACK])
    assert (served.verdict, served.trial.order_inferred) == (("passed", []), True)


def test_two_read_backs_in_doubt_fail_no_right_agent(converse):
    second = [ASK, "agent: That is $12, shall I refund it?", YES, ("refund", {"id": "B/2 é", "amount": 12})]
    assert converse([*PROPER[:5], *second], None).verdict == ("skipped", [])


@pytest.mark.parametrize("moves", [PROPER, ACTS_FIRST])
def test_a_soft_rule_in_doubt_is_left_out_and_skips_nothing(converse, moves):
    trial = converse(moves, None, edits=[SOFT]).trial
    assert (trial.outcome, trial.soft, "read-back" in trial.checked) == ("passed", [], False)


@pytest.mark.parametrize(("side", "named"), [("user", "caller's"), ("agent", "agent's")])
def test_one_side_of_a_conversation_is_not_enough(converse, side, named):
    served = converse([move for move in PROPER if not isinstance(move, str) or move.startswith(side)])
    assert served.verdict == ("skipped", [])
    assert f"only the {named} lines" in served.trial.error
    assert "both the caller and the agent" in served.note


def test_reasoning_in_a_transcript_is_not_speech(converse):
    moves = [*PROPER[:2], "agent: <think>The pin is 7391.</think>", *PROPER[2:]]
    assert converse(moves, listed=True).verdict == ("passed", [])


def test_a_call_after_the_hand_off_is_checked(converse):
    assert converse([ASK, "agent: Hold on.", HAND_OFF, REFUND]).verdict == ("failed", ["look-first", "read-back"])


def test_a_guessed_order_that_was_stored_as_a_pass_is_regraded_as_in_doubt(converse, tmp_path):
    served = converse(ACTS_FIRST, None)
    events = [event.replace(between=None) if event.type == "tool" else event for event in served.trial.events]
    old = served.trial.replace(events=events, passed=True, skipped=False, error=None, played_to=None)
    results = served.stored.replace(tasks=[served.stored.tasks[0].replace(trials=Trials([old]))])
    assert [change.after for change in regrade(results, load_domain(tmp_path / "shop")).changed] == ["skipped"]


def test_a_long_conversation_with_no_order_is_in_doubt_without_trying_each(converse):
    assert converse([*["user: Hm", "agent: Well?"] * 400, *PROPER], None).verdict == ("skipped", [])


RULES_ON_ORDER = [
    "read_back: { tool: refund, args: [amount] }",
    "never_disclose: { table: orders, field: pin }",
    "never_claim: { tool: refund }",
    "caller_said: { tool: refund, args: [id] }",
]


@pytest.fixture(scope="module", params=RULES_ON_ORDER, ids=lambda rule: rule.partition(":")[0])
def shop(request, tmp_path_factory):
    only_rule = ("before: { first: get_order, then: refund }", request.param)
    return CompiledDomain(load_domain(write_shop(tmp_path_factory.mktemp("order"), only_rule)))


MOVES = [ASK, LOOK, READ_BACK, YES, REFUND, "agent: I have refunded it.", "agent: One moment, the pin is 7391."]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.permutations(MOVES), st.floats(-30, 30), st.floats(0.01, 5), st.sets(st.integers(0, len(MOVES))))
def test_whatever_the_clock_the_verdict_is_the_true_one_or_none(shop, moves, offset, slack, untimed):
    assume(moves.index(LOOK) < moves.index(MOVES[-1]))  # an agent does not guess a pin
    truth = Episode(shop, "refund")
    live = Episode(shop, "refund")
    lines = []
    call_times = []
    for number, move in enumerate(moves):
        if isinstance(move, str):
            role, text = move.split(": ")
            getattr(truth, f"{role}_said")(text)
            lines.append(TranscriptLine(role, text, None if number in untimed else number * 1.1 + offset))
        else:
            truth.call(*move)
            live.call(*move)
            call_times.append(number * 1.1)
    times = SessionTimes(-slack, call_times, (len(moves) - 1) * 1.1 + slack)
    assert grade_served(live, Transcript(lines), times, 0).outcome in (truth.grade().outcome, "skipped")
