"""Keeping personal details from a model, and out of a draft.

E-mail addresses, phone numbers and card numbers are replaced before a text is sent. Names and postal addresses cannot
be found as surely, so they are sent, and a reviewer is told of those that come back in the draft.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

_DOT = r"(?:\.|\s(?:dot|period)\s|\s?[\[(]dot[\])]\s?)"
_NAME = r"[\w%+'-]{1,64}"
_EMAIL = re.compile(
    rf"(?<![\w%+'-])(?:{_NAME}(?:{_DOT}|\s(?:underscore|dash)\s)){{0,6}}{_NAME}"
    rf"(?:\s?[@＠]\s?|%40|\sat\s|\s?[\[(]at[\])]\s?)(?:[\w-]{{1,64}}{_DOT}){{1,6}}[^\W\d_]{{2,}}"
    r"|(?<![\w.%+'-])[\w.%+'-]+@[\w.-]*\w",
    re.IGNORECASE,
)

_DIGIT_WORD = r"\b(?:(?:double|triple)\s)?(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)\b"
_DIGIT = rf"(?:\d|{_DIGIT_WORD})"
_DATE_OR_TIME = (
    r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d|[0-3]?\d/[0-3]?\d/\d\d"
    r"|[0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?)(?![-/.]?\d)"
)
_AMOUNT = r"(?:[$€£]\s?\d{1,7}|\d{1,3}(?=,\d{3}))(?:,\d{3}){0,2}(?:\.\d\d?)?(?![.,]?\d)"
_GAP = rf"[\s().,/_•·‐-―−-]{{1,4}}(?!{_DATE_OR_TIME})"
_NUMBER = re.compile(rf"(?P<kept>{_DATE_OR_TIME}|{_AMOUNT})|\+?\(?{_DIGIT}(?:(?:{_GAP})?{_DIGIT})*", re.IGNORECASE)
_CARD_CODE = re.compile(r"(\b(?:cvv2?|cvc|security code)\b\D{0,20})(\d{3,4})\b", re.IGNORECASE)
_SHORT_ID = re.compile(r"[A-Z]{1,2}-?")
_LABEL = re.compile(r"\[(EMAIL|PHONE|CARD|NUMBER)-(\d+)\]")

_FICTIONAL: dict[str, Callable[[int], str]] = {
    "EMAIL": lambda number: f"caller{number}@example.com",
    "PHONE": lambda number: f"202-555-{100 + number % 100:04}",
    "CARD": lambda number: f"4000 0000 0000 {number:04}",
    "NUMBER": lambda number: str(5550100 + number),
}

_FULL_NAME = r"[A-Z][a-zà-ÿ]+(?:[ '-][A-Z][A-Za-zà-ÿ]+){0,2}"
_STREET = "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Way|Court|Ct|Boulevard|Blvd"
_CLUES = [
    re.compile(rf"(?i:\bname is|\bname's|\bthis is|\bit's|\bI'm|\bI am|\bM[rs]s?\.?|\bDr\.) ({_FULL_NAME})"),
    re.compile(rf"(?i:caller|customer|patient|agent) ?\(({_FULL_NAME})\)"),
    re.compile(rf"\b(\d{{1,6}} (?:[A-Z][\w.]* ){{1,4}}(?:{_STREET}))\b"),
]


class Scrubber:
    """Puts a label such as `[PHONE-1]` in place of each value, the same one wherever the value recurs."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._may_return: dict[str, str] = {}
        self.counts: Counter[str] = Counter()

    def hide(self, text: str, *, may_return: bool = False) -> str:
        """The text with a label in place of each value.

        `may_return` is for text that is in the domain already, whose values a draft may therefore repeat.
        """

        def label(kind: str, value: str) -> str:
            same = value.lower()
            if kind != "EMAIL":
                same = re.sub(r"\W", "", same)
            if same not in self._labels:
                self.counts[kind] += 1
                self._labels[same] = f"[{kind}-{self.counts[kind]}]"
            if may_return:
                self._may_return.setdefault(self._labels[same], value)
            return self._labels[same]

        def hide_number(found: re.Match[str]) -> str:
            if not found["kept"] and (kind := _kind_of_number(found)):
                return label(kind, found[0])
            return found[0]

        text = _EMAIL.sub(lambda found: label("EMAIL", found[0]), text)
        text = _NUMBER.sub(hide_number, text)
        return _CARD_CODE.sub(lambda found: found[1] + label("NUMBER", found[2]), text)

    def fill_in(self, data: Any) -> Any:
        """The data with each label replaced: by the domain's own value, or else by a fictional one."""

        def value(found: re.Match[str]) -> str:
            return self._may_return.get(found[0]) or _FICTIONAL[found[1]](int(found[2][:4]))

        return map_texts(data, lambda text: _LABEL.sub(value, text))


def _kind_of_number(found: re.Match[str]) -> str | None:
    text = found[0].lower()
    digits = len(re.findall(_DIGIT, text)) + text.count("double") + 2 * text.count("triple")
    if digits >= 13 and not text.startswith(("+", "00")):
        return "CARD"
    if digits >= 10:
        return "PHONE"
    # A decimal is no phone number, and nor are two short numbers in a row, as in "1400, 1500".
    if digits < 7 or re.fullmatch(r"\d+\.\d\d?", text) or re.search(r"\d{4}[.,]\s", text):
        return None
    if not text.isdigit():
        return "PHONE"
    # Seven to nine bare digits may be a local phone number, unless they are part of an id such as RC-1234567.
    before = re.split(r"[^\w-]", found.string[max(found.start() - 4, 0) : found.start()])[-1]
    if _SHORT_ID.fullmatch(before):
        return None
    return "NUMBER"


def map_texts(data: Any, change: Callable[[str], str]) -> Any:
    """The data with `change` applied to each text in it, apart from keys."""
    if isinstance(data, dict):
        return {key: map_texts(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [map_texts(value, change) for value in data]
    if isinstance(data, str):
        return change(data)
    return data


def copied_details(transcript: str, reported: Iterable[str], draft: str, known: str) -> list[str]:
    """The names and addresses from a real call that have ended up in a draft.

    It looks for those that the model reported, and those that stand out in the transcript. `known` is what the domain
    said before: a name in there is no leak.
    """
    found = [name for clue in _CLUES for name in clue.findall(transcript.replace("’", "'"))]
    details = [detail for detail in dict.fromkeys([*map(str.strip, reported), *found]) if _has(transcript, detail)]
    copied = []
    for detail in details:
        # "Dana" alone gives Dana Reyes away, but "Street" says nothing about an address.
        forms = [detail]
        if not re.search(r"\d", detail):
            forms += [word for word in detail.split() if word[0].isupper()]
        hits = [form for form in forms if len(form) > 2 and _has(draft, form) and not _has(known, form)]
        copied += hits[:1]
    return list(dict.fromkeys(copied))


def _has(text: str, phrase: str) -> bool:
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    return bool(pattern and re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE))
