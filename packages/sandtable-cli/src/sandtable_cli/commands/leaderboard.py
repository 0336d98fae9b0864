"""`sandtable leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.output.console import notice


def command(
    *,
    domain: options.DomainArgument,
    models: Annotated[Path, Option("-m", "--models", help="A YAML file that lists each agent under `models`.")],
    user: Annotated[
        str | None, Option("-u", "--user", help="The caller; by default the file's `user`, or claude.")
    ] = None,
    trials: Annotated[
        int | None,
        Option("-k", "--trials", min=1, metavar="N", help="Trials of each task; by default the file's `k`, or 4."),
    ] = None,
    tasks: options.Tasks = None,
    tag: Annotated[list[str] | None, Option(metavar="TAGS", help="Only tasks with one of these tags.")] = None,
    concurrency: Annotated[
        str, Option("-c", "--concurrency", metavar="N|auto", help="How many trials to play at once, for each model.")
    ] = "4",
    out: Annotated[
        Path | None, Option("-o", "--out", help="The folder to write to; by default, leaderboard/<domain name>.")
    ] = None,
    no_resume: Annotated[bool, Option("--no-resume", help="Run every model again, and replace its results.")] = False,
    fail_fast: options.FailFast = False,
    prices: options.PricesFile = None,
    provider: options.ProviderOptions,
    caller_options: options.CallerOptions,
    timeout: options.Timeout = None,
) -> None:
    """Rank several agents on one domain, reusing the results that still hold.

    Example: sandtable leaderboard examples/freight -m examples/leaderboard/offline.yaml
    """
    from sandtable_cli.interrupts import run_interruptibly
    from sandtable_cli.locate import all_prices, locate, open_domain
    from sandtable_engine.leaderboard import (
        LeaderboardRun,
        Observer,
        board_folder,
        plan_entries,
        prices_used,
        read_models,
        this_build,
    )
    from sandtable_engine.runs import RunConfig
    from sandtable_report.html import REPORT_FILE, write_report
    from sandtable_report.leaderboard import print_board, write_board
    from sandtable_report.terminal import LiveProgress

    loaded = open_domain(domain)
    file = read_models(locate(models))
    if prices:
        prices = locate(prices)
    if user is None:
        user = file.user or "claude"
    folder = out or board_folder(loaded)
    config = RunConfig(
        k=trials or file.k or 4,
        tasks=options.parse_tasks(tasks),
        tags=options.parse_names("--tag", tag),
        concurrency=options.parse_concurrency(concurrency),
        prices=all_prices(prices),
        fail_fast=fail_fast,
        exact_score=True,
    )
    for_all = provider.player_options(
        domain_folder=loaded.folder,
        base_url=caller_options.user_base_url,
        api_key_env=caller_options.user_api_key_env,
        timeout=timeout,
    )
    entries = plan_entries(loaded, file.models, user, config, for_all)
    progress = LiveProgress()
    observer = Observer(
        on_notice=notice,
        on_progress=progress.update,
        on_saved=lambda results, place: write_report(results, place / REPORT_FILE),
        on_ranked=lambda board: write_board(board, folder),
    )
    board_run = LeaderboardRun(entries, folder, observer, resume=not no_resume)
    build = this_build()
    for model in file.models:
        if model.is_noop:
            notice(f"{model.label}: passed over, since every board has a noop row of its own")
    if build.dirty:
        notice("⚠ Warning: this clone of sandtable has uncommitted changes, so what it writes is marked dirty.")
    try:
        with progress:
            board = run_interruptibly(board_run.run(build, prices_used(prices) if prices else None))
    except KeyboardInterrupt:
        again = "the same command"
        if no_resume:
            again += " without --no-resume"
        notice(f"Interrupted. Every finished trial is saved. To play the rest, run {again}.")
        raise typer.Exit(130) from None
    print_board(board, folder)
    if board.every_model_failed:
        raise typer.Exit(1)
