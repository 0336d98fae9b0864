"""`sandtable run`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.output.console import notice, stdout_reserved
from sandtable_spec import SandtableError

if TYPE_CHECKING:
    from sandtable_engine.runs import RunConfig

_AGENT_HELP = (
    "The agent to test. A model: claude[:model], bedrock:<id>, openai:<model> or litellm:<model>. "
    "Your own: a URL, agent.py[:Name] or package.module:Name. "
    "One that needs no model: scripted:<name>, noop (does nothing) or reference (does what each task says is right)."
)
_CALLER_HELP = "The caller: a model, scripted (says each task's script) or human (you type its lines)."


def command(
    *,
    context: typer.Context,
    domain: options.DomainArgument,
    agent: Annotated[str, Option("-a", "--agent", help=_AGENT_HELP)] = "claude",
    user: Annotated[str, Option("-u", "--user", help=_CALLER_HELP)] = "claude",
    selection: options.SelectionOptions,
    start: options.StartOptions,
    execution: options.ExecutionOptions,
    output: options.OutputOptions,
    ci_files: options.CiFileOptions,
    gates: options.GateOptions,
    judging: options.JudgeOptions,
    limits: options.LimitOptions,
    agent_options: options.AgentOptions,
    provider: options.ProviderOptions,
    caller_options: options.CallerOptions,
) -> None:
    """Play a domain's tasks against an agent, and grade each conversation.

    Exits 1 if a gate fails: a critical task, --fail-under, --floor or --fail-on-regression.
    Exits 2 if a trial could not be graded.

    Example: sandtable run examples/freight --agent scripted:careful --user scripted -k 2 --fail-under 90
    """
    from sandtable_cli.locate import open_domain, print_warnings
    from sandtable_cli.output.judge import RunJudge
    from sandtable_cli.output.run import TerminalRun, print_plan
    from sandtable_engine.players import resolve_agent, resolve_caller
    from sandtable_engine.runs import Plan, RunFolder, StartFrom, load_run

    agent_options.check_headers(stray_words=context.args)
    if execution.resume and not output.out:
        raise SandtableError("--resume needs -o, the folder of the run to go on with.")
    config = _run_config(selection, execution, gates, limits)
    if start.start_from:
        stored = load_run(start.start_from)
        if output.out and stored.run_id == RunFolder(output.out).run_id():
            raise SandtableError("-o is the folder that --from reads, and its run would be replaced. Give another.")
        config = replace(config, start_from=StartFrom(stored, start.trial, start.turn))
    loaded = open_domain(domain)
    if config.failed and execution.resume and output.out and config.failed.run_id == RunFolder(output.out).run_id():
        # The run that is resumed has taken the place of the one whose failures it plays.
        config = replace(config, failed=None, tasks=[task.id for task in config.failed.tasks])
    if config.failed and config.failed.domain == loaded.name and not config.failed.not_passed:
        notice(f"Every task passed in {selection.failed}, so there is nothing to play.")
        return
    for_agent = agent_options.applied_to(provider.player_options(domain_folder=loaded.folder, timeout=limits.timeout))
    for_caller = caller_options.applied_to(for_agent)
    with stdout_reserved(output.as_json):
        player = resolve_agent(agent, for_agent)
        if execution.serve:
            from sandtable_adapters.server import served

            player = served(player, loaded, execution.port, on_start=_announce_server)
        plan = Plan(loaded, player, resolve_caller(user, for_caller), config)
    print_warnings([each for each in plan.compiled.domain.warnings if each not in loaded.warnings])  # a back end's
    judge = RunJudge(judging, provider, output, domain, limits.prices)
    if execution.dry_run:
        print_plan(plan, as_json=output.as_json)
        return

    executor = None
    if execution.scheduler:
        from sandtable_adapters.cluster import DaskExecutor, Side

        executor = DaskExecutor(execution.scheduler, Side(agent, for_agent), Side(user, for_caller))
    run = TerminalRun(
        output=output, ci_files=ci_files, gates=gates, judge=judge, resume=execution.resume, command_line=context.obj
    )
    raise typer.Exit(run.play(plan, executor))


def _run_config(
    selection: options.SelectionOptions,
    execution: options.ExecutionOptions,
    gates: options.GateOptions,
    limits: options.LimitOptions,
) -> "RunConfig":
    from sandtable_cli.locate import all_prices
    from sandtable_engine.runs import RunConfig, load_run

    default_concurrency = "1" if execution.serve else "4"
    concurrency = options.parse_concurrency(execution.concurrency or default_concurrency)
    if execution.serve and concurrency == "auto":
        raise SandtableError("With --serve, -c takes a number: only you know if the agent keeps its sessions apart.")
    return RunConfig(
        k=selection.trials,
        tasks=options.parse_tasks(selection.tasks),
        tags=options.parse_names("--tag", selection.tag),
        failed=load_run(selection.failed) if selection.failed else None,
        shard=options.parse_shard(selection.shard),
        concurrency=concurrency,
        max_turns=limits.max_turns,
        max_tool_rounds=limits.max_tool_rounds,
        prices=all_prices(limits.prices),
        max_cost=limits.max_cost,
        floors=gates.floors,
        fail_under=gates.pass_mark,
        fail_on_regression=gates.fail_on_regression,
        fail_fast=execution.fail_fast,
        baseline=load_run(gates.baseline) if gates.baseline else None,
    )


def _announce_server(url: str) -> None:
    notice(f"Serving each trial's world at {url}")
