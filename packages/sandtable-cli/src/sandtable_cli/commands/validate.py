"""`sandtable validate`."""

from dataclasses import asdict
from typing import Annotated

import typer

from sandtable_cli.console import notice, say, say_json
from sandtable_cli.options import AsJson, DomainArgument


def command(
    domain: DomainArgument,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if anything is still pending review.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check a domain's files, without running any of its code.

    Exits 1 if the domain is invalid. A warning never fails it.

    Example: sandtable validate examples/freight --strict
    """
    from sandtable_cli.locate import open_domain
    from sandtable_spec import InputError
    from sandtable_spec.text import plural

    try:
        loaded = open_domain(domain)
    except InputError as error:
        if as_json:
            say_json({"valid": False, "ok": False, "errors": [asdict(problem) for problem in error.problems]})
        else:
            notice(f"{error}\n✗ {domain} is invalid: {plural(len(error.problems), 'error')}")
        raise typer.Exit(1) from None

    sections = {
        "table": loaded.world.tables,
        "tool": loaded.tools,
        "invariant": loaded.invariants,
        "task": loaded.tasks,
    }
    pending = loaded.pending()
    fails = strict and bool(pending)
    if as_json:
        say_json(
            {
                "valid": True,
                "ok": not fails,
                "errors": [],
                "name": loaded.name,
                **{f"{noun}s": len(items) for noun, items in sections.items()},
                "warnings": [asdict(problem) for problem in loaded.warnings],
                "pending": [{"kind": item.kind, "id": item.id} for item in pending],
            }
        )
    else:
        counts = ", ".join(plural(len(items), noun) for noun, items in sections.items())
        say(f"{'✗' if fails else '✓'} {loaded.name}: {counts}")
        for problem in loaded.warnings:
            say(f"⚠ {problem}")
        if pending:
            say(f"{'✗' if fails else '⚠'} {plural(len(pending), 'item')} pending review: sandtable review {domain}")
            for item in pending if strict else ():
                say(f"  {item.kind} {item.id}")
    raise typer.Exit(int(fails))
