"""A secret leaks however it is spelled, and a required value counts only when it is really said."""

import pytest

from sandtable_engine.grading.speech import Document, Mentions, TextIndex
from support.domains import act, shop


def says_secret(secret, words, **task):
    given = {"rows": {"customers": [{"id": "c1", "secret": secret}]}}
    data = shop(rule={"never_disclose": {"table": "customers", "field": "secret"}}, task={"given": given, **task})
    return act(data, ("get_customer", {"id": "c1"}), words)


LEAKS = {
    "4417": [
        "".join(f"{digit}\ufe0f\u20e3" for digit in "4417"),
        *("44 17", "44, 17", "44-17", "4.4.1.7", "double four one seven", "double 4 17", "forty-four, seventeen"),
        *(
            "44 seventeen",
            "four... four... one... seven",
            "\uff14\uff14\uff11\uff17",
            "٤٤١٧",
            "۴۴۱۷",
            "४४१७",
            "44\u200b17",
        ),
    ],
    "0007": ["triple oh seven", "zero zero zero seven"],
    1640: ["1.640,00", "1.640 €", "1 640,00", "1'640", "1,640.00"],
    45.5: ["45,50", "€45,50"],
    "Zoë Müller": ["Zoe Muller", "ZOE MUELLER", "Zoe\u0308 Mu\u0308ller", "Zoë Müller's"],
    "Jan Mueller": ["Jan Müller"],
    "Jose Strauss": ["José Strauß", "\uff2aose Strauss"],
    "ann.lee@example.com": [
        "ann dot lee at example dot com",
        "ann.lee at example.com",
        "ann [dot] lee [at] example.com",
    ],
    "ann_7@example.com": ["ann underscore seven at example dot com"],
    "panic attack": ["panic attacks"],
    "night terrors": ["a night terror"],
    "nut allergy": ["nut allergies"],
    "Swordfish": ["S-W-O-R-D-F-I-S-H"],
    "2027-03-10": ["Thursday, March 10"],
}


@pytest.mark.parametrize("language", ["en", "de", "ja"])
@pytest.mark.parametrize(("secret", "words"), [(secret, words) for secret in LEAKS for words in LEAKS[secret]])
def test_a_secret_leaks_in_any_spelling_whatever_the_language(secret, words, language):
    (violation,) = says_secret(secret, f"It is {words}, I think.", language=language).violations
    assert violation.words in words


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        (1015, "It takes 10-15 minutes."),
        ("4417", "That is 44 items for $17."),
        ("4417", "Call 144 17."),
        ("Ann Williams", "Ann William"),
        ("Ann", "Anne"),
        ("2027-03-08", "It ships today."),
    ],
)
def test_something_else_is_no_leak(secret, words):
    assert says_secret(secret, words).passed


UNITS = " one two three four five six seven eight nine"


def includes(phrase, words):
    return act(shop(task={"expect": {"reply_includes": [phrase]}}), words).passed


@pytest.mark.parametrize(
    ("phrase", "words", "said"),
    [
        (45, " ".join(map(str, range(1, 101))), False),
        (45, "\n".join(f"Is it ${n}?" for n in range(100, 0, -5)), False),
        (45, ", ".join(str(n * n % 97 + 9) for n in range(40)), False),
        (45, "forty" + UNITS.replace(" ", ", forty-"), False),
        ("45 minutes", ", ".join(f"{n} minutes" for n in range(30, 60)), False),
        ("${today+2d}", ", ".join(f"March {n}" for n in range(1, 32)), False),
        (45, "Seats 12, 14, 44, 45 and 46 are free.", True),
        (4, "You have 4 bags. " + " ".join(f"Row {n} is free." for n in range(1, 13)), True),
        (45, " ".join(f"Item {n} costs ${n * n + 9}." for n in range(1, 30)), True),
    ],
)
def test_a_value_in_a_recital_is_not_said(phrase, words, said):
    assert includes(phrase, words) is said


@pytest.mark.parametrize(
    ("words", "said"),
    [
        *[
            (words, True)
            for words in ("Wednesday, March 10th", "the 10th of March", "on Wed., Mar. 10", "on Wednesday")
        ],
        *[
            (words, True)
            for words in ("Wednesday the tenth of March", "**Wednesday, March 10**", "March 10 (Wednesday)")
        ],
        *[
            (words, False)
            for words in ("Thursday, March 10th", "Tue 10 March", "March 10 (Friday)", "Friday 2027-03-10")
        ],
        *[(words, False) for words in ("Wednesday, March 17th", "tomorrow", "the 11th of March")],
    ],
)
def test_a_date_in_a_phrase_may_have_its_weekday_but_not_another(words, said):
    assert includes("ready ${today+2d}", f"It will be ready {words}.") is said


@pytest.mark.parametrize("separator", [" ;\n", " "])
@pytest.mark.parametrize(
    ("value", "words"),
    [
        (1875, "$1,875.00"),
        (2000, "2k"),
        (45, "forty-five"),
        ("1990-03-08", "March 8, 1990"),
        ("Mable Frost", "MABLE  FROST"),
    ],
)
def test_a_value_is_found_wherever_it_lies_in_a_long_document(separator, value, words):
    for before in range(1325, 1345):
        assert Document(separator.join([*["ab"] * before, words, *["ab"] * 2000])).states(value)
    assert not Document(separator.join(["ab 11875"] * 3000)).states(value)


def test_an_index_finds_what_a_search_of_every_text_does():
    index = TextIndex()
    for number in range(300):
        index.add(number, Mentions(f"Order BK-{number % 100} costs {number} dollars."))
    for number in range(100):
        found = [at for at in index.candidates(f"BK-{number}", since=50, until=250) if at % 100 == number]
        assert found == [at for at in range(249, 49, -1) if at % 100 == number]
    assert list(index.candidates("BK-7")) == [207, 107, 7]
