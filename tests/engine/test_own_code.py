"""The hash of a user's code covers their own modules, however they are imported, and nothing else."""

import pytest

from sandtable_engine.own_code import code_hash


def write(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.encode())


@pytest.mark.parametrize(
    ("source", "others", "edited"),
    [
        pytest.param("import brain", {}, "app/brain.py", id="beside"),
        pytest.param("import brain", {"app/brain.py": "import agent, deep"}, "app/deep.py", id="indirect-and-circular"),
        pytest.param("def reply():\n    from brain import think", {}, "app/brain.py", id="inside-a-function"),
        pytest.param("from kit.a import b", {"app/kit/a/b.py": ""}, "app/kit/__init__.py", id="package-on-the-way"),
        pytest.param("from kit import b", {}, "app/kit/b.py", id="package-with-no-init"),
        pytest.param("import kit.a.b", {"app/kit/a/b.py": "from .. import c"}, "app/kit/c.py", id="relative"),
        pytest.param("from kit import *", {"app/kit/__init__.py": "__all__ = ['b']"}, "app/kit/b.py", id="star"),
        pytest.param("from app import brain", {"app/__init__.py": ""}, "app/brain.py", id="its-own-package"),
        pytest.param("importlib.import_module('brain')", {}, "app/brain.py", id="by-name"),
        pytest.param("import_module(f'kit.{name}')", {}, "app/kit/b.py", id="by-part-of-a-name"),
        pytest.param("__import__(name)", {}, "app/brain.py", id="by-any-name"),
        pytest.param("runpy.run_path(HERE / 'lib' / 'b.py')", {}, "app/lib/b.py", id="by-path"),
        pytest.param("def f():\n    sys.path.append(UP / 'lib')\n    import b", {}, "lib/b.py", id="added-to-the-path"),
        pytest.param("import far_brain", {}, "on-the-path/far_brain.py", id="elsewhere-on-the-path"),
        pytest.param("(Path(__file__).parent / 'prompt.md').read_text()", {}, "app/prompt.md", id="prompt"),
        pytest.param(
            "D = HERE / 'p'\nF = D / 'a.txt'\nopen(F, encoding='ascii')", {}, "app/p/a.txt", id="named-prompt"
        ),
    ],
)
def test_edit_to_an_imported_module_changes_the_hash(tmp_path, monkeypatch, source, others, edited):
    write(tmp_path, {"app/agent.py": source, edited: "LIMIT = 1", **others})
    monkeypatch.syspath_prepend(tmp_path / "on-the-path")
    before = code_hash(tmp_path / "app/agent.py")
    write(tmp_path, {edited: "LIMIT = 2"})
    assert code_hash(tmp_path / "app/agent.py") != before


@pytest.mark.parametrize(
    "edited", ["app/unused.py", "app/kit/unused.py", "app/calls.txt", "app/count.json", "site-packages/some_library.py"]
)
def test_installed_libraries_unused_modules_and_logs_are_left_out(tmp_path, monkeypatch, edited):
    source = "import json, some_library, kit.used, not_there, sandtable_engine\n"
    source += "open('calls.txt', 'a')\nCOUNT = Path('count.json')\nCOUNT.write_text(COUNT.read_text() + '1')"
    write(tmp_path, {"app/agent.py": source, "app/kit/used.py": "this is not Python", edited: "LIMIT = 1"})
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    before = code_hash(tmp_path / "app/agent.py")
    write(tmp_path, {edited: "LIMIT = 2"})
    assert code_hash(tmp_path / "app/agent.py") == before


def test_another_checkout_with_other_line_ends_has_the_same_hash(tmp_path):
    write(tmp_path, {"a/agent.py": "import brain\n", "a/brain.py": "LIMIT = 1\n"})
    write(tmp_path, {"b/agent.py": "import brain\r\n", "b/brain.py": "\ufeffLIMIT = 1\r\n"})
    assert code_hash(tmp_path / "a/agent.py") == code_hash(tmp_path / "b/agent.py")
