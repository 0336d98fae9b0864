"""`sandtable demo`."""

import sys
from typing import Annotated

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.output.console import say

_CALLER = "claude-haiku-5-5"
_INTRODUCTIONS = {"naive": "First, an agent that cuts corners.", "careful": "Now one that follows the policy."}


def command(
    *,
    no_open: Annotated[bool, Option("--no-open", help="Do not open the report in a browser.")] = False,
    live: Annotated[bool, Option("--live", help="Have Claude play both sides. This costs money.")] = False,
    trials: options.Trials = 2,
    agent_model: Annotated[str | None, Option(help="With --live: the agent's Claude model.")] = None,
    user_model: Annotated[str | None, Option(help=f"With --live: the caller's model; {_CALLER} by default.")] = None,
    provider: options.ProviderOptions,
) -> None:
    """Rehearse a careless and a careful agent on a freight desk, offline.

    Example: sandtable demo --no-open
    """
    from sandtable_cli.locate import BUNDLED_EXAMPLES, all_prices
    from sandtable_cli.output.run import TerminalRun
    from sandtable_engine.players import resolve_agent, resolve_caller
    from sandtable_engine.runs import Plan, RunConfig
    from sandtable_spec import SandtableError, load_domain

    if (agent_model or user_model) and not live:
        raise SandtableError("--agent-model and --user-model go with --live.")
    domain = load_domain((BUNDLED_EXAMPLES / "freight").resolve())
    both_sides = provider.player_options(domain_folder=domain.folder)
    config = RunConfig(k=trials, prices=all_prices())
    may_open = sys.stdout.isatty() and not no_open

    def plan(agent: str, user: str) -> Plan:
        return Plan(domain, resolve_agent(agent, both_sides), resolve_caller(user, both_sides), config)

    if live:
        agent = _claude(agent_model)
        user = _claude(user_model or _CALLER)
        command_line = ["run", str(domain.folder), "-a", agent, "-u", user, "-k", str(trials), *provider.as_flags()]
        run = TerminalRun(output=options.OutputOptions(open_report=may_open), command_line=command_line)
        raise typer.Exit(run.play(plan(agent, user)))

    for name, introduction in _INTRODUCTIONS.items():
        say(f"{introduction}\n")
        output = options.OutputOptions(open_report=may_open and name == "naive")
        run = TerminalRun(output=output, gates=None, brief=True)
        if code := run.play(plan(f"scripted:{name}", "scripted")):
            raise typer.Exit(code)
        say()
    say("Next, start a domain of your own: sandtable init --example minimal")


def _claude(model: str | None) -> str:
    return f"claude:{model}" if model else "claude"
