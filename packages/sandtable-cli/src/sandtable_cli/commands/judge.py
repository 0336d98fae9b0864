"""`sandtable judge`."""

from typing import Annotated

import typer

from sandtable_cli import options
from sandtable_cli.output.console import notice


def command(
    *,
    results: options.ResultsArgument,
    domain: options.DomainOption,
    model: Annotated[
        str,
        typer.Option(
            "-m", "--model", help="The judge: a Claude model id, bedrock:<id>, openai:<model>, litellm:<model>."
        ),
    ] = options.DEFAULT_JUDGE,
    out: options.Out = None,
    concurrency: Annotated[
        str, typer.Option("-c", "--concurrency", metavar="N|auto", help="Model calls at once.")
    ] = "4",
    dry_run: options.DryRun = False,
    no_html: options.NoHtml = False,
    prices: options.PricesFile = None,
    provider: options.ProviderOptions,
) -> None:
    """Have a model judge stored conversations on the domain's `judged` criteria. It fails no trial.

    It sends only what this model has not yet judged. The results are updated in place unless -o is given.

    Example: sandtable judge runs/careless -d examples/freight
    """
    from sandtable_cli.locate import all_prices, open_domain
    from sandtable_cli.output.judge import JudgeOutput
    from sandtable_engine.players import resolve_model

    loaded = open_domain(domain)
    known_prices = all_prices(prices)
    judge = resolve_model(model, provider.player_options(), "judge")
    output = JudgeOutput(html=not no_html, dry_run=dry_run)
    code = output.judge(
        results, loaded, judge, out=out, concurrency=options.parse_concurrency(concurrency), prices=known_prices
    )
    if code:
        notice("Every verdict so far is saved. The same command sends the rest.")
    raise typer.Exit(code)
