"""`sandtable doctor`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.output.console import say_json, stdout_reserved


def command(
    *,
    context: typer.Context,
    agent: Annotated[str, Option("-a", "--agent", help="The agent, named as for run.")] = "claude",
    user: Annotated[str, Option("-u", "--user", help="The caller, named as for run.")] = "claude",
    domain: Annotated[
        Path | None, Option("-d", "--domain", help="Also check the agent with this domain's tools.")
    ] = None,
    prices: options.PricesFile = None,
    timeout: Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="Seconds to wait for one model call; 60 by default.")
    ] = None,
    as_json: options.AsJson = False,
    agent_options: options.AgentOptions,
    provider: options.ProviderOptions,
    caller_options: options.CallerOptions,
) -> None:
    """Check that the agent and the caller work, with a few tiny model calls.

    Exits 1 if a check failed, and 2 if a provider was too busy or too slow to be checked.

    Example: sandtable doctor --agent noop --user scripted
    """
    from sandtable_adapters.doctor import diagnose
    from sandtable_cli.interrupts import run_interruptibly
    from sandtable_cli.locate import all_prices, open_domain
    from sandtable_report.terminal import print_diagnosis

    agent_options.check_headers(stray_words=context.args)
    loaded = open_domain(domain) if domain else None
    folder = loaded.folder if loaded else None
    for_agent = agent_options.applied_to(provider.player_options(domain_folder=folder, timeout=timeout))
    for_caller = caller_options.applied_to(for_agent)
    with stdout_reserved(as_json):
        work = diagnose(agent, user, for_agent, for_caller, prices=all_prices(prices), domain=loaded)
        diagnosis = run_interruptibly(work)
    if as_json:
        say_json(diagnosis.model_dump(mode="json"))
    else:
        print_diagnosis(diagnosis)
    if diagnosis.count("failed"):
        raise typer.Exit(1)
    if not diagnosis.ok:
        raise typer.Exit(2)
