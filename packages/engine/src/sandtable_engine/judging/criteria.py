"""Which criteria apply to which stored trials."""

import random
from itertools import islice

from sandtable_engine.runs.outlining import stage_of
from sandtable_engine.trial import Stage
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.judging import Sampled
from sandtable_spec.results import Results
from sandtable_spec.text import plural, shorten


def stage_for(results: Results, domain: Domain) -> Stage:
    """Raises SandtableError unless the run is of this domain, and all its tasks are still there."""
    if results.domain != domain.name:
        raise SandtableError(
            f'These results are of the domain "{results.domain}", not "{domain.name}". Give their own domain with -d.'
        )
    stage = stage_of(results, domain)
    if gone := [f'"{task.id}"' for task in results.tasks if task.id not in stage.tasks]:
        raise SandtableError(
            f"{domain.name} no longer has {plural(len(gone), 'task')} of this run: {shorten(', '.join(gone), 600)}."
            "\n  Give the domain as it was when the run was played."
        )
    return stage


def criterion_ids(results: Results, stage: Stage) -> list[str]:
    """Of every criterion that applies to a task of the run."""
    return list(dict.fromkeys(name for task in results.tasks for name in _ids(stage, task.id)))


def _ids(stage: Stage, task_id: str) -> list[str]:
    return [criterion.id for criterion in (*stage.domain.judged, *stage.task(task_id).judged)]


def sample(results: Results, domain: Domain, size: int = 30, seed: int = 0) -> list[Sampled]:
    """Graded trials that have criteria, drawn at random. With the same seed, a larger sample extends a smaller one."""
    stage = stage_for(results, domain)
    tasks = (task for task in results.tasks if _ids(stage, task.id))
    graded = [packed for task in tasks for packed in task.trials.packed if packed.outcome != "skipped"]
    random.Random(seed).shuffle(graded)
    trials = (packed.unpack() for packed in islice(graded, size))
    return [Sampled(trial, stage.criteria(trial.task_id, trial.clock)) for trial in trials]
