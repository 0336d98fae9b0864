"""`sandtable run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.console import notice, stdout_reserved
from sandtable_cli.provider_options import ProviderOptions, takes_reach
from sandtable_spec import SandtableError

_AGENT_HELP = (
    "claude[:model], bedrock:<id>, openai:<model>, litellm:<model>, a URL, agent.py[:Name], package.module:Name, "
    "scripted:<name>, noop or reference."
)


def _keep_stray_words(context: typer.Context, headers: list[str] | None) -> list[str] | None:
    """Unquoted, a header's value is a stray word, which typer would repeat in its error. The command refuses it."""
    context.allow_extra_args = bool(headers)
    return headers


@takes_reach
def command(
    *,
    context: typer.Context,
    domain: options.DomainArgument,
    agent: Annotated[str, Option("-a", "--agent", help=_AGENT_HELP)] = "claude",
    user: Annotated[str, Option("-u", "--user", help="The caller: a model, scripted or human.")] = "claude",
    trials: Annotated[int, Option("-k", "--trials", min=1, metavar="N", help="Trials of each task.")] = 1,
    concurrency: Annotated[
        int | None, Option("-c", "--concurrency", min=1, metavar="N", help="Trials at once: 4, or 1 with --serve.")
    ] = None,
    tasks: options.Tasks = None,
    tag: Annotated[
        list[str] | None, Option(metavar="TAGS", help="Only tasks with one of these tags; comma-separated or repeated.")
    ] = None,
    out: options.Out = None,
    no_html: options.NoHtml = False,
    open_report: Annotated[bool, Option("--open", help="Open the report in a browser.")] = False,
    fail_under: options.FailUnder = None,
    floor: Annotated[
        list[str] | None, Option(metavar="TAG=PCT", help="Exit 1 if a tag's pass^k is below this.")
    ] = None,
    baseline: Annotated[Path | None, Option(help="Results to compare with.")] = None,
    fail_on_regression: options.FailOnRegression = False,
    junit: options.JunitFile = None,
    markdown: options.MarkdownFile = None,
    as_json: options.AsJson = False,
    resume: Annotated[bool, Option("--resume", help="With -o: play only the missing and the skipped trials.")] = False,
    dry_run: options.DryRun = False,
    max_cost: Annotated[float | None, Option(metavar="USD", min=0, help="Start no trial past this cost.")] = None,
    prices: options.PricesFile = None,
    max_turns: Annotated[
        int | None, Option(min=1, metavar="N", help="Caller turns in a trial, in place of the domain's limit.")
    ] = None,
    max_tool_rounds: Annotated[int, Option(min=1, metavar="N", help="Rounds of tool calls in one turn.")] = 16,
    system_prompt: Annotated[
        Path | None, Option(help="Your prompt for a model agent; may use {{ policy }}, {{ context }} and {{ now }}.")
    ] = None,
    without_policy: Annotated[bool, Option("--without-policy", help="Give a model agent no policy.")] = False,
    effort: Annotated[
        Literal["low", "medium", "high", "xhigh", "max"] | None,
        Option(case_sensitive=False, help="A Claude agent's effort; medium by default."),
    ] = None,
    reach: ProviderOptions,
    user_base_url: options.UserBaseUrl = None,
    user_api_key_env: options.UserApiKeyEnv = None,
    header: Annotated[
        list[str] | None,
        Option(metavar="HEADER", callback=_keep_stray_words, help="'Name: value', sent to an HTTP agent. Repeatable."),
    ] = None,
    timeout: options.Timeout = None,
    agent_version: Annotated[str | None, Option(help="Your agent's version: stored, and matched on resume.")] = None,
    serve: Annotated[bool, Option("--serve", help="Serve each trial's world over REST and MCP.")] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="PORT", help="The port for --serve; 0 picks one.")] = 4010,
    shard: Annotated[str | None, Option(metavar="I/N", help="Play one part of the trials, for merge.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")] = None,
) -> None:
    """Play each task k times and grade it.

    Example: sandtable run examples/freight --agent scripted:careful --user scripted -k 2 --fail-under 90
    """
    from dataclasses import replace

    from sandtable_cli.locate import open_domain
    from sandtable_cli.rehearsal import RunCommand, print_plan
    from sandtable_cli.saving import all_prices
    from sandtable_engine.players import resolve_agent, resolve_caller
    from sandtable_engine.runs import Plan, RunConfig, load_run
    from sandtable_spec.files import read_text

    if context.args or any(each.partition(":")[1:] == (":", "") for each in header or ()):
        cause = "--header has no value, or there are stray words, which may hold a key and so are not shown."
        raise SandtableError(f"{cause}\n  Put each header in quotes: --header 'Name: value'")
    if resume and not out:
        raise SandtableError("--resume needs -o, the folder of the run to go on with.")
    if fail_on_regression and not baseline:
        raise SandtableError("--fail-on-regression needs --baseline, the results to compare with.")
    if serve and scheduler:
        raise SandtableError("--serve works on this machine alone. Leave out --scheduler, or use --shard.")
    rehearsal = RunCommand(
        out=out,
        resume=resume,
        html=not no_html,
        open_report=open_report,
        junit=junit,
        markdown=markdown,
        as_json=as_json,
        fail_under=options.pass_mark(fail_under),
        fail_on_regression=fail_on_regression,
        command_line=context.obj,
    )
    settings = RunConfig(
        k=trials,
        tasks=options.listed("--tasks", tasks),
        tags=options.listed("--tag", tag),
        concurrency=concurrency or (1 if serve else 4),
        max_turns=max_turns,
        max_tool_rounds=max_tool_rounds,
        prices=all_prices(prices),
        max_cost=max_cost,
        floors=options.floors(floor),
        baseline=load_run(baseline) if baseline else None,
        shard=None if shard is None else options.shard(shard),
    )
    loaded = open_domain(domain)
    for_agent = reach.options(
        domain_folder=loaded.folder,
        effort=effort,
        timeout=timeout,
        headers=header or (),
        agent_version=agent_version,
        system_prompt=read_text(system_prompt) if system_prompt else None,
        without_policy=without_policy,
    )
    for_caller = replace(for_agent, base_url=user_base_url, api_key_env=user_api_key_env)
    with stdout_reserved(as_json):
        player = resolve_agent(agent, for_agent)
        if serve:
            from sandtable_adapters.server import served

            player = served(player, loaded, port, on_start=lambda url: notice(f"Serving each trial's world at {url}"))
        plan = Plan(loaded, player, resolve_caller(user, for_caller), settings)
    if dry_run:
        print_plan(plan, as_json=as_json)
        return
    executor = None
    if scheduler:
        from sandtable_adapters.cluster import DaskExecutor, Side

        executor = DaskExecutor(scheduler, Side(agent, for_agent), Side(user, for_caller))
    raise typer.Exit(rehearsal.play(plan, executor))
