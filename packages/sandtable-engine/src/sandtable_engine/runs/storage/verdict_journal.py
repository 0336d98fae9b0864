"""A judge's verdicts that are paid for, and not yet folded into the results beside them."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.storage.journal import read_journal
from sandtable_spec.results import RESULTS_FILE, JudgedSummary, Judgement, Results

VERDICTS = "verdicts.jsonl"


class JudgedLine(BaseModel):
    """One line of the verdict journal: a trial's judgement, and the judge's totals so far.

    It states the outcome and not a change, so a line that is already folded in does no harm.
    """

    model_config = ConfigDict(defer_build=True)

    run: str
    task: str
    trial: int
    judged: Judgement | None = None
    """None for an answer that was paid for and could not be used."""
    total: JudgedSummary


def verdicts_file(results_file: Path) -> Path:
    """The verdict journal that belongs to a results file."""
    if results_file.name == RESULTS_FILE:
        return results_file.with_name(VERDICTS)
    return results_file.with_name(f"{results_file.name}.{VERDICTS}")


def with_pending_verdicts(results: Results, results_file: Path) -> Results:
    """The results with the verdicts that a stopped judge left in its journal."""
    fix = "Delete that line; `sandtable judge` then sends its trial again."
    trials = TrialSet(results)
    total = None
    for line in read_journal(verdicts_file(results_file), JudgedLine.model_validate_json, "a judge's answer", fix):
        packed = trials.get(line.task, line.trial)
        if packed and line.run == results.run_id:
            total = line.total
            if line.judged:
                trials.add(packed.unpack().replace(judged=line.judged))
    if total is None:
        return results
    return score(trials.placed_in(results).replace(judged=total))
