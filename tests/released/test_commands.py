"""Every command and flag that a released manual shows. The lists are frozen, so a rewrite of the docs drops none."""

import shlex
from pathlib import Path

import pytest
import typer
import yaml

from sandtable_cli.main import build_app
from support.provider_runs import run_shop

FLAGS_BY_EXAMPLE = yaml.safe_load(Path(__file__).with_name("commands.yaml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def parse():
    """Read a command line as the program would, without running it. Gives the values that the command would get."""
    commands = typer.main.get_command(build_app()).commands

    def read(line):
        name, *arguments = shlex.split(line)
        return commands[name].make_context(name, arguments).params

    return read


@pytest.mark.parametrize("example", FLAGS_BY_EXAMPLE, ids=lambda example: example.split()[0])
def test_the_command_takes_each_of_its_flags(parse, example):
    refused = {}
    for flag in ["", *FLAGS_BY_EXAMPLE[example]]:
        try:
            parse(f"{example} {flag}")
        except Exception as error:
            refused[flag] = error
    assert refused == {}


@pytest.mark.parametrize("mistake", ["--no-such-flag", "--effort most", "--resume yes", "--port"])
def test_a_flag_that_was_dropped_or_changed_would_be_noticed(parse, mistake):
    with pytest.raises(Exception, match=r"no-such-flag|most|yes|--port"):
        parse(f"run shop -a noop {mistake}")


@pytest.mark.parametrize("example", FLAGS_BY_EXAMPLE, ids=lambda example: example.split()[0])
def test_the_command_has_help(cli, example):
    name = example.split()[0]
    shown = cli(name, "--help")
    assert shown.code == 0
    assert name in shown.out


@pytest.mark.parametrize(("flag", "word"), [("--help", "validate"), ("--version", ".")])
def test_the_program_describes_itself(cli, flag, word):
    shown = cli(flag)
    assert shown.code == 0
    assert word in shown.out


@pytest.mark.parametrize("name", ["domain", "tasks", "results", "models", "labels", "prices"])
def test_each_schema_is_printed(cli, name):
    assert "$schema" in cli("schema", name).json


def test_the_provider_may_be_set_in_the_environment(cli, fake, monkeypatch):
    monkeypatch.setenv("SANDTABLE_PROVIDER", "bedrock")
    run_shop(cli, agent="claude")
    assert {asked.wire for asked in fake.requests} == {"invoke"}
