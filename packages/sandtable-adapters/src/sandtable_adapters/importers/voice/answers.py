"""What a function tool answers, worked out from the mocks of all the tests."""

from dataclasses import dataclass, field
from typing import Any

from sandtable_adapters.importers.names import unique
from sandtable_adapters.importers.voice.arguments import parsed_json
from sandtable_adapters.importers.voice.literal import escaped, loadable
from sandtable_spec.files import Noted
from sandtable_spec.language import as_text, is_number
from sandtable_spec.text import shorten

_Row = dict[str, Any]
_SCALARS = ("string", "number", "integer")


@dataclass
class MockedUse:
    """One task's mocks of one tool, and the arguments with which it expects the tool to be called."""

    task: Noted
    rows: list[_Row] | None = None
    """None if no mock gives rows. An empty list is a search that finds nothing."""
    texts: list[str] = field(default_factory=list)
    clauses: list[dict[str, Any]] = field(default_factory=list)

    def add(self, result: Any) -> None:
        """Take in a mock's result."""
        data = parsed_json(result) if isinstance(result, str) else result
        if isinstance(data, dict):
            data = [data]
        if isinstance(data, list) and all(isinstance(row, dict) for row in data):
            earlier = self.rows or []
            self.rows = earlier + [row for row in loadable(data) if row not in earlier]
        elif result not in (None, ""):
            self.texts.append(as_text(result))


def add_answers(tool: Noted, uses: list[MockedUse], tables: dict[str, Any]) -> None:
    """Give the tool its op. If its mocks are rows, also add their table, and give each task its own."""
    if any(use.rows is not None for use in uses):
        _answer_with_rows(tool, uses, tables)
        return
    texts = [text for use in uses for text in use.texts]
    if not texts:
        tool["ops"] = [{"respond": {"status": "ok"}}]
        tool.notes.append("No test mocks it, so it only says ok. Give it ops that do what the real tool does.")
        return
    tool["ops"] = [{"respond": escaped(texts[0])}]
    tool.notes.append("It always answers with a test's mock. Give it ops that do what the real tool does.")
    for use in uses:
        for text in use.texts:
            if text != texts[0]:
                use.task.notes.append(f"{tool['name']} answers with an earlier mock, not with: {shorten(text)}")


def _answer_with_rows(tool: Noted, uses: list[MockedUse], tables: dict[str, Any]) -> None:
    table = f"{tool['name']}_results"
    key = _key_param(tool.get("params", {}), uses)
    if key:
        tool["ops"] = [{"get": table, "key": f"${key}"}]
        for use in uses:
            use.rows = use.rows or _stand_ins(tool["name"], key, use)
    else:
        tool["ops"] = [{"list": table}]
        key = _number_rows(uses)
    tables[table] = {"key": key}
    tool.notes.append(f"It answers from {table}, to which each task gives its mocks. Other tasks find nothing there.")
    for use in uses:
        if use.rows:
            use.task.setdefault("given", Noted({})).setdefault("rows", Noted({}))[table] = use.rows
        for text in use.texts:
            use.task.notes.append(f"{tool['name']} answers with rows, not with this mock: {shorten(text)}")


def _key_param(params: dict[str, Any], uses: list[MockedUse]) -> str | None:
    """The first required param by which every row can be looked up."""
    mocked = [use.rows for use in uses if use.rows is not None]
    if not all(mocked):  # a look-up that finds nothing is an error, and not an empty list
        return None
    for name, param in params.items():
        can_be_referred_to = name[0].isalpha() or name[0] == "_"
        is_usable = can_be_referred_to and param["type"] in _SCALARS and param.get("required", True)
        if is_usable and all(_is_key(name, rows) for rows in mocked):
            return name
    return None


def _is_key(name: str, rows: list[_Row]) -> bool:
    values = [row.get(name) for row in rows]
    return all(map(_can_be_key, values)) and len(set(map(as_text, values))) == len(rows)


def _can_be_key(value: Any) -> bool:
    return isinstance(value, str) or is_number(value)


def _stand_ins(tool: str, key: str, use: MockedUse) -> list[_Row]:
    """Rows for a task that expects a look-up and mocks none. With no row, even a right tool call would fail."""
    values = {as_text(clause[key]): clause[key] for clause in use.clauses if _can_be_key(clause.get(key))}
    if values:
        use.task.notes.append(f"No mock gives it a row for {tool}, so that row has only its {key}. Fill it in.")
    else:
        use.task.notes.append(f"It cannot pass until {tool} finds a row. Add one under given.rows.{tool}_results.")
    return [{key: value} for value in values.values()]


def _number_rows(uses: list[MockedUse]) -> str:
    """Give each row a key, and return that field's name. It is `id`, unless the rows' own ids could not be keys."""
    taken = {name for use in uses for row in use.rows or () for name in row}
    key = "id"
    if not all(_is_key(key, _numbered(use, key)) for use in uses):
        key = unique("mock_id", taken)
    for use in uses:
        use.rows = _numbered(use, key)
    return key


def _numbered(use: MockedUse, key: str) -> list[_Row]:
    return [{key: f"{use.task['id']}-{number}"} | row for number, row in enumerate(use.rows or (), 1)]
