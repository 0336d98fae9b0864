import shlex
import shutil
from itertools import takewhile

import pytest
import typer

from sandtable_cli.main import build_app
from support.needs import ROOT
from support.pages import PAGES, blocks, follow

FOLLOWED = ["tutorial", "grading-recordings", "coding-agents", "running", "reports", "results", "library"]
FLAGS = {
    name: {flag for param in command.params for flag in param.opts}
    for name, command in typer.main.get_command(build_app()).commands.items()
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLLOWED)
def test_a_reader_who_follows_the_page_sees_what_it_shows(cli, name):
    follow(f"docs/{name}.md", cli)


@pytest.mark.slow
def test_a_reader_who_follows_the_page_on_their_own_agent_needs_no_clone(cli):
    follow("docs/own-agent.md", cli)


@pytest.mark.slow
def test_a_reader_who_follows_the_readme_sees_what_it_shows(cli):
    shutil.copytree(ROOT / "examples", "examples")
    follow("README.md", cli)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_shown_has_the_flags_that_it_is_shown_with(page):
    for block in blocks(page, "sh"):
        for command in block.commands:
            words = shlex.split(command, comments=True)
            if words[0] == "sandtable" and not words[1].startswith("-"):
                words = list(takewhile(lambda word: word != "|", words))
                used = {word.partition("=")[0] for word in words if word.startswith("-")}
                assert used <= FLAGS[words[1]], block.place


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nsandtable validate nowhere\n```",
        "```sh\nsandtable --version   # exits 1\n```",
        "```sh\nfalse | cat\n```",
        "```python\nprint(1, 2, sep='\\n')\n```\n```text output\n2\n1\n```",
        "```text file=a\nold\n```\n```diff edit=a\n-other\n+new\n```",
        "```yaml from=pyproject.toml\nno such line\n```",
    ],
)
def test_a_page_that_misleads_fails(cli, tmp_path, page):
    (tmp_path / "page.md").write_text(page)
    with pytest.raises(AssertionError, match=r"page\.md:\d"):
        follow(tmp_path / "page.md", cli)
