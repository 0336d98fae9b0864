"""From a file of recordings to an ordinary run."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sandtable_adapters.recorded.playback import play_back
from sandtable_adapters.recorded.reading import Recording, read_recordings
from sandtable_engine.runs import manifest, score, with_trials
from sandtable_engine.trial import CompiledDomain
from sandtable_spec.domain import Domain
from sandtable_spec.results import Outcome, Results, Trial

RECORDED = "recorded"


class Reward(NamedTuple):
    """τ-bench's verdict on a conversation, beside ours."""

    task_id: str
    trial: int
    reward: float
    outcome: Outcome

    @property
    def agrees(self) -> bool:
        return self.outcome == ("passed" if self.reward == 1 else "failed")


@dataclass(frozen=True)
class Graded:
    """The run that grading a file of recordings gives."""

    results: Results
    rewards: list[Reward]
    """Empty unless the file is τ-bench's."""


def grade(conversations: str | os.PathLike[str], domain: Domain, *, agent: str | None = None) -> Graded:
    """Grade each conversation in a file as a live run would, with no model. Nothing is written.

    `agent` is the name that the run gives the agent. k is the most trials that every recorded task has.
    """
    file = Path(conversations)
    compiled = CompiledDomain(domain)
    recordings = read_recordings(file, compiled.tasks)
    counts = Counter(recording.task_id for recording in recordings)
    name = agent or f"{RECORDED}:{file.name}"
    empty = manifest(compiled, compiled.select(list(counts)), agent=name, user=RECORDED, k=min(counts.values()))
    rewards = []

    def graded(recording: Recording) -> Trial:
        trial = play_back(compiled, recording)
        if recording.reward is not None:
            rewards.append(Reward(trial.task_id, trial.trial, recording.reward, trial.outcome))
        return trial

    return Graded(score(with_trials(empty, map(graded, recordings))), rewards)
