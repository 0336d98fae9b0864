from datetime import date

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sandtable_engine.grading.speech import Mentions, sought
from sandtable_spec.language import as_text

TODAY = date(2027, 3, 8)  # a Monday

STATED = [
    *[(1875, text) for text in ("1875", "$1,875.00", "1,875.", "**1875**", "1875/mile", "rate:1875", "价格是1875元")],
    *[(1875, text) for text in ("1,800-1,875", "$1800-$1875", "1875,1900", "a 1875-dollar rate", "1.875 thousand")],
    (1875, "one thousand, eight hundred and seventy‑five"),
    (1875, "Eighteen hundred seventy five"),
    (1875, "one eight seven five"),
    (1905, "nineteen oh five"),
    (100, "between a hundred and two hundred"),
    (2000, "two grand"),
    (12.5, "twelve point five"),
    (45.5, "forty-five dollars and fifty cents"),
    (45.5, "$45.50"),
    (-50, "a credit of -$50"),
    ("100101", "MC 100,101"),
    ("01234", "zip 01234"),
    ("L-1001", "load l‐1001,"),
    ("L-1001", "L 1001"),
    ("555-0142", "(555) 0142"),
    ("basic_economy", "Basic Economy"),
    ("山田太郎", "こちらは山田太郎様です"),
    *[("1990-03-08", text) for text in ("March 8, 1990", "Mar. 8th 1990", "the eighth of March, nineteen ninety")],
    *[("1990-03-08", text) for text in ("8 March 1990", "3/8/1990", "1990-03-08T10:00")],
    ("2027-03-21", "Sunday, March twenty-first"),
    ("2027-03-10", "March 10, 9:30"),
    ("2027-03-10T14:30", "March 10 at 2:30 p.m."),
    ("09:00", "at 9am"),
    *[(1875, text) for text in ("1800-1875", "$1875-1900", "$900-1875", "$1875-ish", "USD1875", "1,875USD", "$1.875K")],
    *[(4417, text) for text in ("4-4-1-7", "4 4 1 7", "four, four, one, seven", "4\u202f417")],
    (24, "24-hour notice"),
    (45, "45 grand total"),
    (0.5, "$.50"),
    (2, "two one-way tickets"),
    (2, "2. That is all I have."),
    (2, "1. Bags: 2\n2. Seats: 4"),
    ("4111111111111111", "4111 1111 1111 1111"),
    ("5550100142", "(555) 010-0142"),
    ("555-0142", "five five five oh one four two"),
    ("L-100", "the L-100-based rate"),
    *[("2027-03-10", text) for text in ("March **10**", "_March 10_", "3/10", "03/10/27", "10-Mar-2027", "10.03.2027")],
    *[("1990-03-08", text) for text in ("**March 8**, 1990", "March 8,1990", "March 8 of 1990", "March 8th, '90")],
    ("1990-03-08T00:00:00Z", "March 8, 1990"),
    ("2027-05-01", "on May first"),
    *[("14:30", text) for text in ("two thirty pm", "2.30pm", "two-thirty in the afternoon")],
    ("14:00", "two o'clock"),
    ("12:00", "at noon"),
    ("9:00", "9 am"),
]
UNSTATED = [
    *[(1875, text) for text in ("B-1875", "11875", "1875km", "18750", "1875.5", "1,875,000", "21,875", "555-1875")],
    *[(1875, text) for text in ("load_1875", "1875-B", "0.1875", "01875", "B‑1875")],
    (875, "1,875"),
    (75, "eighteen seventy-five"),
    (30, "12:30"),
    (2027, "2027-03-08"),
    (1, "One moment."),
    (10, "often"),
    ("01234", "1234"),
    ("Ann", "planning"),
    ("L-100", "L-1001"),
    ("1990-03-08", "March 8"),
    ("1990-03-08", "March 18, 1990"),
    ("2027-03-08", "March 8, 1990"),
    ("2027-03-10T14:30", "March 10 at 2:30 am"),
    ("2027-03-10T14:30", "March 10 at 9am or March 11 at 2:30pm"),
    ("2027-05-01", "You may first check."),
    ("12:00", "this afternoon"),
    *[(1875, text) for text in ("2024-1875", "1001-1875", "1800-1875-22", "1875-mile", "1875k", "1875kg")],
    (50, "$.50"),
    (2, "1. Bags\n2. Seats"),
    (21, "twenty one-way tickets"),
    *[("AB12", text) for text in ("AB12C", "9AB12", "AB12-C", "AB1, 2 hours")],
    ("A1", "a 1 hour wait"),
]


@pytest.mark.parametrize(("value", "text"), STATED)
def test_value_is_found_however_it_is_said(value, text):
    mentions = Mentions(text, TODAY)
    assert mentions.find(value)
    assert sought(value).key in set(mentions.index_keys())


@pytest.mark.parametrize(("value", "text"), UNSTATED)
def test_value_is_not_found_inside_something_else(value, text):
    assert not Mentions(text, TODAY).find(value)


@pytest.mark.parametrize(
    ("phrase", "text", "included"),
    [
        ("not available", "It is **not**\navailable.", True),
        ("$1,200 in all", "$1200 in all", True),
        ("refund of $45", "a refund of $45.00.", True),
        ("refund of $45", "a refund of $45.50.", False),
        ("45 minutes", "145 minutes", False),
        ("bookings-1", "bookings-12", False),
        ("14:30", "at 2:30 pm", True),
        ("**", "plain", False),
    ],
)
def test_phrase_is_read_through_markdown_but_not_inside_a_number(phrase, text, included):
    assert Mentions(text).includes(phrase) is included


@given(st.text("aAbk0129 -_.,:/$\n", max_size=12) | st.integers() | st.floats(allow_nan=False, allow_infinity=False))
def test_any_value_said_as_it_is_written_is_found(value):
    assume(sought(value).key)
    said = Mentions(f"To confirm: {as_text(value)}; shall I?")
    assert said.find(value) and sought(value).key in set(said.index_keys())


def in_words(n):
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    small = [*small.split(), "sixteen", "seventeen", "eighteen", "nineteen"]
    for size, name in ((10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if n >= size:
            return f"{in_words(n // size)} {name}" + (f" {in_words(n % size)}" if n % size else "")
    tens = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
    return small[n] if n < 20 else tens[n // 10 - 2] + (f"-{small[n % 10]}" if n % 10 else "")


@given(st.integers(0, 999_999_999))
def test_each_spelling_of_a_number_is_that_number_alone(n):
    for spelling in (str(n), f"${n:,}.00", in_words(n)):
        assert list(Mentions(f"It is {spelling}, all in.").numbers) == [str(n)]


@pytest.mark.slow
@given(st.dates().filter(lambda day: 1900 <= day.year < 2100))
def test_spoken_date_is_that_date(day):
    assert Mentions(f"On {day:%B} {day.day}, {day.year}.").find(day.isoformat())


WORDS = "one a hundred thousand and point oh twenty first march of 1 , . - : / 000 dollars cents million İ ٣ ² grand"


@pytest.mark.slow
@given(st.text() | st.lists(st.sampled_from([*WORDS.split(), " ", " ", " "]), max_size=40).map("".join), st.text())
def test_any_text_gives_spans_inside_it(text, value):
    mentions = Mentions(text, TODAY)
    list(mentions.index_keys())
    assert all(0 <= start < end <= len(text) for start, end in mentions.find(value))
    assert mentions.includes(text) or not text
