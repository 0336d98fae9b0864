"""Turning a marked test into one test for each task."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, load_domain


def parametrize(metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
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
        beside_the_test = metafunc.definition.path.parent / domain
        domain = load_domain(beside_the_test if beside_the_test.exists() else Path(metafunc.config.rootpath, domain))
    chosen = CompiledDomain(domain).select(*([names] if isinstance(names, str) else names for names in (tasks, tags)))
    return [
        pytest.param((domain, task), id=task.id, marks=[pytest.mark.sandtable_critical] if task.critical else [])
        for task in chosen
    ]
