"""Blocks a paid `sandtable init` until the same command has had a `--dry-run` in this session.

Claude Code runs it before each shell command, with whichever Python the user has, so it imports nothing of ours.
Exit code 2 blocks the command, and what is on stderr goes to the model.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

PAID_FLAGS = ("--sop", "--transcripts")
PROGRAMS = ("sandtable", "sandtable_cli")
SHELLS = ("bash", "sh", "zsh")
OPERATORS = ";&|()`\n"
REDIRECTION = re.compile(r"(?<!\S)\d*(?:&>>?|>>?&?|<)\s*[^\s;&|()]+")
ADVICE = """\
This command pays for model calls, and has not had a dry run. Run this by itself first:

  sandtable init {arguments} --dry-run

Tell the user the cost that it prints. Once they agree, run the same command without --dry-run."""


def commands_in(line: str) -> Iterator[list[str]]:
    """The words of each simple command in a line of shell."""
    text = REDIRECTION.sub("", line.replace("\\\n", " "))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        tokens = list(lexer)
    except ValueError:  # an open quote, as in the text of a here-document
        tokens = re.findall(r"[;&|\n]|[^\s;&|]+", text)
    words: list[str] = []
    for token in [*tokens, "\n"]:
        if token.strip(OPERATORS) or not token:
            words.append(token)
            continue
        end = next((place for place, word in enumerate(words) if word.startswith("#")), len(words))
        yield words[:end]
        if len(words) > 2 and Path(words[0]).name in SHELLS and words[1].endswith("c"):
            yield from commands_in(words[2])
        words = []


def paid_inits(line: str) -> Iterator[list[str]]:
    """The arguments of each `sandtable init` that has a model draft something."""
    for words in commands_in(line):
        for place, word in enumerate(words):
            if Path(word).stem not in PROGRAMS or words[place + 1 : place + 2] != ["init"]:
                continue
            arguments = [part for each in words[place + 2 :] for part in split_flag(each)]
            if set(PAID_FLAGS) & set(arguments) and not {"-h", "--help"} & set(arguments):
                yield arguments


def split_flag(word: str) -> list[str]:
    """`--sop=a.md` as two words, so that both spellings are one command."""
    if word.startswith("--"):
        return word.split("=", 1)
    return [word]


def marker(event: dict[str, object], arguments: list[str]) -> Path:
    """The file that exists once this command has had its dry run."""
    same = sorted(word for word in arguments if word != "--dry-run")
    name = hashlib.sha256(json.dumps([event.get("session_id"), event.get("cwd"), same]).encode()).hexdigest()
    folder = os.environ.get("CLAUDE_PLUGIN_DATA") or Path.home() / ".cache" / "sandtable"
    return Path(folder, "dry-runs", name)


def main() -> int:
    event = json.load(sys.stdin)
    inits = list(paid_inits(event.get("tool_input", {}).get("command", "")))
    # A dry run in the same line does not count, since nobody would have read its cost.
    for arguments in inits:
        if "--dry-run" not in arguments and not marker(event, arguments).exists():
            print(ADVICE.format(arguments=shlex.join(arguments)), file=sys.stderr)
            return 2
    for arguments in inits:
        file = marker(event, arguments)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
