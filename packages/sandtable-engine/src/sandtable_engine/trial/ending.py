"""Grading an episode that has ended, into the trial that is stored."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from sandtable_engine.grading.outcomes import CALLER_UNSEEN
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.grading.verdict import decide
from sandtable_engine.trial.caller_notes import caller_note
from sandtable_engine.trial.task_expectations import expectations_of
from sandtable_spec.results import EndReason, Event, Tokens, ToolEvent, Trial, Usage
from sandtable_spec.surrogates import clean

if TYPE_CHECKING:
    from sandtable_engine.trial.episode import Episode


class Ending(NamedTuple):
    """How a conversation ended, and how much of it is known."""

    reason: EndReason
    error: str | None
    """It skips the trial, unless a rule was already broken."""
    agent_failed: bool
    """The error was the agent's own doing, so it fails the trial."""
    speech: bool
    """False if what was said is unknown. A task that grades speech is then skipped."""
    unsettled: Collection[str]
    """The checks that cannot tell, since they come out otherwise in another order that it may have had."""


def graded(episode: "Episode", number: int, ending: Ending, new_episode: Callable[[], "Episode"]) -> Trial:
    """The episode with its verdict. `new_episode` gives one in which to play the reference."""
    task = episode.compiled_task
    log = episode.log
    expectations = expectations_of(task, episode.compiled.domain, new_episode)
    if log.caller_unseen and task.needs_caller_to_act:
        expectations = [expectation.in_doubt(CALLER_UNSEEN) for expectation in expectations]
    verdict = decide(
        log,
        episode.findings,
        expectations,
        end_reason=ending.reason,
        error=episode.crash or (ending.error and clean(ending.error)),
        agent_failed=ending.agent_failed and not episode.crash,
        speech=ending.speech,
        unsettled=ending.unsettled,
    )
    events = episode.events
    if ending.unsettled or not ending.speech:
        events = [_without_withdrawn(event, episode.findings) for event in events]
    notes = (caller_note(line.turn, line.said.text) for line in log.user_lines)
    return Trial(
        task_id=task.task.id,
        trial=number,
        events=events,
        changes=log.store.changes(),
        reference_run=task.reference_run,
        caller_notes=list(filter(None, notes)),
        caller_unseen=log.caller_unseen,
        turns=len(log.user_lines),
        duration_ms=episode.duration_ms,
        clock=task.clock,
        usage=Usage(agent=_totals(episode.usage["agent"]), user=_totals(episode.usage["user"])),
        **vars(verdict),
    )


def _totals(by_model: dict[str, list[Tokens]]) -> dict[str, Tokens]:
    return {model: Tokens.total(calls) for model, calls in by_model.items()}


def _without_withdrawn(event: Event, findings: Findings) -> Event:
    if not isinstance(event, ToolEvent):
        return event
    stands = findings.stands
    return event.replace(violations=list(filter(stands, event.violations)), soft=list(filter(stands, event.soft)))
