"""From files of recorded conversations to an ordinary run."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from sandtable_adapters.prices import builtin_prices
from sandtable_adapters.recorded.conversation import BadRecord, Conversation, Move
from sandtable_adapters.recorded.messages import SHAPE
from sandtable_adapters.recorded.numbering import NumberedTrials
from sandtable_adapters.recorded.playback import (
    milliseconds_between,
    play_task,
    play_trusted,
    spoken_or_done,
    values_from_prompt,
)
from sandtable_adapters.recorded.reading import AnyPath, Unread, read_conversations
from sandtable_engine.no_task import NO_TASK, with_no_task
from sandtable_engine.runs import attributed, manifest, priced_trial, score
from sandtable_engine.trial import RECORDED, CompiledDomain, RecordedEpisode, TrustedEpisode
from sandtable_spec import InputError, Problem
from sandtable_spec.domain import Domain
from sandtable_spec.files import did_you_mean
from sandtable_spec.language import NotationError, as_text, format_clock, parse_clock
from sandtable_spec.progress import Progress
from sandtable_spec.results import Check, Outcome, Recording, Results, Trial
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

_MOST_PROBLEMS = 20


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
    """The run that grading recorded conversations gives."""

    results: Results
    rewards: list[Reward]
    """Empty unless the log is τ-bench's or τ²-bench's."""
    problems: list[Problem] = field(default_factory=list)
    """Why conversations could not be read, for the first 20. Each one is a skipped trial."""


def grade(
    conversations: AnyPath | Iterable[AnyPath],
    domain: Domain,
    *,
    agent: str | None = None,
    format: str | None = None,
    no_task: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Graded:
    """Grade each conversation in some files and folders, with no model. Nothing is written.

    `agent` is the name that the run gives the agent. With `no_task`, the tasks that the log names are passed over.
    Raises InputError if no conversation can be read.
    """
    paths = [conversations] if isinstance(conversations, str | os.PathLike) else list(conversations)
    grader = _Grader(domain, no_task=no_task)

    def on_read(share: float) -> None:
        if on_progress:
            on_progress(grader.progress(share))

    for found in read_conversations(paths, format, tools=grader.compiled.tools, on_read=on_read):
        grader.add(found)
    if grader.unread == grader.trials.outcomes.total():
        nothing = [Problem(str(path), None, "this holds no conversation.", SHAPE) for path in paths]
        raise InputError(grader.problems or nothing)
    names = ", ".join(Path(path).resolve().name for path in paths)
    return grader.finish(agent or clean(f"{RECORDED}:{shorten(names, 80)}"))


class _Grader:
    def __init__(self, domain: Domain, *, no_task: bool) -> None:
        self.compiled = CompiledDomain(with_no_task(domain))
        self._task_ids = set() if no_task else {task.id for task in domain.tasks}
        self.trials = NumberedTrials()
        self.unread = 0
        self.problems: list[Problem] = []
        self._rewards: list[Reward] = []
        self._tasks_read: set[str] = set()

    def add(self, found: Conversation | Unread) -> None:
        if isinstance(found, Unread):
            self._add_unread(found)
            return
        try:
            self._add_conversation(found)
        except BadRecord as bad:
            self._add_unread(Unread(Problem(found.file, found.line, bad.message, bad.fix), found.id, found.task))

    def _add_conversation(self, conversation: Conversation) -> None:
        task_id = self._task_of(conversation)
        moves = spoken_or_done(conversation.moves)
        if not moves and not (task_id and conversation.crash):
            raise BadRecord("this conversation has no message from the user or the assistant.", "Remove it.")
        clock = self._clock_of(conversation, task_id)
        given = self.trials.given_number(conversation, task_id) if task_id else None
        number = self.trials.likely_number(task_id or NO_TASK, given)
        trial = self._play(conversation, moves, task_id, clock, number)
        place = self.trials.add(attributed(trial, self.compiled), given)
        self._tasks_read.add(trial.task_id)
        if task_id and conversation.reward is not None:
            self._rewards.append(Reward(task_id, place, conversation.reward, trial.outcome))

    def _play(
        self, conversation: Conversation, moves: Sequence[Move], task_id: str | None, clock: str | None, number: int
    ) -> Trial:
        from_prompt = []
        episode: RecordedEpisode
        if task_id:
            episode = RecordedEpisode(self.compiled, task_id, clock)
        else:
            from_prompt = values_from_prompt(conversation)
            episode = TrustedEpisode(self.compiled, NO_TASK, clock, from_prompt)
        for use in conversation.usage:
            episode.record_usage("agent", use.model, use.tokens)
        if isinstance(episode, TrustedEpisode):
            trial = play_trusted(episode, moves, number)
        else:
            trial = play_task(episode, conversation, moves, number)
        if conversation.usage:
            trial = priced_trial(trial, builtin_prices())
        return _with_facts(trial, conversation, from_prompt, trusted=not task_id)

    def _task_of(self, conversation: Conversation) -> str | None:
        task = conversation.task
        if task in self._task_ids:
            return task
        if task in (None, "", NO_TASK) or conversation.task_is_a_guess or not self._task_ids:
            return None
        fix = did_you_mean(task or "", self._task_ids) or "Leave the task out to grade it by the rules alone."
        raise BadRecord(f'the domain has no task "{shorten(task or "", 80)}".', fix)

    def _clock_of(self, conversation: Conversation, task_id: str | None) -> str | None:
        """The log's own time, unless the task is set at a fixed one."""
        if conversation.clock:
            try:
                return format_clock(parse_clock(as_text(conversation.clock)))
            except NotationError as error:
                raise BadRecord(error.message, error.fix) from None
        if task_id and (self.compiled.task(task_id).clock or self.compiled.domain.clock) != "now":
            return None
        if conversation.started_at is None:
            return None
        return format_clock(conversation.started_at.replace(tzinfo=None))

    def _add_unread(self, unread: Unread) -> None:
        problem = unread.problem
        self.unread += 1
        if self.unread <= _MOST_PROBLEMS:
            self.problems.append(problem)
        elif self.unread == _MOST_PROBLEMS + 1:
            self.problems.append(Problem(problem.file, None, f"only the first {_MOST_PROBLEMS} problems are shown."))
        task_id = unread.task if unread.task and unread.task in self._task_ids else NO_TASK
        error = clean(str(problem))
        trial = Trial(
            task_id=task_id,
            trial=self.trials.likely_number(task_id, None),
            passed=False,
            skipped=True,
            checks=[Check(id="runtime", kind="runtime", passed=False, detail=error)],
            end_reason="error",
            error=error,
            recording=Recording(file=clean(problem.file), line=problem.line, id=clean(unread.id) or None, unread=True),
        )
        self.trials.add(attributed(trial, self.compiled), None)

    def progress(self, share_read: float) -> Progress:
        """The number of conversations is not known until the end, so it is estimated from the share that is read."""
        outcomes = self.trials.outcomes
        done = outcomes.total()
        planned = round((done + 1) / share_read) if share_read and done else done
        return Progress(done, planned, outcomes["passed"], outcomes["failed"], outcomes["skipped"], None)

    def finish(self, agent: str) -> Graded:
        """k is the most trials that every recorded task has."""
        counts = self.trials.counts
        are_logs = list(counts) == [NO_TASK] and NO_TASK not in self._task_ids
        k = 1 if are_logs else min(counts[task_id] for task_id in self._tasks_read)
        empty = manifest(self.compiled, self.compiled.select(list(counts)), agent=agent, user=RECORDED, k=k)
        tasks = [task.replace(trials=self.trials.trials(task.id)) for task in empty.tasks]
        results = score(empty.replace(tasks=tasks, logs=are_logs))
        numbers = {task_id: list(self.trials.numbers(task_id)) for task_id in {each.task_id for each in self._rewards}}
        rewards = [each._replace(trial=numbers[each.task_id][each.trial]) for each in self._rewards]
        return Graded(results, rewards, self.problems)


def _with_facts(trial: Trial, conversation: Conversation, from_prompt: list[str], *, trusted: bool) -> Trial:
    """The trial with the log's own id and times. The time that grading took is not the conversation's."""
    started_at = conversation.started_at
    recording = Recording(
        format=conversation.format,
        file=clean(conversation.file),
        line=conversation.line,
        id=clean(conversation.id) or None,
        started_at=started_at and started_at.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
        trusted=trusted,
        from_prompt=from_prompt,
    )
    return trial.replace(recording=recording, duration_ms=milliseconds_between(started_at, conversation.ended_at))
