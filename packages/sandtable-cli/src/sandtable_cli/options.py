"""The arguments and flags that commands share, singly or in groups, and reading what is typed into them.

A group is a dataclass whose fields are flags. A command takes a whole group as one parameter.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option

from sandtable_cli.output.console import notice
from sandtable_spec import SandtableError

if TYPE_CHECKING:
    from sandtable_engine.players import Options

DEFAULT_JUDGE = "claude-sonnet-5-5"
_DOMAIN_HELP = "The domain's folder, or its sandtable.yaml."

DomainArgument = Annotated[Path, Argument(metavar="DOMAIN", help=_DOMAIN_HELP)]
ResultsArgument = Annotated[Path, Argument(metavar="RESULTS", help="A results.json, or its folder.")]
DomainOption = Annotated[Path, Option("-d", "--domain", help=_DOMAIN_HELP)]
Out = Annotated[Path | None, Option("-o", "--out", help="The folder to write to.")]
PageOut = Annotated[
    Path | None, Option("-o", "--out", help="A folder or a .html file; by default, beside the results.")
]
Tasks = Annotated[
    list[str] | None,
    Option("-t", "--tasks", metavar="IDS", help="Only these task ids or globs; comma-separated or repeated."),
]
Trials = Annotated[int, Option("-k", "--trials", min=1, metavar="N", help="How many times to play each task.")]
NoHtml = Annotated[bool, Option("--no-html", help="Write no report.html.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the plan and its cost, and stop. Needs no credentials.")]
PricesFile = Annotated[
    Path | None, Option("--prices", help="A file of models' prices, which win over the built-in ones.")
]
FailUnder = Annotated[
    str | None,
    Option(
        metavar="PCT", help="Exit 1 if pass^k, the chance that all k trials of a task pass, is below this percentage."
    ),
]
FailOnRegression = Annotated[
    bool,
    Option(
        "--fail-on-regression", help="Exit 1 if a task broke since the baseline, or the tasks as a whole got worse."
    ),
]
FailFast = Annotated[
    bool, Option("--fail-fast", help="Play only the trials that can still change pass^k or the exit code.")
]
Timeout = Annotated[
    float | None,
    Option(min=0.001, metavar="SECONDS", help="Seconds to wait for one model call, or one answer from your own agent."),
]


@dataclass
class SelectionOptions:
    """The flags that choose which trials are played."""

    trials: Trials = 1
    tasks: Tasks = None
    tag: Annotated[
        list[str] | None, Option(metavar="TAGS", help="Only tasks with one of these tags; comma-separated or repeated.")
    ] = None
    failed: Annotated[
        Path | None, Option(metavar="RESULTS", help="Only the tasks that did not pass in these earlier results.")
    ] = None
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Split the trials into N parts and play part I. `merge` joins the parts."),
    ] = None


@dataclass
class StartOptions:
    """The flags that make each trial go on from a stored conversation."""

    start_from: Annotated[
        Path | None, Option("--from", metavar="RESULTS", help="Replay a stored conversation up to a turn, then go on.")
    ] = None
    trial: Annotated[
        int | None, Option(min=1, metavar="N", help="With --from: which trial; by default, the first that failed.")
    ] = None
    turn: Annotated[
        int | None,
        Option(min=1, metavar="N", help="With --from: the turn to go on from; by default, where it first went wrong."),
    ] = None

    def __post_init__(self) -> None:
        if self.trial and not self.start_from:
            raise SandtableError("--trial needs --from, the results to start from. For trials of each task, use -k.")
        if self.turn and not self.start_from:
            raise SandtableError("--turn needs --from, the results to start from.")


@dataclass
class ExecutionOptions:
    """The flags that say how and where the trials are played."""

    concurrency: Annotated[
        str | None,
        Option(
            "-c",
            "--concurrency",
            metavar="N|auto",
            help="How many trials to play at once; by default 4, or 1 with --serve.",
        ),
    ] = None
    resume: Annotated[
        bool, Option("--resume", help="Go on with the run in -o. Only unplayed, skipped or edited trials are played.")
    ] = False
    fail_fast: FailFast = False
    dry_run: DryRun = False
    serve: Annotated[
        bool, Option("--serve", help="Serve the tools over REST and MCP, for an agent that calls them by itself.")
    ] = False
    port: Annotated[int, Option(min=0, max=65535, metavar="PORT", help="The port for --serve; 0 picks one.")] = 4010
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")] = None

    def __post_init__(self) -> None:
        if self.serve and self.scheduler:
            raise SandtableError("--serve works on this machine alone. Leave out --scheduler, or use --shard.")


@dataclass
class OutputOptions:
    """The flags that say where results are saved, and how they are shown."""

    out: Out = None
    no_html: NoHtml = False
    open_report: Annotated[bool, Option("--open", help="Open the report in a browser.")] = False
    as_json: AsJson = False


@dataclass
class CiFileOptions:
    """The flags that ask for files for a CI system to read."""

    junit: Annotated[Path | None, Option(help="Write JUnit XML to this file.")] = None
    markdown: Annotated[Path | None, Option(help="Write a Markdown summary to this file.")] = None


@dataclass
class GateOptions:
    """The flags that make a command exit 1 when the scores are too low."""

    fail_under: FailUnder = None
    floor: Annotated[
        list[str] | None,
        Option(metavar="TAG=PCT", help="Exit 1 if pass^k of the tasks with this tag is below this percentage."),
    ] = None
    baseline: Annotated[Path | None, Option(help="The results of an earlier run, to compare this one with.")] = None
    fail_on_regression: FailOnRegression = False

    def __post_init__(self) -> None:
        if self.fail_on_regression and not self.baseline:
            raise SandtableError("--fail-on-regression needs --baseline, the results to compare with.")
        # Read now, so that a mistyped percentage is refused before anything is played.
        self.pass_mark = parse_pass_mark(self.fail_under)
        self.floors = _parse_floors(self.floor)


@dataclass
class JudgeOptions:
    """The flags that have a run judged as soon as it is saved."""

    judge: Annotated[
        bool, Option("--judge", help="Then judge the run, as `judge` does. --max-cost does not cover this.")
    ] = False
    judge_model: Annotated[str | None, Option(help=f"With --judge: the model; {DEFAULT_JUDGE} by default.")] = None

    def __post_init__(self) -> None:
        if self.judge_model is not None and not self.judge:
            raise SandtableError("--judge-model goes with --judge.")


@dataclass
class LimitOptions:
    """The flags that bound what a run may spend, in money, turns and time."""

    max_cost: Annotated[
        float | None,
        Option(metavar="USD", min=0, help="Once the run has cost this many dollars, start no more trials."),
    ] = None
    prices: PricesFile = None
    max_turns: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most times that the caller may speak, in place of the domain's limit."),
    ] = None
    max_tool_rounds: Annotated[
        int, Option(min=1, metavar="N", help="The most rounds of tool calls that the agent may make in one turn.")
    ] = 16
    timeout: Timeout = None


def _keep_stray_words(context: Context, headers: list[str] | None) -> list[str] | None:
    """Unquoted, a header's value is a stray word, which typer would repeat in its error. The command refuses it."""
    context.allow_extra_args = bool(headers)
    return headers


@dataclass
class AgentOptions:
    """The flags that set up the agent under test."""

    system_prompt: Annotated[
        Path | None, Option(help="Your prompt for a model agent; may use {{ policy }}, {{ context }} and {{ now }}.")
    ] = None
    without_policy: Annotated[
        bool, Option("--without-policy", help="Leave the policy out of a model agent's prompt.")
    ] = False
    effort: Annotated[
        Literal["low", "medium", "high", "xhigh", "max"] | None,
        Option(case_sensitive=False, help="How hard a Claude agent thinks; medium by default."),
    ] = None
    header: Annotated[
        list[str] | None,
        Option(metavar="HEADER", callback=_keep_stray_words, help="'Name: value', sent to an HTTP agent. Repeatable."),
    ] = None
    agent_version: Annotated[
        str | None, Option(help="Your agent's version. It is stored with the run, and --resume must match it.")
    ] = None

    def applied_to(self, options: "Options") -> "Options":
        """The engine's `Options`, with these flags filled in."""
        from sandtable_spec.files import read_text

        return replace(
            options,
            effort=self.effort,
            headers=self.header or (),
            agent_version=self.agent_version,
            system_prompt=read_text(self.system_prompt) if self.system_prompt else None,
            without_policy=self.without_policy,
        )

    def check_headers(self, stray_words: list[str]) -> None:
        """Refuse what looks like an unquoted header, without repeating it."""
        lacks_value = any(header.partition(":")[1:] == (":", "") for header in self.header or ())
        if stray_words or lacks_value:
            cause = "--header has no value, or there are stray words, which may hold a key and so are not shown."
            raise SandtableError(f"{cause}\n  Put each header in quotes: --header 'Name: value'")


@dataclass
class CallerOptions:
    """The flags that give the simulated caller an endpoint and a key of its own."""

    user_base_url: Annotated[
        str | None, Option(help="The URL of the caller's model, if it is not on the agent's server.")
    ] = None
    user_api_key_env: Annotated[
        str | None, Option(help="The name of the environment variable with the caller's own key.")
    ] = None

    def applied_to(self, options: "Options") -> "Options":
        """The engine's `Options`, with these flags filled in."""
        return replace(options, base_url=self.user_base_url, api_key_env=self.user_api_key_env)


@dataclass
class ProviderOptions:
    """The flags that say where models are reached. Every command that calls a model takes them."""

    provider: Annotated[
        Literal["anthropic", "bedrock"],
        Option(envvar="SANDTABLE_PROVIDER", case_sensitive=False, help="Where Claude is reached."),
    ] = "anthropic"
    region: Annotated[
        str | None, Option(help="The AWS region; by default AWS_REGION, AWS_DEFAULT_REGION or the profile's.")
    ] = None
    aws_profile: Annotated[str | None, Option(help="AWS profile for Bedrock.")] = None
    openai_base_url: Annotated[
        str | None, Option(help="The URL of an OpenAI-compatible server, for models named openai:<model>.")
    ] = None

    def player_options(self, **more: Any) -> "Options":
        """The engine's `Options`, with these flags filled in."""
        from sandtable_cli.locate import BUNDLED_EXAMPLES
        from sandtable_engine.players import Options

        return Options(**asdict(self), scripted_folders=sorted(BUNDLED_EXAMPLES.resolve().iterdir()), **more)

    def as_flags(self) -> list[str]:
        """The flags as words of a command that will be printed, so without a URL's password."""
        from sandtable_engine.models import public_url

        values = asdict(self)
        if self.openai_base_url:
            values["openai_base_url"] = public_url(self.openai_base_url)
        words = []
        for name, value in values.items():
            if value:
                words += [f"--{name.replace('_', '-')}", value]
        return words


def parse_names(flag: str, values: list[str] | None) -> list[str] | None:
    """The names in a comma-separated or repeated flag; None if the flag was not given."""
    if not values:
        return None
    names = [name.strip() for value in values for name in value.split(",")]
    if not any(names):
        raise SandtableError(f"{flag} is empty. Name at least one, or leave the flag out.")
    if not all(names):  # as "$A,$B" gives with one unset, which would quietly test less
        raise SandtableError(f'{flag} has an empty name in "{",".join(values)}". Fill it in, or remove its comma.')
    return names


def parse_tasks(values: list[str] | None) -> list[str] | None:
    """The ids and globs in `--tasks`; None for every task. A workflow's optional input leaves it blank."""
    if not values:
        return None
    names = [name.strip() for value in values for name in value.split(",")]
    named = [name for name in names if name]
    if not named:
        notice("⚠ --tasks is empty, so every task is used.")
    elif len(named) < len(names):
        notice(f"⚠ --tasks has an empty name, so only these are used: {', '.join(named)}")
    return named or None


def parse_concurrency(text: str) -> int | Literal["auto"]:
    """The value of `-c`."""
    if text.strip().lower() == "auto":
        return "auto"
    with suppress(ValueError):
        if int(text) >= 1:
            return int(text)
    raise SandtableError(f'-c takes a number from 1, or auto, not "{text}".')


def parse_pass_mark(text: str | None) -> float | None:
    """The value of `--fail-under`, as a fraction; None if the flag was not given."""
    if text is None:
        return None
    if not text.strip().removesuffix("%").strip():
        notice("⚠ --fail-under is empty, so it is 0 and any score meets it.")
        return 0
    return _parse_percentage("--fail-under", text)


def parse_shard(text: str | None) -> tuple[int, int] | None:
    """The value of `--shard`, as the shard's number and how many there are; None if the flag was not given."""
    if text is None:
        return None
    try:
        number, count = map(int, text.split("/"))
    except ValueError:
        raise SandtableError(f'--shard takes I/N, as in 2/4, not "{text}".') from None
    return number, count


def _parse_floors(values: list[str] | None) -> dict[str, float]:
    floors = {}
    for floor in parse_names("--floor", values) or ():
        tag, _, percentage = floor.rpartition("=")
        if not tag.strip():
            raise SandtableError(f'--floor takes TAG=PCT, as in refunds=90, not "{floor}".')
        floors[tag.strip()] = _parse_percentage("--floor", percentage)
    return floors


def _parse_percentage(flag: str, text: str) -> float:
    """`80` or `80%` as 0.8."""
    refusal = SandtableError(f'{flag} takes a percentage from 0 to 100, not "{text}".')
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        raise refusal from None
    if not 0 <= value <= 100:
        raise refusal
    return value / 100
