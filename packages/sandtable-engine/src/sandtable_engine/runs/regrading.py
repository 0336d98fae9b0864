"""Grading stored conversations again, under today's rules and with no model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sandtable_engine.errors import bulleted
from sandtable_engine.markup import spoken
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.runs.attribution import attributed
from sandtable_engine.runs.fingerprints import changed_inputs, handler_code
from sandtable_engine.runs.manifests import compile_for, manifest_today
from sandtable_engine.runs.scores import score
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.prefix import changed_result
from sandtable_engine.trial.protocols import NOTHING_SAID
from sandtable_engine.trial.recorded import RECORDED, RecordedEpisode, TrustedEpisode
from sandtable_engine.trial.served import unsettled_in_stored
from sandtable_spec import SandtableError, __version__
from sandtable_spec.domain import Domain
from sandtable_spec.results import AgentEvent, Event, Outcome, Results, ToolEvent, Trial, Trials

# If one of these differs, the conversation would have gone another way.
_GIVEN_TO_A_SIDE = ("policy", "toolSchemas", "clock", "context", "caller", "opening", "script", "maxTurns")
_VERDICT_FIELDS = (
    "passed",
    "skipped",
    "checks",
    "violations",
    "soft",
    "checked",
    "could_not_tell",
    "changes",
    "reference_run",
    "end_reason",
    "error",
    "played_to",
)
_MANIFEST_FIELDS = (
    "description",
    "tags",
    "critical",
    "family",
    "twin",
    "reference_calls",
    "inputs",
    "input_parts",
    "grading",
)


class RegradeRefused(SandtableError):
    """The error for stored conversations that no longer fit the domain. `reasons` lists why."""

    def __init__(self, reasons: list[str]) -> None:
        self.reasons = reasons
        super().__init__(reasons)

    def __str__(self) -> str:
        return f"Cannot regrade these conversations:{bulleted(self.reasons)}\nUndo that change, or play the run again."


class ChangedVerdict(NamedTuple):
    """A trial whose outcome a regrade changed."""

    task_id: str
    trial: int
    before: Outcome
    after: Outcome


@dataclass(frozen=True)
class Regraded:
    """What `regrade` returns: the new results, and how they differ from the stored ones."""

    results: Results
    changed: list[ChangedVerdict]
    dropped_verdicts: int
    """Judged verdicts whose criterion is gone or reworded."""


def regrade(results: Results, domain: Domain, *, add_attributions: bool = True) -> Regraded:
    """Grade a run again under today's domain, by replaying each trial on a fresh world.

    Raises RegradeRefused if the conversations no longer fit the domain. Without `add_attributions`, a trial that was
    stored with none gets one only if its outcome changes.
    """
    if results.domain != domain.name:
        raise RegradeRefused([f'they are of the domain "{results.domain}", not "{domain.name}"'])
    compiled = compile_for(results, domain)
    if gone := [task.id for task in results.tasks if task.id not in compiled.tasks]:
        raise RegradeRefused([f'the task "{task_id}" is gone from the domain' for task_id in gone])
    today = manifest_today(compiled, results)
    # Logs were played without the domain, so no change to it could have changed them.
    played = [task for task in results.tasks if not (task.id == NO_TASK and results.user == RECORDED)]
    if reasons := changed_inputs(played, today, _GIVEN_TO_A_SIDE):
        raise RegradeRefused(reasons)

    changed: list[ChangedVerdict] = []
    dropped = 0

    def regraded(stored: Trial) -> Trial:
        nonlocal dropped
        trial = replay(compiled, stored)
        if add_attributions or stored.attribution or trial.outcome != stored.outcome:
            trial = _attributed_again(trial, stored, compiled)
        if trial.outcome != stored.outcome:
            changed.append(ChangedVerdict(trial.task_id, trial.trial, stored.outcome, trial.outcome))
        if trial.judged:
            criteria = compiled.criteria(trial.task_id, trial.clock)
            kept = [verdict for verdict in trial.judged.verdicts if criteria.get(verdict.id) == verdict.criterion]
            dropped += len(trial.judged.verdicts) - len(kept)
            if kept or trial.judged.error:
                return trial.replace(judged=trial.judged.replace(verdicts=kept))
            return trial.replace(judged=None)
        return trial

    tasks = []
    for task, current in zip(results.tasks, today.tasks, strict=True):
        fields = {name: getattr(current, name) for name in _MANIFEST_FIELDS}
        tasks.append(task.replace(trials=Trials(map(regraded, task.trials)), **fields))
    updated = results.replace(
        sandtable=results.sandtable.replace(regraded_with=__version__),
        # A shard's hash covers the tasks of all the shards, which it does not list.
        inputs=results.inputs if results.setup.shard else today.inputs,
        left_out=results.left_out if results.setup.shard else today.left_out,
        setup=results.setup.replace(handler_code=handler_code(domain)),
        coverage=today.coverage,
        pending_review=today.pending_review,
        baseline=None,  # it compared the verdicts that are being replaced
        rechecks=[regraded(trial) for trial in results.rechecks],
        tasks=tasks,
    )
    compiled.close()
    return Regraded(score(updated), changed, dropped)


def _attributed_again(trial: Trial, stored: Trial, compiled: CompiledDomain) -> Trial:
    """A regrade leaves a back end alone, so there a task's flaw stands for as long as the same checks fail."""
    if compiled.backend and stored.attribution and trial.failures == stored.failures:
        return trial
    return attributed(trial.replace(attribution=None), compiled, may_lint=not compiled.backend)


def replay(compiled: CompiledDomain, stored: Trial) -> Trial:
    """The stored trial with a fresh verdict. Its transcript, usage and timing stay."""
    if stored.unreproduced or (stored.recording and stored.recording.unread):
        return stored
    episode = _episode_for(compiled, stored)
    if stored.caller_unseen:
        episode.caller_is_elsewhere()
    if not episode.compiled_task.reference_run:
        episode.compiled_task.reference_run = stored.reference_run
    for event in stored.events:
        if isinstance(event, ToolEvent):
            _replay_call(episode, stored, event)
        elif not isinstance(event, AgentEvent):
            episode.user_said(event.text)
        elif not event.scripted:
            if episode.ended and not event.unheard:
                raise RegradeRefused([f"{_place(stored)}: a call would now end the conversation, which went on"])
            # Release 0.1.0 stored reasoning as a line. It keeps its place, so that later events keep their numbers.
            unheard = event.unheard or not spoken(event.text)
            episode.agent = event.agent
            episode.agent_said(event.text, unheard=unheard, latency_ms=event.latency_ms)
    error = None if stored.played_to else stored.error
    ending = stored.played_to or stored.end_reason
    if not (error or stored.unspoken or episode.log.user_lines or episode.log.agent_lines or episode.log.calls):
        ending = "error"
        error = f"The caller could not go on: {NOTHING_SAID}"
    unsettled = unsettled_in_stored(episode, stored)
    fresh = episode.grade(
        stored.trial, ending, error, agent_failed=stored.agent_failed, speech=not stored.unspoken, unsettled=unsettled
    )
    calls = {(event.by, event.index): event for event in fresh.events if isinstance(event, ToolEvent)}
    if list(calls) != [(event.by, event.index) for event in stored.events if isinstance(event, ToolEvent)]:
        raise RegradeRefused([f"{_place(stored)}: it is damaged, since its calls are not numbered in order"])
    events = [_with_violations(event, calls) for event in stored.events]
    return stored.replace(events=events, **{name: getattr(fresh, name) for name in _VERDICT_FIELDS})


def _episode_for(compiled: CompiledDomain, stored: Trial) -> Episode:
    if stored.recording is None:
        return Episode(compiled, stored.task_id, stored.clock)
    if stored.recording.trusted:
        return TrustedEpisode(compiled, stored.task_id, stored.clock, stored.recording.from_prompt)
    return RecordedEpisode(compiled, stored.task_id, stored.clock)


def _replay_call(episode: Episode, stored: Trial, event: ToolEvent) -> None:
    result = episode.replay_call(event)
    if isinstance(episode, TrustedEpisode):
        return  # its results are the log's, whatever the domain now says
    if event.crashed:
        episode.ended = True  # as it did then, even if the tool has been mended since
    elif difference := changed_result(event, result, episode.crash):
        raise RegradeRefused([f"{_place(stored)}: {difference}"])


def _with_violations(event: Event, calls: Mapping[tuple[Literal["caller"] | None, int], ToolEvent]) -> Event:
    if not isinstance(event, ToolEvent):
        return event
    fresh = calls[event.by, event.index]
    return event.replace(violations=fresh.violations, soft=fresh.soft, event_changes=fresh.event_changes)


def _place(trial: Trial) -> str:
    return f"{trial.task_id}, trial {trial.trial + 1}"
