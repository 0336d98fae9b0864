"""What the rules and expectations on given words share: their phrases at a trial's clock, and how to name them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from sandtable_engine.grading.log import LoggedLine, show
from sandtable_engine.grading.speech import Phrases
from sandtable_spec.domain import ByPattern, Wording, alternatives
from sandtable_spec.language import example_of, resolve_text, resolve_values


def phrases_of(wordings: Iterable[Wording], time: datetime | None, *, inflected: bool = False) -> Phrases:
    """Every alternative of these entries, with its dates filled in."""
    entries = tuple(entry for wording in wordings for entry in alternatives(wording))
    return _phrases_at(entries, time, inflected)


@lru_cache(maxsize=1024)
def _phrases_at(entries: tuple[str | ByPattern, ...], time: datetime | None, inflected: bool) -> Phrases:
    return Phrases((_with_dates(entry, time) for entry in entries), inflected=inflected)


def _with_dates(entry: str | ByPattern, time: datetime | None) -> str | ByPattern:
    if isinstance(entry, ByPattern):
        return entry
    phrase: str = resolve_values(resolve_text(entry, time), time)
    return phrase


def name_phrases(phrases: Phrases) -> str:
    """The alternatives as they read in a finding: `"sorry" or something like /apolog\\w+/`."""
    names = [show(entry) if isinstance(entry, str) else f"a match for /{entry.pattern}/" for entry in phrases.entries]
    return " or ".join(names)


def last_words(lines: Sequence[LoggedLine]) -> str:
    """What the agent said instead, to end a finding on something that it did not say."""
    if not lines:
        return ""
    return f"; its last words were {show(lines[-1].said.text)}"


def example_words(phrases: Phrases) -> list[str]:
    """Words that each alternative would match. A pattern for which none can be made up gives none."""
    examples = (entry if isinstance(entry, str) else example_of(entry.pattern) for entry in phrases.entries)
    return [example for example in examples if example]
