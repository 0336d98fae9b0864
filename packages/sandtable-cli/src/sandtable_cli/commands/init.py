"""`sandtable init`."""

import shlex
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from sandtable_cli.options import DryRun, PricesFile, ProviderOptions, parse_names
from sandtable_cli.output.console import notice, say
from sandtable_spec import SandtableError

if TYPE_CHECKING:
    from sandtable_adapters.importers import DraftingJob, NewDomain

_EXAMPLE_HELP = (
    "Copy an example: minimal, freight, clinic, tech-support, own-agent (a project with its own agent and tools) "
    "or vapi (a voice agent's export)."
)


@dataclass(kw_only=True)
class InitOptions:
    """All the flags of `init`."""

    openapi: Annotated[
        Path | None,
        Option("--openapi", help="Create the domain from this OpenAPI 3 or Swagger 2.0 file. No model is called."),
    ] = None
    tools: Annotated[
        str | None,
        Option(
            "--tools",
            metavar="SOURCE",
            help="Create the domain from your own Python tools, given as module:name, or from a file that lists tools "
            "in OpenAI's, Anthropic's or MCP's format. No model is called.",
        ),
    ] = None
    sop: Annotated[
        Path | None, Option("--sop", help="Have a model draft rules from this policy document: text, Word or PDF.")
    ] = None
    transcripts: Annotated[
        list[Path] | None,
        Option(
            "--transcripts",
            metavar="PATH",
            help="Have a model draft a task from each conversation in this text file, JSON log or folder. "
            "You can give it more than once.",
        ),
    ] = None
    example: Annotated[
        Literal["freight", "clinic", "tech-support", "minimal", "own-agent", "vapi"] | None,
        Option("--example", case_sensitive=False, metavar="NAME", help=_EXAMPLE_HELP),
    ] = None
    skills: Annotated[
        Path | None,
        Option("--skills", metavar="FOLDER", help="Copy sandtable's skills for coding agents into this folder."),
    ] = None
    out: Annotated[
        Path, Option("-o", "--out", help="The folder to create the domain in, or that holds the domain to add to.")
    ] = Path("sandtable")
    include: Annotated[
        list[str] | None,
        Option(
            "--include",
            metavar="GLOB",
            help="With --openapi, take only the paths that match this pattern. You can give it more than once.",
        ),
    ] = None
    model: Annotated[str, Option("-m", "--model", help="The model that drafts from --sop and --transcripts.")] = (
        "claude-opus-5-5"
    )
    call_date: Annotated[
        str | None,
        Option(
            "--call-date",
            help="When a conversation took place, if its transcript does not say: 2027-03-08 or 2027-03-08T14:20.",
        ),
    ] = None
    force: Annotated[
        bool, Option("--force", help="Replace an existing domain or skill, or draft from a transcript a second time.")
    ] = False
    dry_run: DryRun = False
    prices: PricesFile = None
    provider_options: ProviderOptions

    def __post_init__(self) -> None:
        self.globs = parse_names("--include", self.include) or []
        sources = {"--openapi": self.openapi, "--tools": self.tools, "--example": self.example}
        self.creating = [flag for flag, value in sources.items() if value]
        self.has_source = bool(self.creating or self.sop or self.transcripts)
        if not (self.has_source or self.skills):
            raise SandtableError(
                "Give at least one source: --openapi, --tools, --sop, --transcripts or --example.\n"
                "  To start from a small domain that works: sandtable init --example minimal"
            )
        if len(self.creating) > 1:
            raise SandtableError(f"{' and '.join(self.creating)} each create the domain. Give one of them.")
        if self.example == "vapi" and (self.sop or self.transcripts):
            raise SandtableError("The vapi example is an export, not a domain. Copy and import it before adding to it.")
        if self.include and not self.openapi:
            raise SandtableError("--include picks paths of an API, so it goes with --openapi.")
        if self.call_date is not None and not self.transcripts:
            raise SandtableError("--call-date says when a phone call was made, so it goes with --transcripts.")


def command(flags: InitOptions) -> None:
    """Start a domain from an example, or draft one from your tools, policy and transcripts.

    Whatever sandtable had to guess is marked as pending. `sandtable review` lists it for you to check.

    Example: sandtable init --openapi api.yaml --sop sop.md --transcripts calls/
    """
    from sandtable_adapters.importers import domain_file
    from sandtable_cli.output.init import print_new_domain
    from sandtable_cli.skills import SkillsCopy

    skills = SkillsCopy(flags.skills, force=flags.force) if flags.skills else None
    file = domain_file(flags.out)
    call_date = _parse_call_date(flags.call_date)
    new_domain = _new_domain(flags, file)
    job = _drafting_job(flags, file, new_domain, call_date)
    if job:
        _draft_with_model(flags, job)
    if flags.dry_run:
        if new_domain:
            print_new_domain("Would draft", new_domain)
        if skills:
            say(f"Would put {skills.summary}")
        say("Dry run: nothing was sent or written.")
        return
    if new_domain and not job:
        new_domain.write()
        print_new_domain("✓", new_domain)
    if skills:
        skills.write()
        say(f"✓ {skills.summary}")
    if flags.has_source:
        _print_next_steps(flags, drafted=job is not None)


def _print_next_steps(flags: InitOptions, *, drafted: bool) -> None:
    place = shlex.quote(str(flags.out))
    if flags.example == "vapi":
        say(f"Next: sandtable import vapi {shlex.quote(str(flags.out / 'export'))} -o desk")
        return
    next_command = "lint" if flags.example and not drafted else "review"
    say(f"Next: sandtable {next_command} {place}")
    if flags.tools and not flags.transcripts:
        say("      Then write a task, since a list of tools gives none. For one to copy from:")
        say("      sandtable init --example own-agent -o example")
    else:
        say(f"      sandtable run {place} --agent reference --user scripted")


def _parse_call_date(text: str | None) -> date | None:
    if text is None:
        return None
    from sandtable_spec.files import possible_dates

    days = possible_dates(text)
    if len(days) == 1:
        return days[0]
    try:
        return datetime.strptime(text.strip().upper().replace(" ", "T"), "%Y-%m-%dT%H:%M")
    except ValueError:
        raise SandtableError(
            f'--call-date takes a date such as 2027-03-08, or 2027-03-08T14:20, not "{text}".'
        ) from None


def _new_domain(flags: InitOptions, file: Path) -> "NewDomain | None":
    """The domain that the flags create, not yet written. None if they only add to one."""
    from sandtable_adapters import importers
    from sandtable_cli.locate import BUNDLED_EXAMPLES, locate

    if flags.openapi:
        document = locate(flags.openapi)
        _refuse_overwriting(flags, [file])
        return importers.domain_from_openapi(document, file, flags.globs)
    if flags.tools:
        _refuse_overwriting(flags, [file])
        if _names_a_module(flags.tools):
            return importers.domain_from_backend(flags.tools, file)
        return importers.domain_from_tool_list(Path(flags.tools), file)
    if flags.example:
        copy = importers.domain_from_example(BUNDLED_EXAMPLES / flags.example, file)
        _refuse_overwriting(flags, list(reversed(copy.contents)))
        return copy
    return None


def _names_a_module(source: str) -> bool:
    """Tells `acme.tools:ALL`, `acme.tools` and `tools.py` from a file that lists tools."""
    module, colon, name = source.partition(":")
    if colon:
        return name.replace(".", "_").isidentifier()
    path = Path(*module.removesuffix(".py").split("."), "__init__.py")
    return path.is_file() or Path(f"{path.parent}.py").is_file()


def _refuse_overwriting(flags: InitOptions, paths: list[Path]) -> None:
    existing = [path for path in paths if path.exists()]
    if existing and not flags.force:
        fix = "Choose another folder with -o, or replace it with --force."
        raise SandtableError(f"{existing[0]} already exists.\n  {fix}")


def _drafting_job(
    flags: InitOptions, file: Path, new_domain: "NewDomain | None", call_date: date | None
) -> "DraftingJob | None":
    """What the flags give a model to draft. None if there is nothing."""
    if not flags.sop and not flags.transcripts:
        return None
    from sandtable_adapters.importers import DraftingJob, read_prose, read_transcripts
    from sandtable_cli.locate import locate

    sop = read_prose(locate(flags.sop)) if flags.sop else None
    transcripts = read_transcripts([locate(path) for path in flags.transcripts or ()])
    if new_domain is None and not file.exists():
        fix = "Create one in the same command with --openapi or --example minimal, or name yours with -o."
        raise SandtableError(f"There is no domain at {file} to add to.\n  {fix}")
    job = DraftingJob(file, new_domain, sop, transcripts, call_date)
    if not flags.force:
        for transcript in job.drop_drafted_transcripts():
            notice(f"{transcript.path} already has a task, so it is passed over. --force drafts another.")
    if job.is_done:
        return None
    if job.lacks_policy:
        notice("⚠ The policy is still a placeholder, so tasks can only follow the transcripts. --sop gives it one.")
    return job


def _draft_with_model(flags: InitOptions, job: "DraftingJob") -> None:
    """Print the plan and, unless this is a dry run, carry it out."""
    from sandtable_cli.interrupts import run_interruptibly
    from sandtable_cli.locate import all_prices
    from sandtable_cli.output.init import DraftingOutput
    from sandtable_engine.players import resolve_model

    model = resolve_model(flags.model, flags.provider_options.player_options(), role="drafter")
    output = DraftingOutput(job, model, all_prices(flags.prices), _retry_flags(flags), flags.call_date)
    output.print_plan(job.plan())
    if flags.dry_run:
        return
    run_interruptibly(job.run(model, output))
    if not job.is_done:
        raise typer.Exit(2)


def _retry_flags(flags: InitOptions) -> list[str]:
    """The flags, apart from the sources, of a command that drafts what this one could not."""
    values = {"-o": flags.out, "-m": flags.model, "--prices": flags.prices}
    words = []
    for flag, value in values.items():
        if value:
            words += [flag, str(value)]
    words += flags.provider_options.as_flags()
    if flags.force and not flags.creating:
        words.append("--force")
    return words
