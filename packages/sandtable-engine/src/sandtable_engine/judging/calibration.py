"""Holding a judge's verdicts against a person's labels."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from sandtable_engine.judging.agreement import Pairs, agreement
from sandtable_engine.runs import load_run
from sandtable_engine.runs.manifests import TrialSet
from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.files import Document, did_you_mean, load_file, read_document
from sandtable_spec.judging import (
    Calibration,
    JudgeCalibration,
    Label,
    LabelledVerdict,
    LabelsFile,
    NoVerdict,
    WhyNoVerdict,
    conversation_hash,
)
from sandtable_spec.results import JudgedVerdict, Judgement, Results
from sandtable_spec.text import plural


class _Judged(NamedTuple):
    """All that calibration needs of a trial."""

    skipped: bool
    judgement: Judgement | None

    @property
    def why_no_verdict(self) -> WhyNoVerdict:
        if self.judgement is None:
            return "skipped" if self.skipped else "not judged"
        if self.judgement.error:
            return "call failed"
        return "left out"

    @property
    def verdicts(self) -> Sequence[JudgedVerdict]:
        if self.judgement is None:
            return ()
        return self.judgement.verdicts


_Trials = Mapping[tuple[str, int], _Judged]
"""By task, and by number from 1."""


def calibrate(
    results: Results | str | os.PathLike[str], labels: str | os.PathLike[str] | Iterable[Label | Mapping[str, Any]]
) -> Calibration:
    """Measure how well each model that judged a run agrees with the labels, given as a file or as its entries.

    It calls no model.
    Raises InputError with every entry that is malformed, repeated, or about something that the run does not have.
    """
    if not isinstance(results, Results):
        results = load_run(results)
    file, document = _read(labels)
    _require_same_run(file, document, results)
    entries = file.labels
    trials = {(trial.task_id, trial.trial + 1): _Judged(trial.skipped, trial.judged) for trial in results.trials()}
    judgements = [trial.judgement for trial in trials.values() if trial.judgement]
    if not judgements:
        raise SandtableError("This run has not been judged, so there is nothing to calibrate. Run `sandtable judge`.")
    criteria = _criterion_ids(results, judgements)
    if problems := list(_problems(entries, document, results, criteria)):
        raise InputError(problems)
    models = dict.fromkeys(judgement.model for judgement in judgements)
    judges = [_calibrate_judge(model, trials, entries, criteria) for model in models]
    return Calibration(domain=results.domain, agent=results.agent, labels=len(entries), judges=judges)


def _require_same_run(file: LabelsFile, document: Document, results: Results) -> None:
    if file.run is not None and file.run != results.run_id:
        message = f"these labels are for the run {file.run}, and this is the run {results.run_id}."
        fix = "Give the run that was labelled, or label this one. If it was merged from that run, delete this line."
        raise InputError([document.problem(("run",), message, fix)])


def _criterion_ids(results: Results, judgements: Sequence[Judgement]) -> list[str]:
    """Every criterion that the judge was asked about, or gave a verdict on."""
    ids: list[str] = []
    if results.judged:
        ids.extend(results.judged.asked)
    for judgement in judgements:
        ids.extend(verdict.id for verdict in judgement.verdicts)
    return list(dict.fromkeys(ids))


def _read(labels: str | os.PathLike[str] | Iterable[Label | Mapping[str, Any]]) -> tuple[LabelsFile, Document]:
    if isinstance(labels, str | os.PathLike):
        return load_file(labels, LabelsFile), read_document(labels)
    try:
        return LabelsFile.model_validate({"labels": list(labels)}), Document("labels", None)
    except ValidationError as error:
        problems = []
        for fault in error.errors():
            path = ".".join(map(str, fault["loc"]))
            problems.append(Problem("labels", None, f"{path}: {fault['msg']}"))
        raise InputError(problems) from None


def _problems(labels: Sequence[Label], document: Document, results: Results, criteria: list[str]) -> Iterator[Problem]:
    trials = TrialSet(results)
    numbers = {task.id: {trial.number + 1 for trial in task.trials.packed} for task in results.tasks}
    first_seen: dict[tuple[str, int, str], int] = {}
    for place, label in enumerate(labels):
        faults: list[tuple[str, str | None]] = []
        if label.task not in numbers:
            faults.append((f'the run has no task "{label.task}".', did_you_mean(label.task, numbers)))
        elif label.trial not in numbers[label.task]:
            count = plural(len(numbers[label.task]), "trial")
            faults.append((f"that task has no trial {label.trial}.", f"It has {count}, and they count from 1."))
        elif _is_of_another_conversation(label, trials):
            faults.append(("this label is for another conversation than the one in this run.", "Label it again."))
        if label.criterion not in criteria:
            unknown = f'the run was judged on no criterion "{label.criterion}".'
            faults.append((unknown, did_you_mean(label.criterion, criteria)))
        first = first_seen.setdefault((label.task, label.trial, label.criterion), place)
        if first != place:
            where = f"labels[{first}]"
            if line := document.line("labels", first):
                where += f" on line {line}"
            twice = f"this pair is labelled twice, here and in {where}."
            faults.append((twice, "Keep one of the two."))
        entry = f"labels[{place}] ({label.task}, trial {label.trial}, {label.criterion})"
        for fault, fix in faults:
            yield document.problem(("labels", place), f"{entry}: {fault}", fix)


def _is_of_another_conversation(label: Label, trials: TrialSet) -> bool:
    packed = trials.get(label.task, label.trial - 1)
    if packed is None or label.conversation is None:
        return False
    return label.conversation.lower() != conversation_hash(packed.unpack())


def _calibrate_judge(model: str, trials: _Trials, labels: Sequence[Label], criteria: list[str]) -> JudgeCalibration:
    # A trial that nobody judged counts for every judge: none of them gave its labels a verdict.
    own = {key: trial for key, trial in trials.items() if trial.judgement is None or trial.judgement.model == model}
    unmatched = {(each.task, each.trial, each.criterion): each for each in labels if (each.task, each.trial) in own}
    pairs: dict[str, Pairs] = defaultdict(Counter)
    differing = []
    for (task, number), trial in own.items():
        for verdict in trial.verdicts:
            label = unmatched.pop((task, number, verdict.id), None)
            if label is None:
                pairs[verdict.id][None, verdict.verdict] += 1
                continue
            pairs[verdict.id][label.label, verdict.verdict] += 1
            if label.label != verdict.verdict:
                differing.append(LabelledVerdict(task=task, trial=number, label=label.label, judged=verdict))
    no_verdict = []
    for (task, number, criterion), label in unmatched.items():
        pairs[criterion][label.label, None] += 1
        no_verdict.append(NoVerdict(task=task, trial=number, criterion=criterion, why=own[task, number].why_no_verdict))
    return JudgeCalibration(
        model=model,
        overall=agreement(None, sum(pairs.values(), Counter())),
        criteria=[agreement(name, pairs[name]) for name in criteria if name in pairs],
        disagreements=[each for each in differing if each.judged.verdict != "not_applicable"],
        not_applicable=[each for each in differing if each.judged.verdict == "not_applicable"],
        no_verdict=no_verdict,
    )
