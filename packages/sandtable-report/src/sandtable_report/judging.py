"""How much of a run a judge has given its opinion on."""

from typing import NamedTuple

from sandtable_spec.results import Judgement, Results
from sandtable_spec.text import plural


class JudgedShare(NamedTuple):
    """A run's graded trials, by whether the judge answered on them. Any others were never put to it."""

    graded: int
    judged: int
    failed: int
    """The judge was asked, and its model call failed or left a criterion out."""

    @property
    def is_whole(self) -> bool:
        return self.judged == self.graded

    def in_words(self, noun: str = "trial") -> str:
        """`8 of 18 trials judged.`, and then what became of the rest."""
        sentences = [f"{self.judged:,} of {plural(self.graded, noun)} judged."]
        if self.failed:
            sentences.append(f"The judge gave no full answer on {self.failed:,}.")
        if unasked := self.graded - self.judged - self.failed:
            sentences.append(f"It was not asked about {unasked:,}, for lack of a criterion or as judging was stopped.")
        return " ".join(sentences)


def judged_share(results: Results) -> JudgedShare:
    """The counts for a run. No trial is parsed unless it has been judged."""
    if not results.judged:
        return JudgedShare(results.graded, judged=0, failed=0)
    judged = 0
    failed = 0
    for task in results.tasks:
        judgements: list[Judgement] = []
        for packed in task.trials.packed:
            if packed.outcome != "skipped" and b'"judged"' in packed.json() and (found := packed.unpack().judged):
                judgements.append(found)
        # A task's trials all have the same criteria, so one with fewer verdicts than another lacks some.
        criteria = {verdict.id for judgement in judgements for verdict in judgement.verdicts}
        whole = sum(not each.error and 0 < len(criteria) <= len(each.verdicts) for each in judgements)
        judged += whole
        failed += len(judgements) - whole
    return JudgedShare(results.graded, judged, failed)
