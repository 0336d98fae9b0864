import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from sandtable_cli.main import execute

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

pytest_plugins = ["pytester", "support.browser", "support.litellm_routes", "support.provider_runs"]


def pytest_configure():
    """No test may find the developer's credentials, or look for some on the network."""
    for name in [
        name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "VERTEX"))
    ]:
        del os.environ[name]
    os.environ.pop("SANDTABLE_PROVIDER", None)
    # The agent frameworks would send their traces to a hosted service.
    os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="true", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull
    )
    os.environ.update(NO_GCE_CHECK="true", GOOGLE_APPLICATION_CREDENTIALS=os.devnull)


@pytest.fixture(autouse=True, scope="module")
def own_import_path():
    """An agent's folder stays on the path, where an example's `agents.py` would hide the Agents SDK."""
    before = list(sys.path)
    yield
    sys.path[:] = before


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command in this process, from an empty folder: `cli("validate", path).code`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        code = execute([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return run
