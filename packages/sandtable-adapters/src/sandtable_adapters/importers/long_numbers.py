"""Finding phone, card and account numbers in a text, in figures or words, and in one turn or over several."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_UNITS = [
    "zero oh cero zéro null",
    "one uno eins",
    "two dos deux zwei zwo dois",
    "three tres trois drei três",
    "four cuatro quatre vier quatro",
    "five cinco cinq fünf",
    "six seis sechs",
    "seven siete sept sieben sete",
    "eight ocho huit acht oito",
    "nine nueve neuf neun nove",
]
_TEENS = ["ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_DIGITS_OF_WORD = {
    **{word: str(digit) for digit, words in enumerate(_UNITS) for word in words.split()},
    **{word: str(number) for number, word in enumerate(_TEENS, 10)},
    **{word: f"{digit}0" for digit, word in enumerate(_TENS, 2)},
}
_REPEATS = {"double": 2, "triple": 3}

NUMBER_WORD = rf"\b(?:(?:double|triple)\s)?(?:{'|'.join(_DIGITS_OF_WORD)})\b"
_DIGIT = rf"(?:\d|{NUMBER_WORD})"
_DATE_OR_TIME = (
    r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d|[0-3]?\d/[0-3]?\d/\d\d"
    r"|[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?)(?![-/.]?\d)"
)
_AMOUNT = r"(?:[$€£]\s?\d{1,7}|\d{1,3}(?=,\d{3}))(?:,\d{3}){0,2}(?:\.\d\d?)?(?![.,]?\d)"
_GAP = rf"(?:[\s().,/_•·…‐-―−-]|\b(?:uh|um|er|dash)\b){{1,6}}(?!{_DATE_OR_TIME})"
_NUMBER = re.compile(rf"(?P<kept>{_DATE_OR_TIME}|{_AMOUNT})|\+?\(?{_DIGIT}(?:(?:{_GAP})?{_DIGIT})*", re.IGNORECASE)
_SHORT_ID = re.compile(r"[A-Z]{1,2}-?")

_SPEAKER = re.compile(r"[^\w\n]{0,4}(?:[\d:.T -]{4,26}\W{1,3})?(?P<name>[^\W\d][^:\n]{0,40}):\**(?=\s)")
_FEWEST_DIGITS = 7
_WHOLE_PHONE_NUMBER = 10
_LONGEST_NUMBER = 34  # an IBAN
_MOST_WORDS_BESIDE_A_PART = 10
_MOST_TURNS_BETWEEN_PARTS = 2


class LongNumber(NamedTuple):
    """A number that may be personal, and each place where it or a part of it stands."""

    kind: str
    digits: str
    spans: list[tuple[int, int]]


def digits_of(text: str) -> str:
    """The digits that a text spells: "double five, twenty-one" gives 5521."""
    digits: list[str] = []
    before = ""
    for token in re.findall(r"\d|[^\W\d_]+", text.lower()):
        said = token if token.isdigit() else _DIGITS_OF_WORD.get(token, "")
        if before in _TENS and token.isalpha() and len(said) == 1 and said != "0":
            digits[-1] = digits[-1][0]
        digits.append(said * _REPEATS.get(before, 1))
        before = token
    return "".join(digits)


def long_numbers(text: str) -> Iterator[LongNumber]:
    """The numbers that stand in one piece."""
    for found in _NUMBER.finditer(text):
        if not found["kept"] and (kind := _kind_of_number(found)):
            yield LongNumber(kind, digits_of(found[0]), [found.span()])


def _kind_of_number(found: re.Match[str]) -> str | None:
    text = found[0].lower()
    digits = len(digits_of(text))
    if digits >= 13 and not text.startswith(("+", "00")):
        return "CARD"
    if digits >= _WHOLE_PHONE_NUMBER:
        return "PHONE"
    # A decimal is no phone number, and nor are two short numbers in a row, as in "1400, 1500".
    if digits < _FEWEST_DIGITS or re.fullmatch(r"\d+\.\d\d?", text) or re.search(r"\d{4}[.,]\s", text):
        return None
    if not text.isdigit():
        return "PHONE"
    # Seven to nine bare digits may be a local phone number, unless they are part of an id such as RC-1234567.
    before = re.split(r"[^\w-]", found.string[max(found.start() - 4, 0) : found.start()])[-1]
    if _SHORT_ID.fullmatch(before):
        return None
    return "NUMBER"


class _Dictation:
    """A number that one speaker may be reading out, a few digits at a time."""

    def __init__(self, speaker: str) -> None:
        self.speaker = speaker
        self.digits = ""
        self.turns = 0
        self.turns_since = 0
        self.spans: list[tuple[int, int]] = []

    def takes(self, speaker: str, parts: list[re.Match[str]], other_words: int) -> bool:
        """Add a turn if it goes on with the number, repeats some of it or only acknowledges it."""
        if len(self.digits) >= _LONGEST_NUMBER or (self.turns and other_words > _MOST_WORDS_BESIDE_A_PART):
            return False
        digits = "".join(digits_of(part[0]) for part in parts)
        if digits and speaker == self.speaker:
            self.digits += digits
            self.turns += 1
            self.turns_since = 0
        elif digits in self.digits and self.turns_since < _MOST_TURNS_BETWEEN_PARTS:
            self.turns_since += 1
        else:
            return False
        self.spans += [part.span() for part in parts]
        return True


def dictated_numbers(transcript: str) -> Iterator[LongNumber]:
    """The numbers that are read out over several turns. Each line of the transcript is a turn."""
    dictations: list[_Dictation] = []
    is_open = False
    for line in re.finditer(r"[^\n]*\w[^\n]*", transcript):
        label = _SPEAKER.match(transcript, *line.span())
        speaker = label["name"] if label else ""
        start = label.end() if label else line.start()
        other_words = len(re.findall(r"[\w'’-]+", _NUMBER.sub("", transcript[start : line.end()])))
        fewest = 2 if other_words else 1  # "one moment" is no digit
        numbers = list(_NUMBER.finditer(transcript, start, line.end()))
        parts = [found for found in numbers if _may_be_a_part(found, fewest)]
        talks_of_money = any(found[0][0] in "$€£" for found in numbers)
        is_open = is_open and not talks_of_money and dictations[-1].takes(speaker, parts, other_words)
        if parts and not is_open:
            dictations.append(_Dictation(speaker))
            is_open = dictations[-1].takes(speaker, parts, other_words)

    for each in dictations:
        if each.turns > 1 and len(each.digits) >= _FEWEST_DIGITS:
            yield LongNumber("CARD" if len(each.digits) >= 13 else "PHONE", each.digits, each.spans)


def _may_be_a_part(found: re.Match[str], fewest_digits: int) -> bool:
    """Dates, amounts, the digits of an id and a number that is whole already are not."""
    if found["kept"] or re.search(r"\w-?\Z", found.string[max(found.start() - 2, 0) : found.start()]):
        return False
    return fewest_digits <= len(digits_of(found[0])) < _WHOLE_PHONE_NUMBER
