"""Every Python name that a released manual shows. The lists are frozen, so a rewrite of the docs drops none."""

import inspect
from importlib import import_module
from importlib.metadata import entry_points, metadata
from pkgutil import resolve_name

import pytest

NAMES = {
    "sandtable_spec": "InputError SandtableError load_domain",
    "sandtable_spec.audits": "LintReport MutationReport",
    "sandtable_spec.domain": "Domain",
    "sandtable_spec.results": "Results read_results write_results",
    "sandtable_spec.schemas": "json_schema",
    "sandtable_engine": """
        AgentFailure Conversation FatalError PlayError RunStopped STOP ToolError TrialHandle World
        ajudge arun calibrate check_gates judge load_domain load_run regrade run
    """,
    "sandtable_engine.audit": "expand lint mutate",
    "sandtable_engine.models": "Model",
    "sandtable_engine.players": "CallerOnly Options Player python_agent resolve_agent",
    "sandtable_engine.runs": "Plan RegradeRefused compare estimate merge play",
    "sandtable_adapters.prices": "builtin_prices",
    "sandtable_adapters.recorded": "Conversation grade read_messages",
    "sandtable_adapters.taubench": "import_tau_bench",
    "sandtable_report.ci": "write_junit write_markdown",
    "sandtable_report.html": "write_customer_report write_report",
    "sandtable_report.terminal": "print_summary print_trial",
}

# Where the manual writes a signature out, a program may pass these by position or by name.
LEADING_PARAMETERS = {
    "sandtable_spec:load_domain": "path",
    "sandtable_spec.schemas:json_schema": "name",
    "sandtable_engine:load_domain": "path",
    "sandtable_engine:run": "domain agent user",
    "sandtable_engine:arun": "domain agent user",
    "sandtable_engine:World.get": "self table key",
    "sandtable_engine:World.list": "self table where",
    "sandtable_engine:World.keys": "self table",
    "sandtable_engine:World.create": "self table values key",
    "sandtable_engine:World.update": "self table key changes",
    "sandtable_engine:World.replace": "self table key row",
    "sandtable_engine:World.delete": "self table key",
    "sandtable_engine:TrialHandle.say": "self text",
    "sandtable_adapters.taubench:import_tau_bench": "results data out",
}

ERRORS = [
    "sandtable_spec:InputError",
    "sandtable_engine:RunStopped",
    "sandtable_engine.runs:RegradeRefused",
]

ENTRY_POINTS = {
    "sandtable.adapters": "bedrock claude http human litellm noop openai python reference scripted",
    "pytest11": "sandtable",
    "console_scripts": "sandtable",
}

EXTRAS = {"sandtable-adapters": "anthropic boto3 dask litellm mcp openai", "sandtable-cli": "dask"}


@pytest.mark.parametrize("module", NAMES)
def test_the_module_has_its_names(module):
    imported = import_module(module)
    assert [name for name in NAMES[module].split() if not hasattr(imported, name)] == []


@pytest.mark.parametrize("function", LEADING_PARAMETERS)
def test_the_parameters_keep_their_names_and_their_order(function):
    shown = LEADING_PARAMETERS[function].split()
    parameters = inspect.signature(resolve_name(function)).parameters
    assert list(parameters)[: len(shown)] == shown
    assert {parameters[name].kind for name in shown} == {inspect.Parameter.POSITIONAL_OR_KEYWORD}


@pytest.mark.parametrize("error", ERRORS)
def test_one_class_catches_each_error(error):
    assert issubclass(resolve_name(error), resolve_name("sandtable_spec:SandtableError"))


@pytest.mark.parametrize("group", ENTRY_POINTS)
def test_the_entry_points_load(group):
    installed = entry_points(group=group)
    for name in ENTRY_POINTS[group].split():
        assert installed[name].load()


@pytest.mark.parametrize("wheel", EXTRAS)
def test_the_wheel_has_its_extras(wheel):
    assert set(EXTRAS[wheel].split()) <= set(metadata(wheel).get_all("Provides-Extra"))
