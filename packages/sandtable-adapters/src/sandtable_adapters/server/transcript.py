"""The words of a conversation that another system drove."""

import math
from datetime import UTC, datetime
from typing import Any

from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.web import Refusal
from sandtable_engine.markup import spoken
from sandtable_engine.trial import ListedCalls, Transcript, TranscriptLine

MOST_LINES = 2000
_SPEAKERS = {"user": "user", "caller": "user", "agent": "agent", "assistant": "agent"}
_YEAR_2001 = 1e9


def read_transcript(sent: Any, session: Session) -> Transcript:
    """The transcript that a client sent, with its times as Unix seconds."""
    if not isinstance(sent, list) or len(sent) > MOST_LINES:
        raise Refusal(400, f"The transcript must be a list of at most {MOST_LINES:,} {{role, text, time?}}.")
    lines: list[TranscriptLine] = []
    calls = []
    for number, entry in enumerate(sent, 1):
        if isinstance(entry, dict) and str(entry.get("role")).lower() == "tool":
            calls.append(ListedCalls(len(lines), _tools_of(entry, number)))
            continue
        add_line(lines, _line_of(entry, number, session), session)
    return Transcript(lines, calls)


def add_line(lines: list[TranscriptLine], line: TranscriptLine, session: Session) -> None:
    """Add a line to a transcript, unless it is empty, or is the greeting that the session's episode has already."""
    greeting = session.episode.compiled_task.greeting or ""
    is_greeting = not lines and (line.role, line.text) == ("agent", greeting.strip())
    if line.text and not is_greeting:
        lines.append(line)


def _tools_of(entry: dict[str, Any], number: int) -> list[str]:
    names = entry.get("name")
    if isinstance(names, str):
        return [names]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Refusal(400, f'Line {number} of the transcript is a call, so it needs the "name" of a tool, or a list.')
    return names


def _line_of(entry: Any, number: int, session: Session) -> TranscriptLine:
    role = None
    if isinstance(entry, dict):
        role = _SPEAKERS.get(str(entry.get("role")).lower())
    if role is None or not isinstance(entry.get("text"), str):
        raise Refusal(400, f'Line {number} of the transcript needs a "role" of user or agent, and a "text".')
    try:
        return TranscriptLine(role, spoken(entry["text"]), _moment(entry.get("time"), session))
    except (ValueError, OverflowError):
        why = "must be in ISO 8601, Unix seconds or milliseconds, or seconds since the session opened"
        raise Refusal(400, f'The "time" on line {number} of the transcript {why}.') from None


def _moment(written: Any, session: Session) -> float | None:
    if written is None:
        return None
    if isinstance(written, str):
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if type(written) not in (int, float) or not math.isfinite(written):
        raise ValueError
    seconds = float(written)
    if seconds < _YEAR_2001:
        return session.opened_at + seconds
    if seconds > _YEAR_2001 * 1000:  # milliseconds
        return seconds / 1000
    return seconds
