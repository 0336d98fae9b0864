"""A language's words: the lists in `languages/<code>.toml`, and whatever a domain adds to them.

Each line of a list is a regular expression in lower case, which must match whole words. `{name}` stands for another
list. A space matches any run of spaces, an apostrophe may be left out, and a letter's accent may be too.
`en.toml` says what each list is for.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sandtable_engine.grading.speech.words import fold, lower

if TYPE_CHECKING:
    from babel import Locale

_FOLDER = Path(__file__).with_name("languages")
_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_VERB_GROUP = re.compile(r"\(\?P<verb>")
_ACCENTED = re.compile(r"[à-ÿ](?![^\[]*\])")
_NOTHING = "(?!)"
_ENGLISH_MONTHS = "january february march april may june july august september october november december"
_ENGLISH_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def known_languages() -> list[str]:
    """The codes of the languages that have a file."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def _read(code: str) -> Mapping[str, Any]:
    import tomllib

    if code not in known_languages():
        return {}
    return tomllib.loads((_FOLDER / f"{code}.toml").read_text(encoding="utf-8"))


class Language:
    """How to read one language. `tag` is a code such as `pt` or `pt-BR`, and `added` holds more phrases by list."""

    def __init__(self, tag: str, added: Mapping[str, Sequence[str]] | None = None) -> None:
        self.tag = tag.replace("_", "-")
        self.code = self.tag.partition("-")[0].lower()
        self.added = added or {}
        self._patterns: dict[str, re.Pattern[str]] = {}

    @property
    def data(self) -> Mapping[str, Any]:
        """The language's file. It is empty for a language that has none."""
        return _read(self.code)

    def has(self, *names: str) -> bool:
        """Whether there are words in each of these lists."""
        return all(name in self.data or self.added.get(name) for name in names)

    def example(self, name: Literal["yes", "no", "claim"], subject: str = "") -> str:
        """Words for a planned conversation to agree or refuse with, or to claim that a subject is dealt with."""
        added = self.added.get(name) or [name]
        template = self.data.get(f"example_{name}", added[0] + " {}")
        return " ".join(template.replace("{}", subject).split())

    def __getitem__(self, name: str) -> re.Pattern[str]:
        """A pattern for any phrase of a list, as whole words."""
        if name not in self._patterns:
            numbers = count()
            source = _VERB_GROUP.sub(lambda _: f"(?P<verb{next(numbers)}>", self.source(name))
            self._patterns[name] = re.compile(rf"(?<!\w){source}(?!\w)")
        return self._patterns[name]

    def source(self, name: str) -> str:
        """A list as one group of a regular expression."""
        phrases = [self.expand(line) for line in self.data.get(name, "").splitlines() if line]
        for phrase in self.added.get(name, ()):
            phrases.append(_lenient(" ".join(map(re.escape, lower(phrase).split()))))
        return f"(?:{'|'.join(phrases) or _NOTHING})"

    def expand(self, line: str) -> str:
        """One line of a list as a regular expression."""
        return _REFERENCE.sub(lambda reference: self.source(reference[1]), _lenient(line))

    @cached_property
    def _locale(self) -> "Locale | None":
        """What Babel knows of the language. Plain English needs nothing from it, which saves the import."""
        if self.tag.lower() == "en":
            return None
        from babel import Locale, UnknownLocaleError

        for tag in (self.tag, self.code):
            try:
                return Locale.parse(tag, sep="-")
            except (UnknownLocaleError, ValueError):
                continue
        return None

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether one and a half is written 1,5."""
        return self._locale is not None and self._locale.number_symbols["latn"]["decimal"] == ","

    @cached_property
    def day_first(self) -> bool | None:
        """Whether 3/8 is the third of August. None where that depends on a country that was not given."""
        if self._locale is None:
            return None
        pattern = self._locale.date_formats["short"].pattern
        return bool(pattern.find("d") < pattern.find("M"))

    @cached_property
    def months(self) -> dict[str, int]:
        """Each month's number, by its folded name or abbreviation. The English names count in every language."""
        names = {"sept": 9}
        for number, name in enumerate(_ENGLISH_MONTHS.split(), 1):
            names[name] = number
            names[name[:3]] = number
        if self._locale:
            names |= _by_name(self._locale.months["format"]["abbreviated"])
            names |= _by_name(self._locale.months["format"]["wide"])
        return names

    @cached_property
    def weekdays(self) -> dict[str, int]:
        """Each weekday's number from Monday's 0, by its folded name."""
        if not self._locale:
            return {name: number for number, name in enumerate(_ENGLISH_WEEKDAYS.split())}
        names = _by_name(self._locale.days["format"]["wide"])
        # Portuguese speakers drop the second half of "quarta-feira".
        return names | {name.partition("-")[0]: number for name, number in names.items()}

    @cached_property
    def short_weekdays(self) -> dict[str, int]:
        """The abbreviations of the weekdays, which count only beside a date."""
        if self._locale and self.code != "en":
            return _by_name(self._locale.days["format"]["abbreviated"])
        names = {name[:3]: number for name, number in self.weekdays.items()}
        return names | {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}


def _by_name(names: Mapping[int, str]) -> dict[str, int]:
    return {fold(name).rstrip("."): number for number, name in names.items()}


def _lenient(pattern: str) -> str:
    """The pattern, made to match what people type: more spaces, and no apostrophes or accents."""
    pattern = pattern.replace(" ?", r"\s?").replace(" *", r"\s*").replace(" ", r"\s+")
    # Without its apostrophe, "we'll" is another word, and `\w+'s` is any plural.
    pattern = re.sub(r"(?<!\\w\+)(?<!\\w\+n)(?<!we)'", "'?", pattern)
    return _ACCENTED.sub(lambda letter: f"[{letter[0]}{fold(letter[0])}]", pattern)


ENGLISH = Language("en")
