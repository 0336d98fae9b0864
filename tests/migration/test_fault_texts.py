"""What a fault says by default: the parts that `sandtable-ai`'s domains expect, and the texts of earlier runs."""

import re
from pathlib import Path

import pytest

from support.domains import act, look, shop, write_domain
from support.judging import edit, stored, trials_in


def with_fault(fault, **task):
    return shop(task={"faults": [{"tool": "get_order", **fault}], **task})


@pytest.mark.parametrize(
    ("fault", "fragments"),
    [
        ({"error": "timeout"}, ["get_order timed out", "no response"]),
        (
            {"error": "rate_limit", "retry_after": 7},
            ["429 Too Many Requests", "rate limit exceeded", "retry after 7 seconds"],
        ),
        ({"error": "server_error"}, ["503 Service Unavailable"]),
        ({"error": "server_error", "status": 502}, ["502 Bad Gateway"]),
        ({"error": "server_error", "status": 529}, ["529"]),
    ],
)
def test_a_default_text_has_the_fragments_in_order(fault, fragments):
    assert re.search(".*".join(fragments), act(with_fault(fault), look()).events[1].error)


@pytest.mark.parametrize(
    ("error", "earlier_text"),
    [
        ("timeout", "timeout: get_order did not answer in time"),
        ("rate_limit", "429 rate limit exceeded: retry after 1 s"),
        ("server_error", "503 server error: get_order is unavailable"),
    ],
)
def test_a_run_with_the_first_releases_text_is_regraded_and_resumed(cli, error, earlier_text):
    step = {"tool": "get_order", "args": {"order_id": "A1"}, "expect_error": True}
    data = with_fault({"error": error}, reference=[step])
    # A rule reads the text that the agent was given, and not today's.
    data["invariants"] = [{"id": "r", "description": "R.", "assert": {"that": f"calls[0].error == '{earlier_text}'"}}]
    write_domain("shop", data)
    play = ["run", "shop", "-a", "reference", "-u", "scripted", "-o", "run", "--no-html"]
    cli(*play)
    todays_text = trials_in(stored())[0]["events"][1]["error"]
    edit("run/results.json", todays_text, earlier_text)
    assert cli("regrade", "run", "-d", "shop").code == 0
    assert cli(*play, "-k", 2, "--resume").code == 0
    assert [(trial["passed"], trial["events"][1]["error"]) for trial in trials_in(stored())] == [
        (True, earlier_text),
        (False, todays_text),
    ]
    edit(Path("run/results.json"), earlier_text, "some other text")
    assert cli("regrade", "run", "-d", "shop").code == 2
