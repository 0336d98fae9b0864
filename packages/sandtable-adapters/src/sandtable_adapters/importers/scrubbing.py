"""Keeping personal details from a model, and out of a draft.

Each detail is replaced by a label before a text is sent, and each label that comes back by a fictional value.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any

from sandtable_adapters.importers.long_numbers import LongNumber, dictated_numbers, digits_of, long_numbers
from sandtable_adapters.importers.personal_details import Detail, details_in_data, details_in_speech
from sandtable_engine.grading import Mentions

_DOT = r"(?:\.|\s(?:dot|period)\s|\s?[\[(]dot[\])]\s?)"
_NAME = r"[\w%+'-]{1,64}"
_EMAIL = re.compile(
    rf"(?<![\w%+'-])(?:{_NAME}(?:{_DOT}|\s(?:underscore|dash)\s)){{0,6}}{_NAME}"
    rf"(?:\s?[@＠]\s?|%40|\sat\s|\s?[\[(]at[\])]\s?)(?:[\w-]{{1,64}}{_DOT}){{1,6}}[^\W\d_]{{2,}}"
    r"|(?<![\w.%+'-])[\w.%+'-]+@[\w.-]*\w",
    re.IGNORECASE,
)

_CARD_CODE = re.compile(r"(\b(?:cvv2?|cvc|security code)\b[^\d\[]{0,20})(\d{3,4})\b", re.IGNORECASE)
# These are names too, so they are hidden only with a capital.
_ALSO_WORDS = frozenset(["will", "may", "mark", "bill", "pat", "sue", "long", "day", "price", "young", "van", "de"])
_NAMES = ["Avery", "Quillon", "Rowan", "Marlowe", "Ellis", "Thornby", "Sasha", "Penhale", "Remy", "Oakhurst"]


def _fictional_name(number: int) -> str:
    rounds, index = divmod(number - 1, len(_NAMES))
    return _NAMES[index] + "son" * min(max(rounds, 0), 9)


_FICTIONAL: dict[str, Callable[[int], str]] = {
    "EMAIL": lambda number: f"caller{number}@example.com",
    "PHONE": lambda number: f"202-555-{100 + number % 100:04}",
    "CARD": lambda number: f"4000 0000 0000 {number:04}",
    "NUMBER": lambda number: str(5550100 + number),
    "NAME": _fictional_name,
    "ADDRESS": lambda number: f"{number} Example Street",
    "BIRTHDATE": lambda number: str(date(1980, 1, 13) + timedelta(days=number)),
}
LABEL = re.compile(rf"\[({'|'.join(_FICTIONAL)})-(\d+)\]")


class Scrubber:
    """Puts a label such as `[PHONE-1]` in place of each value, the same one wherever the value recurs.

    E-mail addresses and long numbers are known by their shape. Other details must first be learnt from the
    conversation. `fill_in(map_texts(data, hide))` then gives any part of it with fictional details throughout.
    """

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._may_return: dict[str, str] = {}
        self._learnt: dict[str, Detail] = {}
        self.counts: Counter[str] = Counter()

    def learn(self, speech: str, calls: Any = (), not_personal: str = "") -> None:
        """Note the details in what was said, and in the arguments and results of its calls.

        `not_personal` is text, such as the policy, whose words are not to be taken for names on a guess.
        """
        ordinary = set(re.findall(r"\w+", not_personal)) | _ALSO_WORDS
        for detail in (*details_in_data(calls), *details_in_speech(speech, not_personal)):
            if detail.kind == "NAME" and detail.value.lower() in ordinary:
                detail = detail._replace(any_case=False)
            self._learnt.setdefault(detail.value.lower(), detail)

    def hide_transcript(self, transcript: str) -> str:
        """As `hide`, for a text with a turn on each line. It also finds a number that is read out over several."""
        return self.hide(self._hide_numbers(transcript, dictated_numbers(transcript), may_return=False))

    def hide(self, text: str, *, may_return: bool = False) -> str:
        """The text with a label in place of each value.

        `may_return` is for text that is in the domain already, whose values a draft may therefore repeat.
        """
        text = _EMAIL.sub(lambda found: self._label("EMAIL", found[0], found[0], may_return), text)
        text = self._hide_numbers(text, long_numbers(text), may_return)
        text = self._hide_learnt(text, may_return)
        return _CARD_CODE.sub(lambda found: found[1] + self._label("NUMBER", found[2], found[2], may_return), text)

    def fill_in(self, data: Any) -> Any:
        """The data with each label replaced: by the domain's own value, or else by a fictional one."""

        def value(found: re.Match[str]) -> str:
            return self._may_return.get(found[0]) or _FICTIONAL[found[1]](int(found[2][:4]))

        return map_texts(data, lambda text: LABEL.sub(value, text))

    def _label(self, kind: str, value: str, written: str, may_return: bool) -> str:
        same = value.lower()
        if kind == "NUMBER" and not re.search(r"[a-z]\d", same):
            same = digits_of(same)
        elif kind != "EMAIL":
            same = re.sub(r"\W", "", same)
        if same not in self._labels:
            self.counts[kind] += 1
            self._labels[same] = f"[{kind}-{self.counts[kind]}]"
        if may_return:
            self._may_return.setdefault(self._labels[same], written)
        return self._labels[same]

    def _hide_numbers(self, text: str, numbers: Iterable[LongNumber], may_return: bool) -> str:
        found = [(start, end, Detail(each.kind, each.digits)) for each in numbers for start, end in each.spans]
        return self._put_labels(text, found, may_return)

    def _hide_learnt(self, text: str, may_return: bool) -> str:
        mentions = Mentions(text)
        words = set(re.findall(r"\w+", text.lower()))
        found = []
        for value, detail in self._learnt.items():
            if detail.kind in ("NUMBER", "BIRTHDATE"):
                found += [(start, end, detail) for start, end in mentions.find(detail.value)]
            if words.issuperset(re.findall(r"\w+", value)):
                found += [(*match.span(), detail) for match in _pattern_for(detail).finditer(text)]
        return self._put_labels(text, found, may_return)

    def _put_labels(self, text: str, found: Iterable[tuple[int, int, Detail]], may_return: bool) -> str:
        """Of values that overlap, the first and longest gives the label, which stands for them all."""
        in_labels = {place for label in LABEL.finditer(text) for place in range(*label.span())}
        pieces = []
        done = 0
        for start, end, detail in sorted(found, key=lambda each: (each[0], -each[1])):
            if start in in_labels:
                continue
            if start >= done:
                pieces += [text[done:start], self._label(detail.kind, detail.value, text[start:end], may_return)]
            done = max(done, end)
        return "".join([*pieces, text[done:]])


def _pattern_for(detail: Detail) -> re.Pattern[str]:
    value = detail.value
    flags = re.IGNORECASE
    if not detail.any_case:
        value = f"{value[0].upper()}{value[1:]}"
        flags = re.NOFLAG
    return _whole_words(value, flags)


def _whole_words(phrase: str, flags: re.RegexFlag = re.IGNORECASE) -> re.Pattern[str]:
    words = r"\s+".join(map(re.escape, phrase.split()))
    return re.compile(rf"(?<!\w){words}(?!\w)", flags)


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
    """The names and addresses that the model reported from a real call, and that have ended up in its draft.

    `known` is what the domain said before: a name in there is no leak.
    """
    details = [detail for detail in dict.fromkeys(map(str.strip, reported)) if detail and _has(transcript, detail)]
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
    return bool(_whole_words(phrase).search(text))
