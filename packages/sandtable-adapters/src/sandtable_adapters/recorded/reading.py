"""A file of recorded conversations: JSON Lines of `{task, trial?, messages}`, or τ-bench's results."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from sandtable_adapters.recorded.messages import BadRecord, Move, read_messages
from sandtable_spec import InputError, Problem
from sandtable_spec.files import Document, did_you_mean, read_json_records
from sandtable_spec.language import NotationError, as_number, as_text, format_clock, is_number, parse_clock
from sandtable_spec.text import shorten

_MOST_PROBLEMS = 20
_HIGHEST_TRIAL = 1_000_000
_SHAPE = 'Write one conversation on each line: {"task": "<id>", "messages": [{"role": "user", "content": "…"}, …]}'


@dataclass
class Recording:
    """One recorded conversation."""

    task_id: str
    number: int
    """Which trial of its task it is: -1 until it has been given one."""
    moves: list[Move]
    clock: str | None = None
    is_tau_bench: bool = False
    reward: float | None = None
    crash: str | None = None
    """Why τ-bench could not finish it."""


def problem_at(document: Document, place: int, message: str, fix: str | None) -> Problem:
    """A problem with a record. In a JSON array, whose lines are not known, the record's number is given instead."""
    line = document.line(place)
    if not line:
        message = f"record {place + 1}: {message}"
    return Problem(document.file, line, message, fix)


def read_recordings(file: Path, task_ids: Collection[str]) -> list[Recording]:
    """The conversations in a file, numbered as trials. Raises InputError with the problem of each bad record."""
    document = read_json_records(file)
    recordings = []
    problems = []
    places: dict[tuple[str, int], int] = {}
    for place, record in enumerate(document.data):
        try:
            recording = _read_record(record, task_ids)
            recordings.append(recording)
            first = places.setdefault((recording.task_id, recording.number), place)
            if recording.number >= 0 and first != place:
                line = document.line(first)
                where = f"on line {line}" if line else f"in record {first + 1}"
                message = f'trial {recording.number} of task "{recording.task_id}" is also {where}.'
                raise BadRecord(message, 'Give it another "trial", or leave that key out.')
        except BadRecord as bad:
            problems.append(problem_at(document, place, bad.message, bad.fix))
            if len(problems) == _MOST_PROBLEMS:
                problems.append(Problem(document.file, None, f"only the first {_MOST_PROBLEMS} problems are shown."))
                break
    if problems or not recordings:
        raise InputError(problems or [Problem(document.file, None, "this file holds no conversation.", _SHAPE)])
    _number(recordings)
    return recordings


def _read_record(record: Any, task_ids: Collection[str]) -> Recording:
    if not isinstance(record, dict):
        raise BadRecord("this is not a JSON object.", _SHAPE)
    is_tau_bench = "traj" in record and "messages" not in record
    task_key = "task"
    messages_key = "messages"
    if is_tau_bench:
        task_key = "task_id"
        messages_key = "traj"
    task = record.get(task_key)
    messages = record.get(messages_key)
    if not (isinstance(task, str) or is_number(task)):
        raise BadRecord(f'"{task_key}" must be the id of a task, but it is {_shown(record, task_key)}.', _SHAPE)
    if (task_id := as_text(task)) not in task_ids:
        raise BadRecord(f'the domain has no task "{shorten(task_id, 80)}".', did_you_mean(task_id, task_ids))
    if not isinstance(messages, list):
        raise BadRecord(f'"{messages_key}" must be a list, but it is {_shown(record, messages_key)}.', _SHAPE)
    recording = Recording(task_id, _trial_in(record), read_messages(messages), _clock_in(record), is_tau_bench)
    if is_tau_bench:
        recording.reward = as_number(record.get("reward"))
        if isinstance(info := record.get("info"), dict) and info.get("error"):
            recording.crash = as_text(info["error"])
    if not recording.moves and not recording.crash:
        raise BadRecord("this conversation has no message from the user or the assistant.", "Remove it.")
    return recording


def _shown(record: dict[str, Any], key: str) -> str:
    return shorten(as_text(record[key]), 60) if key in record else "missing"


def _trial_in(record: dict[str, Any]) -> int:
    if record.get("trial") is None:
        return -1
    number = as_number(record["trial"])
    if not isinstance(number, int) or not 0 <= number <= _HIGHEST_TRIAL:
        message = f'"trial" must be a whole number from 0 to {_HIGHEST_TRIAL:,}, but it is {_shown(record, "trial")}.'
        raise BadRecord(message, "Leave it out to have the conversations numbered in order.")
    return number


def _clock_in(record: dict[str, Any]) -> str | None:
    if not record.get("clock"):
        return None
    try:
        return format_clock(parse_clock(as_text(record["clock"])))
    except NotationError as error:
        raise BadRecord(error.message, error.fix) from None


def _number(recordings: list[Recording]) -> None:
    """Trials that are all 1 or more count from 1, as people do. An unnumbered one takes the first free number."""
    counts_from = 0 if any(r.number <= 0 or r.is_tau_bench for r in recordings) else 1
    by_task = defaultdict(list)
    for recording in recordings:
        by_task[recording.task_id].append(recording)
    for trials in by_task.values():
        taken = {trial.number - counts_from for trial in trials}
        free = (number for number in count() if number not in taken)
        for trial in trials:
            if trial.number >= 0:
                trial.number -= counts_from
            else:
                trial.number = next(free)
