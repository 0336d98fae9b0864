"""Turning a marked test into one test for each task."""

import inspect
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import pytest

from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.text import printable


def parametrize(metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
    """Give a marked test one case for each task that its marker selects."""
    try:
        if "rehearse" not in metafunc.fixturenames:
            raise SandtableError("A test marked `sandtable` must take the `rehearse` fixture, and call it.")
        try:
            inspect.signature(_cases).bind(metafunc, *marker.args, **marker.kwargs)
        except TypeError as error:
            usage = "The marker takes a domain, `tasks` and `tags`; the agent, `user` and `k` go to rehearse()."
            raise SandtableError(f"@pytest.mark.sandtable: {error}. {usage}") from None
        metafunc.parametrize("rehearse", _cases(metafunc, *marker.args, **marker.kwargs), indirect=True)
    except SandtableError as error:
        raise pytest.Collector.CollectError(f"{metafunc.definition.name}: {error}") from None


def _cases(
    metafunc: pytest.Metafunc,
    domain: Domain | str | os.PathLike[str],
    *,
    tasks: Sequence[str] | None = None,
    tags: Sequence[str] | None = None,
) -> list[object]:
    if not isinstance(domain, Domain):
        path = metafunc.definition.path.parent / domain
        if not path.exists():
            path = Path(metafunc.config.rootpath, domain)
        domain = load_domain(path)
    for warning in domain.warnings:  # any of them may mean that a rule cannot fire
        warnings.warn(printable(str(warning)), stacklevel=1)
    if isinstance(tasks, str):
        tasks = [tasks]
    if isinstance(tags, str):
        tags = [tags]
    cases: list[object] = []
    compiled = CompiledDomain(domain)
    compiled.close()
    for task in compiled.select(tasks, tags):
        marks = [pytest.mark.sandtable_critical] if task.critical else []
        cases.append(pytest.param((domain, task), id=task.id, marks=marks))
    return cases
