"""What `init --transcripts` keeps from the model."""

import json
from pathlib import Path

import pytest

from sandtable_adapters.importers import read_transcripts
from sandtable_adapters.importers.scrubbing import Scrubber, map_texts
from sandtable_adapters.importers.transcripts import is_drafted
from sandtable_spec.domain import parse_domain
from support.fakes import Failure, FakeProvider


def hidden(transcript, calls=()):
    scrubber = Scrubber()
    scrubber.learn(transcript, calls)
    return scrubber.hide_transcript(transcript)


@pytest.mark.parametrize(
    ("transcript", "gone"),
    [
        ("Caller: Hi, this is Dana Whitlock.\nAgent: Thanks. Is whitlock the name on it?", "dana whitlock"),
        ("caller: my name is dana whitlock and i need a refund", "dana whitlock"),
        ("Agent: Can I have your name?\nCaller: sure, dana whitlock.\n", "dana whitlock"),
        ("Caller: Zoë here.\nAgent: Hello Ms O'Brien-Müller.", "zoë brien müller"),
        ("[00:12] Priya Nair: My son Arjun has it.", "priya nair arjun"),
        ("Caller: Send it to Tomas Varga, that's V-A-R-G-A.", "tomas varga v-a"),
        (
            "Caller: I'm at 40 Quarry Road, Apt 2, Millbrook, NY 12545.\nAgent: Quarry Road?",
            "40 quarry millbrook 12545",
        ),
        ("caller: i live at forty two quarry road", "forty quarry"),
        ("Caller: Ich wohne Gartenstraße 12.", "garten 12"),
        ("Agent: Your date of birth and zip?\nCaller: March 8th, 1990.\nAgent: Zip?\nCaller: 02107", "1990 02107"),
        (
            "Caller: It's 202\nAgent: Mm-hm.\nCaller: 555\nAgent: 555, go on.\nCaller: then 0147, thanks.",
            "202 555 0147",
        ),
        ("A: four one one one\nB: yes\nA: 1111 1111\nB: and the rest?\nA: double two twenty-three", "one 1111 two"),
        ("Caller: 202\nCaller: 555\nCaller: 0147", "202 555 0147"),
        ("Caller: two oh two, um, five five five, oh one forty-seven", "two five forty"),
        ("Caller: dos cero dos cinco cinco cinco cero uno cuatro siete", "dos cinco"),
    ],
)
def test_a_detail_is_hidden(transcript, gone):
    sent = hidden(transcript).lower()
    assert [word for word in gone.split() if word in sent] == []


@pytest.mark.parametrize(
    "transcript",
    [
        "Caller: 518822.\nAgent: Thanks. That's L-7731, and it pays $1,400.\nCaller: I need 1600.",
        "Caller: I need 1600.\nAgent: I can do 1480.\nCaller: 1520 then.",
        "Caller: It's Monday, and 2 loads are on the road. Thank You.\nAgent: One moment. I'm sorry, Sir.",
    ],
)
def test_business_is_left_alone(transcript):
    assert hidden(transcript) == transcript


def test_a_logs_calls_show_what_is_personal_however_it_is_said():
    calls = [{"dob": "1990-03-08", "id": "H-7"}, {"customer": {"firstName": "Imre", "address": {"zip": "02107"}}}]
    sent = hidden("Caller: imre, H-7, eighth of March 1990, oh two one oh seven", calls)
    assert sent == "Caller: [NAME-1], H-7, [BIRTHDATE-1], [NUMBER-1]"


def test_details_become_the_same_fictional_ones_throughout():
    call = {"name": "Dana Whitlock", "phone": "202-555-0147", "order": "H-7"}
    line = "Dana here, on two zero two five five five zero one four seven."
    scrubber = Scrubber()
    scrubber.learn(line, call)
    assert scrubber.fill_in(map_texts([call, line], scrubber.hide)) == [
        {"name": "Avery Quillon", "phone": "202-555-0101", "order": "H-7"},
        "Avery here, on 202-555-0101.",
    ]


def retell(*lines):
    words = [{"word": f"{word} ", "start": 1, "end": 2} for line in lines for word in line.split()]
    look_up = {"role": "tool_call_invocation", "tool_call_id": "1", "name": "get_hire", "arguments": "{}"}
    answer = {"role": "tool_call_result", "tool_call_id": "1", "content": '{"first_name": "Imre", "lock": "4417"}'}
    said = [{"role": "user", "content": line, "words": words} for line in lines]
    log = {"call_id": "c", "start_timestamp": 1804496400000, "from_number": "+12025550101"}
    return json.dumps(log | {"transcript_object": said, "transcript_with_tool_calls": [*said, look_up, answer]})


@pytest.fixture
def sent(cli, monkeypatch):
    """What the model is sent of these transcripts, and the command's errors."""

    def sent(path):
        with FakeProvider(lambda asked: Failure("invalid")) as fake:
            fake.set_environment(monkeypatch)
            cli("init", "--example", "minimal", "-o", "shop")
            finished = cli("init", "-o", "shop", "--transcripts", path)
        return [asked.last.text for asked in fake.requests], finished.err

    return sent


@pytest.mark.parametrize("name", ["call.json", "call.txt"])
def test_only_a_logs_masked_speech_is_sent(sent, name):
    Path(name).write_text(retell("imre wants the deposit", "It is two zero two five five five zero one four seven"))
    ((request,), _) = sent(name)
    assert "Caller: [NAME-" in request
    assert "wants the deposit\nCaller: It is [PHONE-1]" in request
    assert "2027-03-08" in request
    assert [word for word in ("five", "imre", "4417", "5550101", "start") if word in request.lower()] == []


def test_each_conversation_in_a_folders_logs_is_a_transcript(sent):
    Path("calls").mkdir()
    Path("calls/week.jsonl").write_text(f"{retell('First')}\n{retell('Second')}\n")
    Path("calls/third.txt").write_text("Caller: Third")
    Path("calls/index.json").write_text('{"calls": 3}')
    assert len(sent("calls")[0]) == 3


def test_a_task_from_one_conversation_of_a_log_does_not_pass_for_the_others(tmp_path):
    (tmp_path / "week.jsonl").write_text(f"{retell('Hello')}\n{retell('Hello again')}\n")
    first, second = read_transcripts([tmp_path / "week.jsonl"])
    task = {"id": "one", "user": {"instructions": "Say hello."}, "source": {"file": first.name, "quote": "Hello"}}
    domain = parse_domain(
        {
            "name": "desk",
            "policy": "Be kind.",
            "world": {"tables": {}},
            "tools": [{"name": "ping", "description": "Ping.", "ops": [{"respond": "ok"}]}],
            "tasks": [task],
        },
        tmp_path,
    )
    assert (is_drafted(first, domain), is_drafted(second, domain)) == (True, False)


@pytest.mark.parametrize("content", ['{"said": [{"w": "two"}]}', retell("Hello")[:-20]])
def test_json_that_cannot_be_read_as_a_log_is_not_sent(sent, content):
    Path("call.txt").write_text(content)
    requests, errors = sent("call.txt")
    assert (requests, "call.txt" in errors) == ([], True)
