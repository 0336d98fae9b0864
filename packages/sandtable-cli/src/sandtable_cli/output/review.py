"""What waits for review, as lines and as JSON."""

from dataclasses import asdict

from sandtable_adapters.importers import ReviewItem, ReviewNote
from sandtable_cli.output.console import say, say_json


def print_review_json(pending: list[ReviewItem], notes: list[ReviewNote]) -> None:
    """Print the pending items and the other notes as one JSON object."""
    say_json({"pending": [_as_data(item) for item in pending], "notes": [asdict(note) for note in notes]})


def _as_data(item: ReviewItem) -> dict[str, object]:
    return {
        "kind": item.kind,
        "id": item.id,
        "file": str(item.source.path),
        "line": item.line,
        "source": item.data.get("source"),
        "notes": item.notes,
    }


def print_review(pending: list[ReviewItem], notes: list[ReviewNote]) -> None:
    """Print each pending item with its quote and its notes, and then the notes that belong to no item."""
    for item in pending:
        _print_item(item)
    if pending:
        say()
    if notes:
        say("Other notes; delete each from its file once it is dealt with:")
        for note in notes:
            say(f"  {note.file}:{note.line}: {note.text}")
        say()


def _print_item(item: ReviewItem) -> None:
    noun = "rule" if item.kind == "invariant" else item.kind
    say(f"{noun} {item.id}  ({item.source.path}:{item.line})")
    wording = item.data.get("description") or item.data.get("criterion")
    if wording and item.kind != "tool":
        say(f"  {_on_one_line(wording)}")
    if source := item.data.get("source"):
        origin = f"  from {source['file']}"
        if quote := _on_one_line(source.get("quote") or ""):
            origin += f': "{quote}"'
        say(origin)
    for text in item.notes:
        say(f"  TODO: {text}")


def _on_one_line(value: object) -> str:
    return " ".join(str(value).split())
