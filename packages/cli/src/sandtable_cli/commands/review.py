"""`sandtable review`."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from sandtable_cli.console import say, say_json
from sandtable_cli.options import AsJson, DomainArgument, listed

if TYPE_CHECKING:
    from sandtable_cli.drafting.reviewing import Item, Note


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
    from sandtable_cli.drafting import reviewing
    from sandtable_cli.drafting.layout import domain_file
    from sandtable_cli.locate import locate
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
        say_json({"pending": [_as_data(item) for item in pending], "notes": [asdict(note) for note in notes]})
        return
    for name, was_pending in accepted:
        say(f"✓ {name} {'accepted' if was_pending else 'was not pending'}")
    if not names:
        _print_list(pending, notes)
    if pending:
        say(f"{plural(len(pending), 'item')} pending. Next: sandtable review {shlex.quote(str(domain))} --accept ID")
    else:
        say("✓ Nothing is pending review.")


def _as_data(item: "Item") -> dict[str, object]:
    place = {"file": str(item.source.path), "line": item.line}
    return {"kind": item.kind, "id": item.id, **place, "source": item.data.get("source"), "notes": item.notes}


def _print_list(pending: "list[Item]", notes: "list[Note]") -> None:
    for item in pending:
        say(f"{item.kind} {item.id}  ({item.source.path}:{item.line})")
        if item.kind != "tool" and (wording := item.data.get("description") or item.data.get("criterion")):
            say(f"  {' '.join(str(wording).split())}")
        if source := item.data.get("source"):
            quote = " ".join(str(source.get("quote") or "").split())
            say(f"  from {source['file']}" + (f': "{quote}"' if quote else ""))
        for text in item.notes:
            say(f"  TODO: {text}")
    if notes:
        say(("\n" if pending else "") + "Other notes; delete each from its file once it is dealt with:")
        for note in notes:
            say(f"  {note.file}:{note.line}: {note.text}")
    if pending or notes:
        say()
