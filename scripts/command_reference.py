"""Write docs/commands.md from the program's own help: `python scripts/command_reference.py`, or `-` to print it."""

import re
import sys
from pathlib import Path
from typing import Any

import typer

from sandtable_cli.main import build_app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "commands.md"

HEAD = """\
# Commands

<!-- Written by scripts/command_reference.py. Edit that, or the command's help. -->

`sandtable <command> --help` prints the same as this page, and `sandtable --version` the version. Results go to stdout,
and progress and notices to stderr.

## Exit codes

| Code | Meaning |
|---|---|
| 0 | Success. No [gate](ci.md#gates) failed |
| 1 | A gate failed, or a check of the domain or the set-up did |
| 2 | There is no full answer: a bad flag or file, a missing key or a skipped trial. Gates may have failed too |
| 130 | Interrupted, with the finished work saved |
| 141 | The pipe closed |

The [leaderboard](leaderboard.md#running-it) has its own rule for crashed trials.
"""

GUIDES = {
    "models.md#checking-your-set-up": ["doctor"],
    "tutorial.md#larger-examples": ["demo"],
    "drafting.md": ["init", "review"],
    "tau-bench.md": ["import"],
    "domain.md#validation": ["validate", "schema"],
    "writing-tasks.md": ["lint", "mutate"],
    "large-suites.md": ["expand"],
    "running.md": ["run", "regrade", "merge"],
    "serving.md": ["serve"],
    "leaderboard.md": ["leaderboard"],
    "ci.md": ["show", "compare"],
    "reports.md": ["report", "history"],
    "grading-recordings.md": ["grade", "add-task"],
    "judging.md": ["judge", "label", "calibrate"],
}
GUIDE_OF = {name: guide for guide, names in GUIDES.items() for name in names}


def prose(text: str) -> str:
    """Help text as Markdown, with its flags set as code."""
    text = re.sub(r"(?<![\w`-])--?[a-z][\w-]*", r"`\g<0>`", " ".join(text.split()))
    return text.replace("<", "&lt;").replace("|", r"\|").replace("*", r"\*")


def row(param: Any, context: typer.Context) -> str:
    spelled = param.get_help_record(context)[0].replace("|", r"\|")
    if param.required:
        default = "required"
    elif param.default in (None, False):
        default = ""
    else:
        default = f"`{param.default}`"
    variable = f" Or set `{param.envvar}`." if param.envvar else ""
    return f"| `{spelled}` | {prose(param.help)}{variable} | {default} |"


def section(name: str, command: Any) -> list[str]:
    description, _, example = command.help.partition("Example:")
    context = typer.Context(command)
    return [
        f"## {name}\n",
        f"{prose(description)} [More]({GUIDE_OF[name]}).\n",
        f"```sh\n{' '.join(example.split())}\n```\n",
        "| Argument or flag | Meaning | Default |\n|---|---|---|",
        *(row(param, context) for param in command.params if not param.hidden),
        "",
    ]


def page() -> str:
    commands = typer.main.get_command(build_app()).commands
    index = " ·\n".join(f"[{name}](#{name})" for name in commands)
    sections = [line for name, command in commands.items() for line in section(name, command)]
    return "\n".join([HEAD.replace("## Exit codes", f"{index}\n\n## Exit codes"), *sections])


if __name__ == "__main__":
    if sys.argv[1:] == ["-"]:
        sys.stdout.buffer.write(page().encode())
    else:
        PAGE.write_text(page(), "utf-8", newline="\n")
