"""`sandtable review`."""

import shlex
from typing import Annotated

import typer

from sandtable_cli.console import say
from sandtable_cli.options import AsJson, DomainArgument, listed


def command(
    domain: DomainArgument,
    accept: Annotated[
        list[str] | None,
        typer.Option("--accept", metavar="ID", help="Accept these items; comma-separated or repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List what is pending in a draft, with its quotes and notes, or accept items in place.

    Example: sandtable review sandtable --accept get_order
    """
    from sandtable_adapters.importers import reviewing
    from sandtable_adapters.importers.layout import domain_file
    from sandtable_cli.locate import locate
    from sandtable_cli.review_output import print_review, print_review_json
    from sandtable_spec.domain import load_domain
    from sandtable_spec.text import plural

    names = listed("--accept", accept)
    # The bundled examples are never edited.
    place = domain if names else locate(domain)
    policy = load_domain(place).policy
    file = place if place.is_file() else domain_file(place)
    accepted = reviewing.accept(file, names) if names else []
    pending, notes = reviewing.open_review(file, policy)
    if as_json:
        print_review_json(pending, notes)
        return
    for name, was_pending in accepted:
        say(f"✓ {name} {'accepted' if was_pending else 'was not pending'}")
    if not names:
        print_review(pending, notes)
    if pending:
        say(f"{plural(len(pending), 'item')} pending. Next: sandtable review {shlex.quote(str(domain))} --accept ID")
    else:
        say("✓ Nothing is pending review.")
