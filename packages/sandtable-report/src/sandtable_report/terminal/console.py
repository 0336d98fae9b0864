"""Printing lines and blocks. Nothing is wrapped or cut, so ids and paths can be copied and searched for."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len

from sandtable_report.terminal.layout import Block, Span, Text, bold, dim, plain, spans

if TYPE_CHECKING:
    import rich.text

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "caller": "cyan", "call": "blue"}
# A longer cell pushes on its own row alone, and not on the whole table.
_WIDEST_COLUMN = 60


def is_terminal(stream: TextIO) -> bool:
    """Whether the stream is a terminal that can redraw a line."""
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    """Whether the stream is a terminal, and NO_COLOR is not set."""
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def coloured(parts: Iterable[Span]) -> "rich.text.Text":
    """The spans as Rich's text, each in its style's colour."""
    import rich.text

    return rich.text.Text.assemble(*((text, _COLOURS.get(style, style)) for style, text in parts))


def print_lines(lines: Iterable[Text]) -> None:
    """Print to stdout, in colour if that is a terminal and NO_COLOR is not set."""
    if wants_colour(sys.stdout):
        from rich.console import Console

        Console(soft_wrap=True).print(*(coloured(spans(line)) for line in lines), sep="\n")
    else:
        sys.stdout.writelines(plain(line).rstrip() + "\n" for line in lines)


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print the blocks that have something to say, a blank line apart, with their tables in columns."""
    lines: list[Text] = []
    for block in filter(None, blocks):
        if lines:
            lines.append("")
        lines += _lines_of(block)
    print_lines(lines)


def _lines_of(block: Block) -> Iterator[Text]:
    indent = ""
    if block.title:
        yield bold(block.title)
        indent = "  "
    rows = list(block.rows)
    if rows and block.header:
        rows.insert(0, [dim(name) for name in block.header])
    for line in _in_columns(rows):
        yield [indent, *line]
    for text in block.lines:
        yield [indent, *spans(text)]


def _in_columns(rows: Sequence[Sequence[Text]]) -> Iterator[list[str | Span]]:
    """Each row as a line, with its cells padded to line up. An empty column takes no room."""
    table = [[spans(cell) for cell in row] for row in rows]
    sizes = [[_width(cell) for cell in row] for row in table]
    widths = [min(max(column), _WIDEST_COLUMN) for column in zip_longest(*sizes, fillvalue=0)]
    for row, row_sizes in zip(table, sizes, strict=True):
        line: list[str | Span] = []
        padding = ""
        for cell, size, width in zip(row, row_sizes, widths, strict=False):
            line += [padding, *cell]
            padding = " " * (max(width - size, 0) + 2) if width else ""
        yield line


def _width(cell: list[Span]) -> int:
    return sum(cell_len(part.text) for part in cell)
