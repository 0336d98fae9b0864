"""One recording, fed through an episode as a live conversation would be."""

from collections.abc import Iterator, Sequence
from itertools import count

from sandtable_adapters.recorded.answers import contrast, error_in, reproduces, value_of
from sandtable_adapters.recorded.messages import AgentLine, CallerLine, Move, RecordedCall
from sandtable_adapters.recorded.reading import Recording
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_engine.world import clean, received
from sandtable_spec.language import MISSING, as_text
from sandtable_spec.results import AgentEvent, Event, ToolEvent, Trial, UserEvent
from sandtable_spec.text import shorten

CUT_OFF = "The agent ran out of steps before the conversation ended, which τ-bench counts as a failure."


def play_back(compiled: CompiledDomain, recording: Recording) -> Trial:
    """The graded trial of one recording."""
    episode = Episode(compiled, recording.task_id, recording.clock)
    moves = _spoken_or_done(recording.moves, episode.compiled_task.greeting)
    for place, move in enumerate(moves):
        if departure := _play(episode, move, recording):
            return _unreproduced(episode, recording, moves[:place], moves[place:], departure)
    if recording.crash:
        trial = episode.grade(recording.number, "error", f"τ-bench stopped this conversation: {recording.crash}")
    elif recording.is_tau_bench and not (episode.ended or _ends_the_conversation(recording.moves[-1], compiled)):
        trial = episode.grade(recording.number, "max_turns", CUT_OFF, agent_failed=True)
    else:
        trial = episode.grade(recording.number)
    return trial.replace(duration_ms=0)  # the time that grading took is not the conversation's


def _ends_the_conversation(move: Move, compiled: CompiledDomain) -> bool:
    """In τ-bench a transfer does so even when its arguments are wrong."""
    if isinstance(move, RecordedCall):
        return move.name in compiled.tools and compiled.tools[move.name].ends_call
    return isinstance(move, CallerLine) and move.hangs_up


def _spoken_or_done(moves: Sequence[Move], greeting: str | None) -> list[Move]:
    """Without empty messages, a bare stop token, and the greeting that every episode starts with."""
    kept = [move for move in moves if _is_something(move)]
    if greeting and kept and isinstance(kept[0], AgentLine) and kept[0].text.split() == greeting.split():
        del kept[0]
    return kept


def _is_something(move: Move) -> bool:
    if isinstance(move, CallerLine):
        return not move.hangs_up or any(map(str.isalnum, move.text))
    return isinstance(move, RecordedCall) or bool(move.text.strip())


def _is_unheard(line: AgentLine, recording: Recording) -> bool:
    return line.beside_a_call and recording.is_tau_bench


def _play(episode: Episode, move: Move, recording: Recording) -> str | None:
    """Says how the world departs from the recording, if it does."""
    if isinstance(move, CallerLine):
        episode.user_said(move.text)
    elif isinstance(move, AgentLine):
        episode.agent_said(move.text, unheard=_is_unheard(move, recording), latency_ms=0)
    else:
        return _call(episode, move)
    return None


def _call(episode: Episode, call: RecordedCall) -> str | None:
    was_over = episode.ended
    result = episode.call(call.name, call.arguments)
    refused = result.status == 400 or call.name not in episode.compiled.tools
    if episode.crash:
        return episode.crash
    if not was_over and (call.answer is MISSING or reproduces(result, call.answer, refused=refused)):
        return None
    made = f"{shorten(call.name, 80)} with {shorten(as_text(received(call.arguments)))}"
    if was_over:
        return f"The recording goes on to {made}, but in this domain an earlier tool has ended the call."
    return f"The world does not reproduce the result of {made}:{contrast(result, call.answer)}"


def _unreproduced(
    departed: Episode, recording: Recording, before: Sequence[Move], rest: Sequence[Move], departure: str
) -> Trial:
    """From there on the agent was in another world, so nothing is held against it. Its words and calls are kept."""
    episode = Episode(departed.compiled, recording.task_id, departed.compiled_task.clock)
    for move in before:
        _play(episode, move, recording)
    trial = episode.grade(recording.number, "error", departure)
    calls_before = sum(isinstance(move, RecordedCall) for move in before)
    events = [*trial.events, *_as_recorded(rest, recording, count(calls_before))]
    turns = sum(isinstance(event, UserEvent) for event in events)
    return trial.replace(events=events, turns=turns, unreproduced=True, duration_ms=0)


def _as_recorded(moves: Sequence[Move], recording: Recording, indexes: Iterator[int]) -> Iterator[Event]:
    for move in moves:
        if isinstance(move, CallerLine):
            yield UserEvent(text=clean(move.text))
        elif isinstance(move, AgentLine):
            yield AgentEvent(text=clean(move.text), unheard=_is_unheard(move, recording))
        else:
            answer = None if move.answer is MISSING else move.answer
            error = error_in(answer)
            # `received` makes data safe to store. What it will not take is kept as text.
            safe = received({"result": value_of(answer)})
            result = safe["result"] if isinstance(safe, dict) else clean(as_text(answer))
            yield ToolEvent(
                index=next(indexes),
                name=clean(move.name),
                args=received(move.arguments),
                ok=error is None,
                result=result if error is None else None,
                error=error and clean(error),
            )
