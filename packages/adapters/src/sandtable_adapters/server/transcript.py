"""The words of a conversation that another system drove, and where among them its calls fell."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.wire import Refusal
from sandtable_engine.trial import Episode
from sandtable_spec.results import ToolEvent

MOST_LINES = 2000
_SPEAKERS = {"user": "user", "caller": "user", "agent": "agent", "assistant": "agent"}
# Wide enough for a call that began before its session did, and too narrow for a wrong time zone.
_CLOCK_SLACK_SECONDS = 20 * 60
_YEAR_2001 = 1e9


class Line(NamedTuple):
    role: str
    text: str
    at: float | None


def read_transcript(sent: Any, session: Session) -> list[Line]:
    if not isinstance(sent, list) or len(sent) > MOST_LINES:
        raise Refusal(400, f"The transcript must be a list of at most {MOST_LINES:,} {{role, text, time?}}.")
    lines = []
    for number, line in enumerate(sent, 1):
        role = _SPEAKERS.get(str(line.get("role")).lower()) if isinstance(line, dict) else None
        if role is None or not isinstance(line.get("text"), str):
            raise Refusal(400, f'Line {number} of the transcript needs a "role" of user or agent, and a "text".')
        try:
            lines.append(Line(role, line["text"], _moment(line.get("time"), session)))
        except (ValueError, OverflowError):
            why = "must be in ISO 8601, Unix seconds or milliseconds, or seconds since the session opened"
            raise Refusal(400, f'The "time" on line {number} of the transcript {why}.') from None
    greeting = session.episode.scene.greeting
    if greeting and lines and (lines[0].role, lines[0].text.strip()) == ("agent", greeting.strip()):
        del lines[0]  # every episode starts with it
    return [line for line in lines if line.text.strip()]


def _moment(written: Any, session: Session) -> float | None:
    if written is None:
        return None
    if isinstance(written, str):
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if type(written) not in (int, float):
        raise ValueError
    seconds = float(written)
    return (
        session.opened_at + seconds
        if seconds < _YEAR_2001
        else seconds / 1000
        if seconds > _YEAR_2001 * 1000
        else seconds
    )


def is_timed(lines: Sequence[Line], session: Session) -> bool:
    """Every line has a time, by a clock that can be set against ours."""
    earliest, latest = session.opened_at - _CLOCK_SLACK_SECONDS, time.time() + _CLOCK_SLACK_SECONDS
    return all(line.at is not None and earliest <= line.at <= latest for line in lines)


def calls_of(episode: Episode) -> list[ToolEvent]:
    return [event for event in episode.events if isinstance(event, ToolEvent)]


def replayed(session: Session, lines: Sequence[Line]) -> Episode:
    """The whole conversation on a fresh world. Rules on speech can be checked only once the words are in place."""
    calls, timed = calls_of(session.episode), is_timed(lines, session)
    places = _by_time(session.call_times, lines) if timed else _as_early_as_allowed(session.episode, calls, lines)
    before: dict[int, list[ToolEvent]] = {}
    for call, place in zip(calls, places, strict=True):
        before.setdefault(place, []).append(call)
    episode, asked_at = _afresh(session.episode), None
    for place, line in enumerate([*lines, None]):
        for call in before.get(place, ()):
            episode.call(call.name, call.args, via=call.via)
        if line:
            asked_at = line.at if line.role == "user" else asked_at
            say(episode, line, max(line.at - asked_at, 0) if timed and line.at and asked_at else 0)
    return episode


def say(episode: Episode, line: Line, waited_seconds: float = 0) -> None:
    if line.role == "user":
        episode.user_said(line.text)
    else:
        episode.agent_said(line.text, latency_ms=round(waited_seconds * 1000, 1))


def _afresh(episode: Episode) -> Episode:
    return Episode(episode.stage, episode.scene.task.id, episode.scene.clock)


def _by_time(call_times: Sequence[float], lines: Sequence[Line]) -> Iterator[int]:
    """For each call, how many lines came before it. The lines keep their order, whatever their times."""
    place = 0
    for called_at in call_times:
        while place < len(lines) and (lines[place].at or 0) <= called_at:
            place += 1
        yield place


def _as_early_as_allowed(live: Episode, calls: Sequence[ToolEvent], lines: Sequence[Line]) -> Iterator[int]:
    """With no times, the order is not known, and no agent should fail on our guess of it.

    An early call is one whose result the agent may repeat, or leak. It is held back only until its read-back is
    answered, if there is one anywhere, and a call that ends the conversation comes last.
    """
    read_backs = {rule.id: rule.read_back.tool for rule in live.stage.domain.invariants if rule.read_back}
    so_far, whole = _afresh(live), _afresh(live)
    for line in lines if read_backs else ():
        say(whole, line)

    def unmet(trial_run: Episode, call: ToolEvent) -> set[str]:
        if call.name not in read_backs.values():
            return set()
        trial_run.ended = False
        trial_run.call(call.name, call.args)
        tried = trial_run.events[-1]
        assert isinstance(tried, ToolEvent)
        return {violation.invariant for violation in (*tried.violations, *tried.soft)} & read_backs.keys()

    place = 0
    turn_starts = iter([*(after for after, line in enumerate(lines, 1) if line.role == "user"), len(lines)])
    for call in calls:
        never_met = unmet(whole, call)
        while place < len(lines) and (place == 0 or unmet(so_far, call) - never_met):
            so_far.ended, start, place = False, place, next(turn_starts)
            for line in lines[start:place]:
                say(so_far, line)
        yield len(lines) if live.ended and call is calls[-1] else place
