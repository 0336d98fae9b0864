"""Telling a value that is stated from one that only comes up in a recital, such as counting from 1 to 100."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import pairwise
from statistics import median_low

from sandtable_engine.grading.speech.words import Span

EVEN_NUMBERS = 10
"""So many numbers at even steps are a recital, in any order and whatever is said between them."""
EVEN_DAYS = 15
"""More, since two weeks of free days is an ordinary answer."""
BARE_NUMBERS = 20
"""So many numbers in a row with no word between them are a recital, whatever they are."""

_BARE_GAP = re.compile(r"\W*(?:\w{1,3}\W+)?")  # room for "or", in any language
_LONGEST_NUMBER = 20


def recited_numbers(folded: str, numbers: Mapping[str, Sequence[Span]]) -> set[str]:
    """The numbers that a text holds only as part of a recital."""
    if len(numbers) < EVEN_NUMBERS:
        return set()
    values = {digits: Decimal(digits) for digits in numbers if len(digits) <= _LONGEST_NUMBER}
    return _at_even_steps(values, numbers, EVEN_NUMBERS) | _in_bare_lists(folded, numbers)


def recited_days(days: Mapping[str, Sequence[Span]]) -> set[str]:
    """The days that a text holds only as part of a recital."""
    values = {}
    for day in days:
        try:
            values[day] = Decimal(date.fromisoformat(day).toordinal())
        except ValueError:
            continue
    return _at_even_steps(values, days, EVEN_DAYS)


def _at_even_steps(values: Mapping[str, Decimal], spans: Mapping[str, Sequence[Span]], fewest: int) -> set[str]:
    present = set(values.values())
    names = {value: name for name, value in values.items()}
    steps = [high - low for low, high in pairwise(sorted(present))]
    if not steps:
        return set()
    recited = set()
    # Other numbers in the text may fall between a recital's, so the usual step is tried and not only the least.
    for step in {min(steps), median_low(steps)}:
        for first in present - {value + step for value in present}:
            run = [first]
            while run[-1] + step in present:
                run.append(run[-1] + step)
            if len(run) >= fewest:
                times_said = {names[value]: len(spans[names[value]]) for value in run}
                usual = median_low(times_said.values())
                # One that is said more often than the rest is also said for its own sake.
                recited |= {name for name, times in times_said.items() if times <= usual}
    return recited


def _in_bare_lists(folded: str, numbers: Mapping[str, Sequence[Span]]) -> set[str]:
    runs: list[list[str]] = []
    reached = -1
    for (start, end), digits in sorted((span, digits) for digits, spans in numbers.items() for span in spans):
        if not runs or (start > reached and not _BARE_GAP.fullmatch(folded, reached, start)):
            runs.append([])
        runs[-1].append(digits)
        reached = max(reached, end)
    elsewhere = {digits for run in runs if len(run) < BARE_NUMBERS for digits in run}
    return numbers.keys() - elsewhere
