"""Printing lines and blocks. Nothing is wrapped or cut, so ids and paths can be copied and searched for."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len

from sandtable_report.terminal.layout import Block, Span, Text, bold, dim, spans

if TYPE_CHECKING:
    import rich.text

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow", "caller": "cyan", "call": "blue"}
# A longer cell pushes on its own row alone, and not on the whole table.
_WIDEST_COLUMN = 60


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def coloured(parts: Iterable[Span]) -> "rich.text.Text":
    import rich.text

    return rich.text.Text.assemble(*((text, _COLOURS.get(style, style)) for style, text in parts))


def print_lines(lines: Iterable[Text]) -> None:
    """Print to stdout, in colour if that is a terminal and NO_COLOR is not set."""
    if wants_colour(sys.stdout):
        from rich.console import Console

        Console(soft_wrap=True).print(*(coloured(spans(line)) for line in lines), sep="\n")
    else:
        sys.stdout.writelines("".join(part.text for part in spans(line)).rstrip() + "\n" for line in lines)


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print the blocks that have something to say, a blank line apart, with their tables in columns."""
    print_lines([line for block in blocks if block for line in ("", *_lines_of(block))][1:])


def _lines_of(block: Block) -> Iterator[Text]:
    indent = "  " if block.title else ""
    if block.title:
        yield bold(block.title)
    header = [[dim(name) for name in block.header]] if block.header and block.rows else []
    table = [[spans(cell) for cell in row] for row in (*header, *block.rows)]
    sizes = [[sum(cell_len(part.text) for part in cell) for cell in row] for row in table]
    widths = [min(max(column), _WIDEST_COLUMN) for column in zip_longest(*sizes, fillvalue=0)]
    for row, row_sizes in zip(table, sizes, strict=True):
        line: list[str | Span] = [indent]
        for cell, size, width in zip(row, row_sizes, widths, strict=False):
            line += [*cell, " " * (max(width - size, 0) + 2 if width else 0)]
        yield line[:-1]
    for text in block.lines:
        yield [indent, *spans(text)]
