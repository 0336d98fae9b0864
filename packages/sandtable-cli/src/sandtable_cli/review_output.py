"""What waits for review, as lines and as JSON."""

from dataclasses import asdict

from sandtable_adapters.importers.reviewing import Item, Note
from sandtable_cli.console import say, say_json


def print_review_json(pending: list[Item], notes: list[Note]) -> None:
    say_json({"pending": [_as_data(item) for item in pending], "notes": [asdict(note) for note in notes]})


def _as_data(item: Item) -> dict[str, object]:
    place = {"file": str(item.source.path), "line": item.line}
    return {"kind": item.kind, "id": item.id, **place, "source": item.data.get("source"), "notes": item.notes}


def print_review(pending: list[Item], notes: list[Note]) -> None:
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
