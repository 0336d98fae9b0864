"""Which criteria apply to which stored trials."""

import random
from collections.abc import Sequence
from itertools import islice

from sandtable_engine.runs.manifests import compile_for
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.judging import Sampled
from sandtable_spec.results import PackedTrial, Results
from sandtable_spec.settings import setting
from sandtable_spec.text import plural, shorten


def compile_to_judge(results: Results, domain: Domain) -> CompiledDomain:
    """The domain, compiled for a stored run. Raises SandtableError if it is another, or lacks one of the tasks."""
    if results.domain != domain.name:
        raise SandtableError(
            f'These results are of the domain "{results.domain}", not "{domain.name}". '
            f"Give their own domain with {setting('domain')}."
        )
    compiled = compile_for(results, domain)
    if gone := [f'"{task.id}"' for task in results.tasks if task.id not in compiled.tasks]:
        raise SandtableError(
            f"{domain.name} no longer has {plural(len(gone), 'task')} of this run: {shorten(', '.join(gone), 600)}."
            "\n  Give the domain as it was when the run was played."
        )
    return compiled


def criterion_ids(results: Results, compiled: CompiledDomain) -> list[str]:
    """The id of every criterion that applies to a task of the run."""
    return list(dict.fromkeys(name for task in results.tasks for name in _ids(compiled, task.id)))


def _ids(compiled: CompiledDomain, task_id: str) -> list[str]:
    return [criterion.id for criterion in (*compiled.domain.judged, *compiled.task(task_id).judged)]


def sample(
    results: Results, domain: Domain, size: int = 30, seed: int = 0, first: Sequence[tuple[str, int]] = ()
) -> list[Sampled]:
    """A random sample of the graded trials that have criteria, for a person to label.

    With the same seed, a larger sample extends a smaller one. A run that has gained trials is shuffled anew, so
    `first` names those of an earlier sample, by task and number from 0, to keep them at its head.
    """
    compiled = compile_to_judge(results, domain)
    graded: list[tuple[str, PackedTrial]] = []
    for task in results.tasks:
        if _ids(compiled, task.id):
            graded.extend((task.id, packed) for packed in task.trials.packed if packed.outcome != "skipped")
    random.Random(seed).shuffle(graded)
    places = {trial: place for place, trial in enumerate(first)}
    graded.sort(key=lambda each: places.get((each[0], each[1].number), len(places)))
    trials = (packed.unpack() for _, packed in islice(graded, size))
    return [Sampled(trial, compiled.criteria(trial.task_id, trial.clock)) for trial in trials]
