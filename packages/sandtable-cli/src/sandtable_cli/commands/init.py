"""`sandtable init`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from sandtable_cli.options import DryRun, PricesFile, listed
from sandtable_cli.provider_options import ProviderOptions, takes_reach


@takes_reach
def command(
    *,
    openapi: Annotated[
        Path | None, Option("--openapi", help="An OpenAPI 3 or Swagger 2.0 file. Creates the domain, with no model.")
    ] = None,
    sop: Annotated[
        Path | None, Option("--sop", help="The policy, as text or Markdown. Adds rules, in one model call.")
    ] = None,
    transcripts: Annotated[
        list[Path] | None,
        Option(
            "--transcripts",
            metavar="PATH",
            help="A file, or a folder of .txt and .md; repeatable. Adds a task a model call.",
        ),
    ] = None,
    example: Annotated[
        Literal["freight", "clinic", "minimal"] | None,
        Option("--example", case_sensitive=False, help="Copy this starter."),
    ] = None,
    out: Annotated[Path, Option("-o", "--out", help="The domain's folder.")] = Path("sandtable"),
    include: Annotated[
        list[str] | None,
        Option("--include", metavar="GLOB", help="Only the API's paths that match this glob; repeatable."),
    ] = None,
    model: Annotated[str, Option("-m", "--model", help="The model that drafts.")] = "claude-opus-5-5",
    call_date: Annotated[
        str | None, Option("--call-date", help="The date of calls with none in their first five lines: 2027-03-08.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace an existing domain, or draft from a transcript a second time.")
    ] = False,
    dry_run: DryRun = False,
    prices: PricesFile = None,
    reach: ProviderOptions,
) -> None:
    """Draft a domain from an API description, a policy document and call transcripts.

    All that is inferred is marked as pending, for `sandtable review`.

    Example: sandtable init --openapi api.yaml --sop sop.md --transcripts calls/
    """
    from sandtable_cli.initialising import Job, initialise

    job = Job(
        out=out,
        openapi=openapi,
        include=listed("--include", include) or (),
        example=example,
        sop=sop,
        transcripts=transcripts or (),
        call_date=call_date,
        model=model,
        reach=reach,
        prices=prices,
        force=force,
        dry_run=dry_run,
    )
    if not initialise(job):
        raise typer.Exit(2)
