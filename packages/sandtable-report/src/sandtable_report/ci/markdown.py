"""The summary as GitHub's Markdown, for a job summary or a pull-request comment."""

import html
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from sandtable_report.terminal import findings, scores, summary
from sandtable_report.terminal.layout import Block, Text, plain
from sandtable_spec.files import write_text
from sandtable_spec.results import CleanShare, GateReport, Results, score_in_words
from sandtable_spec.text import shorten

# GitHub refuses a comment of more than 65,536 characters. This leaves room for a workflow's own lines.
MOST_BYTES = 60_000
_LONGEST_TEXT = 1500
_CUT_SHORT = "\n_Cut short to fit in a comment. The run's report.html has everything._\n"
_VERDICTS = {0: "", 1: "✗ Gate failed: ", 2: "○ Incomplete: "}

# Only what could become markup is escaped, so that the file itself stays easy to read and search.
_MARKUP = re.compile(
    r"""[\\`*\[\]|~$]
    | (?<![^\W_])_ | _(?![^\W_])            # an underscore, unless it is inside a word
    | :(?=//|[\w+-]+:) | (?<=www)\.         # a bare link, an emoji
    | (?<!\S)\# | ^[-+=]                    # a heading, a list, a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"^\d+(?=[.)](?!\S))")
# GitHub finds mentions and issue links after it has read the escapes, so a word joiner must break them up.
_MENTION = re.compile(r"(?<![a-zA-Z0-9])(@(?=\w)|#(?=\d))")


def escape_markdown(text: str) -> str:
    """`text` on one line, so that it stays text in a paragraph, a heading, a list or a table, and pings nobody."""
    text = _MARKUP.sub(r"\\\g<0>", plain(text).strip())
    text = _NUMBERED.sub(r"\g<0>\\", text)
    text = html.escape(text, quote=False)
    return _MENTION.sub("\\1\u2060", text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Text]]) -> list[str]:
    """A table's lines. Every cell is escaped."""
    table = [[_escaped(cell) for cell in row] for row in (header, *rows)]
    table.insert(1, ["---"] * len(header))
    return ["| " + " | ".join(cells) + " |" for cells in table]


def write_markdown(results: Results, file: str | os.PathLike[str], gates: GateReport | None = None) -> None:
    """Replace `file` with the run's summary in Markdown."""
    write_text(file, markdown_summary(results, gates))


def markdown_summary(results: Results, gates: GateReport | None = None) -> str:
    """The run's summary in Markdown.

    The verdict and its causes come first, so they are the last to go if the page must be cut.
    """
    title = f"{results.domain}, pass^{results.k} {score_in_words(results.score, results.bounds)}"
    title += f", {scores.graded(results)}" if results.bounds else f" ({scores.graded(results)})"
    if results.logs:
        title = f"{results.domain}, {CleanShare.of(results)}"
    if gates:
        title = _VERDICTS[gates.exit_code] + title
    if results.no_tool_called:
        title = f"⚠ No tool was called. {title}"
    blocks = [
        findings.no_tool(results),
        scores.heading(results),
        summary.verdict(results, gates),
        findings.notices(results),
        *summary.causes(results),
        summary.score(results),
        summary.breakdown(results),
        *summary.details(results),
    ]
    lines = [f"## {_escaped(title)}"]
    for block in filter(None, blocks):
        lines += _block_lines(block)
    return "".join(_within_limit(lines))


def _block_lines(block: Block) -> Iterator[str]:
    if block.title:
        yield ""
        yield f"### {_escaped(block.title)}"
    if block.rows:
        yield ""
        yield from _table_lines(block)
    if block.lines:
        yield ""
    for line in block.lines:
        bullet = "  - " if plain(line).startswith(" ") else "- "
        yield bullet + _escaped(line)


def _table_lines(block: Block) -> list[str]:
    """A block's table, without its empty columns."""
    header = block.header or [""] * len(block.rows[0])
    is_used = [any(map(plain, column)) for column in zip(*block.rows, strict=True)]
    rows = [list(compress(row, is_used)) for row in block.rows]
    return markdown_table(list(compress(header, is_used)), rows)


def _within_limit(lines: Iterable[str]) -> Iterator[str]:
    room = MOST_BYTES - len(_CUT_SHORT)
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0:
            yield _CUT_SHORT
            return
        yield line + "\n"


def _escaped(text: Text) -> str:
    return escape_markdown(shorten(plain(text), _LONGEST_TEXT))
