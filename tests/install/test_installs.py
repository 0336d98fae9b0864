"""Build the wheels, install them as strangers would, and use them outside the checkout: `tox -e installs`."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from sandtable_spec import __version__
from support.needs import ROOT
from support.pages import blocks, follow
from support.wheels import WHEELS, wheel_folder

pytestmark = pytest.mark.installs

UV = [sys.executable, "-m", "uv", "--quiet"]
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
NEEDS = {"spec": [], "engine": ["spec"], "adapters": ["spec", "engine"], "report": ["spec"], "cli": WHEELS[:-1]}
SDKS = {"anthropic", "boto3", "distributed", "litellm", "mcp", "openai"}
LEFTOVERS = (
    "examples/freight/__pycache__/agents.cpython-311.pyc",
    "examples/freight/.sandtable/runs/1/summary.md",
    "examples/freight/runs/now/results.json",
    "examples/freight/runs/now/report.html",
)


def outside_variables():
    return {name: value for name, value in os.environ.items() if not re.match("GIT_|PYTHONPATH|VIRTUAL_ENV", name)}


def call(*command, cwd=None, code=0, **variables):
    """What it printed."""
    variables = outside_variables() | {name: str(value) for name, value in variables.items()}
    done = subprocess.run([*map(str, command)], cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


class Environment:
    """An empty virtual environment, and an empty folder to work in."""

    def __init__(self, folder):
        self.prefix, self.folder = folder / "venv", folder / "work"
        self.scripts = self.prefix / SCRIPTS
        self.folder.mkdir()
        call(sys.executable, "-m", "venv", "--without-pip", self.prefix)

    def install(self, *requirements, cwd=None):
        call(*UV, "pip", "install", "--python", self.prefix, *requirements, cwd=cwd or self.folder)

    def pip(self, *requirements, cwd=None):
        self.run("python -m ensurepip")
        call(self.scripts / "python", "-m", "pip", "install", "--no-compile", *requirements, cwd=cwd or self.folder)

    def installed(self):
        listed = json.loads(call(*UV[:-1], "pip", "list", "--python", self.prefix, "--format=json").splitlines()[0])
        return {each["name"] for each in listed}

    def run(self, line, code=0):
        program, *arguments = shlex.split(line)
        return call(self.scripts / program, *arguments, cwd=self.folder, code=code)

    def python(self, source, code=0):
        return call(self.scripts / "python", "-c", source, cwd=self.folder, code=code)


@pytest.fixture
def environment(tmp_path):
    environment = Environment(tmp_path)
    yield environment
    shutil.rmtree(environment.prefix)


@pytest.fixture(scope="module")
def files():
    """Those that a commit made now would hold."""
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def repository(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "--all"], ["commit", "--message", "The working tree"]):
        call(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def clone(repository, tmp_path_factory):
    """Checked out with git's settings for Windows, and with what running the examples leaves behind."""
    folder = tmp_path_factory.mktemp("clone") / "with a space"
    call("git", "clone", "--config=core.symlinks=false", "--config=core.autocrlf=true", repository, folder)
    for name in LEFTOVERS:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("left over")
    return folder


@pytest.fixture(scope="module")
def wheels(clone, tmp_path_factory):
    """Each is built from its sdist, which lies beside it."""
    dist = tmp_path_factory.mktemp("dist")
    call(*UV, "build", "--all-packages", "--out-dir", dist, cwd=clone)
    return {wheel: dist / f"sandtable_{wheel}-{__version__}-py3-none-any.whl" for wheel in WHEELS}


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/RECORD")}


def readme_blocks(wheel, language):
    return [block.text for block in blocks(f"packages/sandtable-{wheel}/README.md", language)]


@pytest.mark.parametrize("wheel", WHEELS)
def test_a_wheel_holds_its_files_and_no_others(wheel, wheels, files):
    held, source = contents(wheels[wheel]), f"packages/sandtable-{wheel}/src/"
    wanted = {name.removeprefix(source) for name in files if name.startswith(source)}
    if bundled := {"cli": ("examples/", "plugin/skills/"), "adapters": "prices/"}.get(wheel):
        wanted |= {f"sandtable_{wheel}/bundled/{name}" for name in files if name.startswith(bundled)}
    assert {name for name in held if ".dist-info/" not in name} == wanted
    assert f"sandtable_{wheel}/py.typed" in held
    about = f"sandtable_{wheel}-{__version__}.dist-info"
    assert held[f"{about}/licenses/LICENSE"] == (ROOT / "LICENSE").read_bytes()
    assert f"\n# sandtable-{wheel}\n" in held[f"{about}/METADATA"].decode()
    with tarfile.open(wheels[wheel].with_name(f"sandtable_{wheel}-{__version__}.tar.gz")) as sdist:
        assert [name for name in sdist.getnames() if re.search("__pycache__|/runs/(now|1)/", name)] == []


@pytest.mark.parametrize("wheel", WHEELS)
def test_a_wheel_from_the_clone_equals_the_one_from_its_sdist(wheel, wheels, clone, tmp_path):
    call(*UV, "build", "--wheel", "--package", f"sandtable-{wheel}", "--out-dir", tmp_path, cwd=clone)
    assert contents(tmp_path / wheels[wheel].name) == contents(wheels[wheel])


def use_the_command(environment):
    assert environment.run("sandtable --version") == f"{__version__}\n"
    environment.run("sandtable run examples/freight -a scripted:careful -u scripted --fail-under 100 -o careful")
    assert (environment.folder / "careful/report.html").exists()
    assert "Rough cost: $" in environment.run("sandtable run examples/freight -a claude -u claude --dry-run")
    assert "3 skills" in environment.run("sandtable init --skills skills")
    for line in readme_blocks("cli", "sh")[1].splitlines():
        environment.run(line)
    assert len(list(environment.folder.glob(".sandtable/runs/*/report.html"))) == 3


def take_the_three_ways_in(environment):
    """Follow each page with the installed command, in an empty folder."""

    def cli(*arguments):
        command = [environment.scripts / "sandtable", *arguments]
        done = subprocess.run(command, env=outside_variables(), capture_output=True, encoding="utf-8")
        return SimpleNamespace(code=done.returncode, out=done.stdout, err=done.stderr)

    environment.install("pydantic-ai-slim")
    for page in ("tutorial", "own-agent", "grading-recordings"):
        folder = environment.folder / page
        folder.mkdir()
        with contextlib.chdir(folder):
            follow(f"docs/{page}.md", cli)
        assert "<failure" in (folder / "junit.xml").read_text(encoding="utf-8")
    environment.run("sandtable init --example vapi -o vapi")
    environment.run("sandtable import vapi vapi/export -o voice")


def play_on_dask(environment):
    environment.python("""if True:
        from distributed import LocalCluster
        from sandtable_cli.main import execute
        local = {"protocol": "tcp://", "host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False}}
        local |= {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=1, **local) as cluster:
            line = "run examples/minimal -a reference -u scripted --fail-under 100 --scheduler"
            assert execute([*line.split(), cluster.scheduler_address]) == 0
    """)


def follow_advice(environment, message, cwd=None):
    environment.pip(*shlex.split(message.rpartition("pip install")[2]), cwd=cwd)


def test_the_command_works_from_the_wheels_and_says_how_to_add_dask(environment, wheels):
    environment.install(*wheels.values())
    use_the_command(environment)
    take_the_three_ways_in(environment)
    refusal = environment.run("sandtable run shop -a reference -u scripted --scheduler tcp://127.0.0.1:1", code=2)
    follow_advice(environment, refusal)
    play_on_dask(environment)


def test_the_command_works_from_a_git_url_with_pip(environment, repository):
    # Beside a name, pip 23 wants a host in the URL.
    environment.pip(f"sandtable-workspace[dask] @ git+{repository.as_uri().replace('://', '://localhost')}")
    use_the_command(environment)
    play_on_dask(environment)


def test_the_command_works_from_a_git_url_with_uv(environment, repository):
    environment.install(f"git+{repository.as_uri()}")
    assert SDKS - environment.installed() == {"distributed"}
    use_the_command(environment)
    take_the_three_ways_in(environment)


@pytest.mark.parametrize("installer", ["pip", "install"], ids=["pip", "uv"])
@pytest.mark.parametrize("source", ["clone", "git"])
def test_the_light_install_has_no_sdk_and_says_how_to_add_one(installer, source, environment, repository, clone):
    requirement = clone / "light" if source == "clone" else f"git+{repository.as_uri()}#subdirectory=light"
    getattr(environment, installer)(requirement)
    assert not SDKS & environment.installed()
    environment.run("sandtable run examples/minimal -a reference -u scripted --fail-under 100")
    for line in ("run examples/minimal -a openai:any -u scripted", "serve examples/minimal --port 0"):
        said = environment.run(f"sandtable {line}", code=2)
        assert "pip install" in said
        assert "Traceback" not in said


def test_the_command_works_as_a_uv_tool(environment, repository):
    environment.scripts = environment.prefix / "commands"
    places = {"UV_TOOL_DIR": environment.prefix / "tools", "UV_TOOL_BIN_DIR": environment.scripts}
    source = f"git+{repository.as_uri()}"
    call(*UV, "tool", "install", "--python", sys.executable, source, cwd=environment.folder, **places)
    use_the_command(environment)


@pytest.mark.parametrize("wheel", WHEELS[:-1])
def test_a_librarys_readme_works_with_only_what_it_declares(wheel, environment, wheels):
    named = [Path(word).name.removeprefix("sandtable-") for word in readme_blocks(wheel, "sh")[0].split()[2:]]
    assert named == [*NEEDS[wheel], wheel]
    environment.install(*(wheels[name] for name in named))
    installed = environment.installed()
    assert {name for name in installed if "sandtable" in name or name in SDKS} == {f"sandtable-{n}" for n in named}
    shutil.copytree(ROOT / "examples", environment.folder / "examples")
    if wheel == "report":
        shutil.copytree(ROOT / "tests/formats/v1/run", environment.folder / "runs/first")
    assert environment.python(readme_blocks(wheel, "python")[0]) == "".join(readme_blocks(wheel, "text"))
    if wheel == "report":
        assert "<testsuite" in (environment.folder / "junit.xml").read_text(encoding="utf-8")
    rooms = (wheel_folder(wheel) / f"src/sandtable_{wheel}").glob("*/__init__.py")
    names = [room.parent.name for room in rooms if room.parent.name != "server"]  # which needs the mcp extra
    environment.python("\n".join(f"import sandtable_{wheel}.{name}" for name in names))


def test_the_spec_alone_says_what_is_wrong_with_a_domain(environment, wheels):
    environment.install(wheels["spec"])
    text = (ROOT / "examples/minimal/sandtable.yaml").read_text(encoding="utf-8")
    (environment.folder / "sandtable.yaml").write_text(text.replace("get: orders", "get: ordrs"), encoding="utf-8")
    said = environment.python("import sandtable_spec; sandtable_spec.load_domain('.')", code=1)
    assert re.search(r'InputError: .*sandtable.yaml:\d+: .*\n.*Did you mean "orders"', said)


ACME = """
[project]
name = "acme"
version = "1"
dependencies = ["sandtable-engine"]
entry-points."sandtable.adapters".acme = "acme:adapter"

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
ACME_MODULE = """
from sandtable_engine.players import python_agent

class Parrot:
    def __init__(self, word):
        self.word = word

    def reply(self, message):
        return self.word

def adapter(name, options):
    return python_agent(lambda trial: Parrot(name), f"acme:{name}")
"""
PLAY = f"import sandtable_engine; results = sandtable_engine.run({str(ROOT / 'examples/minimal')!r}, %r)\n"


def test_an_adapter_that_needs_only_the_engine_is_found_by_its_entry_point(environment, wheels, tmp_path):
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/pyproject.toml").write_text(ACME)
    (tmp_path / "acme/acme.py").write_text(ACME_MODULE)
    environment.install(wheels["spec"], wheels["engine"], tmp_path / "acme")
    said = environment.python(PLAY % "acme:polly" + "print(results.agent, next(results.trials()).events[1].text)")
    assert said == "acme:polly polly\n"


def test_each_piece_of_advice_leads_from_the_engine_alone_to_a_model(environment, wheels, clone):
    environment.install(wheels["spec"], wheels["engine"])
    follow_advice(environment, environment.python(PLAY % "claude", code=1), cwd=clone)
    follow_advice(environment, environment.python(PLAY % "claude", code=1))
    assert "ANTHROPIC_API_KEY" in environment.python(PLAY % "claude", code=1).rpartition("Error: ")[2]
