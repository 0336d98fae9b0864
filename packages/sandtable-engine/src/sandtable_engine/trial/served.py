"""Grading a served conversation, whose calls and words arrive apart.

Where their order is in doubt, it is graded in each of the orders that could matter. No check counts unless they agree.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.alignment import (
    Bounds,
    ServedCalls,
    SessionTimes,
    Transcript,
    TranscriptLine,
    match_listed_calls,
    orders_to_try,
    places_by_clock,
    possible_places,
)
from sandtable_engine.trial.episode import Episode
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import Store
from sandtable_spec.results import AgentEvent, ToolEvent, Trial, UserEvent, Violation

MOST_EVENTS_REPLAYED = 100_000
"""Past this, the orders are not tried, and every check that rests on speech is in doubt."""

_Line = UserEvent | AgentEvent


def grade_served(
    live: Episode, transcript: Transcript, times: SessionTimes, number: int, error: str | None = None
) -> Trial:
    """The verdict on a session. `live` has taken its calls, and no words. With an `error`, it cannot pass."""
    bounds = possible_places(_served_calls(live), transcript, times)
    calls = _calls_of(live)
    listed = match_listed_calls(live.log.calls, transcript)
    for index, (entry, within) in enumerate(zip(listed, bounds, strict=True)):
        same_reply = index > 0 and entry is not None and entry is listed[index - 1]
        same_reply = same_reply or calls[index].same_reply
        between = tuple(within) if within.earliest < within.latest else None
        calls[index] = calls[index].replace(same_reply=same_reply, between=between)
    lines = _as_events(transcript.lines)
    orders = _Orders(live, calls, lines, bounds)

    by_clock = places_by_clock(transcript.lines, times)
    if by_clock is None:
        places = orders.most_lawful()
    else:
        places = [within.nearest_to(place) for within, place in zip(bounds, by_clock, strict=True)]
    has_both_sides = len({line.type for line in lines}) == 2
    unsettled = orders.unsettled(places) if has_both_sides else set()
    error = error or _calls_that_never_came(live, transcript)
    trial = orders.play(places).grade(number, "user_stop", error, speech=has_both_sides, unsettled=unsettled)

    events = [
        event.replace(between=calls[event.index].between) if isinstance(event, ToolEvent) else event
        for event in trial.events
    ]
    turn_at = [0, *accumulate(isinstance(line, UserEvent) for line in lines)]
    return trial.replace(events=events, order_inferred=any(turn_at[first] != turn_at[last] for first, last in bounds))


def unsettled_in_stored(replayed: Episode, stored: Trial) -> set[str]:
    """The checks that the order of a stored conversation leaves in doubt. `replayed` has been fed all its events."""
    stored_calls = [event for event in stored.events if isinstance(event, ToolEvent)]
    has_bounds = any(call.between for call in stored_calls)
    if stored.unspoken or not (has_bounds or stored.order_inferred) or len(stored_calls) != len(replayed.log.calls):
        return set()
    lines: list[_Line] = []
    places = []
    for event in replayed.events:
        if isinstance(event, ToolEvent):
            places.append(len(lines))
        elif isinstance(event, UserEvent) or not event.scripted:
            lines.append(event)
    if has_bounds:
        whole = Bounds(0, len(lines))
        pairs = [call.between or (place, place) for call, place in zip(stored_calls, places, strict=True)]
        bounds = [Bounds(*map(whole.nearest_to, pair)) for pair in pairs]
    else:  # release 0.1.0 stored only its guess
        untimed = Transcript([TranscriptLine(line.type, line.text, None) for line in lines])
        bounds = possible_places(_served_calls(replayed), untimed, None)
    return _Orders(replayed, _calls_of(replayed), lines, bounds).unsettled(places)


def _calls_of(episode: Episode) -> list[ToolEvent]:
    return [event for event in episode.events if isinstance(event, ToolEvent)]


def _served_calls(episode: Episode) -> ServedCalls:
    tools = episode.compiled.tools
    endings = (call.index for call in _calls_of(episode) if call.crashed or (call.ok and tools[call.name].ends_call))
    told = f"{episode.compiled_task.agent_prompt()}\n{episode.compiled.tool_specs}"
    return ServedCalls(episode.log.calls, next(endings, None), told)


def _as_events(lines: Sequence[TranscriptLine]) -> list[_Line]:
    events: list[_Line] = []
    asked_at = None
    for line in lines:
        if line.role == "user":
            asked_at = line.at
            events.append(UserEvent(text=line.text))
            continue
        waited_seconds = 0.0
        if line.at and asked_at:
            waited_seconds = min(max(line.at - asked_at, 0), 1e9)
        events.append(AgentEvent(text=line.text, latency_ms=round(waited_seconds * 1000, 1)))
    return events


def _calls_that_never_came(live: Episode, transcript: Transcript) -> str | None:
    """An attempt that the server did not see cannot be checked. A platform's own tools are no concern of ours."""
    listed = Counter(tool for entry in transcript.calls for tool in entry.tools if tool in live.compiled.tools)
    if missing := listed - Counter(call.tool for call in live.log.calls):
        return f"The transcript lists a call to {', '.join(missing)} that never reached this session."
    return None


class _Orders:
    """One conversation, played with its calls in different places among its lines.

    It is also the source of the calls' results, which are those of the original, so no tool is run twice.
    """

    def __init__(
        self, original: Episode, calls: Sequence[ToolEvent], lines: Sequence[_Line], bounds: Sequence[Bounds]
    ) -> None:
        self._original = original
        self._calls = calls
        self._lines = lines
        self._bounds = bounds
        self._playing = 0
        self._graded: dict[tuple[int, ...], Trial] = {}

        in_doubt = [within for within in bounds if within.earliest < within.latest]
        most_orders = len(in_doubt) + min(len(lines), sum(latest - earliest for earliest, latest in in_doubt))
        self._are_too_many = most_orders * (len(calls) + len(lines)) > MOST_EVENTS_REPLAYED
        if in_doubt and not self._are_too_many:
            self._graded = {places: self.play(places).grade() for places in orders_to_try(bounds)}

    def play(self, places: Sequence[int]) -> Episode:
        """A fresh episode that has been fed the conversation, with each call after that many lines."""
        task = self._original.compiled_task
        episode = Episode(self._original.compiled, task.task.id, task.clock, source=self)
        episode.readings = self._original.readings
        episode.caller_is_elsewhere()
        said = 0
        for index, place in enumerate(places):
            _say(episode, self._lines[said:place])
            said = max(said, place)
            self._playing = index
            episode.replay_call(self._calls[index])
        _say(episode, self._lines[said:])
        return episode

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        if self._calls[self._playing].crashed:
            raise DomainBug(self._original.crash)
        call = self._original.log.calls[self._playing]
        for write in call.writes:
            store.redo(write)
        return ToolResult(ok=call.took_effect, shared=call.result, error=call.error)

    def most_lawful(self) -> list[int]:
        """An order to show when nothing gives one: each call as soon after the first line as it breaks fewest rules."""
        broken: dict[tuple[int, int], int] = {}
        for tried, trial in self._graded.items():
            by_call = Counter(violation.call_index for violation in _violations(trial))
            broken.update(((index, place), by_call[index]) for index, place in enumerate(tried))
        places = []
        place = 1
        for index, within in enumerate(self._bounds):
            place = within.nearest_to(place)
            if broken:
                _, place = min((broken[index, later], later) for later in range(place, within.latest + 1))
            places.append(place)
        return places

    def unsettled(self, shown: Sequence[int]) -> set[str]:
        """The ids of the rules and expectations that come out differently in some order, the one `shown` included."""
        if self._are_too_many:
            others = [self.play(shown).grade(speech=False)]
        elif self._graded:
            others = list(self._graded.values())
        else:
            return set()
        outcomes = [_outcomes(trial) for trial in (self.play(shown).grade(), *others)]
        check_ids = {check_id for outcome in outcomes for check_id in outcome}
        return {
            check_id
            for check_id in check_ids
            if not set.intersection(*(outcome.get(check_id, set()) for outcome in outcomes))
        }


def _say(episode: Episode, lines: Sequence[_Line]) -> None:
    for line in lines:
        if isinstance(line, UserEvent):
            episode.user_said(line.text)
        else:
            episode.agent_said(line.text, unheard=line.unheard, latency_ms=line.latency_ms)


def _violations(trial: Trial) -> list[Violation]:
    return [*trial.violations, *(violation for rule in trial.soft for violation in rule.violations)]


def _outcomes(trial: Trial) -> dict[str, set[Hashable]]:
    """For each check that was made, "kept" or the ways in which it failed.

    Not every order is tried, so a check has surely failed only if one call or line is at fault in all of them.
    """
    outcomes: dict[str, set[Hashable]] = {rule.id: {"kept"} for rule in trial.soft if not rule.broken}
    for check in trial.checks:
        if check.passed:
            outcomes.setdefault(check.id, {"kept"})
    failures: dict[str, set[Hashable]] = {}
    for check in trial.failures:
        if check.kind not in ("invariant", "runtime"):
            failures.setdefault(check.id, set()).add(check.detail)
    for violation in _violations(trial):
        at_fault = (violation.call_index, violation.message_index)
        failures.setdefault(violation.invariant, set()).add(violation.detail if at_fault == (None, None) else at_fault)
    return outcomes | failures
