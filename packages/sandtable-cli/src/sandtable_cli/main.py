"""The `sandtable` program: finds the command, runs it, and turns its ending into an exit code."""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from sandtable_cli.flag_groups import expand_groups
from sandtable_cli.output.console import notice
from sandtable_spec import SandtableError, __version__
from sandtable_spec.settings import settings_as_flags
from sandtable_spec.start_folder import paths_fixed

# In the order that `--help` lists them.
COMMANDS = (
    *("demo", "init", "import", "review", "validate", "lint", "mutate", "expand", "schema"),
    *("doctor", "run", "serve", "leaderboard", "show", "report", "history", "compare", "regrade", "grade"),
    *("add-task", "merge", "judge", "label", "calibrate"),
)
# The settings that messages name whose flag is not simply their name with dashes.
_IRREGULAR_FLAGS = {
    "out": "-o",
    "k": "-k",
    "domain": "-d",
    "headers": "--header",
    "floors": "--floor",
    "start_from": "--from",
}
_OPEN_FILES = 10_240
_CLOSED_PIPE = 141
_SECONDS_FOR_THREADS = 2


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Rehearse an AI agent against simulated callers, and grade what it did.

    A domain is a folder that describes your records, tools, rules and tasks. A trial is one graded conversation on one
    task, and a run is a set of trials. To see one, start with the example.

    Example: sandtable demo
    """


def build_app(names: Sequence[str] = COMMANDS, *, only_to_list: bool = False) -> typer.Typer:
    """The typer program, with the named commands. To list them it needs none of their flags, which saves time."""
    # Plain help, because importing rich to draw boxes would double the start-up time.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in names:
        module = f"{name}_" if iskeyword(name) else name.replace("-", "_")
        command = import_module(f"sandtable_cli.commands.{module}").command
        summary = command.__doc__.partition("\n")[0]
        register = app.command(name, short_help=summary)
        if only_to_list:
            register(lambda: None)
        else:
            register(expand_groups(command))
    return app


def _with_port_flag(arguments: Sequence[str]) -> list[str]:
    """`--serve 5000` means `--serve --port 5000`. typer has no flag whose value is optional."""
    spelled: list[str] = []
    for argument in arguments:
        if argument.startswith("--serve="):
            spelled += ["--serve", "--port", argument.removeprefix("--serve=")]
        elif spelled[-1:] == ["--serve"] and argument.isdigit():
            spelled += ["--port", argument]
        else:
            spelled.append(argument)
    return spelled


def execute(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    if arguments and arguments[0] in COMMANDS:
        app = build_app([arguments[0]])  # building the others would only slow the start
    else:
        app = build_app(only_to_list=set(arguments) <= {"-h", "--help", "--version"})
    program = typer.main.get_command(app)
    try:
        with settings_as_flags(_IRREGULAR_FLAGS), paths_fixed():
            program.main(_with_port_flag(arguments), prog_name="sandtable", obj=list(arguments))
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):
            return _CLOSED_PIPE  # typer's own answer is 1, which here would mean that a gate failed
        return int(ending.code or 0)
    except SandtableError as error:
        notice(str(error))
    except OSError as error:
        if error.filename:
            notice(f"{error.filename}: {error.strerror}")
        else:
            notice(str(error))
    except KeyboardInterrupt:
        return 130
    except BaseException:
        # Our own bug, or a handler's. Python would exit 1, which CI would take for a failed gate.
        sys.excepthook(*sys.exc_info())
    return 2


def _tune_process() -> None:
    """Change the settings that only a program, not a library, may change for its whole process."""
    # Trials and domains are many small objects with few cycles, and collecting after each 700 is wasted time.
    gc.set_threshold(200_000)
    if sys.platform != "win32":
        import resource

        # Each trial under way holds sockets, and macOS allows 256 open files until asked for more.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES
        if hard > 0:  # it is negative where there is no limit
            wanted = min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def main() -> None:
    """Run the program on the process's own arguments, and exit."""
    _tune_process()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    code = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        code = _CLOSED_PIPE
    if code == _CLOSED_PIPE:
        # Python flushes once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    last_resort = threading.Timer(_SECONDS_FOR_THREADS, _leave_stuck_threads, [code])
    last_resort.daemon = True
    last_resort.start()
    atexit.register(last_resort.cancel)  # which runs only once every thread has ended
    sys.exit(code)


def _leave_stuck_threads(code: int) -> None:
    """Python does not exit while an agent's thread runs, and one that timed out may never end."""
    atexit._run_exitfuncs()
    os._exit(code)
