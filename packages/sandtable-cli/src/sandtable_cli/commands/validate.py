"""`sandtable validate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sandtable_cli.options import AsJson, DomainArgument
from sandtable_cli.output.console import notice, say, say_json
from sandtable_spec import InputError
from sandtable_spec.text import plural

if TYPE_CHECKING:
    from sandtable_spec.domain import Domain


def command(
    domain: DomainArgument,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if anything is still pending review.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check a domain's files, without running any of its code.

    Exits 1 if the domain is invalid. A warning never fails it.

    Example: sandtable validate examples/freight --strict
    """
    from sandtable_cli.locate import locate
    from sandtable_spec.domain import load_domain

    try:
        loaded = load_domain(locate(domain))
    except InputError as error:
        if as_json:
            say_json({"valid": False, "ok": False, "errors": [asdict(problem) for problem in error.problems]})
        else:
            notice(f"{error}\n✗ {domain} is invalid: {plural(len(error.problems), 'error')}")
        raise typer.Exit(1) from None

    fails = strict and bool(loaded.pending())
    if as_json:
        _print_json(loaded, fails=fails)
    else:
        _print_text(loaded, domain, fails=fails)
    if fails:
        raise typer.Exit(1)


def _counts(domain: "Domain") -> dict[str, int]:
    return {
        "table": len(domain.world.tables),
        "tool": len(domain.tools),
        "rule": len(domain.invariants),
        "task": len(domain.tasks),
    }


def _print_json(domain: "Domain", *, fails: bool) -> None:
    counts = _counts(domain)
    say_json(
        {
            "valid": True,
            "ok": not fails,
            "errors": [],
            "name": domain.name,
            "tables": counts["table"],
            "tools": counts["tool"],
            "invariants": counts["rule"],
            "tasks": counts["task"],
            "warnings": [asdict(problem) for problem in domain.warnings],
            "pending": [{"kind": item.kind, "id": item.id} for item in domain.pending()],
        }
    )


def _print_text(domain: "Domain", path: Path, *, fails: bool) -> None:
    mark = "✗" if fails else "✓"
    counts = ", ".join(plural(count, noun) for noun, count in _counts(domain).items())
    say(f"{mark} {domain.name}: {counts}")
    if domain.backend:
        say(
            "  Its back end was not opened, so those tools and tables are not counted or checked. lint and run do that."
        )
    for problem in domain.warnings:
        say(f"⚠ {problem}")
    pending = domain.pending()
    advice = f"{plural(len(pending), 'item')} pending review: sandtable review {path}"
    if fails:
        say(f"✗ {advice}")
        for item in pending:
            say(f"  {item.kind} {item.id}")
    elif pending:
        say(f"⚠ {advice}")
