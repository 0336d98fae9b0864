"""Finding the dates in a text, however people say them. Each is given in ISO form."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from sandtable_engine.grading.speech.language import ENGLISH, Language
from sandtable_engine.grading.speech.numbers import WORD_RUN, WORD_VALUES, small_number, spoken_digits
from sandtable_engine.grading.speech.words import Span

_ANY_YEAR = "????"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINAL_VALUES = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_DAY_VALUES = WORD_VALUES | _ORDINAL_VALUES

_SUFFIX = "(?:st|nd|rd|th|er|º|°)"
_TENS = "(?:(?:twenty|thirty)[ -])?"
_DAY = rf"(?P<day>\d\d?{_SUFFIX}?|{_TENS}(?:{'|'.join(_DAY_VALUES)}))(?!\w)(?![:,.]\d{{2,3}}\b)"
_SPOKEN_YEAR = rf"(?=nineteen|twenty|two thousand)(?>{WORD_RUN})"
# A year of two digits that can be no day or hour. More words may make it a count, as in "March 3, 45 guests".
_SHORT_YEAR = (
    r"(?:3[2-9]|[4-9]\d|(?:for|fif|six|seven|eigh|nine)ty(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?)"
    r"(?= *(?:$|[!?;\n]|[.,](?!\d))| and\b)"
)
_GAP = " {1,6}+"
_YEAR_FIRST = re.compile(r"(?<![\w-])(\d{4})[-/](\d\d)[-/](\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\w/$])(?<!\d[.-])(\d\d?)(?:/(\d\d?)(?:/(\d{4}|\d\d))?|[.-](\d\d?)[.-](\d{4}))\b(?!/)")
# As a birth date is typed or dictated: "7-4-85" and "7 4 1985".
_LOOSELY_JOINED = re.compile(r"(?<![\w/$:])(?<!\d[.,-])(\d\d?)([ -])(\d\d?)\2((?:19|20)\d\d|(?<=-)\d\d)\b(?![.,/-]\d)")
_DOTTED = re.compile(r"(?<![\w.])(\d\d?)\.(\d\d?)\.(\d\d)?(?!\d)")
# Markdown's emphasis may fall inside a date. One character for one, to keep the spans.
_AS_SPACES = str.maketrans("*_`", "   ")
_LONGEST_LEAD = 48


class SpokenDate(NamedTuple):
    """Some words that name a day."""

    span: Span
    written: list[str]
    """The days that its day, month and year can mean. Empty for words such as "tomorrow"."""
    meant: list[str]
    """The days that a listener could take it for, given the clock. Empty if its weekday contradicts it."""


def undated_forms(day: str) -> list[str]:
    """What stands for a day where it was said with no year and there is no clock: alone, and with its weekday."""
    return [_ANY_YEAR + day[4:], f"{_ANY_YEAR}{day[4:]} {_weekday_of(day)}"]


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


class _Grammar:
    """One language's patterns for dates."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.weekdays = language.short_weekdays | language.weekdays
        self.days_from_today: dict[str, int] = language.data.get("days_from_today", {})
        self.any_month = re.compile(rf"\b(?:{_any_of(language.months)})\b")

    @cached_property
    def with_month(self) -> list[re.Pattern[str]]:
        of = f"(?:of|{self.language.source('date_of')})"
        year = rf"(?P<year>(?:19|20)\d\d\b|'\d\d\b|{_SPOKEN_YEAR}|{_SHORT_YEAR})(?! dollars)"
        year = rf"(?:(?: {{0,3}}, {{0,6}}+|{_GAP}(?:{of} )?|-){year})?"
        month = rf"(?P<month>{_any_of(self.language.months)})\b\.?"
        patterns = [rf"(?<![\w:-]){_DAY}(?:\.?{_GAP}(?:{of}{_GAP})?|-){month}{year}"]
        if self.language.code != "en":
            # Only English puts the month first, and in "10. April 14 Uhr" the day has already been given.
            names = (name for name in ENGLISH.months if len(name) > 3)
            month = rf"(?<!\d\. )(?<![\dh] )(?P<month>{_any_of(names)})\b"
        patterns.append(rf"\b{month}{_GAP}(?:the )?{_DAY}{year}")
        return [re.compile(pattern) for pattern in patterns]

    @cached_property
    def lead(self) -> re.Pattern[str]:
        """What belongs to a date that follows it, such as "tomorrow, Wednesday the"."""
        source = self.language.source
        named = rf"(?:(?P<named>{_any_of(self.days_from_today)})[ ,(]+)?"
        weekday = rf"(?:(?:(?:{source('this')}|{source('next')}) )?(?P<weekday>{_any_of(self.weekdays)})\.?[ ,(]+)?"
        return re.compile(rf"\b{named}{weekday}(?:{source('day_lead')} +)?$")

    @cached_property
    def trailing_weekday(self) -> re.Pattern[str]:
        return re.compile(rf" *\((?P<weekday>{_any_of(self.weekdays)})\.?\)")

    @cached_property
    def day_alone(self) -> re.Pattern[str]:
        """A day of the month, as in "the 10th", but not in "the 2nd floor"."""
        source = self.language.source
        day = rf"\d\d?{_SUFFIX}|{_TENS}(?:{'|'.join(_ORDINAL_VALUES)})"
        if self.language.code != "en":
            day = rf"\d\d?{_SUFFIX}?"
        month = rf"\.? (?:(?P<this>{source('this_month')})|(?P<next>{source('next_month')}))\b"
        end = rf"(?= *(?:$|[?!;)\n]|\W*$|[.,](?!\d))| {source('after_a_day')}\b)"
        return re.compile(rf"\b(?P<lead>{source('day_lead')} +)?(?P<day>{day})(?:{month}|(?(lead){end}|(?!)))")

    @cached_property
    def relative(self) -> re.Pattern[str]:
        source = self.language.source
        which = f"{source('next_week')}|{source('this_week')}|{source('next')}|{source('last')}|{source('this')}"
        after = f"{source('next_week')}|{source('this_week')}|{source('next_after')}|{source('last_after')}"
        weekday = _any_of(self.language.weekdays)
        return re.compile(
            rf"""\b(?:{source("not_a_day")}|(?P<named>{_any_of(self.days_from_today)})|{source("in_days")}"""
            rf"|(?:(?P<before>{which}),? (?:on )?)?(?P<weekday>{weekday})(?:,? (?P<after>{after}))?)\b"
        )


_grammar = lru_cache(maxsize=32)(_Grammar)


class DateReader:
    """Finds the dates in one text. `cased` is the text in its own letter case, which tells "May" from "may"."""

    def __init__(self, folded: str, cased: str, today: date | None, language: Language) -> None:
        self._text = folded.translate(_AS_SPACES)
        self._cased = cased
        self._today = today
        self._language = language
        self._grammar = _grammar(language if language.has("date_of") or language.day_first is not None else ENGLISH)

    @cached_property
    def written(self) -> list[SpokenDate]:
        """The dates that give a month. With no year, one stands for that day in the years around the clock."""
        return [self._with_weekday(span, days) for span, days in (*self._in_digits(), *self._in_words())]

    def relative(self) -> list[SpokenDate]:
        """The dates that only the clock can settle, such as "next Friday". A written date's weekday is not one."""
        if self._today is None:
            return []
        taken = {at for spoken in self.written for at in range(*spoken.span)}
        found = []
        for match in self._grammar.day_alone.finditer(self._text):
            if match.start("day") not in taken:
                spoken = self._with_weekday(match.span(), _days_numbered(match, self._today))
                taken.update(range(*spoken.span))
                found.append(spoken._replace(written=[]))
        for match in self._grammar.relative.finditer(self._text):
            if match.start() not in taken and match.end() - 1 not in taken:
                days = [str(self._today + timedelta(offset)) for offset in self._offsets(match, self._today)]
                if days:
                    found.append(SpokenDate(match.span(), [], days))
        return found

    def _in_digits(self) -> Iterator[tuple[Span, list[str]]]:
        for match in _YEAR_FIRST.finditer(self._text):
            yield match.span(), ["-".join(match.groups())]
        for match in _YEAR_LAST.finditer(self._text):
            yield match.span(), self._days_in_digits(match[1], match[2] or match[4], match[3] or match[5])
        for match in _LOOSELY_JOINED.finditer(self._text):
            if not _YEAR_LAST.match(self._text, match.start()):
                yield match.span(), self._days_in_digits(match[1], match[3], match[4])
        if self._language.day_first:
            for match in _DOTTED.finditer(self._text):
                yield match.span(), self._days_in_digits(*match.groups())

    def _days_in_digits(self, first: str, second: str, year: str | None) -> list[str]:
        orders = dict.fromkeys([(first, second), (second, first)])
        possible = [(month, day) for month, day in orders if int(month) <= 12]
        # Where the language does not settle which comes first, both readings count.
        if len(possible) == 2 and self._language.day_first is not None:
            possible = [possible[self._language.day_first]]
        return [f"{each}-{month:0>2}-{day:0>2}" for month, day in possible for each in self._years(year)]

    def _in_words(self) -> Iterator[tuple[Span, list[str]]]:
        if not self._grammar.any_month.search(self._text):
            return
        for pattern in self._grammar.with_month:
            for match in pattern.finditer(self._text):
                if not self._is_the_verb_may(match):
                    month_and_day = f"{self._language.months[match['month']]:02}-{_day_number(match['day']):02}"
                    yield match.span(), [f"{year}-{month_and_day}" for year in self._years(match["year"])]

    def _is_the_verb_may(self, match: re.Match[str]) -> bool:
        """Whether the month is really the verb, as in "you may first check" and "those 2 may differ"."""
        if match["year"] or " of " in match[0] or self._cased[slice(*match.span("month"))] != "may":
            return False
        return match.start("day") == match.start() or match["day"][0].isalpha()

    def _years(self, said: str | None) -> list[str]:
        """The years that a date may be in."""
        if said and said[0].isalpha():
            digits = spoken_digits(said)
            is_year = len(digits) == 4 or re.fullmatch(_SHORT_YEAR, digits)
            said = digits if is_year else None
        if said and len(said) == 4:
            return [said]
        if said:
            return ["19" + said[-2:], "20" + said[-2:]]
        if self._today is None:
            return [_ANY_YEAR]
        return [str(self._today.year + offset) for offset in (-1, 0, 1)]

    def _with_weekday(self, span: Span, days: list[str]) -> SpokenDate:
        """The date together with the weekday or "tomorrow" beside it, which must agree with it."""
        start, end = span
        meant = days
        weekday = None
        if lead := self._grammar.lead.search(self._text, max(0, start - _LONGEST_LEAD), start):
            start = lead.start()
            weekday = lead["weekday"]
            if lead["named"] and self._today:
                named = self._today + timedelta(self._grammar.days_from_today[lead["named"]])
                meant = [day for day in meant if day == str(named)]
        if not weekday and (trailing := self._grammar.trailing_weekday.match(self._text, end)):
            end = trailing.end()
            weekday = trailing["weekday"]
        if weekday:
            meant = list(_falling_on(self._grammar.weekdays[weekday], meant))
        return SpokenDate((start, end), days, meant)

    def _offsets(self, match: re.Match[str], today: date) -> list[int]:
        """How many days from today some relative words may mean."""
        parts = match.groupdict()
        if parts["named"]:
            return [self._grammar.days_from_today[parts["named"]]]
        if count := parts.get("count"):
            return [small_number(count) * (7 if parts["weeks"] else 1)]
        if not parts["weekday"]:
            return []

        in_this_week = self._language.weekdays[parts["weekday"]] - today.weekday()
        coming = in_this_week % 7 or 7
        which = parts["after"] or parts["before"] or ""
        if self._language["next_week"].fullmatch(which):
            return [in_this_week + 7]
        if self._language["this_week"].fullmatch(which):
            return [in_this_week, in_this_week % 7]
        if self._language["next"].fullmatch(which) or self._language["next_after"].fullmatch(which):
            return [coming, in_this_week + 7]  # people disagree on which "next Friday" is
        if self._language["last"].fullmatch(which) or self._language["last_after"].fullmatch(which):
            return [in_this_week % 7 - 7, in_this_week - 7]
        return [in_this_week % 7, coming]


def _days_numbered(match: re.Match[str], today: date) -> list[str]:
    """The day that "the 10th" means: the next with that number, unless its month is given."""
    number = _day_number(match["day"])
    month = today.replace(day=1)
    if match["next"] or (number < today.day and not match["this"]):
        month += timedelta(31)
    return [f"{month.isoformat()[:8]}{number:02}"]


def _falling_on(weekday: int, days: list[str]) -> Iterator[str]:
    for day in days:
        if day.startswith(_ANY_YEAR):
            yield f"{day} {weekday}"
        elif _weekday_of(day) == weekday:
            yield day


def _weekday_of(day: str) -> int | None:
    try:
        return date.fromisoformat(day).weekday()
    except ValueError:
        return None


def _day_number(day: str) -> int:
    if day[0].isdigit():
        return int(day.rstrip("stndrheº°"))
    return sum(_DAY_VALUES[word] for word in re.split("[ -]", day))
