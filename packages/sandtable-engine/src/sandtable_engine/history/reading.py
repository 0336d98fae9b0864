"""Reading a folder's runs into a history."""

import os
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from sandtable_engine.history.changes import task_changes, with_edits_noted
from sandtable_engine.history.finding import results_files
from sandtable_engine.history.summaries import summarise
from sandtable_spec import SandtableError
from sandtable_spec.history import DomainHistory, History, PassedOver, PastRun
from sandtable_spec.start_folder import fixed


def read_history(folder: str | os.PathLike[str]) -> History:
    """The runs in a folder and in those under it. A file that cannot be read is listed as that, and stops nothing."""
    folder = Path(folder)
    if not fixed(folder).is_dir():
        raise SandtableError(f"There is no folder {folder}. Give the one that your runs are saved under.")
    unreadable = []

    def cannot_open(error: OSError) -> None:
        unreadable.append(PassedOver(path=error.filename, why=f"Cannot read {error.filename}: {error.strerror}."))

    found = []
    for file in results_files(folder, cannot_open):
        try:
            found.append(summarise(file))
        except SandtableError as error:
            unreadable.append(PassedOver(path=str(file), why=str(error)))
        except OSError as error:
            cannot_open(error)
    runs, copies = _without_copies(found)
    by_domain = defaultdict(list)
    for run in sorted(runs, key=_start):
        by_domain[run.domain].append(run)
    domains = [_domain_history(name, runs) for name, runs in by_domain.items()]
    domains.sort(key=lambda domain: _start(domain.runs[-1]))
    return History(folder=str(folder), domains=domains, unreadable=unreadable, copies=copies)


def _without_copies(found: Iterable[PastRun]) -> tuple[list[PastRun], list[PassedOver]]:
    """Each run once. A baseline, or a copy that was judged, regraded or set aside, is no new measurement."""
    runs: dict[object, PastRun] = {}
    copies = []
    for run in sorted(found, key=_fitness, reverse=True):
        kept = runs.setdefault((run.run_id or run.path, run.started_at, run.domain, run.agent), run)
        if kept is not run:
            copies.append(PassedOver(path=run.path, why=f"{run.path} is the same run as {kept.path}."))
    return list(runs.values()), copies


def _fitness(run: PastRun) -> tuple[bool, bool, float]:
    """A sort key for the copies of a run: best is a folder that was not set aside, and then the one written last."""
    path = fixed(run.path)
    return path.parent.name != "earlier", path.is_dir(), path.stat().st_mtime


def _start(run: PastRun) -> tuple[datetime, str]:
    """A sort key. A run with no readable time comes first."""
    try:
        when = datetime.fromisoformat(run.started_at)
    except ValueError:
        when = datetime.min
    return when.replace(tzinfo=when.tzinfo or UTC), run.path


def _domain_history(name: str, oldest_first: Iterable[PastRun]) -> DomainHistory:
    numbered = [run.replace(number=number) for number, run in enumerate(oldest_first, 1)]
    runs = list(with_edits_noted(numbered))
    return DomainHistory(domain=name, runs=runs, changes=list(task_changes(runs)))
