"""A message names a setting as its reader gave it: a keyword in Python, a flag on the command line."""

import ast
import re
from pathlib import Path

import pytest

from sandtable_engine import check_gates, run
from sandtable_engine.players import Options, resolve_agent
from sandtable_spec import SandtableError
from sandtable_spec.domain import parse_domain
from sandtable_spec.settings import setting, settings_as_flags
from support.domains import shop, write_domain

PACKAGES = Path(__file__).parents[2] / "packages"
LIBRARY_FILES = [
    file
    for package in ("spec", "engine", "adapters", "report")
    for file in sorted(PACKAGES.glob(f"sandtable-{package}/src/sandtable_{package}/**/*.py"))
    # The second names the flags of model servers.
    if file.parts[-2:] not in [("sandtable_spec", "settings.py"), ("sandtable_spec", "unparsed_calls.py")]
]
FLAG = re.compile(r"(?<![\w-])--[a-z]{2,}|(?<=[ `])-[a-z]\b(?!-)")
# A whole command can be typed by anyone, whichever way they called us.
WHOLE_COMMAND = re.compile(r"`sandtable [^`]*`")
PROGRAMS = ("git", "sandtable")


def messages(tree):
    """The strings in a module, less its docstrings, its schemas' descriptions and other programs' arguments."""
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            skipped.add(node.value)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("Field", "_git"):
            skipped.update(ast.walk(node))
        elif isinstance(node, ast.List) and node.elts and getattr(node.elts[0], "value", None) in PROGRAMS:
            skipped.update(node.elts)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node


def calls_made_at_import(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Call):
            yield child
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield from calls_made_at_import(child)


@pytest.mark.slow
def test_only_the_cli_spells_out_a_flag():
    assert len(LIBRARY_FILES) > 100
    found = []
    for file in LIBRARY_FILES:
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in messages(tree):
            if FLAG.search(WHOLE_COMMAND.sub("", node.value)):
                found.append(f"{file.name}:{node.lineno}: use setting() in {node.value!r}")
        for call in calls_made_at_import(tree):
            if ast.unparse(call.func) == "setting":
                found.append(f"{file.name}:{call.lineno}: at import, setting() cannot know who will read it")
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("arguments", "keyword", "flag"),
    [
        (["max_cost"], "`max_cost`", "--max-cost"),
        (["max_cost", 1.0], "`max_cost=1`", "--max-cost 1"),
        (["max_cost", 0], "`max_cost=0`", "--max-cost 0"),
        (["user", "scripted"], '`user="scripted"`', "--user scripted"),
        (["resume", True], "`resume=True`", "--resume"),
        (["resume", False], "`resume=False`", "--no-resume"),
        (["user.base_url"], "`base_url`", "--user-base-url"),
        (["out"], "`out`", "-o"),
    ],
)
def test_setting_is_a_flag_only_while_a_command_runs(arguments, keyword, flag):
    with settings_as_flags({"out": "-o"}):
        assert setting(*arguments) == flag
    assert setting(*arguments) == keyword


def test_one_refusal_names_a_flag_to_the_command_and_a_keyword_to_python(cli):
    domain = write_domain("shop", shop())
    run(domain, "reference", out="run")
    refused = cli("run", domain, "-a", "reference", "-u", "scripted", "-o", "run", "--resume", "--max-tool-rounds", 3)
    assert "--max-tool-rounds was 16" in refused.err and "another -o." in refused.err
    with pytest.raises(SandtableError, match=r"(?s)`max_tool_rounds` was 16.*another `out`\."):
        run(domain, "reference", out="run", resume=True, max_tool_rounds=3)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: run(parse_domain(shop()), "reference", k=10**9, save=False),
        lambda: run(parse_domain(shop()), "openai:unpriced", max_cost=1, save=False),
        lambda: run(parse_domain(shop()), "reference", "openai:has-no-key", save=False),
        lambda: resolve_agent("reference", Options(effort="high")),
        lambda: resolve_agent("http://127.0.0.1:1", Options(headers=["no colon"])),
    ],
)
def test_error_in_python_names_a_keyword(mistake):
    with pytest.raises(SandtableError, match=r'`\w+(="\w+")?`') as raised:
        mistake()
    assert not FLAG.search(str(raised.value))


def test_gate_in_python_names_its_keyword():
    gates = check_gates(run(parse_domain(shop()), "noop", save=False), fail_under=0.9)
    assert gates.gates[-1].detail.endswith("is below `fail_under` 90%")
