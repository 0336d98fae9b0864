"""Reading and writing `results.json`."""

import json
import os
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from sandtable_spec.errors import InputError, SandtableError
from sandtable_spec.files.text import atomic_write, refusal
from sandtable_spec.limits import MAX_TRIALS
from sandtable_spec.results.packing import PackedTrial
from sandtable_spec.results.run import FORMAT_VERSION, Results
from sandtable_spec.results.sandtable_ai import from_sandtable_ai, is_from_sandtable_ai
from sandtable_spec.results.score_changes import with_score_changes
from sandtable_spec.results.scoring import with_scores
from sandtable_spec.start_folder import fixed

RESULTS_FILE = "results.json"
_MOST_PROBLEMS = 10


def results_path(path: str | os.PathLike[str]) -> Path:
    """The file that a `<results>` argument means: itself, or the one in that folder."""
    if fixed(path).is_dir():
        return Path(path, RESULTS_FILE)
    return Path(path)


def read_results(path: str | os.PathLike[str], *, with_trials: bool = True) -> Results:
    """Read a `results.json`, given the file or its folder. One that `sandtable-ai` wrote is converted.

    Without `with_trials` it is far quicker, and the tasks have their counts but may lack their trials.
    """
    file = results_path(path)
    try:
        data = _parse(file, with_trials)
    except OSError as error:
        raise SandtableError(f"Cannot read {file}: {error.strerror}. Give a results.json or its folder.") from None
    except (ValueError, RecursionError) as error:
        raise _refusal(file, f"this is not valid JSON: {error}", getattr(error, "lineno", None)) from None
    if not isinstance(data, dict):
        raise _refusal(file, "this is not a run's results")
    version = data.get("version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        message = f"these results are version {version}, and this sandtable reads up to {FORMAT_VERSION}."
        raise refusal(file, None, message, "Please upgrade sandtable.")
    try:
        results = from_sandtable_ai(data) if is_from_sandtable_ai(data) else Results.model_validate(data)
        results.model_dump_json(exclude={"tasks": {"__all__": {"trials"}}})  # only writing notices a lone surrogate
    except ValidationError as error:
        raise _refusal(file, f"this is not a run's results: {_summary(error)}") from None
    except ValueError as error:
        raise _refusal(file, f"this holds text that is not valid Unicode: {error}") from None
    if contradiction := next(_contradictions(results), None):
        raise _refusal(file, f"these results are damaged: {contradiction}.")
    if _lacks_bounds(results) and not with_trials:
        return read_results(file)
    return _rescored_if_old(results)


def _lacks_bounds(results: Results) -> bool:
    return not results.complete and not results.pass_hat_bounds


def _rescored_if_old(results: Results) -> Results:
    """Release 0.1.0 scored an incomplete run over the tasks that were complete, and stored no bounds."""
    if _lacks_bounds(results):
        results = with_scores(results)
    baseline = results.baseline
    if baseline and not any(change.after_bounds for change in baseline.scores):
        results = results.replace(baseline=with_score_changes(baseline))
    return results


def _summary(error: ValidationError) -> str:
    problems = []
    for detail in error.errors()[:_MOST_PROBLEMS]:
        place = ".".join(map(str, detail["loc"]))
        problems.append(f"{place}: {detail['msg']}")
    return "; ".join(problems)


def _contradictions(results: Results) -> Iterator[str]:
    """What no run writes. Scores would be wrong with it, or one trial would silently replace another."""
    if not 1 <= results.k <= MAX_TRIALS:
        yield f"k is {results.k}"
    for name, times in Counter(task.id for task in results.tasks).items():
        if times > 1:
            yield f'the task "{name}" is listed {times} times'
    for task in results.tasks:
        if task.passes > task.graded:
            yield f'the task "{task.id}" passed {task.passes} of {task.graded} trials'
        if len({trial.number for trial in task.trials.packed}) < len(task.trials):
            yield f'the task "{task.id}" has two trials with one number'
    if baseline := results.baseline:
        for run in (baseline.baseline, baseline.current):
            if not 1 <= run.k <= MAX_TRIALS:
                yield f"k is {run.k} in the comparison with the baseline"


def _parse(file: Path, with_trials: bool) -> Any:
    """The file's JSON. A trial on a line of its own is packed as it is read, which takes a tenth of the memory."""
    packed: deque[PackedTrial] = deque()
    rest: list[bytes] = []
    # A number that no file holds stands in for each trial that is taken out.
    mark = f"0.{int.from_bytes(os.urandom(16))}"
    with fixed(file).open("rb") as lines:
        for line in lines:
            if line.startswith(b'{"taskId":'):
                if not with_trials:
                    continue
                trial = line.rstrip(b",\r\n")
                with suppress(ValidationError):  # it stays in, to be reported with its place
                    packed.append(PackedTrial.from_json(trial))
                    line = mark.encode() + line[len(trial) :]
            rest.append(line)

    def number_or_trial(text: str) -> float | PackedTrial:
        return packed.popleft() if text == mark else float(text)

    return json.loads(b"".join(rest), parse_float=number_or_trial)


def _refusal(file: Path, message: str, line: int | None = None) -> InputError:
    return refusal(file, line, message, "Give a results.json that sandtable wrote, or its folder.")


def write_results(results: Results, file: Path) -> None:
    """Replace `file` atomically, with a line for each task and trial. No trial is parsed on the way."""
    with atomic_write(file) as out:
        out.write(_opened(results, "tasks", indent=2))
        for place, task in enumerate(results.tasks):
            if place > 0:
                out.write(b",")
            out.write(b"\n" + _opened(task, "trials"))
            for number, trial in enumerate(task.trials.packed):
                if number > 0:
                    out.write(b",")
                out.write(b"\n")
                out.write(trial.json())
            out.write(b"\n]}")
        out.write(b"\n]}\n")


def _opened(record: BaseModel, last_list: str, indent: int | None = None) -> bytes:
    """The record's JSON up to the first item of the list that is to end it."""
    head = record.model_dump_json(exclude={last_list}, indent=indent).removesuffix("}").rstrip()
    return f'{head}, "{last_list}": ['.encode()
