"""Finding the numbers in a text, in digits or in English words. Each is given as its plain digits."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from sandtable_engine.grading.speech.language import ENGLISH, Language
from sandtable_engine.grading.speech.words import Span

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORD_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"hundred": 100, "thousand": 10**3, "grand": 10**3, "million": 10**6, "billion": 10**9}

# Scripts that put no space around a number, such as Chinese, are not letters here.
_LETTER = "0-9a-z\u00c0-\u052f"
_CURRENCY = "usd|eur|gbp"
# Not the tail of an id, a date or a time.
_START = rf"(?=\d)(?<![{_LETTER}])(?<!\d[.:/])(?<![{_LETTER}]_)(?<![a-z]-)"
# After a hyphen, these make a phrase and not an id.
_COMPOUND = "dollar|euro|percent|minute|hour|day|night|week|month|year|ish|plus|per"
_DIGITS = re.compile(
    rf"""
    (?: {_START} (?<![$€£ ]\.) | (?<=\b(?:{_CURRENCY}))(?=\d) )
    (?P<priced> (?<=[$€£]) )?+
    (?P<digits>
      (?: (?P<grouped> [1-9]\d{{0,2}} (?:,\d{{3}})++ (?!\d) ) | (?<!\d-) (?!(?<=\d,)\d{{3}}\b) \d++ (?!,\d{{3}}\b) )
      (?:\.\d++)?+
    )
    (?: (?P<k>k)\b
      | (?=(?:{_CURRENCY})\b)
      | (?![{_LETTER}]) (?![.:/]\d) (?!_[{_LETTER}])                    # nor the head of one, nor with a unit
        (?(grouped) | (?(priced) | (?!-(?!(?:{_COMPOUND})s?\b)[{_LETTER}]) ))
        (?:\ (?P<scale> thousand|million|billion|grand(?!\ total))\b)?
    )
    """,
    re.VERBOSE,
)
_FRACTION = re.compile(rf"(?<=[$€£ ])\.\d++(?![{_LETTER}])")
_WHOLE_RUN = rf"{_START}(?<!\d[,-])(%s)(?![{_LETTER}])(?![-.,:/]\d)(?!-[a-z](?![a-z]{{2}}))"
_RANGE = re.compile(_WHOLE_RUN % r"([1-9]\d{0,8}+(?:\.\d\d?)?+)-([1-9]\d{0,8}+(?:\.\d\d?)?+)")
_IN_GROUPS = re.compile(_WHOLE_RUN % r"(?<!\d )\d++(?:(?:-|\)? \(?|\))\d++)++")
_SPACED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?: \d{3})+")
_LIST_MARKER = re.compile(r"^[ \t>#*]*+(\d\d?)[.)]\**[ \t]", re.MULTILINE)
SHORTEST_IN_GROUPS = 7
"""Digits in a phone, card or account number, which people break up as they please."""

_COUNTING = "|".join(sorted(WORD_VALUES, key=len, reverse=True))
_SCALE = "|".join(_SCALES)
WORD_RUN = rf"(?:{_COUNTING}|a(?= (?:{_SCALE})\b))\b(?:[ -](?:oh[ -])*(?:{_COUNTING})\b|[ -](?:{_SCALE})\b)*"
_SPOKEN = re.compile(
    rf"""\b(?:{_COUNTING}|a(?=\ (?:{_SCALE})\b))\b
    (?: -(?:{_COUNTING}|{_SCALE}|oh)\b
      | \ (?:{_SCALE}|oh)\b(?!(?<=grand)\ total)
      | \ (?:{_COUNTING})\b(?!-(?!{_COUNTING}|{_SCALE}|oh)[a-z])        # not "two one-way tickets"
      | (?<=hundred)\ and(?=\ (?:{_COUNTING})\b)(?!\ \w+\ hundred)       # not "one hundred and two hundred"
      | (?:(?<=thousand)|(?<=illion))(?:,|\ and)(?=\ (?:{_COUNTING})\b)(?!\ \w+\ thousand)
      | \ point(?=\ (?:{_COUNTING})\b)
    )*""",
    re.VERBOSE,
)
_PRONOUN_ONE = re.compile(r"(?:(?<=no )|(?<=any )|(?<=th[ia][st] )|(?<=which ))one|one (?:moment|sec|more|of)")
_DIGIT = rf"(?:\d|oh|{'|'.join(_SMALL.split()[:10])})\b"
_DIGIT_BY_DIGIT = re.compile(rf"(?<![\w.-]){_DIGIT}(?:(?:, |[ -]){_DIGIT}(?![.,:]\d)){{2,}}+")
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
_REPEATED = re.compile(rf"({'|'.join(_REPEATS)})[ -](\w+)")
_PIECE = rf"(?:(?:{'|'.join(_REPEATS)})[ -]{_DIGIT}|(?:\d{{1,4}}+|oh|{_COUNTING})\b(?![.,:/]\d))"
_IN_PIECES = rf"(?<![\w.:/$€£-])(?<!\d,){_PIECE}(?:(?:%s){_PIECE})*+"
_DICTATED = re.compile(_IN_PIECES % r" |(?<!\d)-")
_LOOSELY_DICTATED = re.compile(_IN_PIECES % r"[ ,.*…\u2013\u2014\u200b\ufe0f\u20e3-]{1,5}|\n|,? (?:and )?then ")
_DOTTED_DIGITS = re.compile(r"(?<![\w.])\d{1,4}(?:\.\d{1,4}){2,}+")
_END_OF_AMOUNT = re.compile(r" cent|(?! ?[\w:])")
_SIGNS = "$€£-+ "


def plain_digits(text: str) -> str:
    """A number with no separators or trailing zeros: `1,875.00` as `1875`. Leading zeros stay: `00123` is not 123."""
    digits = text.replace(",", "")
    if "." not in digits:
        return digits
    return digits.rstrip("0").removesuffix(".")


def just_a_number(text: str) -> str | None:
    """The digits of a text that is one number and nothing else, such as `$1,200.00`."""
    found = _DIGITS.fullmatch(text.strip(_SIGNS))
    if not found or found["k"]:  # 401k is a name
        return None
    return _digits_of(found)


def small_number(text: str) -> int:
    """The value of a short whole number, in digits or in words."""
    if text.isdigit():
        return int(text)
    return int(spoken_digits(text))


def numbers_in_words(folded: str) -> Iterator[tuple[str, Span]]:
    """Each number that is spelled out in English."""
    for match in _SPOKEN.finditer(folded):
        if match[0] != "one" or not _PRONOUN_ONE.match(folded, match.start()):
            yield spoken_digits(match[0]), match.span()


def loosely_dictated(folded: str) -> Iterator[tuple[str, Span]]:
    """Each run of numbers as one number, however they are set apart. A listener could take `44, 17` for 4417."""
    for match in _LOOSELY_DICTATED.finditer(folded):
        if not any(_is_a_range(folded, each) for each in _RANGE.finditer(folded, *match.span())):
            yield _joined(match[0]), match.span()
    for match in _DOTTED_DIGITS.finditer(folded):
        yield match[0].replace(".", ""), match.span()


def _joined(pieces: str) -> str:
    """The digits of a number that is read out in pieces, such as `double four 17`."""
    pieces = _REPEATED.sub(lambda match: ", ".join([match[2]] * _REPEATS[match[1]]), pieces)
    parts = re.findall(r"\d+|[a-z]+(?:[ -][a-z]+)*", re.sub("(?:and )?then", ",", pieces))
    return "".join(part if part.isdigit() else spoken_digits(part) for part in parts)


def find_numbers(folded: str, language: Language = ENGLISH) -> Iterator[tuple[str, Span]]:
    """Each number that a folded text states, with its place. Words that can be read in two ways give both."""
    markers = _list_markers(folded)
    found = []
    for match in _DIGITS.finditer(folded):
        if match.start() not in markers:
            found.append((_digits_of(match), match.span()))
    found += numbers_in_words(folded)
    yield from dict.fromkeys([*found, *_other_readings(folded)])
    if len(found) > 1:
        yield from _with_cents(folded, found, language)


@lru_cache(maxsize=32)
def _before_cents(language: Language) -> re.Pattern[str]:
    return re.compile(rf" {language.source('currency')}(?:,? {language.source('and_cents')}|,)? ")


def _with_cents(folded: str, found: list[tuple[str, Span]], language: Language) -> Iterator[tuple[str, Span]]:
    """Amounts that are said in two halves, such as "45 dollars and 50 cents"."""
    starting_at = {start: (digits, end) for digits, (start, end) in found}
    for start, (whole, end) in starting_at.items():
        gap = _before_cents(language).match(folded, end)
        if not gap or gap.end() not in starting_at:
            continue
        cents, last = starting_at[gap.end()]
        if whole.isdigit() and cents.isdigit() and len(cents) <= 2 and _END_OF_AMOUNT.match(folded, last):
            yield plain_digits(f"{whole}.{cents:0>2}"), (start, last)


def _list_markers(folded: str) -> set[int]:
    """Where a numbered list's own numbers start. They state nothing."""
    markers = {match.start(1): int(match[1]) for match in _LIST_MARKER.finditer(folded)}
    numbers = set(markers.values())
    return {start for start, number in markers.items() if number - 1 in numbers or number + 1 in numbers}


def _other_readings(folded: str) -> Iterator[tuple[str, Span]]:
    for match in _FRACTION.finditer(folded):
        yield plain_digits("0" + match[0]), match.span()
    for match in _RANGE.finditer(folded):
        if _is_a_range(folded, match):
            yield plain_digits(match[2]), match.span(2)
            yield plain_digits(match[3]), match.span(3)
    for match in _IN_GROUPS.finditer(folded):
        digits = re.sub(r"\D", "", match[0])
        if len(digits) >= SHORTEST_IN_GROUPS or _SPACED_THOUSANDS.fullmatch(match[0]):
            yield digits, match.span()
    for match in _DIGIT_BY_DIGIT.finditer(folded):
        yield _joined(match[0]), match.span()
    for match in _DICTATED.finditer(folded):
        if " " in match[0] and len(digits := _joined(match[0])) >= 3:
            yield digits, match.span()


def _is_a_range(folded: str, match: re.Match[str]) -> bool:
    low = float(match[2])
    high = float(match[3])
    # Without a currency sign, only the closeness of its ends tells 1800-1875 from a phone number or an id.
    return low < high and (folded.endswith(tuple("$€£"), 0, match.start()) or high <= max(100, 1.5 * low))


def _digits_of(match: re.Match[str]) -> str:
    digits = plain_digits(match["digits"])
    scale = "thousand" if match["k"] else match["scale"]
    if not scale:
        return digits
    return plain_digits(f"{Decimal(digits) * _SCALES[scale]:f}")


def spoken_digits(words: str) -> str:
    """The digits of a number in words. `eighteen seventy-five` and `one eight seven five` both give `1875`."""
    whole, _, fraction = words.partition(" point ")
    if not fraction:
        return _run_together(whole)
    scale = ""
    if fraction.endswith(tuple(_SCALES)):
        fraction, _, scale = fraction.rpartition(" ")
    exact = Decimal(f"{_run_together(whole)}.{_run_together(fraction)}") * _SCALES.get(scale, 1)
    return plain_digits(f"{exact:f}")


def _run_together(words: str) -> str:
    """The digits of a whole number. A word that cannot extend it starts another number, and their digits are joined."""
    done = ""
    total = 0  # the thousands and above
    group = 0  # what has been said since
    room = 0  # a word of less than this extends the group
    started = False
    for word in re.findall("[a-z]+", words):
        if word in _SCALES:
            # The modulus keeps an absurd run of scale words from building an absurd integer.
            group = max(group % 10**6, 1) * _SCALES[word]
            room = 100
            if word != "hundred":
                total += group
                group = 0
        elif word not in ("and", "point"):
            value = 1 if word == "a" else WORD_VALUES.get(word, 0)
            if started and not 0 < value < room:
                done += str(total + group)
                total = 0
                group = 0
            group += value
            room = 10 if value >= 20 else 0
        started = True
    return done + str(total + group)
