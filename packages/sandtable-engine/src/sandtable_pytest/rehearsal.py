"""What the `rehearse` fixture gives a test."""

import asyncio
import hashlib
from pathlib import Path
from typing import Any

import pytest

from sandtable_engine import arun
from sandtable_engine.runs import slug
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, Task
from sandtable_spec.results import Results
from sandtable_spec.text import printable
from sandtable_spec.transcript import first_to_look_at, gist, transcript_text


class Rehearsal:
    """One task, ready to be played by an agent. Takes the keywords of `sandtable_engine.run`."""

    def __init__(self, domain: Domain, task: Task, test: pytest.Item) -> None:
        self.domain, self.task = domain, task
        self.played = False
        self._test = test

    def __call__(self, agent: Any, user: Any = "scripted", **settings: Any) -> Results:
        __tracebackhide__ = True
        return asyncio.run(self.arun(agent, user, **settings))

    async def arun(self, agent: Any, user: Any = "scripted", **settings: Any) -> Results:
        """The same, for an async test."""
        __tracebackhide__ = True
        self.played = True
        if (k := self._test.config.getoption("sandtable_k")) is not None:
            settings["k"] = k
        folder = settings.pop("out", None) or self._folder()
        try:
            results = await arun(self.domain, agent, user, tasks=[self.task.id], out=folder, **settings)
        except SandtableError as error:
            raise pytest.fail.Exception(printable(f"Not graded: {error}"), pytrace=False) from None
        saved = f"\n\nSaved in {folder}" if settings.get("save", True) else ""
        if complaint := _complaint(results):
            pytest.fail(complaint + saved, pytrace=False)
        return results

    def _folder(self) -> Path:
        """The same for a test each time, and no other test's. A run that is already there moves to `earlier/`."""
        config = self._test.config
        given = config.getoption("sandtable_out")
        root = config.invocation_params.dir / given if given else config.rootpath / ".sandtable" / "pytest"
        return Path(root, f"{slug(self._test.name)}-{hashlib.sha256(self._test.nodeid.encode()).hexdigest()[:8]}")


def _complaint(results: Results) -> str | None:
    """Why the test fails. The first line is all that pytest's short summary shows."""
    trial = first_to_look_at(results.tasks)
    if trial is None or trial.passed:
        return None
    if trial.skipped:
        headline = f"Not graded: {results.skipped} of {results.planned} trials skipped: {trial.error}"
    else:
        failed = sum(task.graded - task.passes for task in results.tasks)
        headline = f"{failed} of {results.planned} trials failed: {', '.join(check.id for check in trial.failures)}"
    return f"{gist(headline)}\n\n{transcript_text(trial, results)}"
