"""Where among a transcript's lines a session's calls fell. A call's place is the number of lines before it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.transcript import TranscriptLine
from sandtable_engine.trial import Episode
from sandtable_spec.results import ToolEvent

_WORD = re.compile(r"\w+(?:-\w+)*")


class _Bounds(NamedTuple):
    """What is known of a call's place."""

    earliest: int
    latest: int


def calls_of(episode: Episode) -> list[ToolEvent]:
    return [event for event in episode.events if isinstance(event, ToolEvent)]


def replayed(session: Session, lines: Sequence[TranscriptLine]) -> Episode:
    """The whole conversation on a fresh world. Rules on speech can be checked only once the words are in place."""
    live = session.episode
    bounds = _narrowed_by_new_ids(list(_by_time(session.call_times, lines)), live, lines)
    turn_starts = [after for after, line in enumerate(lines, 1) if line.role == "user"]
    before: dict[int, list[ToolEvent]] = {}
    for call, place in zip(calls_of(live), _as_early_as_allowed(live, lines, bounds, turn_starts), strict=True):
        before.setdefault(place, []).append(call)
    episode, asked_at = _afresh(live), None
    episode.order_inferred = any(
        bisect_right(turn_starts, earliest) != bisect_right(turn_starts, latest) for earliest, latest in bounds
    )
    for place, line in enumerate([*lines, None]):
        for call in before.get(place, ()):
            episode.call(call.name, call.args, via=call.via)
        if line:
            asked_at = line.at if line.role == "user" else asked_at
            say(episode, line, max(line.at - asked_at, 0) if line.at and asked_at else 0)
    return episode


def say(episode: Episode, line: TranscriptLine, waited_seconds: float = 0) -> None:
    if line.role == "user":
        episode.user_said(line.text)
    else:
        episode.agent_said(line.text, latency_ms=round(waited_seconds * 1000, 1))


def _afresh(episode: Episode) -> Episode:
    return Episode(episode.compiled, episode.compiled_task.task.id, episode.compiled_task.clock)


def _by_time(call_times: Sequence[float], lines: Sequence[TranscriptLine]) -> Iterator[_Bounds]:
    """Between the timed lines on either side. The lines keep their order, whatever their times."""
    earliest = latest = 0
    for called_at in call_times:
        while latest < len(lines) and (lines[latest].at or 0) <= called_at:
            latest += 1
            if lines[latest - 1].at is not None:
                earliest = latest
        yield _Bounds(earliest, latest)


def _narrowed_by_new_ids(bounds: list[_Bounds], live: Episode, lines: Sequence[TranscriptLine]) -> list[_Bounds]:
    """When the agent is first to say an id that a call made up, that call has been made, and so have all before it."""
    first_said: dict[str, int] = {}
    for place, line in enumerate(lines):
        for word in _words(line.text):
            first_said.setdefault(word, place if line.role == "agent" else len(lines))
    new_ids = list(_new_ids(live))
    if live.ended:  # nothing is heard after that call, so no line may be put after it on this evidence
        new_ids[-1].clear()
    narrowed, said_at = [], len(lines)
    for ids, (earliest, latest) in zip(reversed(new_ids), reversed(bounds), strict=True):
        said_at = min([said_at, *(first_said[word] for word in ids if word in first_said)])
        narrowed.append(_Bounds(earliest, max(earliest, min(latest, said_at))))
    return narrowed[::-1]


def _new_ids(live: Episode) -> Iterator[set[str]]:
    """For each call, the keys of the rows that it made, if the agent had no other way to come by them."""
    known = _words(live.compiled_task.agent_prompt(), live.compiled.tool_specs)
    for call in live.log.calls:
        known |= _words(call.args)
        made = {write.key.casefold() for write in call.writes if write.before is None}
        # A bare number or a plain word may be said by coincidence.
        yield {key for key in made - known if any(map(str.isdigit, key)) and any(map(str.isalpha, key))}
        known |= _words(call.result, call.error)


def _words(*data: object) -> set[str]:
    return {word for each in data for word in _WORD.findall(str(each).casefold())}


def _as_early_as_allowed(
    live: Episode, lines: Sequence[TranscriptLine], bounds: Sequence[_Bounds], turn_starts: Sequence[int]
) -> Iterator[int]:
    """Within its bounds a call's place is not known, and no agent should fail on our guess of it.

    An early call is one whose result the agent may repeat, or leak. It is held back only until its read-back is
    answered, if there is one anywhere, and a call that ends the conversation comes last.
    """
    calls, read_backs, place = calls_of(live), _ReadBacks(live, lines), 0
    stops = [*turn_starts, len(lines)]
    for call, (earliest, latest) in zip(calls, bounds, strict=True):
        place = max(place, earliest)
        while place < latest and (place == 0 or read_backs.is_still_to_come(call, place)):
            place = min(stops[bisect_right(stops, place)], latest)
        yield latest if live.ended and call is calls[-1] else place


class _ReadBacks:
    """Asks the rules themselves, by trying a call in worlds that are then thrown away."""

    def __init__(self, live: Episode, lines: Sequence[TranscriptLine]) -> None:
        self._tools = {rule.id: rule.read_back.tool for rule in live.compiled.domain.invariants if rule.read_back}
        self._lines = lines
        self._so_far, self._whole = _afresh(live), _afresh(live)
        self._lines_said = 0
        for line in lines if self._tools else ():
            say(self._whole, line)

    def is_still_to_come(self, call: ToolEvent, place: int) -> bool:
        """`place` may only grow from one question to the next."""
        if call.name not in self._tools.values():
            return False
        for line in self._lines[self._lines_said : place]:
            say(self._so_far, line)
        self._lines_said = place
        return bool(self._unmet(self._so_far, call) - self._unmet(self._whole, call))

    def _unmet(self, episode: Episode, call: ToolEvent) -> set[str]:
        episode.call(call.name, call.args)
        episode.ended = False
        tried = episode.events[-1]
        assert isinstance(tried, ToolEvent)
        return {violation.invariant for violation in (*tried.violations, *tried.soft)} & self._tools.keys()
