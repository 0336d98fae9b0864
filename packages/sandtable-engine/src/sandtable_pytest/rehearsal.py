"""What the `rehearse` fixture gives a test."""

import hashlib
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import pytest

from sandtable_engine import arun, check_gates
from sandtable_engine.event_loop import run_to_end
from sandtable_engine.players import AgentLike, CallerLike
from sandtable_engine.runs import Progress, slug
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, Task
from sandtable_spec.prices import Prices
from sandtable_spec.results import Results
from sandtable_spec.text import printable
from sandtable_spec.transcript import gist, transcript_text
from sandtable_spec.trial_choice import first_to_look_at

_OWN_TOOLS = "An agent that keeps its own tools passes a refusal task unseen: have it call the domain's."


class RehearsalSettings(TypedDict, total=False):
    """The keywords of `sandtable_engine.run`, but for those that choose tasks or gate a whole run."""

    k: int
    concurrency: int | Literal["auto"]
    tags: Sequence[str] | None
    max_turns: int | None
    max_tool_rounds: int
    out: str | os.PathLike[str] | None
    resume: bool
    save: bool
    prices: Prices | None
    max_cost: float | None
    floors: Mapping[str, float] | None
    baseline: Results | None
    fail_fast: bool
    shard: tuple[int, int] | None
    on_progress: Callable[[Progress], None] | None


class Rehearsal:
    """One task, ready to be played by an agent."""

    def __init__(self, domain: Domain, task: Task, test: pytest.Item) -> None:
        self.domain = domain
        self.task = task
        self.played = False
        self._test = test

    def __call__(
        self, agent: AgentLike, user: CallerLike = "scripted", **settings: Unpack[RehearsalSettings]
    ) -> Results:
        """Play the task, and fail the test unless every trial passes."""
        __tracebackhide__ = True
        return run_to_end(self.arun(agent, user, **settings))

    async def arun(
        self, agent: AgentLike, user: CallerLike = "scripted", **settings: Unpack[RehearsalSettings]
    ) -> Results:
        """The same, for an async test."""
        __tracebackhide__ = True
        self.played = True
        if (k := self._test.config.getoption("sandtable_k")) is not None:
            settings["k"] = k
        if self._test.config.getoption("sandtable_fail_fast"):
            settings["fail_fast"] = True
        settings["out"] = settings.get("out") or self._folder()
        try:
            results = await arun(self.domain, agent, user, tasks=[self.task.id], **settings)
        except SandtableError as error:
            raise pytest.fail.Exception(printable(f"Not graded: {error}"), pytrace=False) from None
        if message := _failure_message(results):
            if settings.get("save", True):
                message += f"\n\nSaved in {settings['out']}"
            pytest.fail(message, pytrace=False)
        if results.cannot_meet_gates:
            warning = f'No tool was called in "{self.task.id}", though its reference calls some. {_OWN_TOOLS}'
            warnings.warn(printable(warning), stacklevel=1)
        return results

    def _folder(self) -> Path:
        """The same for a test each time, and no other test's. A run that is already there moves to `earlier/`."""
        config = self._test.config
        if given := config.getoption("sandtable_out"):
            root = config.invocation_params.dir / given
        else:
            root = config.rootpath / ".sandtable" / "pytest"
        digest = hashlib.sha256(self._test.nodeid.encode()).hexdigest()[:8]
        return Path(root, f"{slug(self._test.name)}-{digest}")


def _failure_message(results: Results) -> str | None:
    """Why the test fails. The first line is all that pytest's short summary shows."""
    trial = first_to_look_at(results.tasks)
    if trial is None:
        return None
    if trial.passed:
        return _unmet_gates(results)
    if trial.skipped:
        headline = f"Not graded: {results.skipped} of {results.planned} trials skipped: {trial.error}"
    else:
        failed = sum(task.graded - task.passes for task in results.tasks)
        played = results.planned - results.unplayed
        headline = f"{failed} of {played} trials failed: {', '.join(check.id for check in trial.failures)}"
    return f"{gist(headline)}\n\n{transcript_text(trial, results)}"


def _unmet_gates(results: Results) -> str | None:
    """Why a test fails though no trial did. A critical task or a floor gates here as it does in any run."""
    unmet = [gate.detail for gate in check_gates(results).gates if gate.failed]
    if not unmet:
        return None
    message = f"Not passed: {'; '.join(unmet)}"
    if results.cannot_meet_gates:
        message += f"\n\n{_OWN_TOOLS}"
    return printable(message)
