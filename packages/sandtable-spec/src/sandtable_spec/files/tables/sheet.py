"""A grid of cells as people lay it out, with titles above and empty rows between, read as a list of rows."""

from collections.abc import Callable, Sequence
from typing import Any

from sandtable_spec.files.document import Document
from sandtable_spec.files.tables.columns import UnclearCell, decimal_mark, read_text_column, read_value_column
from sandtable_spec.files.tables.request import TableRequest, plain_name
from sandtable_spec.files.text import refusal
from sandtable_spec.language import as_text, normalise

ROWS_ABOVE_HEADINGS = 30

_ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"})
_TOTALS = frozenset({"total", "totals", "grand_total", "sum"})

_Columns = dict[str, list[Any]]


class Sheet:
    """The cells of a CSV file or of a worksheet. The headings are in the first row that has the table's key field."""

    def __init__(self, request: TableRequest, rows: Sequence[tuple[int, Sequence[Any]]]) -> None:
        """Each row comes with its line."""
        self._request = request
        self._rows = rows
        self._lines: list[int] = []
        self._heading_row = self._find_headings()

    @property
    def has_key(self) -> bool:
        return self._heading_row is not None

    def from_text(self, separator: str) -> Document:
        """The rows of a file in which every cell is text, so that each column's type has to be read from its cells."""
        columns = self._columns()
        # Spreadsheets separate cells with commas only where the decimal mark is a point.
        mark = "." if separator == "," else decimal_mark(columns.values())
        return self._document(columns, lambda cells, is_key: read_text_column(cells, mark, is_key=is_key))

    def from_values(self) -> Document:
        """The rows of a worksheet, whose cells have types of their own."""
        return self._document(self._columns(), lambda cells, is_key: read_value_column(cells))

    def _find_headings(self) -> int | None:
        key = _letters(self._request.key)
        for place, (_, cells) in enumerate(self._rows[: ROWS_ABOVE_HEADINGS + 1]):
            if any(isinstance(cell, str) and _letters(cell) == key for cell in cells):
                return place
        return None

    def _field_names(self, line: int, cells: Sequence[Any]) -> list[str]:
        """The field under each heading. Where the key is in lower case, `Daily Limit` is `daily_limit`."""
        key = self._request.key
        names = [as_text(normalise(cell)).strip() if isinstance(cell, float) else str(cell).strip() for cell in cells]
        if key not in names:
            names = [key if _letters(name) == _letters(key) else name for name in names]
        if key == plain_name(key):
            names = [plain_name(name) if name[:1].isupper() or " " in name else name for name in names]
        seen = set()
        for name in filter(None, names):
            if name in seen:
                raise refusal(self._request.path, line, f'two columns are headed "{name}".', "Rename one of them.")
            seen.add(name)
        return names

    def _columns(self) -> _Columns:
        """The cells under each heading, with None for an empty one."""
        path = self._request.path
        if self._heading_row is None:
            fix = "Head one column with that name, or change the table's `key`."
            raise refusal(path, None, f'no column is headed "{self._request.key}", the table\'s key field.', fix)
        heading_line, headings = self._rows[self._heading_row]
        names = self._field_names(heading_line, headings)
        columns: _Columns = {name: [] for name in names if name}
        for line, written in self._rows[self._heading_row + 1 :]:
            cells = [_tidy(cell) for cell in written]
            if written == headings or all(cell is None for cell in cells):
                continue
            cells += [None] * (len(names) - len(cells))
            for place, cell in enumerate(cells):
                if place < len(names) and names[place]:
                    columns[names[place]].append(cell)
                elif cell is not None:
                    fix = "Give its column a heading. If it is part of the cell before, put that cell in quotes."
                    raise refusal(path, line, f'the cell "{cell}" is under no heading.', fix)
                if cell in _ERRORS:
                    raise refusal(
                        path, line, f"{names[place]} is the error {cell}.", "Mend the formula, or empty the cell."
                    )
            self._lines.append(line)
        self._refuse_totals(columns)
        return columns

    def _refuse_totals(self, columns: _Columns) -> None:
        first_column = next(iter(columns.values()))
        if first_column and plain_name(str(first_column[-1])).rstrip(":") in _TOTALS:
            message = "the last row holds totals, and is no record."
            raise refusal(self._request.path, self._lines[-1], message, "Delete that row.")

    def _document(self, columns: _Columns, read_column: Callable[[list[Any], bool], list[Any]]) -> Document:
        values = []
        for name, cells in columns.items():
            try:
                values.append(read_column(cells, name == self._request.key))
            except UnclearCell as unclear:
                line = self._lines[cells.index(unclear.cell)]
                message = f'{name} is "{unclear.cell}", {unclear.why}.'
                raise refusal(self._request.path, line, message, unclear.fix) from None
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
        return Document(str(self._request.path), rows, {id(rows): self._lines})


def _letters(name: str) -> str:
    return plain_name(name).replace("_", "")


def _tidy(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.strip() or None
    return cell
