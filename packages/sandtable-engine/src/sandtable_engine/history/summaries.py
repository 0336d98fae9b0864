"""A stored run, cut down to what a history needs of it."""

import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from sandtable_engine.runs.comparing import AGENTS_SIDE
from sandtable_engine.runs.fingerprints import digest
from sandtable_engine.runs.storage.folder import JOURNAL_HEAD, load_run
from sandtable_engine.trial.recorded import RECORDED
from sandtable_spec.history import PastRun, RunKind, TaskCell
from sandtable_spec.results import RESULTS_FILE, CleanShare, Results, TaskResult, read_results, score_in_words
from sandtable_spec.start_folder import fixed
from sandtable_spec.text import plural

_HASH_LENGTH = 7
# Most tasks do the same from run to run, so their runs can share one object.
_shared_cell = lru_cache(maxsize=1 << 16)(TaskCell)


def summarise(file: Path) -> PastRun:
    """The run in a file of results. Raises SandtableError if it cannot be read."""
    is_a_folders_own = file.name == RESULTS_FILE
    if is_a_folders_own and fixed(file).with_name(JOURNAL_HEAD).exists():
        results = load_run(file)
    else:
        results = read_results(file, with_trials=False)
    report = file.with_name("report.html")
    has_report = is_a_folders_own and fixed(report).exists()
    cells = {
        sys.intern(task.id): _shared_cell(task.passes, task.graded, results.k, _edition(task)) for task in results.tasks
    }
    return PastRun(
        path=str(file.parent if is_a_folders_own else file),
        report=str(report) if has_report else None,
        run_id=results.run_id,
        started_at=results.started_at,
        domain=results.domain,
        agent=results.agent,
        agent_version=_agent_version(results),
        user=results.user,
        k=results.k,
        kind=_kind(results),
        tasks=len(results.tasks),
        is_subset=results.left_out is not None,
        score=None if results.logs else results.score,
        bounds=None if results.logs else results.bounds,
        score_in_words=_score_in_words(results),
        cost_usd=results.usage.cost_usd,
        notes=list(_notes(results)),
        suite=digest({name: cell.edition for name, cell in cells.items()}),
        cells={},
    ).replace(cells=cells)  # validating them would copy each


def _edition(task: TaskResult) -> str:
    parts = [value for part, value in sorted(task.input_parts.items()) if part not in AGENTS_SIDE]
    return " ".join([*(parts or [task.inputs]), task.grading])


def _agent_version(results: Results) -> str | None:
    identity = results.setup.players.get("agent", {})
    if version := identity.get("version"):
        return version
    if code := identity.get("code") or identity.get("file"):
        return f"code {code[:_HASH_LENGTH]}"
    if prompt := results.setup.system_prompt:
        return f"prompt {digest(prompt)[:_HASH_LENGTH]}"
    return None


def _kind(results: Results) -> RunKind:
    if results.logs or results.user == RECORDED:
        return "logs"
    if results.setup.replayed_from:
        return "replayed"
    if not results.has_every_shard:
        return "shard"
    return "trials"


def _score_in_words(results: Results) -> str:
    if results.logs:
        return str(CleanShare.of(results))
    return f"pass^{results.k} {score_in_words(results.score, results.bounds)}"


def _notes(results: Results) -> Iterator[str]:
    setup = results.setup
    if _kind(results) == "logs":
        yield "graded logs"
    elif setup.replayed_from:
        yield f"started from {setup.replayed_from}"
    elif setup.shard and not results.has_every_shard:
        yield f"shard {setup.shard.number} of {setup.shard.of}"
    elif results.left_out:
        yield f"only {len(results.tasks)} of {len(results.tasks) + results.left_out.count} tasks"
    if results.ended_early:
        yield "ended early"
    elif results.unfinished or results.unplayed:
        yield f"unfinished: {plural(results.unplayed, 'trial')} not played"
    if results.skipped:
        yield f"incomplete: {plural(results.skipped, 'trial')} skipped"
    if results.cannot_meet_gates:
        yield "no tool was called"
    if results.sandtable.regraded_with:
        yield "regraded"
