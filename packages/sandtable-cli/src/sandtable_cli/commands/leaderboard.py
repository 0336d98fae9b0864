"""`sandtable leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sandtable_cli import options
from sandtable_cli.console import notice
from sandtable_cli.provider_options import ProviderOptions, takes_reach


@takes_reach
def command(
    *,
    domain: options.DomainArgument,
    models: Annotated[Path, Option("-m", "--models", help="{user?, k?, models: [{label, agent, effort?}]}, as YAML.")],
    user: Annotated[str | None, Option("-u", "--user", help="The caller; else the file's, else claude.")] = None,
    trials: Annotated[
        int | None, Option("-k", "--trials", min=1, metavar="N", help="Trials of each task; else the file's, else 4.")
    ] = None,
    tasks: options.Tasks = None,
    concurrency: Annotated[
        int, Option("-c", "--concurrency", min=1, metavar="N", help="Trials at once, for each model.")
    ] = 4,
    out: Annotated[Path | None, Option("-o", "--out", help="By default, leaderboard/<domain name>.")] = None,
    no_resume: Annotated[bool, Option("--no-resume", help="Run every model again, and replace its results.")] = False,
    prices: options.PricesFile = None,
    reach: ProviderOptions,
    user_base_url: options.UserBaseUrl = None,
    user_api_key_env: options.UserApiKeyEnv = None,
    timeout: options.Timeout = None,
) -> None:
    """Rank several agents on one domain, reusing the results that still hold.

    Example: sandtable leaderboard examples/freight -m examples/leaderboard/offline.yaml
    """
    from sandtable_cli.interrupts import run_interruptibly
    from sandtable_cli.locate import locate, open_domain
    from sandtable_cli.saving import all_prices
    from sandtable_engine.leaderboard import (
        LeaderboardRun,
        Observer,
        board_folder,
        enter,
        prices_used,
        read_models,
        this_build,
    )
    from sandtable_engine.runs import RunConfig
    from sandtable_report.html import REPORT_FILE, write_report
    from sandtable_report.leaderboard import print_board, write_board
    from sandtable_report.terminal import LiveProgress

    loaded, file = open_domain(domain), read_models(locate(models))
    prices, folder = prices and locate(prices), out or board_folder(loaded)
    settings = RunConfig(
        k=trials or file.k or 4,
        tasks=options.listed("--tasks", tasks),
        concurrency=concurrency,
        prices=all_prices(prices),
    )
    for_all = reach.options(
        domain_folder=loaded.folder, base_url=user_base_url, api_key_env=user_api_key_env, timeout=timeout
    )
    entries = enter(loaded, file.models, (file.user or "claude") if user is None else user, settings, for_all)
    progress = LiveProgress()
    observer = Observer(
        on_notice=notice,
        on_progress=progress.update,
        on_saved=lambda results, place: write_report(results, place / REPORT_FILE),
        on_ranked=lambda board: write_board(board, folder),
    )
    board_run, build = LeaderboardRun(entries, folder, observer, resume=not no_resume), this_build()
    for entry in (entry for entry in file.models if entry.is_noop):
        notice(f"{entry.label}: passed over, since every board has a noop row of its own")
    if build.dirty:
        notice("⚠ Warning: this clone of sandtable has uncommitted changes, so what it writes is marked dirty.")
    try:
        with progress:
            board = run_interruptibly(board_run.run(build, prices_used(prices) if prices else None))
    except KeyboardInterrupt:
        again = "the same command without --no-resume" if no_resume else "the same command"
        notice(f"Interrupted. Every finished trial is saved. To play the rest, run {again}.")
        raise typer.Exit(130) from None
    print_board(board, folder)
    raise typer.Exit(1 if board.every_model_failed else 0)
