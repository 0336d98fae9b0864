"""Playing only the trials that can still change a run's score or its gates."""

from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandtable_engine.runs.gates import check_gates
from sandtable_engine.runs.manifests import TrialSet, default_folder, slug
from sandtable_engine.runs.plan import Plan, TrialKey
from sandtable_engine.runs.recheck_queue import RecheckQueue
from sandtable_engine.runs.storage.folder import load_run
from sandtable_spec import SandtableError
from sandtable_spec.results import UNTAGGED, Results, Trial, is_agent_call, meets
from sandtable_spec.start_folder import fixed


@dataclass
class _Share:
    """A gate that needs some share of its tasks to pass every trial, with the counts that settle it."""

    least: float
    tasks: int = 0
    passed: int = 0
    failed: int = 0

    @property
    def is_lost(self) -> bool:
        return self.failed > 0 and not meets(1 - self.failed / self.tasks, self.least)

    @property
    def is_won(self) -> bool:
        return self.tasks == 0 or meets(self.passed / self.tasks, self.least)


class FailFast:
    """The order of a fail-fast run's trials. The tasks take turns, and each has one trial in play at most.

    It keeps running counts, so that a trial costs the same however many tasks there are. They only say when to stop:
    `check_gates` has the last word, in `go_on`.
    """

    def __init__(
        self,
        plan: Plan,
        trials: TrialSet,
        stored: Results | None,
        failed_lately: Collection[str],
        rechecks: RecheckQueue | None,
    ) -> None:
        self._settings = plan.settings
        self._numbers_left: dict[str, deque[int]] = {}
        self._passes = {task.id: 0 for task in plan.tasks}
        self._failed: set[str] = set()
        self._plays_failed_tasks = False
        self._rechecks = rechecks
        self._needs_a_call = plan.agent.name != "noop" and any(task.reference_calls for task in plan.tasks)
        if stored and stored.graded and not stored.no_tool_called:
            self._needs_a_call = False
        self._set_up_gates(plan)
        for task in plan.tasks:
            self._numbers_left[task.id] = deque()
            for number in range(plan.settings.k):
                trial = trials.get(task.id, number)
                if trial and trial.outcome != "skipped":
                    self._count(task.id, trial.outcome == "passed")
                else:
                    self._numbers_left[task.id].append(number)
        in_order = sorted(
            plan.tasks,
            key=lambda task: (-len(self._numbers_left[task.id]), not task.critical, task.id not in failed_lately),
        )
        self._order = [task.id for task in in_order]
        self._waiting = deque(self._order)

    def _set_up_gates(self, plan: Plan) -> None:
        critical = _Share(1)
        overall = _Share(plan.settings.fail_under or 0)
        floors = {tag: _Share(least) for tag, least in plan.settings.floors.items()}
        self._shares = [critical, overall, *floors.values()]
        self._shares_of: dict[str, list[_Share]] = {}
        for task in plan.tasks:
            shares = [overall, *(floors[tag] for tag in set(task.tags or [UNTAGGED]) if tag in floors)]
            if task.critical:
                shares.append(critical)
            for share in shares:
                share.tasks += 1
            self._shares_of[task.id] = shares

    def take(self) -> TrialKey | None:
        """The next trial to play. After None there may be more, once a trial in play has ended."""
        if self._is_settled():
            return None
        if self._rechecks and self._rechecks.has_trials:
            return self._rechecks.take()
        while self._waiting:
            task_id = self._waiting.popleft()
            is_wanted = self._plays_failed_tasks or task_id not in self._failed or self._looks_broken(task_id)
            if is_wanted and self._numbers_left[task_id]:
                return TrialKey(task_id, self._numbers_left[task_id].popleft())
        return None

    def record(self, trial: Trial) -> None:
        """Take note of a trial that has ended."""
        if self._needs_a_call and any(map(is_agent_call, trial.events)):
            self._needs_a_call = False
        if not trial.skipped:
            self._count(trial.task_id, trial.passed)
        if self._looks_broken(trial.task_id):
            self._waiting.appendleft(trial.task_id)  # it is the likeliest to end the run
        else:
            self._waiting.append(trial.task_id)

    def _looks_broken(self, task_id: str) -> bool:
        return self._rechecks is not None and task_id in self._failed and self._rechecks.test.covers(task_id)

    def _count(self, task_id: str, passed: bool) -> None:
        if passed:
            self._passes[task_id] += 1
            if self._passes[task_id] == self._settings.k:
                for share in self._shares_of[task_id]:
                    share.passed += 1
        elif task_id not in self._failed:
            self._failed.add(task_id)
            for share in self._shares_of[task_id]:
                share.failed += 1

    def _is_settled(self) -> bool:
        settings = self._settings
        if settings.exact_score:
            return False
        if self._rechecks and self._rechecks.found_a_break:
            return True
        if any(share.is_lost for share in self._shares):
            return True
        if settings.fail_on_regression or self._needs_a_call:
            return False
        # Someone who sets no gate on a score wants the score itself.
        gates_a_score = settings.fail_under is not None or bool(settings.floors)
        return gates_a_score and all(share.is_won for share in self._shares)

    def go_on(self, results: Results) -> bool:
        """Take up the failed tasks again if a gate still waits for them, and say whether it does."""
        settings = self._settings
        if settings.exact_score or results.skipped or self._plays_failed_tasks:
            return False
        report = check_gates(results, fail_under=settings.fail_under, fail_on_regression=settings.fail_on_regression)
        if report.is_certain:
            return False
        self._plays_failed_tasks = True
        self._waiting = deque(self._order)
        return True


def failed_lately(plan: Plan, folder: Path | None) -> set[str]:
    """The tasks that failed in the baseline, or in the run before this one."""
    runs = []
    if plan.settings.baseline:
        runs.append(plan.settings.baseline)
    if folder:
        with suppress(SandtableError):  # there may be no such run, and the order is no reason to stop
            runs.append(load_run(_folder_of_last_run(plan.manifest, folder)))
    return {task.id for run in runs for task in run.tasks if task.passes < task.graded}


def _folder_of_last_run(manifest: Results, folder: Path) -> Path:
    if folder != default_folder(manifest):
        return folder
    # These folders' names start with the time.
    earlier = fixed(folder.parent).glob(f"????????T??????-????-{slug(manifest.domain)}")
    return max((path for path in earlier if path.name != folder.name), default=folder)
