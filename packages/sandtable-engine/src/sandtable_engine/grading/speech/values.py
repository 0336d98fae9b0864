"""The forms in which a value is looked for."""

import re
from functools import lru_cache
from typing import NamedTuple

from sandtable_engine.grading.speech.dates import undated_forms
from sandtable_engine.grading.speech.numbers import just_a_number
from sandtable_engine.grading.speech.words import Words, fold, key_of, lower, tokens
from sandtable_spec.language import as_text

Scalar = str | int | float

ISO_DATE = r"\d{4}-\d\d-\d\d"
_MOMENT = re.compile(rf"(?:({ISO_DATE})(?:[t ]|$))?(?:(\d?\d:\d\d)(?::[\d.]+)?(?:z|[+-]\d\d:\d\d)?)?")
_UMLAUTS_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SPELLED_UMLAUT = re.compile(r"(?<=[^\Waeiouq][aou])e(?=[^\Waeiou]\w)")
_SHORTEST_NOUN = 4


class Sought(NamedTuple):
    """A value, in the forms that it could be said in."""

    words: str
    number: str | None = None
    date: str | None = None
    time: str | None = None
    respelled: str | None = None
    """The words with `ü` as `ue`, or the other way round."""

    @property
    def key(self) -> str:
        """What to index the value by. A text that states it has this among its `Mentions.index_keys`."""
        return self.number or self.date or self.time or key_of(self.words)

    @property
    def day_keys(self) -> list[str]:
        """What the date may be among a text's `Mentions.dates`."""
        return [self.date, *undated_forms(self.date)] if self.date else []

    @property
    def keys(self) -> set[str]:
        """The key, and that of the value's other spelling."""
        if self.respelled:
            return {self.key, key_of(self.respelled)}
        return {self.key}


@lru_cache(maxsize=4096, typed=True)
def sought(value: Scalar) -> Sought:
    """The forms to look for a value in."""
    if not isinstance(value, str):
        return Sought("", number=as_text(abs(value)))
    text = fold(value).strip()
    words = Words(tokens(text)).text
    moment = _MOMENT.fullmatch(text)
    if not moment:
        return Sought(words, number=just_a_number(text), respelled=_respelled(value, words))
    date, time = moment.groups()
    if date and time == "00:00":
        time = None  # how databases store a plain day, such as a birthday
    return Sought(words, date=date, time=time and time.zfill(5))


def _respelled(value: str, words: str) -> str | None:
    if value.isascii():
        other = _SPELLED_UMLAUT.sub("", words)
    else:
        other = Words(tokens(fold(lower(value).translate(_UMLAUTS_SPELLED)))).text
    return other if other != words else None


def inflections(value: str) -> list[str]:
    """The value's words with a plural ending and, for a phrase in the plural, without it."""
    words = sought(value).words
    if len(words) < _SHORTEST_NOUN or not words[-2:].isalpha():
        return []
    forms = [words + "s"]
    if words.endswith(("s", "x", "z", "h", "o", "n", "r", "l", "d")):
        forms.append(words + "es")
    if words.endswith("y"):
        forms.append(words[:-1] + "ies")
    # "William" is not "Williams", so a name keeps its ending.
    if words.endswith("s") and " " in words and value.split()[-1].islower():
        forms += [words[:-1], words.removesuffix("es"), re.sub("ies$", "y", words)]
    return forms
