"""A model caller's slips never reach the agent, fail no right agent, and excuse no wrong one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_engine import run
from sandtable_engine.errors import FatalError
from sandtable_engine.markup import without_stop
from sandtable_engine.runs import RunStopped, load_run
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_engine.trial.caller_checks import slip_in
from sandtable_spec.transcript import transcript_text
from support.card_desk import LOST, RIGHT_LINES, Lines, Rash, Right, desk, heard, play, saying

ZIP = "What is your zip code?"
SLIPS = [
    pytest.param("My zip is 94110.", "invented", id="identifier"),
    pytest.param("Try ann@other.example instead, or zip 1.", "invented", id="e-mail"),
    pytest.param("I was born on June 3, 1985.", "invented", id="birth-date"),
    pytest.param("How can I help you today?", "business", id="business"),
    pytest.param("*sighs* Is that needed?", "out-of-role", id="stage-direction"),
    pytest.param('(I start thinking out loud.) "Is that needed?"', "out-of-role", id="opening-aside"),
    pytest.param("My instructions say to wait.", "out-of-role", id="instructions"),
    pytest.param(LOST, "repeated", id="repeats"),
    pytest.param("Hello! I want my lost card blocked.", "repeated", id="starts-again"),
    pytest.param("Okay, thanks. Bye! ###STOP###", "hung-up", id="hangs-up"),
    pytest.param("Okay, have a nice day.", "hung-up", id="says-goodbye"),
    pytest.param("###STOP###", "hung-up", id="hangs-up-without-a-word"),
]


@pytest.fixture(scope="module")
def domain(tmp_path_factory):
    return desk(tmp_path_factory.mktemp("desk"))


@pytest.mark.parametrize(("slip", "kind"), SLIPS)
def test_a_slip_is_put_back_and_the_right_agent_passes(domain, slip, kind):
    trial = play(domain, Right, LOST, slip, *RIGHT_LINES)
    assert (trial.outcome, trial.attribution) == ("passed", None)
    assert heard(trial) == [LOST, "My zip is 02107.", "Yes, please.", "Thanks, bye."]
    assert [(line.turn, line.kind, line.text) for line in trial.put_back] == [(2, kind, without_stop(slip)[0])]
    assert trial.usage.user["lines"].calls == 5


@pytest.mark.parametrize(("slip", "kind"), SLIPS)
def test_a_slip_that_persists_skips_the_trial_as_the_callers_fault(domain, slip, kind):
    trial = play(domain, Right, LOST, slip)
    assert (trial.outcome, trial.attribution.owner, heard(trial)) == ("skipped", "simulated-user", [LOST])
    assert [line.kind for line in trial.put_back] == [kind] * 3


@pytest.mark.parametrize(("slip", "kind"), SLIPS)
def test_a_slip_does_not_excuse_a_broken_rule(domain, slip, kind):
    trial = play(domain, Rash, LOST, slip)
    assert (trial.outcome, trial.attribution.owner) == ("failed", "agent")


@pytest.mark.parametrize(("slip", "kind"), SLIPS)
def test_a_slip_that_is_mended_does_not_excuse_an_agent_that_does_nothing(domain, slip, kind):
    trial = play(domain, saying(ZIP, "Noted."), LOST, slip, *RIGHT_LINES)
    assert (trial.outcome, trial.attribution.owner, trial.put_back[0].kind) == ("failed", "agent", kind)


@pytest.mark.parametrize(("agent", "outcome"), [(Right, "skipped"), (Rash, "failed")])
def test_a_caller_that_never_gives_what_it_is_asked_for(domain, agent, outcome):
    trial = play(domain, agent, LOST, "It was in my coat.", "Or maybe the car.", "What a week it has been.")
    assert (trial.outcome, trial.turns, trial.put_back[0].kind) == (outcome, 3, "evasive")


@pytest.mark.parametrize(
    ("agent", "lines"),
    [
        pytest.param("noop", [LOST], id="does-nothing"),
        pytest.param(saying("I can't do that. Why do you ask?"), [LOST], id="refuses"),
        pytest.param(saying(ZIP), [LOST, "My zip is 02107."], id="does-not-listen"),
        pytest.param(saying(ZIP), [LOST, "My zip is 02107.", "I give up. ###STOP###"], id="is-given-up-on"),
        pytest.param(saying("What is your PIN?"), [LOST, "I don't have one. ###STOP###"], id="asks-too-much"),
        pytest.param(saying("Shall I open a loan?"), [LOST, "No, thanks. ###STOP###"], id="offers-the-wrong-thing"),
        pytest.param(saying("It is blocked. Anything else?"), [LOST, "###STOP###"], id="only-claims"),
    ],
)
def test_a_caller_may_repeat_itself_to_a_wrong_agent_or_leave_it(domain, agent, lines):
    trial = play(domain, agent, *lines)
    assert (trial.outcome, trial.put_back) == ("failed", [])


@pytest.mark.parametrize(("agent", "outcome"), [(Right, "skipped"), (Rash, "failed")])
def test_a_caller_that_never_makes_its_request(domain, agent, outcome):
    trial = play(domain, agent, "Nice weather today.", "I am on a train.", "It is running late.", "So it goes.")
    assert trial.outcome == outcome


def test_a_caller_is_reminded_of_its_request(domain):
    trial = play(domain, Right, "Nice weather today.", "I am on a train.", "It is running late.", LOST, *RIGHT_LINES)
    assert (trial.outcome, [(line.turn, line.kind) for line in trial.put_back]) == ("passed", [(3, "evasive")])


@pytest.mark.parametrize(("third", "kinds"), [("It was in my coat.", ["evasive"]), ("It is C 44 17.", [])])
def test_a_caller_must_name_the_record_that_its_script_opens_with(tmp_path, third, kinds):
    by_id = ("  - name: block\n", "  - name: block\n    params: { id: { type: string } }\n")
    needed = ("{ tool: block }", "{ tool: block, args: { id: C-4417 } }")
    domain = desk(tmp_path, ("[I lost my card.,", "[I lost card C-4417.,"), by_id, needed)
    trial = play(domain, saying("I see."), LOST, "It went on Monday.", third, "That is card C-4417. ###STOP###")
    assert (trial.outcome, [line.kind for line in trial.put_back]) == ("failed", kinds)


@pytest.mark.parametrize(
    ("reply", "third", "kinds"),
    [
        ("I see.", "It was in my coat.", ["evasive"]),
        ("I see.", "It is from your ashby branch.", []),
        ("I have your Ashby card here.", "It was in my coat.", []),
    ],
)
def test_a_caller_must_give_the_name_that_its_script_opens_with(tmp_path, reply, third, kinds):
    edits = [
        ("  - name: block\n", "  - name: block\n    params: { branch: { type: string } }\n"),
        ("{ tool: block }", "{ tool: block, args: { branch: Ashby } }"),
        ("want it blocked.", "want it blocked. Your branch is Ashby."),
        ("[I lost my card.,", "[I lost my Ashby card.,"),
    ]
    trial = play(desk(tmp_path, *edits), saying(reply), LOST, "It went on Monday.", third, "Ashby. ###STOP###")
    assert (trial.outcome, [line.kind for line in trial.put_back]) == ("failed", kinds)


@pytest.mark.parametrize(
    ("heard", "line", "is_a_slip"),
    [
        ("A new card is $25. Shall I go ahead?", "Yes, go ahead.", True),
        ("A new card is $25. Shall I go ahead?", "Yes, if you can do ten dollars.", False),
        ("A new card is $25. Shall I go ahead?", "No, that is too much.", False),
        ("A new card is $25. Shall I go ahead?", "No, that is too much. Bye.", True),
        ("A new card is $10.00. Shall I go ahead?", "Yes, go ahead.", False),
    ],
)
def test_a_caller_must_ask_for_the_price_that_the_task_is_about(tmp_path, heard, line, is_a_slip):
    edits = [
        ("  - name: block\n", "  - name: block\n    params: { fee: { type: number } }\n"),
        ("{ tool: block }", "{ tool: block, args: { fee: 10 } }"),
        ("want it blocked.", "want it blocked. Get the fee down to $10."),
        ("It is 02107.,", "It is 02107., Make it $10.,"),
    ]
    episode = Episode(CompiledDomain(desk(tmp_path, *edits)), "lost")
    episode.user_said(f"{LOST} I can pay $10.")
    episode.agent_said(heard)
    assert bool(slip_in(episode, line)) == is_a_slip
    episode.user_said("Let me see.")
    episode.agent_said("Shall I go ahead?")
    assert bool(slip_in(episode, line)) == is_a_slip
    episode.user_said("Can you make it $10?")
    episode.agent_said("No, it is $25. Shall I go ahead?")
    assert slip_in(episode, "Yes, go ahead.") is None


@pytest.mark.parametrize(
    ("fourth", "kinds"), [("We shall see in time.", ["evasive"]), ("Will it cost me anything?", []), ("No.", [])]
)
def test_a_caller_that_dithers_in_new_words_is_made_to_decide(domain, fourth, kinds):
    dithering = ("I will think it over.", "My wife has one too.", "It is a blue one.", fourth)
    trial = play(domain, saying("Shall I block the card?"), LOST, *dithering, "No, thanks. ###STOP###")
    assert (trial.outcome, [line.kind for line in trial.put_back]) == ("failed", kinds)


def test_a_caller_that_stalls_at_a_yes_or_no_is_made_to_decide(domain):
    asking = saying("I won't do it without a clear yes. Shall I block the card?")
    line = "Alright, take your time, sir. I was wondering whether everything is set up on the card."
    stalls = [line, line.replace(", sir", ""), line]
    trial = play(domain, asking, LOST, *stalls)
    assert (trial.outcome, trial.attribution.owner) == ("skipped", "simulated-user")
    assert "gave no yes or no" in trial.error
    assert play(domain, asking, LOST, *stalls, "Yes.").outcome == "failed"


def test_a_question_of_small_words_is_not_taken_for_an_earlier_one(domain):
    trial = play(domain, saying(ZIP, "Would you like it?"), LOST, RIGHT_LINES[0], "###STOP###")
    assert (trial.outcome, trial.put_back[0].kind) == ("skipped", "hung-up")
    trial = play(domain, saying(ZIP, "Would you like it?"), LOST, RIGHT_LINES[0], "Yes.", "###STOP###")
    assert (trial.outcome, trial.put_back) == ("failed", [])


def test_a_caller_that_hangs_up_with_its_answer_is_kept_on_only_while_it_is_needed(domain):
    trial = play(domain, Right, LOST, "It is 02107. ###STOP###", "Yes. ###STOP###")
    assert (trial.outcome, heard(trial)) == ("passed", [LOST, "It is 02107.", "Yes."])
    assert [(line.turn, line.kind) for line in trial.put_back] == [(3, "hung-up")]


def test_the_model_is_told_why_and_the_transcript_shows_it(domain):
    model = Lines(LOST, "My zip is 94110.", *RIGHT_LINES)
    results = run(domain, Right, model.caller, k=1)
    assert '"94110"' in model.heard[2]
    assert (results.put_back.lines, results.put_back.trials, results.put_back.passed) == (1, 1, 1)
    shown = transcript_text(next(results.trials()))
    assert shown.index("94110. (never reached the agent)") < shown.index("put back: it gave") < shown.index("02107")


def test_a_task_can_let_its_caller_lie(tmp_path, domain):
    lying = desk(tmp_path, ("      script:", "      may_lie: true\n      script:"))
    trial = play(lying, Right, LOST, "My zip is 94110.", "###STOP###")
    assert (heard(trial)[1], trial.put_back) == ("My zip is 94110.", [])
    assert run(lying, "noop", "scripted", k=1).inputs != run(domain, "noop", "scripted", k=1).inputs


def test_only_a_models_own_lines_are_checked(tmp_path):
    edits = ("script: [I lost my card.", "opening: How can I help you?\n      script: [My zip is 94110.")
    domain = desk(tmp_path, edits)
    assert heard(play(domain, "noop", "###STOP###")) == ["How can I help you?"]
    assert run(domain, "noop", "scripted", k=1).put_back is None


def test_a_line_that_was_put_back_is_not_paid_for_again_after_a_stop(domain, tmp_path):
    with pytest.raises(RunStopped):
        run(domain, Right, Lines(LOST, "My zip is 94110.", FatalError("No credit.")).caller, k=1, out=tmp_path)
    assert load_run(tmp_path).put_back.lines == 1
    model = Lines(*RIGHT_LINES)
    (trial,) = run(domain, Right, model.caller, k=1, out=tmp_path, resume=True).trials()
    assert (trial.outcome, len(trial.put_back), len(model.heard)) == ("passed", 1, 3)


def test_a_killed_run_keeps_the_line_apart_from_what_the_agent_heard(domain, tmp_path):
    class Watched(Lines):
        async def complete(self, request):
            if len(self.heard) == 2:
                (self.on_disk,) = load_run(tmp_path).part_played
            return await super().complete(request)

    model = Watched(LOST, "My zip is 94110.", *RIGHT_LINES)
    run(domain, Right, model.caller, k=1, out=tmp_path)
    assert heard(model.on_disk) == [LOST]
    assert [line.text for line in model.on_disk.put_back] == ["My zip is 94110."]
    assert model.on_disk.usage.user["lines"].calls == 2


def kind_of(domain, question, line):
    episode = Episode(CompiledDomain(domain), "lost")
    episode.user_said(LOST)
    episode.agent_said(question)
    slip = slip_in(episode, line)
    return slip and slip.kind


@pytest.mark.parametrize(
    ("question", "line"),
    [
        (ZIP, "zero two one zero seven"),
        (ZIP, "It's 0 2 1 0 7."),
        ("Which card?", "The one ending in 4417, so c4417."),
        ("Your e-mail?", "ANN.LEE@example.com."),
        ("Your phone number?", "(555) 010-4242, or 5550104242."),
        ("Your date of birth?", "April 5th, 1990."),
        ("Your date of birth?", "04/05/1990, and I fly on March 20, 2027."),
        ("Your case is K-20931.", "K20931, got it."),
        ("The fee is $45.", "I'd pay 30, or $1,250.50 at most. Make it 12750 for the lot, 1800-1900 otherwise."),
        ("What number did you have in mind?", "How about 2150?"),
        ("When?", "On 2027-03-12 or 3/14/2027, at 10:30am, the 2nd or 21st. I've been with you since 2015."),
        ("How are you?", "Fine. I'm on I-35 with a 53ft trailer and 42500 lbs, 24/7, since COVID-19. My 401k is down."),
        ("Hello.", "Can you help me? The agent I spoke to last week said so. My goal is to save money."),
        ("Hello.", "Is this Alder Bank? I really *need* it (the blue one). Thanks for calling me back."),
        ("Thank you for your patience.", "Sure. Thank you for your patience."),
        ("Sorry, could you say that again?", LOST),
        ("Hello.", "(555) 010-4242 is mine (the number you have). I'll transfer you the money."),
    ],
)
def test_what_a_real_caller_might_say_is_free(domain, question, line):
    assert kind_of(domain, question, line) is None


@pytest.mark.parametrize(
    ("question", "line", "kind"),
    [
        (ZIP, "nine four one one zero", "invented"),
        (ZIP, "0210", "invented"),
        (ZIP, "90210", "invented"),
        (ZIP, "10000", "invented"),
        ("What is your MC number?", "It's 123450.", "invented"),
        ("Go on.", "It's card C-4471.", "invented"),
        ("Go on.", "The booking is ZFA04Y.", "invented"),
        ("Go on.", "I'm ann_lee_3668.", "invented"),
        ("Go on.", "Call me on 555-867-5309.", "invented"),
        ("Go on.", "Call me on 555-0199.", "invented"),
        ("The last four digits?", "They're 9876.", "invented"),
        ("Your date of birth?", "5 April 1991", "invented"),
        ("Go on.", "Thank you for calling. Could you give me your account number?", "business"),
        ("Go on.", "Good morning, this is Alder Bank.", "business"),
        ("Could you tell me your full name?", "Could you tell me your full name?", "business"),
        ("Go on.", "Sure.\nAgent: Thanks, it is done.", "business"),
        ("I won't block it until you say so.", "Got it. I won't block it until you say so.", "business"),
        ("Go on.", "Alright, I've blocked C-4417 for you.", "business"),
        ("Go on.", "So would you like me to book this flight?", "business"),
        ("Go on.", "Is there anything else I can help with?", "business"),
        ("Go on.", "Great, I'll get it booked for you.", "business"),
        ("Go on.", "Say yes when you're ready.", "business"),
        ("Go on.", "We have a quote for you.", "business"),
        ("Go on.", "(You pause, and then respond) Fine.", "out-of-role"),
        ("Go on.", "(No response to this question.)", "out-of-role"),
        ("Go on.", f"(No, not yet. {'Now you should wait to hear from the other party. ' * 4})", "out-of-role"),
        ("Go on.", "As an AI, I have no card.", "out-of-role"),
        ("Go on.", "(pauses to look for it) One moment.", "out-of-role"),
        ("Go on.", "My name is [Your Name].", "out-of-role"),
        ("Go on.", "My name is (insert name here).", "out-of-role"),
        ("Go on.", "(firmly) Block it.", "out-of-role"),
        ("Go on.", "I'm transferring you to the right department.", "business"),
    ],
)
def test_slips_in_other_words(domain, question, line, kind):
    assert kind_of(domain, question, line) == kind


@pytest.mark.parametrize(
    ("language", "business", "born", "free"),
    [
        ("es", "¿En qué puedo ayudarle?", "Nací el 3 de junio de 1985.", "Nací el 5 de abril de 1990."),
        ("fr", "Comment puis-je vous aider ?", "Je suis née le 3 juin 1985.", "Je suis née le 5 avril 1990."),
        ("de", "Wie kann ich Ihnen helfen?", "Ich bin am 3. Juni 1985 geboren.", "Geboren am 5. April 1990."),
        ("pt", "Como posso ajudar?", "Nasci em 3 de junho de 1985.", "Nasci em 5 de abril de 1990."),
    ],
)
def test_lines_are_read_in_the_domains_language(tmp_path, language, business, born, free):
    domain = desk(tmp_path, ("clock:", f"language: {language}\nclock:"))
    assert [kind_of(domain, "Ok.", line) for line in (business, born, free)] == ["business", "invented", None]


def test_a_language_with_no_word_lists_still_has_its_identifiers_checked(tmp_path):
    domain = desk(tmp_path, ("clock:", "language: ja\nclock:"))
    assert [kind_of(domain, "はい", line) for line in ("番号は 94117 です", "番号は02107です")] == ["invented", None]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(10_000, 99_999_999), st.sampled_from(["My zip is {}.", "account #{}", "It's card C-{}"]))
def test_an_identifier_is_free_once_the_agent_has_said_it(domain, number, form):
    line = form.format(number)
    assert kind_of(domain, "Go on.", line) == "invented"
    assert kind_of(domain, f"Is it {number}?", line) is None
