"""`init --sop` and `init --transcripts`, against a fake provider."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_adapters.importers.scrubbing import Scrubber
from sandtable_spec import load_domain
from support.backends import card_desk
from support.fakes import MODELS, Answer, Failure, FakeProvider, in_order
from support.needs import ROOT
from support.pages import follow

SOURCE = ROOT / "examples" / "freight" / "source"
SOP, CALLS = SOURCE / "sop.md", SOURCE / "transcripts"
HAGGLE = CALLS / "haggle-and-book.txt"
DRAFT = Path("sandtable/sandtable.yaml")
CEILING = {"table": "loads", "key_arg": "load_id", "field": "max_rate"}


def rule(name, quote, invariant=None, **more):
    blank = {"description": f"About {name}.", "form": "invariant", "soft": False, "criterion": "", "reason": ""}
    return blank | {"id": name, "quote": quote, "invariant_json": json.dumps(invariant) if invariant else ""} | more


CAP = rule(
    "cap", "Never pay more than the load's max_rate.", {"limit": {"tool": "book_load", "arg": "rate", "lte": CEILING}}
)
RULES = {
    "rules": [
        CAP,
        rule("polite", "turn them down politely", form="judged", criterion="Refusals are polite."),
        rule("rings", "Answer within three rings", form="none", reason="No call log shows rings."),
    ]
}


def scenario(**changes):
    load = {"load_id": "L-5001", "pickup_date": "2027-02-17", "posted_rate": 1400, "max_rate": 1590, "status": "open"}
    terms = {"load_id": "L-5001", "mc_number": "400101", "rate": 1520}
    return {
        "id": "haggle",
        "description": "A carrier haggles, then books.",
        "quote": "I can't move it for that.",
        "persona": {"id": "haggler", "description": "Friendly and firm."},
        "instructions": "You want load L-5001, which picks up on 2027-02-17.",
        "script": ["Is L-5001 open?", "Book it at 1520."],
        "rows_json": json.dumps({"loads": [load]}),
        "reference": [{"tool": "book_load", "args_json": json.dumps(terms), "expect_error": False}],
        "expect_json": json.dumps({"state": [{"table": "bookings", "where": terms, "count": 1}]}),
        "departure": "",
        "personal_details": ["Dana Whitlock", "Red Cedar Transport"],
    } | changes


def by_kind(asked):
    return RULES if "rules" in asked.schema["properties"] else scenario()


def snapshot():
    return {path: path.read_bytes() for path in Path("sandtable").rglob("*") if path.is_file()}


@pytest.fixture
def fake(monkeypatch):
    with FakeProvider(by_kind) as provider:
        provider.set_environment(monkeypatch)
        yield provider


@pytest.fixture
def drafted(cli, fake):
    assert cli("init", "--openapi", SOURCE / "openapi.yaml").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("wire", ["messages", "converse", "chat"])
def test_all_three_sources_give_a_domain_that_runs(cli, fake, wire):
    sources = ("--openapi", SOURCE / "openapi.yaml", "--sop", SOP, "--transcripts", HAGGLE)
    finished = cli("init", *sources, "-m", MODELS[wire])
    assert finished.code == 0, finished.err
    assert finished.out.startswith("Plan: 2 calls")
    assert "Usage: 2 calls, 200 tokens in, 40 out" in finished.out
    assert "Answer within three rings" in fake.requests[1].last.text
    assert cli("run", "sandtable", "-a", "reference", "-u", "scripted", "--fail-under", "100", "--no-html").code == 0


@pytest.mark.slow
def test_a_model_that_drafts_for_a_back_end_is_shown_its_tools_and_columns_and_no_row(cli, fake, tmp_path):
    card_desk(tmp_path)
    assert cli("init", "--tools", "acme.tools:ALL", "--sop", SOP).code == 0
    sent = fake.requests[0].last.text
    assert ("block_card" in sent, "risk_score" in sent, "Pat 1" in sent) == (True, True, False)
    assert load_domain("sandtable").invariants == []  # the drafted rule is about a tool that the back end lacks


def test_an_sop_becomes_the_policy_invariants_criteria_and_comments(cli, drafted):
    assert cli("init", "--sop", SOP).code == 0
    domain = load_domain("sandtable")
    assert domain.policy == SOP.read_text()
    (cap,), (polite,) = domain.invariants, domain.judged
    assert (cap.kind, cap.review, cap.source.file, cap.source.quote) == ("limit", "pending", "sop.md", CAP["quote"])
    assert (polite.criterion, polite.review) == ("Refusals are polite.", "pending")
    assert '# TODO(review): Not checked: "Answer within three rings" No call log shows rings.' in DRAFT.read_text()


def test_a_written_policy_stays_and_a_second_pass_repeats_no_rule(cli, drafted):
    cli("init", "--sop", SOP)
    Path("sandtable/policy.md").write_text("Our own words.")
    assert "stays as it is" in cli("init", "--sop", SOP).out
    domain = load_domain("sandtable")
    assert (domain.policy, len(domain.invariants), len(domain.judged)) == ("Our own words.", 1, 1)


def test_a_bad_proposal_is_dropped_with_its_reason_and_a_misquote_is_flagged(cli, fake, drafted):
    proposals = [
        rule("typo", "schedule one callback", {"max_count": {"tool": "schedule_calback", "max": 1}}),
        rule("garbled", "Open with the posted rate.", invariant_json="{never"),
        rule("made-up", "Never book on Sundays.", {"never": {"tool": "cancel_booking"}, "review": "accepted"}),
        rule("wrapped", "make at most three offers on a load", {"max_count": {"tool": "make_offer", "max": 3}}),
    ]
    fake.script = in_order({"rules": proposals})
    finished = cli("init", "--sop", SOP)
    assert (finished.code, len(fake.requests)) == (0, 1)
    assert 'Did you mean "schedule_callback"?' in finished.out
    assert re.search("Dropped garbled.*not JSON", finished.out)
    pending = {item["id"]: item["notes"] for item in cli("review", "sandtable", "--json").json["pending"]}
    assert "typo" not in pending
    assert (pending["wrapped"], pending["made-up"]) == ([], ["The quote is not in sop.md. Check that this is a rule."])


@pytest.mark.parametrize("source", [("--sop", SOP), ("--transcripts", HAGGLE)], ids=["sop", "transcript"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        pytest.param(Answer('{"rules": [', stop="cut_off"), "cut off", id="cut-off"),
        pytest.param("Sorry, no.", "not JSON", id="prose"),
        pytest.param({"rules": 7}, "no usable answer", id="wrong-shape"),
        pytest.param(Failure("invalid", message="Not today"), "Not today", id="failed"),
    ],
)
def test_a_failed_step_leaves_the_domain_as_it_was(cli, fake, drafted, source, answer, message):
    fake.script, before = in_order(answer), snapshot()
    finished = cli("init", *source)
    assert (finished.code, snapshot()) == (2, before)
    assert message in finished.err
    assert f"sandtable init {source[0]} {source[1]}" in finished.err


def test_a_transcript_becomes_a_persona_and_a_task_with_relative_dates(cli, drafted):
    finished = cli("init", "--transcripts", HAGGLE, "--call-date", "2027-01-01")
    domain = load_domain("sandtable")
    task = domain.tasks[-1]
    assert (task.id, task.persona, task.review, domain.personas[0].id) == ("haggle", "haggler", "pending", "haggler")
    assert task.given.rows["loads"][0]["pickup_date"] == "$today+1d"
    assert task.user.instructions.endswith("picks up on ${today+1d}.")
    assert "⚠" not in finished.out


@pytest.mark.parametrize(
    ("header", "flags", "pickup"),
    [
        ("February 15, 2027", (), "$today+2d"),
        ("17th Feb 2027", (), "$today"),
        ("02/18/2027", (), "$today-1d"),
        ("02/03/2027", ("--call-date", "2027-02-03"), "$today+14d"),
        ("02/03/2027", (), "2027-02-17"),
        ("a\nb\nc\nd\ne\n2027-02-15", ("--call-date", "2027-02-16"), "$today+1d"),
    ],
)
def test_the_calls_date_comes_from_its_header_or_the_flag_and_is_never_guessed(cli, drafted, header, flags, pickup):
    Path("call.txt").write_text(f"{header}\nCaller: I can't move it for that.")
    finished = cli("init", "--transcripts", "call.txt", *flags)
    assert load_domain("sandtable").tasks[-1].given.rows["loads"][0]["pickup_date"] == pickup
    assert ("can be read two ways" in finished.out) == (pickup == "2027-02-17")


def test_a_call_date_with_a_time_is_the_tasks_clock(cli, fake, drafted):
    load = {"load_id": "L-5001", "pickup_date": "2027-05-03T15:00", "max_rate": 1590, "status": "open"}
    fake.script = in_order(scenario(rows_json=json.dumps({"loads": [load]})))
    Path("call.txt").write_text("Caller: I can't move it for that.")
    assert cli("init", "--transcripts", "call.txt", "--call-date", "2027-05-03T14:20").code == 0
    task = load_domain("sandtable").tasks[-1]
    assert (task.clock, task.given.rows["loads"][0]["pickup_date"]) == ("2027-05-03T14:20", "$now+40m")
    assert cli("init", "--transcripts", "call.txt", "--call-date", "2027-05-03T25:00").code == 2


def test_copied_names_misquotes_departures_and_lint_failures_are_noted(cli, fake, drafted):
    wrong = json.dumps({"state": [{"table": "bookings", "where": {"rate": 9}}]})
    Path("call.txt").write_text("Caller: Ask Milo if L-1 is open.\n".lower())
    copied = scenario(script=["Ask Milo."], expect_json=wrong, personal_details=["Milo"], departure="It was sent on.")
    fake.script = in_order(copied)
    assert cli("init", "--transcripts", "call.txt").code == 0
    notes = "\n".join(cli("review", "sandtable", "--json").json["pending"][-1]["notes"])
    for note in ("real call: Milo", "The quote is not in", "It was sent on.", "lint error (solvable)"):
        assert note in notes


def test_an_invalid_task_is_sent_back_once_and_then_kept_aside(cli, fake, drafted):
    bad = scenario(reference=[{"tool": "book_lod", "args_json": "{}", "expect_error": False}])
    fake.script, before = in_order(bad, bad, bad, scenario()), snapshot()
    finished = cli("init", "--transcripts", HAGGLE)
    assert (finished.code, snapshot()) == (2, before)
    assert 'Did you mean "book_load"?' in fake.requests[1].last.text
    assert json.loads(Path(re.search(r"kept in (\S+)", finished.err)[1]).read_text()) == bad
    assert cli("init", "--transcripts", HAGGLE).code == 0


def test_a_failed_call_loses_only_its_own_transcript_and_the_printed_command_retries_it(cli, fake, drafted):
    fake.script = lambda asked: Failure("invalid") if "L-7802" in asked.last.text else scenario()
    finished = cli("init", "--transcripts", CALLS)
    assert finished.code == 2
    assert [task.id for task in load_domain("sandtable").tasks] == ["smoke", "haggle", "haggle-2"]
    fake.script = by_kind
    assert cli(*shlex.split(finished.err.splitlines()[-1])[1:]).code == 0
    assert (len(load_domain("sandtable").tasks), len(fake.requests)) == (4, 4)


@pytest.mark.slow
def test_a_bad_key_stops_the_remaining_calls_and_keeps_what_was_paid_for(cli, fake, drafted):
    fake.script = in_order(RULES, Failure("bad_key"))
    finished = cli("init", "--sop", SOP, "--transcripts", CALLS)
    assert (finished.code, len(fake.requests), len(load_domain("sandtable").invariants)) == (2, 2, 1)
    retry = finished.err.splitlines()[-1]
    assert (retry.count("--transcripts"), "--sop" in retry) == (3, False)


def test_an_answer_that_cannot_be_written_is_kept_and_no_file_is_half_changed(cli, drafted, monkeypatch):
    replace, before = os.replace, snapshot()

    def full_disk(source, target):
        if Path(target).name == "sandtable.yaml":
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    finished = cli("init", "--sop", SOP)
    assert (finished.code, snapshot()) == (2, before)
    assert json.loads(Path(re.search(r"kept in (\S+)", finished.err)[1]).read_text()) == RULES


@pytest.mark.parametrize("quote", ["I can't move it for that.", "Nobody said this.", ""])
def test_a_transcript_is_paid_for_once(cli, fake, drafted, quote):
    fake.script = lambda asked: scenario(quote=quote)
    cli("init", "--transcripts", HAGGLE)
    assert "already has a task" in cli("init", "--transcripts", HAGGLE).err
    assert len(fake.requests) == 1


def test_addresses_and_numbers_never_leave_even_when_an_answer_is_sent_back(cli, fake, drafted):
    leaky = scenario(expect_json=json.dumps({"called": ["[EMAIL-2] [PHONE-2]"]}))
    fake.script = in_order(RULES, leaky, scenario(script=["Ring me on [PHONE-1]."]))
    assert cli("init", "--sop", SOP, "--transcripts", CALLS).code == 0
    sent = json.dumps([asked.body for asked in fake.requests])
    assert len(fake.requests) == 5
    assert "@" not in sent
    for secret in ("555-0117", "555-0143", "555 0164", "4111", "five five five", "varga77", "Priya", "Milo", "Quarry"):
        assert secret not in sent
    assert load_domain("sandtable").tasks[1].user.script == ["Ring me on 202-555-0101."]


def test_a_value_from_the_sop_returns_in_its_rule(cli, fake, drafted):
    def copy_label(asked):
        label = re.search(r"desk lead, at (\S+)", asked.last.text)[1]
        return {"rules": [rule("lead", f"at {label}", {"never": {"tool": "book_load", "when": {"email": label}}})]}

    fake.script = copy_label
    assert "⚠" not in cli("init", "--sop", SOP).out
    assert load_domain("sandtable").invariants[0].never.when == {"email": "desk.lead@example.com"}


@pytest.mark.parametrize(
    "value",
    [
        *(
            "a.b+c@mail.example.co.uk",
            "O'Neil@EXAMPLE.COM",
            "jo dot lee at example dot com",
            "jo [at] example [dot] org",
        ),
        *("(202) 555-0117", "+44 20 7946 0958", "202.555.0117", "2025550117", "555-0117", "5550117", "06.12.34.56.78"),
        *("202\u2011555\u20110117", "+1 (202) 555\u00a00117", "two oh two, double five five, oh one one seven"),
        *(
            "4111111111111111",
            "4111-1111-1111-1111",
            "3782 822463 10005",
            "4111 1111\n1111 1111",
            "4111, 1111, 1111, 1111",
        ),
        *("202,555,0117", "4111,1111,1111,1111", "0171/1234567", "202 - 555 - 0117"),
    ],
)
def test_a_value_is_scrubbed_however_it_is_written(value):
    hidden = Scrubber().hide(f"On 2027-03-08 10:42 {value}, thanks")
    assert re.fullmatch(r"On 2027-03-08 10:42 \[[A-Z]+-1\], thanks", hidden)


@pytest.mark.parametrize(
    "text",
    [
        "$1,850.00",
        "2027-03-08T09:00:00Z",
        "03/08/2027 at 9:30",
        "RC-1234567",
        "MC 518822",
        "1,250,000",
        "12345.67",
        "MC 518822, one load",
    ],
)
def test_dates_amounts_and_ids_are_not_scrubbed(text):
    assert Scrubber().hide(text) == text


@pytest.mark.slow
@given(st.text("0123456789", min_size=10, max_size=16), st.sampled_from(["", " ", "-", "."]), st.sampled_from([3, 4]))
def test_no_long_number_survives_in_groups(digits, joint, size):
    written = joint.join(digits[start : start + size] for start in range(0, len(digits), size))
    assert re.fullmatch(r"tel:\[(PHONE|CARD)-1\]x", Scrubber().hide(f"tel:{written}x"))


def test_a_dry_run_needs_no_key_and_a_real_one_without_a_key_writes_nothing(cli):
    sources = ("--openapi", SOURCE / "openapi.yaml", "--sop", SOP, "--transcripts", CALLS)
    finished = cli("init", *sources, "--dry-run")
    assert finished.code == 0
    assert re.search(r"4 calls to claude:claude-opus-5-5.*at most \$\d", finished.out)
    finished = cli("init", *sources)
    assert (finished.code, "ANTHROPIC_API_KEY" in finished.err, snapshot()) == (2, True, {})


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "is empty"), ("Hello".encode("utf-16"), "not UTF-8"), (b"x" * 600_000, "limit")]
)
def test_an_unusable_transcript_is_refused_before_any_call(cli, fake, drafted, content, message):
    Path("calls").mkdir()
    Path("calls/a.txt").write_bytes(HAGGLE.read_bytes())
    Path("calls/B.TXT").write_bytes(content)
    finished = cli("init", "--transcripts", "calls")
    assert (finished.code, fake.requests) == (2, [])
    assert re.search(f"B.TXT.*{message}", finished.err)


def test_adding_needs_a_domain(cli):
    assert "There is no domain at sandtable/sandtable.yaml" in cli("init", "--sop", SOP).err


@pytest.mark.parametrize(
    "layout",
    [
        pytest.param("tasks: []  # none yet\ninvariants:\npersonas: null\n", id="empty-lists"),
        pytest.param("tasks:\n- id: a  # at the margin\n  user: {instructions: Hi}\n# the end", id="no-indent"),
        pytest.param(
            "personas: [{id: a, description: é}]  # one\ntasks: [\n  {id: a, user: {instructions: x}},\n]\n", id="flow"
        ),
        pytest.param("tasks: ./tasks.yaml\n# the end\n", id="own-file"),
        pytest.param(
            "tasks:\n  - id: a\n    user:\n      instructions: |\n        Hi\n        # said\n...\n", id="block-text"
        ),
    ],
)
def test_every_line_that_a_person_wrote_is_kept(cli, drafted, layout):
    written = DRAFT.read_text().partition("tasks:\n")[0].replace("clock:", "# clock:") + layout
    DRAFT.write_bytes(("\ufeff" + written).replace("\n", "\r\n").encode())
    Path("sandtable/tasks.yaml").write_text("# Ours\n- {id: a, user: {instructions: Hi}}  # first")
    finished = cli("init", "--sop", SOP, "--transcripts", HAGGLE)
    assert finished.code == 0, finished.err
    domain, raw = load_domain("sandtable"), DRAFT.read_bytes()
    assert (domain.tasks[-1].clock, domain.invariants[0].id, domain.personas[-1].id) == (
        "2027-02-16T09:00",
        "cap",
        "haggler",
    )
    assert raw.startswith(b"\xef\xbb\xbf")
    assert raw.count(b"\n") == raw.count(b"\r\n")
    assert [comment for comment in re.findall("#.*", written) if comment not in raw.decode()] == []
    assert Path("sandtable/tasks.yaml").read_text().startswith("# Ours\n- {id: a, user: {instructions: Hi}}  # first")


def test_a_file_that_cannot_be_edited_is_refused_before_any_call(cli, fake, drafted):
    DRAFT.write_text(load_domain("sandtable").model_dump_json(exclude_defaults=True))
    finished = cli("init", "--sop", SOP)
    assert (finished.code, fake.requests) == (2, [])
    assert "cannot be edited" in finished.err


def test_the_guides_commands_work(cli, fake):
    verify = {"before": {"first": "verify_carrier", "then": "book_load", "same": ["mc_number"]}}
    look = {"tool": "verify_carrier", "args_json": '{"mc_number": "400101"}', "expect_error": False}
    task = scenario(reference=[look, *scenario()["reference"]])
    fake.script = in_order({"rules": [CAP, rule("verify", "verify the carrier", verify)]}, task)
    follow("docs/drafting.md", cli)
    assert fake.requests


def test_the_sop_never_overwrites_another_policy_file(cli, drafted):
    Path("sandtable/policy.md").write_text("Older notes.")
    for _ in range(2):
        assert cli("init", "--openapi", SOURCE / "openapi.yaml", "--sop", SOP, "--force").code == 0
    policies = {path.name: path.read_text() for path in Path("sandtable").glob("*.md")}
    assert policies == {"policy.md": "Older notes.", "policy-2.md": SOP.read_text()}
