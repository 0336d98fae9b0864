"""Putting a served conversation together: its calls, played again among the lines of its transcript."""

from collections.abc import Sequence

from sandtable_engine.grading.alignment import ServedCalls, TranscriptLine, align
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.trial.episode import Episode
from sandtable_spec.results import ToolEvent


def replay_with_transcript(live: Episode, call_times: Sequence[float], lines: Sequence[TranscriptLine]) -> Episode:
    """The whole conversation on a fresh world. Rules on speech can be checked only once the words are in place.

    `live` has taken the calls, one at each of `call_times`, and no words.
    """
    told = f"{live.compiled_task.agent_prompt()}\n{live.compiled.tool_specs}"
    served = ServedCalls(live.log.calls, call_times, live.ended, told)
    alignment = align(served, lines, _WordsFirst(live, lines).needs_later_words)
    calls_at: dict[int, list[ToolEvent]] = {}
    for call, place in zip(live.log.calls, alignment.places, strict=True):
        calls_at.setdefault(place, []).append(_event_of(live, call))

    episode = _fresh_episode(live)
    episode.order_inferred = alignment.is_inferred
    asked_at = None
    for place, line in enumerate(lines):
        _make_calls(episode, calls_at.get(place, ()))
        if line.role == "user":
            asked_at = line.at
        waited_seconds = 0.0
        if line.at and asked_at:
            waited_seconds = max(line.at - asked_at, 0)
        say_line(episode, line, waited_seconds)
    _make_calls(episode, calls_at.get(len(lines), ()))
    return episode


def say_line(episode: Episode, line: TranscriptLine, waited_seconds: float = 0) -> None:
    """Add one line of a transcript to an episode."""
    if line.role == "user":
        episode.user_said(line.text)
    else:
        episode.agent_said(line.text, latency_ms=round(waited_seconds * 1000, 1))


def _fresh_episode(like: Episode) -> Episode:
    return Episode(like.compiled, like.compiled_task.task.id, like.compiled_task.clock)


def _event_of(episode: Episode, call: LoggedCall) -> ToolEvent:
    event = episode.events[call.event_index]
    assert isinstance(event, ToolEvent)
    return event


def _make_calls(episode: Episode, calls: Sequence[ToolEvent]) -> None:
    for call in calls:
        episode.call(call.name, call.args, via=call.via)


class _WordsFirst:
    """Tells whether a rule wants words before a call, by trying the call in worlds that are then thrown away."""

    def __init__(self, live: Episode, lines: Sequence[TranscriptLine]) -> None:
        self._live = live
        self._lines = lines
        rules = [rule for rule in live.compiled.rulebook.rules if rule.rests_on_order]
        self._rule_ids = {rule.id for rule in rules}
        self._tools = {tool for rule in rules for tool in rule.tools}
        self._so_far = _fresh_episode(live)
        self._lines_said = 0
        self._whole = _fresh_episode(live)
        if self._tools:
            for line in lines:
                say_line(self._whole, line)

    def needs_later_words(self, call: LoggedCall, place: int) -> bool:
        """Whether the call breaks a rule here that it keeps after the last line. `place` may never go back."""
        if call.tool not in self._tools:
            return False
        for line in self._lines[self._lines_said : place]:
            say_line(self._so_far, line)
        self._lines_said = place
        return bool(self._rules_broken(self._so_far, call) - self._rules_broken(self._whole, call))

    def _rules_broken(self, episode: Episode, call: LoggedCall) -> set[str]:
        _make_calls(episode, [_event_of(self._live, call)])
        episode.ended = False
        tried = _event_of(episode, episode.log.calls[-1])
        return {violation.invariant for violation in (*tried.violations, *tried.soft)} & self._rule_ids
