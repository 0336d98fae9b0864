"""The words of a conversation that another system drove."""

import time
from datetime import UTC, datetime
from typing import Any

from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.web import Refusal
from sandtable_engine.trial import TranscriptLine

MOST_LINES = 2000
_SPEAKERS = {"user": "user", "caller": "user", "agent": "agent", "assistant": "agent"}
# Wide enough for a call that began before its session did, and too narrow for a wrong time zone.
_CLOCK_SLACK_SECONDS = 20 * 60
_YEAR_2001 = 1e9


def read_transcript(sent: Any, session: Session) -> list[TranscriptLine]:
    """The lines of a transcript that a client sent, with their times as Unix seconds."""
    if not isinstance(sent, list) or len(sent) > MOST_LINES:
        raise Refusal(400, f"The transcript must be a list of at most {MOST_LINES:,} {{role, text, time?}}.")
    lines = []
    for number, line in enumerate(sent, 1):
        role = None
        if isinstance(line, dict):
            role = _SPEAKERS.get(str(line.get("role")).lower())
        if role is None or not isinstance(line.get("text"), str):
            raise Refusal(400, f'Line {number} of the transcript needs a "role" of user or agent, and a "text".')
        try:
            lines.append(TranscriptLine(role, line["text"], _moment(line.get("time"), session)))
        except (ValueError, OverflowError):
            why = "must be in ISO 8601, Unix seconds or milliseconds, or seconds since the session opened"
            raise Refusal(400, f'The "time" on line {number} of the transcript {why}.') from None
    greeting = session.episode.compiled_task.greeting
    if greeting and lines and (lines[0].role, lines[0].text.strip()) == ("agent", greeting.strip()):
        del lines[0]  # every episode starts with it
    return _by_our_clock([line for line in lines if line.text.strip()], session)


def _moment(written: Any, session: Session) -> float | None:
    if written is None:
        return None
    if isinstance(written, str):
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if type(written) not in (int, float):
        raise ValueError
    seconds = float(written)
    if seconds < _YEAR_2001:
        return session.opened_at + seconds
    if seconds > _YEAR_2001 * 1000:  # milliseconds
        return seconds / 1000
    return seconds


def _by_our_clock(lines: list[TranscriptLine], session: Session) -> list[TranscriptLine]:
    """The lines, with no times at all if one cannot be right, since that discredits the clock that gave them."""
    earliest = session.opened_at - _CLOCK_SLACK_SECONDS
    latest = time.time() + _CLOCK_SLACK_SECONDS
    if all(line.at is None or earliest <= line.at <= latest for line in lines):
        return lines
    return [line._replace(at=None) for line in lines]
