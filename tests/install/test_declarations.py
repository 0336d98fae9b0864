"""What the wheels say of themselves. Nothing here builds or installs; test_installs.py does that."""

import ast
import re
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sandtable_spec import __version__
from support.needs import ROOT
from support.wheels import WHEELS, project, wheel_folder

FOR_LITELLM = {"google-auth"}  # it imports this for Vertex AI, but declares only a far larger extra
each_wheel = pytest.mark.parametrize("wheel", WHEELS)


def requirements(wheel):
    declared = project(wheel_folder(wheel))
    groups = (declared["dependencies"], *declared.get("optional-dependencies", {}).values())
    return [Requirement(line) for group in groups for line in group]


def imports(wheel):
    for file in (wheel_folder(wheel) / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


@pytest.fixture(scope="module")
def providers():
    """The distributions behind each module. Of several that share a namespace, its namesake is first."""
    return {module: sorted(names, key=len) for module, names in packages_distributions().items()}


@each_wheel
def test_a_wheel_declares_exactly_what_it_imports(wheel, providers):
    own = {package.name for package in (wheel_folder(wheel) / "src").iterdir()}
    modules = {name.partition(".")[0] for name in imports(wheel)} - own - sys.stdlib_module_names
    imported = {canonicalize_name(providers.get(module, [module])[0]) for module in modules}
    assert imported == {requirement.name for requirement in requirements(wheel)} - FOR_LITELLM


@each_wheel
def test_siblings_are_pinned_to_the_one_version_and_others_have_a_floor(wheel):
    assert project(wheel_folder(wheel))["version"] == project(ROOT)["version"] == __version__
    for requirement in requirements(wheel):
        if requirement.name.startswith("sandtable-"):
            assert requirement.specifier == f"=={__version__}"
        else:
            operators = sorted(bound.operator for bound in requirement.specifier)
            assert operators in ([">="], ["<", ">="]), "scripts/floors.py reads only these"


def test_the_light_install_requires_what_the_command_does_but_for_the_extras():
    def named(lines):
        # hatchling fills in the braces.
        return {each.name: each for each in (Requirement(line.partition(" @ ")[0]) for line in lines)}

    usual = named(project(wheel_folder("cli"))["dependencies"])
    light = named(project(ROOT / "light")["dependencies"])
    assert light.keys() == usual.keys()
    assert light["typer"] == usual["typer"]
    assert not any(each.extras for each in light.values())


def test_a_library_whose_internals_we_use_is_capped():
    capped = {each.name for each in requirements("adapters") if "<" in str(each.specifier)}
    assert capped >= {"botocore", "langchain-core", "langgraph", "litellm", "mcp", "openai-agents", "pydantic-ai-slim"}


@each_wheel
def test_a_wheels_licence_is_the_projects(wheel):
    assert (wheel_folder(wheel) / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_the_lock_names_only_the_public_index_and_our_own_folders():
    lock = (ROOT / "uv.lock").read_text(encoding="utf-8")
    assert len(set(re.findall(r"\w+://[^/\"]*", lock))) == 2, "one host for the index, and one for its files"
    assert set(re.findall(r'registry = "\w+://[^/]+(.*?)"', lock)) == {"/simple"}
    places = set(re.findall(r'\b(?:editable|directory|path|virtual|git) = "(.*?)"', lock))
    assert places == {".", *(f"packages/sandtable-{wheel}" for wheel in WHEELS)}


def test_nothing_tells_a_user_to_fetch_our_names_from_an_index():
    """They are on none, so the command would find nothing, or a stranger's package. The README warns of that."""
    by_name = re.compile(r"(?:pipx? install|uv add|uv tool install) [\"']?sandtable[\w\[\],-]*+(?! @|` fetches)")
    patterns = ("README.md", "docs/*.md", "packages/*/README.md", "packages/*/src/**/*.py", "examples/**/*.py")
    files = [file for pattern in patterns for file in ROOT.glob(pattern)]
    assert [file for file in files if by_name.search(file.read_text(encoding="utf-8"))] == []
