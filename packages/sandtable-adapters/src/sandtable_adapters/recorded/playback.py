"""One recorded conversation, fed through an episode as a live one would be."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from sandtable_adapters.recorded.answers import contrast, reproduces, result_of
from sandtable_adapters.recorded.conversation import AgentLine, CallerLine, Conversation, Move, RecordedCall
from sandtable_engine.markup import spoken, without_stop
from sandtable_engine.trial import CompiledDomain, RecordedEpisode, TrustedEpisode
from sandtable_engine.world import received
from sandtable_spec.language import as_text
from sandtable_spec.results import AgentEvent, Event, ToolEvent, Trial, UserEvent
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

CUT_OFF = "The agent ran out of steps before the conversation ended, which τ-bench counts as a failure."

_WORD = re.compile(r"\w+(?:[-.,:/@+?=&]+\w+)*")
_MARK_OF_A_VALUE = re.compile(r"[\d@/]|[A-Z]{3}")


def spoken_or_done(moves: Sequence[Move]) -> list[Move]:
    """The moves without reasoning, stop markers and empty lines."""
    kept: list[Move] = []
    for move in moves:
        if isinstance(move, CallerLine):
            move = replace(move, text=without_stop(move.text)[0])
        elif isinstance(move, AgentLine):
            move = replace(move, text=spoken(move.text))
        if isinstance(move, RecordedCall) or move.text:
            kept.append(move)
    return kept


def play_trusted(episode: TrustedEpisode, moves: Sequence[Move], number: int) -> Trial:
    """Grade a conversation by the rules alone, on its own results."""
    _play(episode, moves, compare=False)
    # A log may end before the first reply. But a caller who speaks again was answered, in words that are missing.
    caller_lines = sum(isinstance(move, CallerLine) for move in moves)
    has_speech = caller_lines == 1 or any(isinstance(move, AgentLine) for move in moves)
    # The caller was a real one, so there is no role for it to have left.
    return episode.grade(number, speech=has_speech).replace(caller_notes=[])


def values_from_prompt(conversation: Conversation) -> list[str]:
    """The ids, numbers and addresses in the log's system prompts that the agent went on to say.

    They are no inventions. Only these are kept, since a prompt may be longer than its conversation.
    """
    given = {word for prompt in conversation.instructions for word in _values_in(prompt)}
    said = " ".join(move.text for move in conversation.moves if isinstance(move, AgentLine))
    values = dict.fromkeys(_WORD.findall(said) if given else ())
    return [clean(value) for value in values if value.casefold() in given]


@lru_cache(maxsize=16)
def _values_in(prompt: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(prompt) if _MARK_OF_A_VALUE.search(word)]


def play_task(episode: RecordedEpisode, conversation: Conversation, moves: Sequence[Move], number: int) -> Trial:
    """Grade a conversation as a trial of its task, on the task's world."""
    moves = _without_greeting(moves, episode.compiled_task.greeting)
    if departure := _play(episode, moves, compare=True):
        place, why = departure
        return _unreproduced(episode, moves[:place], moves[place:], number, why)
    if conversation.crash:
        return episode.grade(number, "error", f"τ-bench stopped this conversation: {conversation.crash}")
    if conversation.format == "tau-bench" and not (episode.ended or _ends(conversation.moves[-1], episode.compiled)):
        return episode.grade(number, "max_turns", CUT_OFF, agent_failed=True)
    return episode.grade(number)


def _without_greeting(moves: Sequence[Move], greeting: str | None) -> Sequence[Move]:
    """Every episode of a task starts with it already."""
    if greeting and moves and isinstance(moves[0], AgentLine) and moves[0].text.split() == greeting.split():
        return moves[1:]
    return moves


def _ends(move: Move, compiled: CompiledDomain) -> bool:
    """In τ-bench a transfer ends the conversation even when its arguments are wrong."""
    if isinstance(move, RecordedCall):
        return move.name in compiled.tools and compiled.tools[move.name].ends_call
    return isinstance(move, CallerLine) and without_stop(move.text)[1]


def _play(episode: RecordedEpisode, moves: Sequence[Move], *, compare: bool) -> tuple[int, str] | None:
    """With `compare`, it stops at the first move where the world departs from the recording, and says how."""
    asked_at: datetime | None = None
    went_on = None
    for place, move in enumerate(moves):
        # A reply that comes after the end is still checked as attempts, since the agent had seen only our world.
        if went_on and not (isinstance(move, RecordedCall) and move.same_reply):
            return place, went_on
        if isinstance(move, CallerLine):
            episode.user_said(move.text)
            asked_at = move.at
        elif isinstance(move, AgentLine):
            episode.agent_said(move.text, unheard=move.unheard, latency_ms=milliseconds_between(asked_at, move.at))
        elif compare and episode.ended:
            _call(episode, move, compare=False)
            went_on = went_on or _goes_on(move)
        elif departure := _call(episode, move, compare=compare):
            return place, departure
    if went_on:
        return len(moves), went_on
    return None


def _goes_on(call: RecordedCall) -> str | None:
    """Why a call after the end shows that the other system's conversation had not ended, if it does."""
    answer = result_of(call)
    if call.same_reply and not (answer and answer.ok):
        return None
    return f"The recording goes on to {_described(call)}, but in this domain an earlier tool has ended the call."


def _described(call: RecordedCall) -> str:
    return f"{shorten(call.name, 80)} with {shorten(as_text(received(call.arguments)))}"


def milliseconds_between(start: datetime | None, end: datetime | None) -> int:
    """0 stands for unknown."""
    if start is None or end is None:
        return 0
    return max(round((end - start).total_seconds() * 1000), 0)


def _call(episode: RecordedEpisode, call: RecordedCall, *, compare: bool) -> str | None:
    answer = result_of(call)
    result = episode.recorded_call(call.name, call.arguments, answer, same_reply=call.same_reply)
    if episode.crash or not compare:
        return episode.crash
    refused = result.status == 400 or call.name not in episode.compiled.tools
    if answer is None or reproduces(result, answer, call.answer, refused=refused):
        return None
    return f"The world does not reproduce the result of {_described(call)}:{contrast(result, call.answer)}"


def _unreproduced(
    departed: RecordedEpisode, before: Sequence[Move], rest: Sequence[Move], number: int, departure: str
) -> Trial:
    """From there on the agent was in another world, so nothing is held against it. Its words and calls are kept."""
    task = departed.compiled_task
    episode = RecordedEpisode(departed.compiled, task.task.id, task.clock)
    _play(episode, before, compare=False)
    trial = episode.grade(number, "error", departure)
    events = list(trial.events)
    calls = sum(isinstance(event, ToolEvent) for event in events)
    for move in rest:
        events.append(_as_recorded(move, calls))
        calls += isinstance(move, RecordedCall)
    turns = sum(isinstance(event, UserEvent) for event in events)
    return trial.replace(events=events, turns=turns, unreproduced=True)


def _as_recorded(move: Move, index: int) -> Event:
    if isinstance(move, CallerLine):
        return UserEvent(text=clean(move.text))
    if isinstance(move, AgentLine):
        return AgentEvent(text=clean(move.text), unheard=move.unheard)
    event = ToolEvent(index=index, name=clean(move.name), args=received(move.arguments), ok=True)
    answer = result_of(move)
    if answer is None:
        return event.replace(unanswered=True)
    return event.replace(ok=answer.ok, result=answer.shared, error=answer.error)
