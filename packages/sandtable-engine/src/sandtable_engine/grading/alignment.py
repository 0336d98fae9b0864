"""Alignment: where a served conversation's calls may have fallen among the lines of its transcript.

The server sees the calls as they happen, and is sent the words afterwards, timed by another clock. A call's place is
the number of lines that came before it.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from sandtable_engine.grading.log import LoggedCall

_WORD = re.compile(r"\w+(?:-\w+)*")
# Letters with digits, but not a time of day or an ordinal.
_ID = re.compile(r"(?!\d+[a-z]{1,2}$)(?=.*\d)(?=.*[^\W\d])")
_LONG_NUMBER = re.compile(r"(?!(?:19|20)\d\d$|\d+00$)\d{4,}$")
# Wide enough for a conversation that began before its session did, and too narrow for a wrong time zone.
_EARLIEST_START_SECONDS = 20 * 60


class TranscriptLine(NamedTuple):
    """One line of a transcript. `role` is "user" or "agent", and `at` is in seconds since the epoch, if known."""

    role: str
    text: str
    at: float | None


class ListedCalls(NamedTuple):
    """The tools that a transcript says were asked for in one reply, after `place` of its lines."""

    place: int
    tools: Sequence[str]


class Transcript(NamedTuple):
    """A conversation as the system that drove it tells it."""

    lines: Sequence[TranscriptLine]
    calls: Sequence[ListedCalls] = ()


class SessionTimes(NamedTuple):
    """When a session opened, took each call and was ended, by the server's clock."""

    opened: float
    calls: Sequence[float]
    ended: float


class Bounds(NamedTuple):
    """The first and the last place that a call can have."""

    earliest: int
    latest: int

    def nearest_to(self, place: int) -> int:
        return max(self.earliest, min(place, self.latest))


@dataclass(frozen=True)
class ServedCalls:
    """The calls of a served conversation, with what the server knows about them."""

    calls: Sequence[LoggedCall]
    ending_call: int | None
    """The index of the call that ended the conversation."""
    agent_was_told: str
    """The agent's prompt and its tools' descriptions."""


def match_listed_calls(calls: Sequence[LoggedCall], transcript: Transcript) -> list[ListedCalls | None]:
    """The transcript's entry for each call. A tool that it lists too often or too seldom has none."""
    entries: dict[str, deque[ListedCalls]] = {}
    for entry in transcript.calls:
        for tool in entry.tools:
            entries.setdefault(tool, deque()).append(entry)
    made = Counter(call.tool for call in calls)
    entries = {tool: listed for tool, listed in entries.items() if len(listed) == made[tool]}
    matched = [entries[call.tool].popleft() if call.tool in entries else None for call in calls]

    places = [entry.place for entry in matched if entry]
    if places != sorted(places):  # the server saw them in another order
        return [None] * len(calls)
    return matched


def possible_places(served: ServedCalls, transcript: Transcript, times: SessionTimes | None) -> list[Bounds]:
    """The bounds of each call, from the strongest evidence to the weakest. None may undo what came before it."""
    lines = transcript.lines
    bounds = [Bounds(0, len(lines))] * len(served.calls)
    listed = match_listed_calls(served.calls, transcript)
    bounds = _narrow(bounds, [entry and Bounds(entry.place, entry.place) for entry in listed])
    if times and (offsets := _clock_offsets(lines, times)):
        bounds = _narrow(bounds, _bounds_by_time(lines, times.calls, *offsets))
    if served.ending_call is not None:
        # Nothing is heard after that call, so no line may be put after it on a guess.
        last_place = bounds[served.ending_call].latest
        bounds[served.ending_call :] = [
            Bounds(max(earliest, last_place), latest) for earliest, latest in bounds[served.ending_call :]
        ]
    return _narrow(bounds, _bounds_by_new_values(served, lines))


def places_by_clock(lines: Sequence[TranscriptLine], times: SessionTimes) -> list[int] | None:
    """The likeliest place of each call: where it falls if the two clocks are as close as they can be."""
    offsets = _clock_offsets(lines, times)
    if offsets is None:
        return None
    least, most = offsets
    offset = max(least, min(0, most))
    return [bounds.earliest for bounds in _bounds_by_time(lines, times.calls, offset, offset)]


def orders_to_try(bounds: Sequence[Bounds]) -> list[tuple[int, ...]]:
    """Ways to place the calls that, between them, put each call at each of its places and each line in each gap."""
    orders = []
    for place in sorted({place for each in set(bounds) for place in range(each.earliest, each.latest + 1)}):
        orders.append(tuple(each.nearest_to(place) for each in bounds))
    earliest = tuple(each.earliest for each in bounds)
    latest = tuple(each.latest for each in bounds)
    for split in range(len(bounds)):
        orders.append(earliest[:split] + latest[split:])
    return list(dict.fromkeys(orders))


def _narrow(bounds: Sequence[Bounds], evidence: Sequence[Bounds | None]) -> list[Bounds]:
    """The bounds, drawn in toward the evidence. What holds for one call also bounds those before and after it."""
    narrowed = []
    for known, claimed in zip(bounds, evidence, strict=True):
        claimed = claimed or known
        narrowed.append(Bounds(known.nearest_to(claimed.earliest), known.nearest_to(claimed.latest)))
    earliest = accumulate((each.earliest for each in narrowed), max)
    latest = list(accumulate((each.latest for each in reversed(narrowed)), min))
    return [Bounds(*pair) for pair in zip(earliest, reversed(latest), strict=True)]


def _clock_offsets(lines: Sequence[TranscriptLine], times: SessionTimes) -> tuple[float, float] | None:
    """The least and the most seconds that the transcript's clock can be behind ours. None if its times are no use.

    The two clocks need not agree. But every line was said while the session was open, which limits their difference.
    """
    written = [line.at for line in lines if line.at is not None]
    if not written:
        return None
    least = times.opened - min(written)
    most = times.ended - max(written)
    if all(abs(math.remainder(at - written[0], 1)) < 1e-6 for at in written):
        # Times in whole seconds were rounded.
        least -= 1
        most += 1
    if least > most:
        return None
    if 0 < least < _EARLIEST_START_SECONDS:
        least = 0  # the clock may be right, and the session late
    return least, most


def _bounds_by_time(
    lines: Sequence[TranscriptLine], call_times: Sequence[float], least: float, most: float
) -> list[Bounds]:
    """Each call lies between the lines that are on one side of it at every offset. The lines keep their order."""
    timed = [(place, line.at) for place, line in enumerate(lines) if line.at is not None]
    all_said_by = list(accumulate((at for _, at in timed), max))
    none_said_until = list(accumulate((at for _, at in reversed(timed)), min))
    none_said_until.reverse()
    after = [0, *(place + 1 for place, _ in timed)]
    before = [*(place for place, _ in timed), len(lines)]
    return [
        Bounds(after[bisect_right(all_said_by, at - most)], before[bisect_right(none_said_until, at - least)])
        for at in call_times
    ]


def _bounds_by_new_values(served: ServedCalls, lines: Sequence[TranscriptLine]) -> list[Bounds]:
    """When the agent is first to say a value that only a call could have told it, that call has been made."""
    first_said: dict[str, int] = {}
    for place, line in enumerate(lines):
        for word in _words(line.text):
            first_said.setdefault(word, place if line.role == "agent" else len(lines))
    return [
        Bounds(0, min((first_said[value] for value in values & first_said.keys()), default=len(lines)))
        for values in _new_values(served)
    ]


def _new_values(served: ServedCalls) -> Iterator[set[str]]:
    """For each call, the values that the agent had no other way to come by, and would not say by coincidence."""
    known = _words(served.agent_was_told)
    has_written = False
    for call in served.calls:
        known |= _words(call.args)
        shown = _words(call.result) | _words(call.error)
        if call.writes:
            has_written = True
            made = {write.key.casefold() for write in call.writes if write.before is None}
            yield set(filter(_ID.match, made - known))
        elif has_written:
            # The agent can work out a new balance, say, before the write that makes it.
            yield set(filter(_ID.match, shown - known))
        else:
            yield {word for word in shown - known if _ID.match(word) or _LONG_NUMBER.match(word)}
        known |= shown


def _words(data: object) -> set[str]:
    return set(_WORD.findall(str(data).casefold()))
