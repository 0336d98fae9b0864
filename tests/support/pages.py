"""Follows a page of the manual as a reader would: each fenced block in order, in one folder.

| Fence               | What is done with it                                                                   |
|---------------------|----------------------------------------------------------------------------------------|
| `sh`                | each command is run. It must exit 0, or N if its line ends in `# exits N`              |
| `python`            | run, in a namespace that the page's blocks share                                       |
| `text output`       | its lines must be in what the block before printed, in order; `…` stands for anything  |
| `<any> file=path`   | saved there                                                                            |
| `<any> append=path` | added to the end of that file                                                          |
| `diff edit=path`    | applied to that file                                                                   |
| `<any> from=path`   | an excerpt: its lines must be in that file of the repository, in order                 |
| `<any> skip`        | nothing. For what needs a key, a network or a second terminal                          |
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from support.needs import ROOT, need

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


@dataclass
class Block:
    place: str
    language: str
    marks: dict[str, str]
    text: str

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines()
        return [line for line in lines if line.strip() and not line.lstrip().startswith("#")]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text("utf-8"))


def blocks(page, language=None):
    """The fenced blocks of a page, such as `docs/tutorial.md`."""
    found = []
    for token in tokens(page):
        if token.type == "fence":
            name, *marks = token.info.split() or [""]
            place = f"{page}:{token.map[0] + 1}"
            found.append(Block(place, name, dict(mark.partition("=")[::2] for mark in marks), token.content))
    return [block for block in found if language in (None, block.language)]


def follow(page, cli):
    """Do all that the page says, in the folder of the `cli` fixture."""
    namespace = {"__name__": "manual"}
    printed = ""
    for block in blocks(page):
        if "skip" in block.marks:
            continue
        if "output" in block.marks:
            _check_lines(block, printed)
        elif block.marks:
            ((mark, path),) = block.marks.items()
            _ON_FILES[mark](block, Path(path))
        elif block.language == "sh":
            printed = "".join(_run(command, block.place, cli) for command in block.commands)
        elif block.language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as out:
                exec(compile(block.text, block.place, "exec"), namespace)
            printed = out.getvalue()


def _run(command, place, cli):
    words = shlex.split(command, comments=True)
    if words[0] == "sandtable" and not re.search(r"[|<>$*&;]", command):
        finished = cli(*words[1:])  # in this process, to save its start-up
        code = finished.code
        printed = finished.err + finished.out
    else:
        need(shutil.which("bash"), "bash is not installed")
        if "jq" in words:
            need(shutil.which("jq"), "jq is not installed")
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        shell = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], env=environment, capture_output=True, encoding="utf-8"
        )
        code = shell.returncode
        printed = shell.stderr + shell.stdout
    promised = re.search(r"# exits (\d+)", command)
    assert code == (int(promised[1]) if promised else 0), f"{place}: {command} exited {code}:\n{printed}"
    return printed


def _check_lines(block, whole):
    lines = iter(whole.splitlines())
    for shown in filter(None, map(str.strip, block.text.splitlines())):
        pattern = ".*".join(map(re.escape, shown.split("…")))
        found = shown == "…" or any(re.fullmatch(pattern, line.strip()) for line in lines)
        assert found, f"{block.place}: {shown!r} is not in:\n{whole}"


def _save(block, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(block.text, "utf-8")


def _append(block, file):
    file.write_text(file.read_text("utf-8") + block.text, "utf-8")


def _edit(block, file):
    lines = block.text.splitlines(keepends=True)
    before = "".join(line[1:] for line in lines if line[0] != "+")
    after = "".join(line[1:] for line in lines if line[0] != "-")
    text = file.read_text("utf-8")
    assert text.count(before) == 1, f"{block.place}: the edit does not fit {file}"
    file.write_text(text.replace(before, after), "utf-8")


def _check_excerpt(block, file):
    _check_lines(block, (ROOT / file).read_text("utf-8"))


_ON_FILES = {"file": _save, "append": _append, "edit": _edit, "from": _check_excerpt}
