"""Finding the words that would take a value's place: another date for a date, another amount for an amount."""

import re
from collections.abc import Collection, Iterator, Sequence

from sandtable_engine.grading.speech.matcher import Mentions, Places
from sandtable_engine.grading.speech.sentences import stem
from sandtable_engine.grading.speech.values import Scalar, sought
from sandtable_engine.grading.speech.words import Span, fold, squeeze

_WORD_BEFORE = re.compile(r"([^\W\d]+)[\s*#:]*$")
_WORD_AFTER = re.compile(r"[\s*-]*([^\W\d]+)")
_ID = re.compile(r"[a-z]{1,4}[-_]?\d{1,12}")
_MONEY = "$"
_REACH = 24
_SHORT_LINE = 4


def rivals(value: Scalar, source: Mentions, text: Mentions, in_use: Collection[Scalar]) -> list[Span]:
    """Where `text` has a value of the same kind as one that was said in `source`, and that is none of those in use."""
    form = sought(value)
    forms = [sought(each) for each in in_use]
    found = []
    if form.date:
        found += _others(text.dates, {key for each in forms if each.date for key in each.day_keys})
    if form.time:
        found += _others(text.times, {each.time for each in forms})
    if form.number is not None:
        numbers = _others(text.numbers, {each.number for each in forms})
        found += _with_the_same_unit(numbers, text, _units(source, source.find_meant(value)))
    elif isinstance(value, str) and _ID.fullmatch(fold(value)):
        shape = "".join(map(_like, fold(value)))
        words = {each.words for each in forms}
        found += [each.span() for each in re.finditer(rf"\b{shape}\b", text.folded) if squeeze(each[0]) not in words]
    return sorted(found)


def _like(character: str) -> str:
    """A pattern for any character of the same sort."""
    if character.isdigit():
        return r"\d"
    return "[a-z]" if character.isalpha() else "[-_]?"


def _others(places: Places, wanted: Collection[str | None]) -> list[Span]:
    """The places where nothing wanted can be read, even in part."""
    taken = {at for value in wanted for span in places.get(value or "", ()) for at in range(*span)}
    return list({span for spans in places.values() for span in spans if taken.isdisjoint(range(*span))})


def _with_the_same_unit(numbers: Sequence[Span], text: Mentions, units: set[str]) -> Iterator[Span]:
    if not numbers:
        return
    moments = [span for places in (text.dates, text.times) for spans in places.values() for span in spans]
    in_a_moment = {at for span in moments for at in range(*span)}
    # In a line as short as "Yes, 50", the number can only be about what was just said.
    is_short = len(text.text.split(maxsplit=_SHORT_LINE)) < _SHORT_LINE
    for span in numbers:
        if span[0] in in_a_moment or text.language["article"].fullmatch(text.folded, *span):
            continue
        if (is_short and not _is_part_of_a_name(text, span, units)) or units & _units(text, [span]):
            yield span


def _is_part_of_a_name(text: Mentions, number: Span, units: set[str]) -> bool:
    """Whether it names a speaker, as in "Yes, operator 7", or names a thing where the value is money."""
    before = _WORD_BEFORE.search(text.folded, 0, number[0])
    if not before:
        return False
    if text.language["numbered_speaker"].fullmatch(before[1]):
        return True
    return _MONEY in units and bool(text.language["numbered_thing"].fullmatch(before[1]))


def _units(text: Mentions, spans: Sequence[Span]) -> set[str]:
    """What tells these numbers from others: a currency or, failing that, the words on either side."""
    units = set()
    for start, end in spans:
        around = text.folded[max(0, start - 1) : end + 2]
        after = _WORD_AFTER.match(text.folded, end)
        if any(sign in around for sign in "$€£") or (after and text.language["currency"].fullmatch(after[1])):
            units.add(_MONEY)
            continue
        if before := _WORD_BEFORE.search(text.folded, max(0, start - _REACH), start):
            units.add(f"{stem(before[1])} #")
        if after and len(after[1]) > 3:
            units.add(f"# {stem(after[1])}")
    return units
