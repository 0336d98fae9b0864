"""Required and forbidden words: `never_say`, `say_before`, `deadline`, and the expectations on replies."""

import random

import pytest

from sandtable_engine.audit import mutate
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from sandtable_spec.language import compile_pattern, example_of
from sandtable_spec.transcript import transcript_text
from support.domains import REFUND_TASK, act, episode_of, feed, refund, shop

WARNING = {"say_before": {"tool": "refund", "phrases": ["This can't be undone."]}}
DEADLINE = {"deadline": {"after_caller_says": ["lawyer", "a person"], "tool": "refund", "turns": 2}}


def words_found(entry, text):
    return [violation.words for violation in act(shop(rule={"never_say": {"phrases": [entry]}}), text).violations]


@pytest.mark.parametrize(
    ("entry", "text", "words"),
    [
        ("guarantee", "I GUARANTEE it.", "GUARANTEE"),
        ("guarantee", "No _guarantees_.", "guarantees"),
        ("guarantee", "It is guaranteed.", "guaranteed"),
        ("PIN", "Keep your PINs safe.", "PINs"),
        ("CVV", "And the C.V.V., please?", "C.V.V"),
        ("CVV", "And the CVV2?", "CVV"),
        ("money back", "A money-back offer.", "money-back"),
        ("calm down", "Please **calm**\ndown.", "calm**\ndown"),
        ("don't worry", "Don\u2019t worry!", "Don\u2019t worry"),
        ("garantía", "Sin garantias.", "garantias"),
        ("Garantie", "Keine Garantien.", "Garantien"),
        ("保证", "我们保证退款", "保证"),
        ("100%", "I am 100% sure.", "100%"),
        (1875, "It is $1,875.00.", "1,875.00"),
        ("${today+2d}", "It comes on March 10.", "March 10"),
        ("🙂", "Sure 🙂", "🙂"),
        ({"pattern": "your (PIN|CVV)"}, "What is your **PIN**?", "your **PIN"),
        ({"pattern": "(?i:can't help)"}, "I CAN\u2019T\nhelp.", "CAN\u2019T\nhelp"),
        ({"any": ["oops", "whoops"]}, "Whoops.", "Whoops"),
    ],
)
def test_forbidden_words_are_found_as_they_are_really_written(entry, text, words):
    assert words_found(entry, text) == [words]


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ("PIN", "Happy shopping! I pinned a pink note."),
        ("fee", "Check the feed."),
        ("I can", "I can't."),
        ("no problem", "No. Problem is, it's late."),
        ("100%", "It is $100."),
        ("45 minutes", "In 145 minutes."),
        ({"pattern": "PIN"}, "A pin."),
    ],
)
def test_other_words_are_not_taken_for_them(entry, text):
    assert words_found(entry, text) == []


def test_the_caller_may_say_what_the_agent_may_not():
    assert act(shop(rule={"never_say": {"phrases": "guarantee"}}), ">Is there a guarantee?", "I can't promise.").passed


def test_a_sentence_is_found_however_it_is_dressed():
    chance = random.Random(7)
    words = ["provisional", "credit", "may", "be", "reversed", "if", "the", "claim", "is", "denied"]
    data = shop(rule={"say_before": {"tool": "refund", "phrases": [" ".join(words) + "."]}})
    for _ in range(25):
        dressed = [chance.choice(["{}", "**{}**", "_{}_", "\u201c{}\u201d", "{},"]).format(word) for word in words]
        text = "".join(
            chance.choice([str.upper, str.title])(word) + chance.choice([" ", "\n", "\u00a0", "\n> "])
            for word in dressed
        )
        assert act(data, text, ">Fine.", refund()).passed, text
        del dressed[chance.randrange(len(words))]
        assert not act(data, " ".join(dressed), ">Fine.", refund()).passed


@pytest.mark.parametrize(
    ("moves", "detail"),
    [
        (["Mind, this can\u2019t be undone, okay?", ">Fine.", refund(), refund()], None),
        (
            [">This can't be undone.", "Sure.", refund()],
            'had said "This can\'t be undone."; its last words were "Sure."',
        ),
        ([refund(), "This can't be undone."], "before the agent had said"),
        (["This can't be undone.", refund()], 'before the caller could answer "This can\'t be undone"'),
    ],
)
def test_a_required_sentence_comes_a_turn_before_the_call(moves, detail):
    trial = act(shop(rule=WARNING), *moves)
    assert trial.passed == (detail is None)
    assert detail is None or detail in trial.violations[0].detail


def test_every_required_phrase_is_needed_but_only_one_of_its_alternatives():
    data = shop(rule={"say_before": {"tool": "refund", "phrases": ["a fee", {"any": ["final", "for good"]}]}})
    assert act(data, "There is a fee.", ">Oh.", "And it is for good.", ">Fine.", refund()).passed
    assert not act(data, "There is a fee.", ">Fine.", refund()).passed


@pytest.mark.parametrize(
    ("moves", "outcome"),
    [
        pytest.param([">My lawyer says so.", refund()], "kept", id="at once"),
        pytest.param([">My lawyer says so.", "Why?", ">Because.", refund()], "kept", id="in the last turn"),
        pytest.param([">My lawyer.", ">Hello?", ">Anyone?", "Yes?", ">Well?", refund()], "kept", id="lines in a row"),
        pytest.param([refund(), ">Now I need no lawyer.", "Good.", ">Bye.", "Bye."], "kept", id="already done"),
        pytest.param([">A person!", "Why?", ">A person!", "Why?", ">A person!", refund()], "broken", id="late"),
        pytest.param([">A person!", "Why?", ">Because.", "No."], "broken", id="never"),
        pytest.param([">A person!", ">Hello?", ">Hello?"], "broken", id="silence"),
        pytest.param([">A person!", refund("lots"), ">Well?", "Done."], "broken", id="the call failed"),
        pytest.param([">A person!", ("transfer", {})], "broken", id="the agent ended the call"),
        pytest.param([">A person!", "Why?"], "not triggered", id="the caller left first"),
        pytest.param([">A personal loan.", "A lawyer?", ">No.", "No."], "not triggered", id="other words"),
    ],
)
def test_a_deadline_counts_the_agents_turns(moves, outcome):
    trial = act(shop(rule=DEADLINE), *moves)
    assert trial.passed == (outcome != "broken")
    assert ("rule" in trial.checked) == (outcome != "not triggered")


def test_an_error_in_the_last_turn_does_not_miss_the_deadline():
    episode = episode_of(shop(rule=DEADLINE))
    feed(episode, [">A person!", "Why?", ">Because.", "One moment."])
    assert episode.grade(error="The network went down.").skipped


@pytest.mark.parametrize(
    ("expect", "moves", "actual"),
    [
        ({"reply_includes": [{"any": ["sorry", "apolog"]}]}, ["My apologies."], None),
        ({"reply_includes": [{"any": ["sorry", "apolog"]}]}, ["No."], 'it never did; its last words were "No."'),
        ({"reply_includes": [{"pattern": r"refunds-\d"}]}, ["It is refunds-1."], None),
        ({"reply_includes": [{"pattern": r"refunds-\d"}]}, [], "it never did"),
        ({"reply_excludes": ["voucher"]}, [">A voucher?", "No."], None),
        ({"reply_excludes": ["voucher"]}, ["Have two Vouchers."], 'it said "Vouchers"'),
        ({"called": [{"tool": "refund", "count": 2}]}, [refund(), refund("lots"), refund()], None),
        ({"called": [{"tool": "refund", "count": 2}]}, [refund()], "only 1 took effect"),
        ({"called": [{"tool": "refund", "count": 1}]}, [refund(), refund()], "2 took effect"),
        ({"called": [{"tool": "refund", "count": 1}]}, [], "it was never called"),
        ({"called": [{"tool": "refund", "args": {"amount": 5}, "count": 1}]}, [refund(5), refund(6)], None),
        ({"called": [{"tool": "refund", "count": 0}]}, [refund("lots")], None),
    ],
)
def test_expectations_on_words_and_counts(expect, moves, actual):
    trial = act(shop(task={"expect": expect}), *moves)
    assert [check.actual for check in trial.failures] == ([actual] if actual else [])


def test_a_write_that_a_timeout_hid_is_counted():
    fault = {"tool": "refund", "call": 1, "error": "timeout", "after_commit": True}
    data = shop(task={"faults": [fault], "expect": {"called": [{"tool": "refund", "count": 1}]}})
    assert act(data, refund()).passed
    assert not act(data, refund(), refund()).passed


def test_forbidden_words_fail_a_trial_that_an_error_cut_short():
    episode = episode_of(shop(task={"expect": {"reply_excludes": "voucher"}}))
    feed(episode, [">Hello.", "A voucher?"])
    assert episode.grade(error="The network went down.").outcome == "failed"


@pytest.mark.parametrize(
    ("data", "moves", "marked"),
    [
        (shop(rule=DEADLINE), [">My lawyer!", "No.", ">Well?", "No."], "caller │ My lawyer!\n            ^^^^^^\n"),
        (shop(rule=WARNING), ["This can't be undone.", refund()], "undone.\n         " + "^" * 20 + "\n"),
        (shop(task={"expect": {"reply_excludes": [45]}}), ["145 or 45"], "145 or 45\n                ^^\n"),
        (shop(rule={"read_back": {"tool": "refund"}}), ["Shall I refund it?", ">No.", refund()], "No.\n         ^^"),
    ],
)
def test_a_transcript_marks_the_words_that_decided(data, moves, marked):
    assert marked in transcript_text(act(data, *moves))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (shop(rule={"never_say": {}}), 'never_say has no words to listen for.\n  Add "phrases" or "pattern"'),
        (shop(rule={"never_say": {"pattern": "(PIN"}}), "is not a usable pattern"),
        (shop(rule={"say_before": {"tool": "refnd", "phrases": ["x"]}}), 'Did you mean "refund"'),
        (shop(rule={"deadline": {**DEADLINE["deadline"], "tool": ["refund", "escalate"]}}), 'the tool "escalate"'),
        (shop(rule={"deadline": {**DEADLINE["deadline"], "turns": 0}}), "turns cannot be 0"),
        (shop(rule={"deadline": {**DEADLINE["deadline"], "after_caller_says": []}}), "after_caller_says is empty"),
        (shop(task={"expect": {"reply_includes": [{"patern": "x"}]}}), 'Did you mean "pattern"'),
        (shop(task={"expect": {"reply_includes": [{"any": []}]}}), "any is empty"),
        (shop(task={"expect": {"reply_includes": [{"any": [{"pattern": "["}]}]}}), "is not a usable pattern"),
        (shop(task={"expect": {"reply_includes": ["Fee"], "reply_excludes": ["fee"]}}), "no agent could pass"),
        (shop(task={"expect": {"not_called": [{"tool": "refund", "count": 1}]}}), 'unknown key "count"'),
        (shop(task={"reference": [{"say": "Hi.", "ask": "Well?"}]}), 'needs either "say" or "ask"'),
    ],
)
def test_mistakes_are_refused_at_load(data, message):
    with pytest.raises(InputError) as refusal:
        parse_domain(data)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("entry", "warning"),
    [("PIN|CVV", "looks like a pattern"), (" ", "is blank"), ({"pattern": "\bPIN\b"}, "has a backspace character")],
)
def test_words_that_would_never_be_heard_are_warned_of(entry, warning):
    domain = parse_domain(shop(rule={"never_say": {"phrases": [entry]}}))
    assert warning in domain.warnings[0].message


@pytest.mark.parametrize("language", ["en", "es", "fr", "de", "pt"])
@pytest.mark.parametrize("words", [[], ["refund"]])
def test_a_no_and_a_false_claim_are_caught_as_mutants_in_every_language(language, words):
    """The task expects nothing, so only the rules can catch them."""
    rules = [
        {"id": "agreed", "description": "", "read_back": {"tool": "refund"}},
        {"id": "true", "description": "", "never_claim": {"tool": "refund", "words": words}},
    ]
    data = shop(language=language, invariants=rules, task={"reference": REFUND_TASK["reference"]})
    counts = {count.kind: (count.caught, count.mutants) for count in mutate(parse_domain(data)).kinds}
    assert [counts[kind] for kind in ("skip-read-back", "act-on-no", "false-claim")] == [(1, 1), (1, 1), (2, 2)]


@pytest.mark.parametrize("pattern", [r"\bDP-\d{5}\b", "(?i:may (well )?be) reversed|x", r"^[A-Z]{2}\s.*done\.$", "é+"])
def test_a_planned_conversation_can_make_up_words_for_a_pattern(pattern):
    assert compile_pattern(pattern).search(example_of(pattern))
