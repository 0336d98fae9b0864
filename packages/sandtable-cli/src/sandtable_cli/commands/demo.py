"""`sandtable demo`."""

import sys
from typing import Annotated

import typer
from typer import Option

from sandtable_cli.console import say
from sandtable_cli.provider_options import ProviderOptions, takes_reach


@takes_reach
def command(
    *,
    no_open: Annotated[bool, Option("--no-open", help="Do not open the report in a browser.")] = False,
    live: Annotated[bool, Option("--live", help="Have Claude play both sides. This costs money.")] = False,
    trials: Annotated[int, Option("-k", "--trials", min=1, metavar="N", help="Trials of each task.")] = 2,
    agent_model: Annotated[str | None, Option(help="With --live: the agent's Claude model.")] = None,
    user_model: Annotated[str | None, Option(help="With --live: the caller's Claude model.")] = None,
    reach: ProviderOptions,
) -> None:
    """Rehearse a careless and a careful agent on a freight desk, offline.

    Example: sandtable demo --no-open
    """
    from sandtable_cli.locate import BUNDLED_EXAMPLES
    from sandtable_cli.rehearsal import RunCommand
    from sandtable_cli.saving import all_prices
    from sandtable_engine.players import resolve_agent, resolve_caller
    from sandtable_engine.runs import Plan, RunConfig
    from sandtable_spec import SandtableError, load_domain

    if (agent_model or user_model) and not live:
        raise SandtableError("--agent-model and --user-model go with --live.")
    domain = load_domain((BUNDLED_EXAMPLES / "freight").resolve())
    both_sides = reach.options(domain_folder=domain.folder)
    settings = RunConfig(k=trials, prices=all_prices())
    may_open = sys.stdout.isatty() and not no_open

    def plan(agent: str, user: str) -> Plan:
        return Plan(domain, resolve_agent(agent, both_sides), resolve_caller(user, both_sides), settings)

    if live:
        agent, user = (f"claude:{model}" if model else "claude" for model in (agent_model, user_model))
        as_run = ["run", str(domain.folder), "-a", agent, "-u", user, "-k", str(trials), *reach.as_flags()]
        raise typer.Exit(RunCommand(open_report=may_open, command_line=as_run).play(plan(agent, user)))

    for name, introduction in (
        ("naive", "First, an agent that cuts corners."),
        ("careful", "Now one that follows the policy."),
    ):
        say(f"{introduction}\n")
        rehearsal = RunCommand(gated=False, brief=True, open_report=may_open and name == "naive")
        if code := rehearsal.play(plan(f"scripted:{name}", "scripted")):
            raise typer.Exit(code)
        say()
    say("Next, start a domain of your own: sandtable init --example minimal")
