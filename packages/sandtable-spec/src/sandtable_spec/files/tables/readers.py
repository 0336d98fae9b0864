"""A reader for each kind of file that holds a table."""

import csv
import io
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sandtable_spec.files.document import Document
from sandtable_spec.files.tables.request import TableRequest
from sandtable_spec.files.tables.sheet import ROWS_ABOVE_HEADINGS, Sheet
from sandtable_spec.files.text import read_text, refusal
from sandtable_spec.language import normalise
from sandtable_spec.limits import MAX_FILE_BYTES

_SEPARATORS = ",;\t|"


def _read_csv(request: TableRequest) -> Document:
    """The separator is the one that makes the key field a heading."""
    text = read_text(request.path)
    first_lines = text.split("\n", ROWS_ABOVE_HEADINGS + 1)[: ROWS_ABOVE_HEADINGS + 1]
    separator = ","
    for candidate in _SEPARATORS:
        # Cut short, since a line of any length may have no such separator and so be one cell.
        top = csv.reader((line[:100_000] for line in first_lines), delimiter=candidate, skipinitialspace=True)
        if Sheet(request, list(enumerate(top))).has_key:
            separator = candidate
            break
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'Close each quoted cell, and write a quote inside one as "".'
        raise refusal(request.path, line, f"this row cannot be read as CSV: {error}.", fix) from None
    return Sheet(request, rows).from_text(separator)


def _read_workbook(request: TableRequest) -> Document:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook, CellError

    try:
        with zipfile.ZipFile(request.path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 2**20} MiB"
                raise refusal(
                    request.path, None, f"this workbook holds more than the limit of {limit}.", "Split it up."
                )
        with CalamineWorkbook.from_path(request.path) as workbook:

            def read_sheet(name: str, most_rows: int | None = None) -> Sheet:
                cells = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    False, most_rows, preserve_errors=True
                )
                rows = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in cells]
                return Sheet(request, list(enumerate(rows, 1)))

            names = workbook.sheet_names
            name = request.named_part(names)
            if name is None:
                with_key = [name for name in names if read_sheet(name, ROWS_ABOVE_HEADINGS + 1).has_key]
                name = request.only_part("sheet", names, with_key)
            return read_sheet(name).from_values()
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        fix = "Save it again as an Excel workbook (.xlsx), with no password."
        raise refusal(request.path, None, f"this workbook cannot be read: {error}.", fix) from None


def _read_sqlite(request: TableRequest) -> Document:
    import sqlite3

    tables = "select name from sqlite_master where type in ('table', 'view') and name not glob 'sqlite_*'"
    try:
        with closing(sqlite3.connect(f"{request.path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            names = [name for (name,) in database.execute(tables)]
            name = request.named_part(names) or request.only_part("table", names, names)
            quoted = name.replace('"', '""')
            cursor = database.execute(f'select * from "{quoted}"')
            fields = [column[0] for column in cursor.description]
            rows = [dict(zip(fields, map(_from_sql, values), strict=True)) for values in cursor]
    except sqlite3.Error as error:
        raise refusal(request.path, None, f"this SQLite database cannot be read: {error}.") from None
    return Document(str(request.path), rows)


def _from_sql(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else normalise(value)


TABLE_READERS: dict[str, Callable[[TableRequest], Document]] = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".xlsx": _read_workbook,
    ".db": _read_sqlite,
    ".sqlite": _read_sqlite,
    ".sqlite3": _read_sqlite,
}
"""By the file's suffix. Each gives a list of rows."""
