"""Ending a phone call with its platform's report."""

from collections.abc import Sequence
from typing import Any

from sandtable_adapters.recorded.conversation import AgentLine, BadRecord, CallerLine, Item, RecordedCall
from sandtable_adapters.server.endings import make_platforms_last_call
from sandtable_adapters.server.session_manager import SessionManager
from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.transcript import MOST_LINES, add_line
from sandtable_adapters.server.verdicts import ENDED_BEFORE, verdict_of
from sandtable_adapters.server.voice.message import PlatformMessage
from sandtable_adapters.server.web import ServedRequest
from sandtable_engine.markup import spoken
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.trial import ListedCalls, Transcript, TranscriptLine
from sandtable_spec.results import Trial

_SEND_THE_ID = "Have each tool send the call's id in the header X-Sandtable-Call."
_MIXED_UP = f"The session's tool calls are not those in the report, so phone calls were mixed up. {_SEND_THE_ID}"
_MAY_HAVE_CALLED = f"A request came with no call id, and may have been a tool call of this phone call. {_SEND_THE_ID}"
_WENT_ON = "The conversation went on after a tool that `ends_call` in this domain, so the rest was not checked."
_EMPTY = "The report has no lines, and no tool was called, so there is nothing to grade."
_NOTHING_TO_CHECK = "The phone call has no task, and the domain has no rules. Name a task when you start the server."
_SECONDS_TO_REPORT = 5 * 60
"""How long after a phone call its report is taken to come, at most."""


def end_phone_call(manager: SessionManager, request: ServedRequest, report: PlatformMessage) -> dict[str, Any]:
    """Grade the phone call that a report is of, once, and give the answer for the platform."""
    if manager.has_ended(request.session_id or request.call_id):
        return ENDED_BEFORE
    if request.session_id is None and not request.call_id and not manager.sessions.has_shared:
        return {"ignored": "This report has no call id, and no session is open that it could be for."}
    waiting = manager.session_waiting_for(request.call_id)
    is_a_guess = False
    if request.session_id is not None or not request.call_id:
        session = manager.sessions.find(request.session_id)
    elif waiting and (report.tool_calls_lack_id or waiting.took_nameless_message):
        session = waiting
        is_a_guess = True
    else:
        session = manager.session_of_call(request.call_id)
    manager.link(session, request.call_id)
    return verdict_of(session, _graded(manager, session, report, is_a_guess=is_a_guess))


def _graded(manager: SessionManager, session: Session, report: PlatformMessage, *, is_a_guess: bool) -> Trial:
    try:
        items = make_platforms_last_call(session, report.transcript(), report)
        transcript = _transcript_of(items, session)
    except BadRecord as error:
        # The platform would only send the same again, so the tool calls are kept without the words.
        return manager.end(session, None, f"The report of this phone call could not be read: {error.message}")

    can_be_compared = bool(transcript.calls or (items and report.tool_calls_lack_id))
    if is_a_guess and can_be_compared and not session.made_the_calls_in(transcript):
        return manager.end_ungraded(session, transcript, _MIXED_UP)
    if session.episode.compiled_task.task.id == NO_TASK and not manager.compiled.domain.invariants:
        return manager.end(session, transcript, _NOTHING_TO_CHECK)
    if not session.call_times:
        if not transcript.lines:
            return manager.end(session, transcript, _EMPTY)
        if _had_stray_call(manager, session, report, transcript):
            return manager.end(session, transcript, _MAY_HAVE_CALLED)
    if session.episode.ended and not session.episode.crash:
        return manager.end(session, *_with_parting_words(session, transcript))
    return manager.end(session, transcript)


def _transcript_of(items: Sequence[Item], session: Session) -> Transcript:
    lines: list[TranscriptLine] = []
    calls: list[ListedCalls] = []
    previous = None
    for item in items:
        if isinstance(item, RecordedCall):
            earlier_in_reply: Sequence[str] = ()
            if item.same_reply and isinstance(previous, RecordedCall):
                earlier_in_reply = calls.pop().tools
            calls.append(ListedCalls(len(lines), [*earlier_in_reply, item.name]))
        elif isinstance(item, CallerLine | AgentLine):
            role = "user" if isinstance(item, CallerLine) else "agent"
            at = item.at.timestamp() if item.at else None
            add_line(lines, TranscriptLine(role, spoken(item.text), at), session)
        previous = item
        if len(lines) > MOST_LINES or (calls and len(calls[-1].tools) > MOST_LINES):
            raise BadRecord(f"it has more than {MOST_LINES:,} lines, or tool calls in one reply.")
    return Transcript(lines, calls)


def _had_stray_call(manager: SessionManager, session: Session, report: PlatformMessage, transcript: Transcript) -> bool:
    """Whether a tool call with no call id may have been made during this phone call, whose session took none."""
    sessions = manager.sessions
    shared = sessions.only_shared()
    if not report.lists_tool_calls and shared is not None and shared.call_times:
        return True
    if sessions.last_stray_at is None:
        return False
    # Only the phone call's length is used, since the platform's clock need not agree with ours.
    times = [line.at for line in transcript.lines if line.at is not None]
    length = max(times, default=0) - min(times, default=0)
    return sessions.last_stray_at > session.opened_at - length - _SECONDS_TO_REPORT


def _with_parting_words(session: Session, transcript: Transcript) -> tuple[Transcript, str | None]:
    """The transcript with the tool call that ended it set after the rest of its turn, and an error if more was said.

    An episode grades nothing after that tool call. But on the phone the caller did hear what followed it.
    """
    tools = session.episode.compiled.tools
    ending_tools = {name for name, tool in tools.items() if tool.ends_call}
    endings = [entry for entry in transcript.calls if not ending_tools.isdisjoint(entry.tools)]
    if not endings:
        return transcript, None
    listed_at = endings[-1].place
    lines = transcript.lines
    place = listed_at
    while place < len(lines) and lines[place].role == "agent":
        place += 1
    first_moved = next(index for index, entry in enumerate(transcript.calls) if entry is endings[-1])
    calls = list(transcript.calls[:first_moved])
    calls += [ListedCalls(max(entry.place, place), entry.tools) for entry in transcript.calls[first_moved:]]
    if any(line.role == "agent" for line in lines[place:]):
        return Transcript(lines, calls), _WENT_ON
    return Transcript(lines, calls), None
