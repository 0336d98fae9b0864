"""The pytest plugin: a test marked `sandtable` runs once for each task of a domain.

pytest loads this file in every project that has the engine installed, so it imports nothing of ours until it meets
such a test.
"""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from sandtable_pytest.rehearsal import Rehearsal


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sandtable")
    group.addoption("--sandtable-k", type=int, metavar="N", help="Trials of each task; wins over a test's own k.")
    group.addoption("--sandtable-fail-fast", action="store_true", help="Play no more of a task once it has failed.")
    group.addoption("--sandtable-out", metavar="DIR", help="Where conversations are saved (.sandtable/pytest).")


def pytest_configure(config: pytest.Config) -> None:
    marked = "sandtable(domain, tasks=None, tags=None): run this test once for each task, with the `rehearse` fixture."
    config.addinivalue_line("markers", marked)
    config.addinivalue_line("markers", "sandtable_critical: set on the tests of a domain's critical tasks.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("sandtable"):
        from sandtable_pytest.collecting import parametrize

        parametrize(metafunc, marker)


@pytest.fixture
def rehearse(request: pytest.FixtureRequest) -> "Rehearsal":
    """`rehearse(MyAgent, k=4)` plays this test's task, and fails the test unless every trial passes."""
    from sandtable_pytest.rehearsal import Rehearsal

    if not hasattr(request, "param"):
        pytest.fail('The `rehearse` fixture needs @pytest.mark.sandtable("path/to/domain") on its test.', pytrace=False)
    domain, task = request.param
    return Rehearsal(domain, task, request.node)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Reached only if the test's body raised nothing. A task that was never played must not show as passed."""
    if not item.get_closest_marker("sandtable"):
        return
    fixtures = getattr(item, "funcargs", {})
    if not fixtures["rehearse"].played:
        pytest.fail("This test never played its task. Call rehearse(YourAgent) in it.", pytrace=False)
