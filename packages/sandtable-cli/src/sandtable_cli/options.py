"""Arguments and flags that mean the same in every command, and reading what is typed into them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sandtable_spec import SandtableError

_DOMAIN_HELP = "The domain's folder, or its sandtable.yaml."

DomainArgument = Annotated[Path, Argument(metavar="DOMAIN", help=_DOMAIN_HELP)]
ResultsArgument = Annotated[Path, Argument(metavar="RESULTS", help="A results.json, or its folder.")]
DomainOption = Annotated[Path, Option("-d", "--domain", help=_DOMAIN_HELP)]
Out = Annotated[Path | None, Option("-o", "--out", help="The folder to write to.")]
PageOut = Annotated[
    Path | None, Option("-o", "--out", help="A folder or a .html file; by default, beside the results.")
]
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

UserBaseUrl = Annotated[str | None, Option(help="The caller's own endpoint.")]
UserApiKeyEnv = Annotated[str | None, Option(help="The variable that holds the caller's own key.")]
Timeout = Annotated[
    float | None, Option(min=0.001, metavar="SECONDS", help="Seconds to wait for one step or model call.")
]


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


def _fraction(flag: str, text: str) -> float:
    """`80` or `80%` as 0.8."""
    try:
        if 0 <= (value := float(text.strip().removesuffix("%"))) <= 100:
            return value / 100
    except ValueError:
        pass
    raise SandtableError(f'{flag} takes a percentage from 0 to 100, not "{text}".')


def pass_mark(text: str | None) -> float | None:
    return None if text is None else _fraction("--fail-under", text)


def floors(values: list[str] | None) -> dict[str, float]:
    least = {}
    for floor in listed("--floor", values) or ():
        tag, _, percentage = floor.rpartition("=")
        if not tag.strip():
            raise SandtableError(f'--floor takes TAG=PCT, as in refunds=90, not "{floor}".')
        least[tag.strip()] = _fraction("--floor", percentage)
    return least


def shard(text: str) -> tuple[int, int]:
    try:
        number, of = map(int, text.split("/"))
    except ValueError:
        raise SandtableError(f'--shard takes I/N, as in 2/4, not "{text}".') from None
    return number, of
