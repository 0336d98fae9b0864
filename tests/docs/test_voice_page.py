"""The page on voice agents, whose reader keeps a server running in a second terminal."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT, need
from support.pages import follow

EXAMPLE = ROOT / "examples" / "vapi"


def follow_text(text, cli):
    Path("part.md").write_text(text, "utf-8")
    follow(Path("part.md").resolve(), cli)


@pytest.mark.slow
def test_a_reader_gets_from_an_export_to_a_graded_phone_call(cli):
    need(shutil.which("curl"), "curl is not installed")
    page = (ROOT / "docs" / "voice.md").read_text("utf-8")
    before, arguments, rest = re.split(r"```sh skip\nsandtable (serve .*)\n```", page)
    while_serving, after = rest.split("Press Ctrl-C")

    follow_text(before, cli)
    command = [sys.executable, "-m", "sandtable_cli", *shlex.split(arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            address = re.search(r"http://(\S+)", server.stderr.readline())[1]
            follow_text(while_serving.replace("localhost:4010", address), cli)
            server.send_signal(signal.SIGINT)
            assert "failed (call-1)" in server.communicate()[1]
        finally:
            server.kill()
    assert Path("calls/report.html").exists()
    follow_text(after, cli)


def test_the_examples_messages_have_only_fields_that_vapis_sdk_knows():
    from vapi import ServerMessageEndOfCallReport, ServerMessageToolCalls

    kinds = {"tool-calls": ServerMessageToolCalls, "end-of-call-report": ServerMessageEndOfCallReport}
    messages = [json.loads(file.read_text())["message"] for file in (EXAMPLE / "messages").iterdir()]
    assert len(messages) == 3
    for message in messages:
        fields = kinds[message["type"]].model_fields
        assert message.keys() <= {field.alias or name for name, field in fields.items()}
