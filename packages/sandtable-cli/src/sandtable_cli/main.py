"""The `sandtable` program: finds the command, runs it, and turns its ending into an exit code."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from sandtable_cli.console import notice
from sandtable_spec import SandtableError, __version__

# In the order that `--help` lists them.
COMMANDS = (
    *("demo", "init", "import", "review", "validate", "lint", "mutate", "schema"),
    *("run", "serve", "leaderboard", "show", "report", "compare", "regrade", "grade", "merge"),
    *("judge", "label", "calibrate"),
)
_OPEN_FILES = 10_240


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

    Example: sandtable demo
    """


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    # Plain help, because importing rich to draw boxes would double the start-up time.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    for name in names:
        module = import_module(f"sandtable_cli.commands.{'import_' if name == 'import' else name}")
        app.command(name, short_help=module.command.__doc__.partition("\n")[0])(module.command)
    return app


def _with_port_flag(arguments: Sequence[str]) -> list[str]:
    """`--serve 5000` means `--serve --port 5000`. typer has no flag whose value is optional."""
    spelled: list[str] = []
    for argument in arguments:
        if argument.startswith("--serve="):
            spelled += ["--serve", "--port", argument.removeprefix("--serve=")]
        else:
            spelled += ["--port", argument] if spelled[-1:] == ["--serve"] and argument.isdigit() else [argument]
    return spelled


def execute(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    named = [name for name in COMMANDS if [name] == list(arguments[:1])]
    program = typer.main.get_command(build_app(named or COMMANDS))
    try:
        program.main(_with_port_flag(arguments), prog_name="sandtable", obj=list(arguments))
    except SystemExit as ending:
        # typer answers a closed pipe with 1, which here would mean that a gate failed.
        return 141 if isinstance(ending.__context__, BrokenPipeError) else int(ending.code or 0)
    except SandtableError as error:
        notice(str(error))
    except OSError as error:
        notice(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception:
        # Our own bug. Python would exit 1, which CI would take for a failed gate.
        sys.excepthook(*sys.exc_info())
    return 2


def _make_room() -> None:
    """Settings that only a program, not a library, may change for its whole process."""
    # Trials and domains are many small objects with few cycles, and collecting after each 700 is wasted time.
    gc.set_threshold(200_000)
    if sys.platform != "win32":
        import resource

        # Each trial under way holds sockets, and macOS allows 256 open files until asked for more.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES), hard)
            )


def main() -> None:
    _make_room()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    code = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        code = 141
    if code == 141:
        # Python flushes once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(code)
