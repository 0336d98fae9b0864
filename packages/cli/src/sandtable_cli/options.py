"""Arguments and flags that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sandtable_spec import SandtableError

_DOMAIN_HELP = "The domain's folder, or its sandtable.yaml."

DomainArgument = Annotated[Path, Argument(metavar="DOMAIN", help=_DOMAIN_HELP)]
ResultsArgument = Annotated[Path, Argument(metavar="RESULTS", help="A results.json, or its folder.")]
DomainOption = Annotated[Path, Option("-d", "--domain", help=_DOMAIN_HELP)]
Out = Annotated[Path | None, Option("-o", "--out", help="The folder to write to.")]
Tasks = Annotated[
    list[str] | None, Option("-t", "--tasks", metavar="IDS", help="Only these task ids; comma-separated or repeated.")
]
Concurrency = Annotated[int, Option("-c", "--concurrency", min=1, metavar="N", help="How many at once.")]
NoHtml = Annotated[bool, Option("--no-html", help="Write no report.html.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan and its cost, and stop. Needs no credentials.")]
PricesFile = Annotated[Path | None, Option("--prices", help="More prices, which win over the built-in ones.")]
FailUnder = Annotated[str | None, Option(metavar="PCT", help="Exit 1 if pass^k is below this.")]
JunitFile = Annotated[Path | None, Option(help="Write JUnit XML to this file.")]
MarkdownFile = Annotated[Path | None, Option(help="Write a Markdown summary to this file.")]
FailOnRegression = Annotated[
    bool, Option("--fail-on-regression", help="Exit 1 if a task passed every trial in the baseline and now doesn't.")
]

Provider = Annotated[
    Literal["anthropic", "bedrock"],
    Option("--provider", envvar="SANDTABLE_PROVIDER", case_sensitive=False, help="Where Claude is reached."),
]
Region = Annotated[
    str | None, Option("--region", help="AWS region; else AWS_REGION, AWS_DEFAULT_REGION, the profile's.")
]
AwsProfile = Annotated[str | None, Option("--aws-profile", help="AWS profile for Bedrock.")]
OpenAIBaseUrl = Annotated[str | None, Option("--openai-base-url", help="An OpenAI-compatible endpoint for openai:.")]


def listed(flag: str, values: list[str] | None) -> list[str] | None:
    """The names in a comma-separated or repeated flag; None if the flag was not given."""
    if not values:
        return None
    names = [name.strip() for value in values for name in value.split(",")]
    if not any(names):
        raise SandtableError(f"{flag} is empty. Name at least one, or leave the flag out.")
    if not all(names):  # as "$A,$B" gives with one unset, which would quietly test less
        raise SandtableError(f'{flag} has an empty name in "{",".join(values)}". Fill it in, or remove its comma.')
    return names


def fraction(flag: str, text: str) -> float:
    """`80` or `80%` as 0.8."""
    try:
        if 0 <= (value := float(text.strip().removesuffix("%"))) <= 100:
            return value / 100
    except ValueError:
        pass
    raise SandtableError(f'{flag} takes a percentage from 0 to 100, not "{text}".')
