"""What a domain's rules say about its tables, for a domain that does not describe them itself."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sandtable_spec.language import NotationError, compile_expression


@dataclass
class TableUse:
    key_args: list[str] = field(default_factory=list)
    """The arguments that name one of its rows."""
    fields: set[str] = field(default_factory=set)
    """The fields that are read, without what is nested in them."""


def tables_in_rules(rules: Any) -> dict[str, TableUse]:
    """The tables that some rules name, given the rules as plain data."""
    uses: dict[str, TableUse] = {}
    _gather(rules, uses)
    return uses


def _gather(data: Any, uses: dict[str, TableUse]) -> None:
    if isinstance(data, list):
        for item in data:
            _gather(item, uses)
    if not isinstance(data, dict):
        return
    if isinstance(data.get("table"), str):
        _note_reference(data, uses.setdefault(data["table"], TableUse()))
    if isinstance(data.get("that"), str):
        with suppress(NotationError):  # the loader reports it
            _note_expression(data["that"], uses)
    _gather([value for name, value in data.items() if name not in ("where", "when")], uses)


def _note_reference(reference: dict[str, Any], use: TableUse) -> None:
    if isinstance(reference.get("key_arg"), str):
        use.key_args.append(reference["key_arg"])
    names = [reference.get("field")]
    if isinstance(reference.get("where"), dict):
        names += reference["where"]
    use.fields.update(name.partition(".")[0] for name in names if isinstance(name, str))


def _note_expression(text: str, uses: dict[str, TableUse]) -> None:
    expression = compile_expression(text)
    for table in sorted(expression.tables):
        uses.setdefault(table, TableUse())
    for table, name in expression.fields:
        uses[table].fields.add(name)
