"""`sandtable review`."""

import shlex
from typing import Annotated

import typer

from sandtable_cli.options import AsJson, DomainArgument, parse_names
from sandtable_cli.output.console import say


def command(
    domain: DomainArgument,
    accept: Annotated[
        list[str] | None,
        typer.Option("--accept", metavar="ID", help="Accept these items; comma-separated or repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the drafted tools, rules and tasks that still need your review, or accept them.

    Example: sandtable review sandtable --accept get_order
    """
    from sandtable_adapters.importers import accept_items, domain_file, open_review
    from sandtable_cli.locate import locate
    from sandtable_cli.output.review import print_review, print_review_json
    from sandtable_spec.domain import load_domain
    from sandtable_spec.text import plural

    names = parse_names("--accept", accept)
    if names:
        place = domain  # the bundled examples are never edited
    else:
        place = locate(domain)
    policy = load_domain(place).policy
    file = place if place.is_file() else domain_file(place)
    accepted = []
    if names:
        accepted = accept_items(file, names)
    pending, notes = open_review(file, policy)
    if as_json:
        print_review_json(pending, notes)
        return
    for name, was_pending in accepted:
        if was_pending:
            say(f"✓ {name} accepted")
        else:
            say(f"✓ {name} was not pending")
    if not names:
        print_review(pending, notes)
    if pending:
        say(f"{plural(len(pending), 'item')} pending. Next: sandtable review {shlex.quote(str(domain))} --accept ID")
    else:
        say("✓ Nothing is pending review.")
