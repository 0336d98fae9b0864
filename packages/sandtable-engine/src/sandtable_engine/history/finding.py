"""Finding the files of results under a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sandtable_engine.runs.storage.folder import JOURNAL_HEAD
from sandtable_spec.results import RESULTS_FILE
from sandtable_spec.start_folder import fixed

_BYTES_TO_RECOGNISE = 1024


def results_files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Each run's `results.json`, even if a stopped run has not written it yet, and results under other names."""
    root = fixed(folder)
    for parent, subfolders, names in os.walk(root, onerror=on_error):
        subfolders[:] = sorted(filter(_may_hold_runs, subfolders))
        here = folder / Path(parent).relative_to(root)
        own_names = {RESULTS_FILE, JOURNAL_HEAD}
        if own_names.intersection(names):
            yield here / RESULTS_FILE
        for name in sorted(set(names) - own_names):
            if name.lower().endswith(".json") and _starts_like_results(Path(parent, name)):
                yield here / name


def _may_hold_runs(name: str) -> bool:
    return name == ".sandtable" or not (name.startswith(".") or name == "node_modules")


def _starts_like_results(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            start = stream.read(_BYTES_TO_RECOGNISE)
    except OSError:
        return False
    return all(key in start for key in (b'"version"', b'"runId"', b'"startedAt"'))
