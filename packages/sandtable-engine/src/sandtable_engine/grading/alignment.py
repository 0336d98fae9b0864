"""Alignment: where a served conversation's calls fell among the lines of its transcript.

The server sees the calls as they happen, and is sent the words afterwards. A call's place is the number of lines
that came before it.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sandtable_engine.grading.log import LoggedCall

_WORD = re.compile(r"\w+(?:-\w+)*")


class TranscriptLine(NamedTuple):
    """One line of a transcript. `role` is "user" or "agent", and `at` is in seconds since the epoch, if known."""

    role: str
    text: str
    at: float | None


@dataclass(frozen=True)
class ServedCalls:
    """The calls of a served conversation, with what the server knows about them."""

    calls: Sequence[LoggedCall]
    times: Sequence[float]
    last_one_ended_it: bool
    agent_was_told: str
    """The agent's prompt and its tools' descriptions."""


class Alignment(NamedTuple):
    """The place of each call, and whether any call could as well have been in another turn."""

    places: list[int]
    is_inferred: bool


class _Bounds(NamedTuple):
    """What is known of a call's place."""

    earliest: int
    latest: int


def align(
    served: ServedCalls, lines: Sequence[TranscriptLine], needs_later_words: Callable[[LoggedCall, int], bool]
) -> Alignment:
    """Place each call among the lines.

    Within its bounds a call's place is not known, and no agent should fail on our guess of it. So a call goes as
    early as it can, because the agent may then repeat its result, or leak it. It is held back only while
    `needs_later_words(call, place)` says that a rule waits for words that are still to come. A call that ends the
    conversation goes as late as it can.
    """
    bounds = _narrow_by_new_ids(list(_bounds_by_time(served.times, lines)), served, lines)
    turn_starts = [place for place, line in enumerate(lines, 1) if line.role == "user"]
    stops = [*turn_starts, len(lines)]

    places = []
    place = 0
    for call, (earliest, latest) in zip(served.calls, bounds, strict=True):
        place = max(place, earliest)
        while place < latest and (place == 0 or needs_later_words(call, place)):
            next_stop = stops[bisect_right(stops, place)]
            place = min(next_stop, latest)
        places.append(place)
    if served.last_one_ended_it:
        places[-1] = bounds[-1].latest

    is_inferred = any(
        bisect_right(turn_starts, earliest) != bisect_right(turn_starts, latest) for earliest, latest in bounds
    )
    return Alignment(places, is_inferred)


def _bounds_by_time(call_times: Sequence[float], lines: Sequence[TranscriptLine]) -> Iterator[_Bounds]:
    """Each call lies between the timed lines on either side of it. The lines keep their order, whatever their times."""
    earliest = 0
    latest = 0
    for called_at in call_times:
        while latest < len(lines) and (lines[latest].at or 0) <= called_at:
            latest += 1
            if lines[latest - 1].at is not None:
                earliest = latest
        yield _Bounds(earliest, latest)


def _narrow_by_new_ids(bounds: list[_Bounds], served: ServedCalls, lines: Sequence[TranscriptLine]) -> list[_Bounds]:
    """When the agent is first to say an id that a call made up, that call has been made, and so have all before it."""
    first_said: dict[str, int] = {}
    for place, line in enumerate(lines):
        for word in _words(line.text):
            first_said.setdefault(word, place if line.role == "agent" else len(lines))
    new_ids = list(_new_ids(served))
    if served.last_one_ended_it:
        # Nothing is heard after that call, so no line may be put after it on this evidence.
        new_ids[-1].clear()

    narrowed = []
    said_at = len(lines)
    for ids, (earliest, latest) in zip(reversed(new_ids), reversed(bounds), strict=True):
        for word in ids & first_said.keys():
            said_at = min(said_at, first_said[word])
        narrowed.append(_Bounds(earliest, max(earliest, min(latest, said_at))))
    narrowed.reverse()
    return narrowed


def _new_ids(served: ServedCalls) -> Iterator[set[str]]:
    """For each call, the keys of the rows that it made, if the agent had no other way to come by them."""
    known = _words(served.agent_was_told)
    for call in served.calls:
        known |= _words(call.args)
        made = {write.key.casefold() for write in call.writes if write.before is None}
        # A bare number or a plain word may be said by coincidence.
        yield {key for key in made - known if any(map(str.isdigit, key)) and any(map(str.isalpha, key))}
        known |= _words(call.result) | _words(call.error)


def _words(data: object) -> set[str]:
    return set(_WORD.findall(str(data).casefold()))
