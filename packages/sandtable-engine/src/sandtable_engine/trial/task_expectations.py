"""A task's expectations, with the replay of its reference that some of them compare against."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.expectations import Expectation, compile_expectations
from sandtable_engine.grading.log import Log
from sandtable_engine.trial.compiled import CompiledTask
from sandtable_spec.domain import Domain
from sandtable_spec.results import ToolEvent

if TYPE_CHECKING:
    from sandtable_engine.trial.episode import Episode


def expectations_of(task: CompiledTask, domain: Domain, new_episode: Callable[[], "Episode"]) -> list[Expectation]:
    """The expectations, compiled once for all of the task's trials. The reference is replayed once, if it is needed."""
    if task.expectations is None:
        played = cache(lambda: _reference_log(new_episode()))
        lock = threading.Lock()

        def reference() -> Log:
            with lock:  # or trials that end together would each run it on the back end
                return played()

        task.expectations = compile_expectations(task.task.expect, domain, task.time, reference)
    return task.expectations


def _reference_log(episode: "Episode") -> Log:
    task = episode.compiled_task
    steps = task.task.all_reference_calls
    # A back end is asked only if it has not run this very reference before.
    if [(event.name, event.args) for event in task.reference_run] == [(step.tool, step.args) for step in steps]:
        for event in task.reference_run:
            episode.replay_call(event)
    else:
        for step in steps:
            episode.call(step.tool, step.args, by_caller=step.by == "caller")
    episode.close()
    if episode.crash:
        raise DomainBug(f"The reference could not be replayed. {episode.crash}")
    if episode.compiled.backend:
        events = [event for event in episode.events if isinstance(event, ToolEvent)]
        made = zip(events, steps, strict=True)
        task.reference_run = [event.replace(args=step.args, result=None) for event, step in made]
    return episode.log
