"""`init` from start to end: read every source, show the plan, then take the steps in order."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from sandtable_adapters.importers.dates import readings
from sandtable_adapters.importers.documents import read_prose, read_transcripts
from sandtable_adapters.importers.domain_files import DomainFiles, write_together
from sandtable_adapters.importers.layout import domain_file, is_placeholder
from sandtable_cli.console import notice, say
from sandtable_cli.locate import locate
from sandtable_cli.provider_options import ProviderOptions
from sandtable_cli.starting import Start, from_example, from_openapi
from sandtable_spec import SandtableError
from sandtable_spec.domain import load_domain

if TYPE_CHECKING:
    from sandtable_cli.model_steps import ModelSteps


@dataclass(frozen=True)
class Job:
    """The command's flags."""

    out: Path
    openapi: Path | None
    include: Sequence[str]
    example: str | None
    sop: Path | None
    transcripts: Sequence[Path]
    call_date: str | None
    model: str
    reach: ProviderOptions
    prices: Path | None
    force: bool
    dry_run: bool


def initialise(job: Job) -> bool:
    """Whether every source was drafted."""
    _check_flags(job)
    file, call_date = domain_file(job.out), _call_date(job.call_date)
    start = None
    if job.openapi:
        start = from_openapi(locate(job.openapi), job.include, file, force=job.force)
    elif job.example:
        start = from_example(job.example, file, force=job.force)
    steps = _plan_model_steps(job, file, start, call_date) if job.sop or job.transcripts else None
    if job.dry_run:
        if start:
            say("Would draft " + "\n".join(start.summary))
        say("Dry run: nothing was sent or written.")
        return True
    if steps:
        _run_model_steps(job, start, steps)
        if steps.sop or steps.transcripts:
            return False
    elif start:
        _write(start)
    place = shlex.quote(str(job.out))
    say(f"Next: sandtable {'lint' if job.example and not steps else 'review'} {place}")
    say(f"      sandtable run {place} --agent reference --user scripted")
    return True


def _check_flags(job: Job) -> None:
    if not (job.openapi or job.example or job.sop or job.transcripts):
        raise SandtableError("Give at least one source: --openapi, --sop, --transcripts or --example.")
    if job.openapi and job.example:
        raise SandtableError("--openapi and --example each create the domain. Give one of them.")
    if job.include and not job.openapi:
        raise SandtableError("--include picks paths of an API, so it goes with --openapi.")


def _call_date(text: str | None) -> date | None:
    if text is None:
        return None
    if len(days := readings(text)) != 1:
        raise SandtableError(f'--call-date takes a date such as 2027-03-08, not "{text}".')
    return days[0]


def _write(start: Start) -> None:
    write_together(start.contents)
    say("✓ " + "\n".join(start.summary))


def _plan_model_steps(job: Job, file: Path, start: Start | None, call_date: date | None) -> "ModelSteps | None":
    # Imported here, so that drafting from an API description alone does not wait for the engine to load.
    from sandtable_adapters.importers.transcripts import is_drafted
    from sandtable_cli.model_steps import ModelSteps
    from sandtable_cli.saving import all_prices
    from sandtable_engine.players import resolve_model

    sop = read_prose(locate(job.sop)) if job.sop else None
    transcripts = read_transcripts([locate(path) for path in job.transcripts])
    if start is None:
        if not file.exists():
            fix = "Create one in the same command with --openapi or --example minimal, or name yours with -o."
            raise SandtableError(f"There is no domain at {file} to add to.\n  {fix}")
        load_domain(file)  # for errors that give their lines
    files = DomainFiles(start.readable_at, start.text) if start else DomainFiles(file)
    domain = files.domain()
    for transcript in [each for each in transcripts if not job.force and is_drafted(each, domain)]:
        notice(f"{transcript.path} already has a task, so it is passed over. --force drafts another.")
        transcripts.remove(transcript)
    if not sop and not transcripts:
        return None
    if not sop and is_placeholder(domain.policy):
        notice("⚠ The policy is still a placeholder, so tasks can only follow the calls. --sop gives it one.")
    model = resolve_model(job.model, job.reach.options(), role="drafter")
    steps = ModelSteps(file, model, all_prices(job.prices), sop, transcripts, call_date)
    steps.print_plan(files)
    return steps


def _run_model_steps(job: Job, start: Start | None, steps: "ModelSteps") -> None:
    from sandtable_cli.interrupts import run_interruptibly

    async def work() -> None:
        await steps.model.check()  # a missing key stops the command before it has written anything
        if start:
            _write(start)
        try:
            await steps.run()
        finally:
            steps.print_usage()
            if steps.sop or steps.transcripts:
                notice(f"To draft what is missing:\n  {_retry_command(job, steps)}")

    run_interruptibly(work())


def _retry_command(job: Job, steps: "ModelSteps") -> str:
    flags: list[tuple[str, object]] = [("--sop", steps.sop and steps.sop.path)]
    flags += [("--transcripts", each.path) for each in steps.transcripts]
    flags += [("-o", job.out), ("-m", job.model), ("--call-date", job.call_date), ("--prices", job.prices)]
    words = [word for flag, value in flags if value for word in (flag, str(value))] + job.reach.as_flags()
    return shlex.join(["sandtable", "init", *words, *["--force"] * (job.force and not job.openapi and not job.example)])
