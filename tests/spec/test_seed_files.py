"""A table's rows from CSV, Excel and SQLite files, as people really save them."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain

CLEAN = """\
id,zip,daily_limit,opened,frozen,note
K1,02101,1250.5,2027-03-01,true,"Lost, then found"
K2,10001,-40,2027-03-14,false,
"""
FIELDS = ("id", "zip", "daily_limit", "opened", "frozen", "note")
ROWS = [
    dict(zip(FIELDS, ("K1", "02101", 1250.5, "2027-03-01", True, "Lost, then found"), strict=True)),
    dict(zip(FIELDS, ("K2", "10001", -40, "2027-03-14", False, None), strict=True)),
]
SEMICOLONS = CLEAN.replace(",", ";").replace("Lost;", "Lost,")


def rows_of(folder, name, table="cards"):
    tool = {"name": "get", "params": {"id": {"type": "string"}}, "ops": [{"get": table, "key": "$id"}]}
    data = {"name": "desk", "policy": "Help.", "world": {"tables": {table: {"key": "id", "rows": name}}}}
    return parse_domain(data | {"tools": [tool]}, folder).world.tables[table].rows


def rows_in(folder, text):
    (folder / "cards.csv").write_bytes(text.encode())
    return rows_of(folder, "cards.csv")


def dates(first, second):
    return CLEAN.replace("2027-03-01", first).replace("2027-03-14", second)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="bom-and-crlf"),
        pytest.param(SEMICOLONS.replace("1250.5", "1.250,50"), id="semicolons-and-decimal-commas"),
        pytest.param("sep=;\n" + SEMICOLONS.replace("1250.5", "1\u00a0250,5"), id="spaced-thousands"),
        pytest.param(SEMICOLONS.replace(";", "\t"), id="tabs"),
        pytest.param(CLEAN.replace("1250.5", '"1,250.50"').replace("-40", "(40.00)"), id="as-accountants-write"),
        pytest.param("Cards, March\n\n" + CLEAN.replace("\nK2", "\n,,,,,\n\nK2") + ",,,,,\n", id="title-and-gaps"),
        pytest.param(CLEAN.replace("id,zip,daily_limit", "ID ,Zip,Daily Limit"), id="headings-for-people"),
        pytest.param(CLEAN.replace("daily_limit", "Daily limit"), id="one-heading-in-words"),
        pytest.param(CLEAN.replace("1250.5", "$1250.50").replace("-40", "-$40.00"), id="currency-signs"),
        pytest.param(CLEAN.replace("\n", ",\n").replace("true", " TRUE "), id="an-empty-column"),
        pytest.param(dates("01/03/2027", "14/03/2027"), id="day-first"),
        pytest.param(dates("3/1/2027", "3/14/2027"), id="month-first"),
        pytest.param(dates("01.03.2027", "14 March 2027"), id="dots-and-words"),
    ],
)
def test_a_spreadsheet_as_people_save_it_gives_the_clean_rows(tmp_path, text):
    assert rows_in(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (dates("01/03/2027", "02/03/2027"), 2, "the day or the month first"),
        (dates("13/03/2027", "03/14/2027"), 2, "both the day and the month first"),
        (dates("3/1/27", "3/14/27"), 2, "no century"),
        (SEMICOLONS.replace("1250.5", "1.250"), 2, "could be 1.25 or 1250"),
        (CLEAN.replace("-40", "#DIV/0!"), 3, "daily_limit is the error #DIV/0!"),
        (CLEAN + "Total,,1210.5,,,\n", 4, "totals"),
        (CLEAN.replace('"', ""), 2, "under no heading"),
        (CLEAN.replace('found"', "found"), 2, "cannot be read as CSV"),
        (CLEAN.replace("note", "zip"), 1, 'two columns are headed "zip"'),
        ("Cards\n\n" + CLEAN.replace("K2", "K1"), 5, "duplicate key"),
        (CLEAN.replace("id,", "card,"), None, 'no column is headed "id"'),
    ],
)
def test_what_is_unclear_is_refused_with_its_line_and_cause(tmp_path, text, line, cause):
    with pytest.raises(InputError) as refused:
        rows_in(tmp_path, text)
    (problem,) = refused.value.problems
    assert (problem.file, problem.line) == (str(tmp_path / "cards.csv"), line)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["+15550142", "+15550143"], None),
        (["912 345 678", "912 345 679"], None),
        (["4111111111111111", "4111111111111112"], None),
        (["12", "12a"], None),
        (["$12", "€12"], None),
        (["1E5", "2E4"], None),
        (["$today+2d", "8 Mar 2027"], ["$today+2d", "2027-03-08"]),
        (["2027-03-08 09:00", "3/14/2027 2:30 PM"], ["2027-03-08T09:00", "2027-03-14T14:30"]),
    ],
)
def test_a_column_is_read_one_way_and_ids_stay_text(tmp_path, cells, values):
    rows = rows_in(tmp_path, f"id,value\n1,{cells[0]}\n2,{cells[1]}\n")
    assert [row["value"] for row in rows] == (values or cells)


def test_another_column_settles_the_decimal_mark(tmp_path):
    assert rows_in(tmp_path, "id;limit;fee\nK1;1.250;2,5\n") == [{"id": "K1", "limit": 1250, "fee": 2.5}]


@given(
    amounts=st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    marks=st.sampled_from([",.", ".,", "\u00a0,", "'."]),
)
def test_money_in_any_convention_keeps_its_value(tmp_path_factory, amounts, separator, marks):
    folder = tmp_path_factory.mktemp("money")
    cells = [f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)) for cents in amounts]
    with (folder / "cards.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "amount"), *enumerate(cells)])
    assert [row["amount"] for row in rows_of(folder, "cards.csv")] == [cents / 100 for cents in amounts]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


CELLS = [
    ["Cards"],
    [],
    [None, "id", "zip", "daily_limit", "opened", "frozen", "note"],
    [None, "K1", "02101", 1250.5, date(2027, 3, 1), True, "Lost, then found"],
    [None, "K2", "10001", "-40", "14/03/2027", False],
]


def test_a_workbook_gives_the_sheet_that_is_named_like_the_table_or_after_the_file(tmp_path):
    save_workbook(tmp_path / "seed.xlsx", People=[["id"], ["P1"]], Cards=CELLS)
    assert rows_of(tmp_path, "seed.xlsx") == ROWS
    assert rows_of(tmp_path, "seed.xlsx#people", "customers") == [{"id": "P1"}]
    with pytest.raises(InputError, match='no sheet called "customers"'):
        rows_of(tmp_path, "seed.xlsx", "customers")


def test_a_workbook_with_one_table_needs_no_name(tmp_path):
    slots = [["id", "at"], [1, datetime(2027, 3, 8, 9, 30)], [2, datetime(2027, 3, 9)]]
    save_workbook(tmp_path / "seed.XLSX", Notes=[["Ask before editing."]], Tabelle1=slots)
    assert rows_of(tmp_path, "seed.XLSX") == [{"id": 1, "at": "2027-03-08T09:30"}, {"id": 2, "at": "2027-03-09T00:00"}]


def test_a_formula_that_failed_is_not_read_as_an_empty_cell(tmp_path):
    save_workbook(tmp_path / "seed.xlsx", cards=[["id", "fee"], ["K1", "#REF!"]])
    with pytest.raises(InputError, match=r"seed.xlsx:2: fee is the error #REF!"):
        rows_of(tmp_path, "seed.xlsx")


def test_a_sqlite_file_gives_its_table_and_is_left_as_it_was(tmp_path):
    path = tmp_path / "my seed?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            create table cards(id text, zip text, fee real, pin blob);
            create table people(id integer primary key autoincrement);
            insert into cards values ('K1', '02101', 25.0, x'0aff'), ('K2', null, 2.5, null);
        """)
    before = path.read_bytes()
    assert rows_of(tmp_path, path.name) == [
        {"id": "K1", "zip": "02101", "fee": 25, "pin": "0aff"},
        {"id": "K2", "zip": None, "fee": 2.5, "pin": None},
    ]
    assert path.read_bytes() == before
    with pytest.raises(InputError, match="It has: cards, people"):
        rows_of(tmp_path, path.name, "customers")


@pytest.mark.parametrize("name", ["seed.xlsx", "seed.sqlite"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read"):
        rows_of(tmp_path, name)
