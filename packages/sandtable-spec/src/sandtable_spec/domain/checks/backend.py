"""Checks of what a domain says about its back end's own tools and tables."""

from sandtable_spec.domain.catalog import BackendFacts, Catalog, TableFacts, does_nothing
from sandtable_spec.domain.nodes import Node
from sandtable_spec.suggestions import misspelling_of


def check_against_backend(root: Node, catalog: Catalog, backend: BackendFacts | None) -> None:
    """Check the tools and tables that the domain adds to, and the rows that it would set in the back end."""
    if not catalog.has_backend:
        return
    for tool in filter(does_nothing, root["tools"].each()):
        _check_marked_tool(tool, backend)
    if backend is None:
        return
    for tool in root["tools"].each():
        if not does_nothing(tool):
            _check_replacement(tool["name"], backend)
    for name, table in root["world"]["tables"].entries().items():
        if name in backend.record.tables:
            _check_table(table, catalog.tables[name], backend.record.tables[name].key)
    for tool in root["tools"].each():
        _check_written_fields(tool["ops"], catalog)
    for task in root["tasks"].each():
        _check_written_fields(task["events"], catalog)
        for name, rows in task["given"]["rows"].entries().items():
            for row in rows.each():
                _check_columns(row, catalog.tables.get(name))


def _check_marked_tool(tool: Node, backend: BackendFacts | None) -> None:
    """An entry with no ops and no handler only marks a tool that the back end runs."""
    for key in ("params", "checks"):
        if tool[key].value:
            tool[key].error("is set on a tool that the back end runs.", 'Remove it, or add "ops" to replace the tool.')
    if backend:
        tool["name"].must_name("tool", [each.name for each in backend.record.tools])


def _check_replacement(name: Node, backend: BackendFacts) -> None:
    """A slip in the name would add a tool, and leave the real one to send its e-mails."""
    known = [tool.name for tool in backend.record.tools]
    if name.text and name.text not in known and (meant := misspelling_of(name.text, known)):
        fix = f'Did you mean "{meant}"? If it is a new tool, give it a name that is less alike.'
        name.error(f'is "{name.text}", so it replaces none of the back end\'s tools.', fix)


def _check_table(table: Node, facts: TableFacts, key: str) -> None:
    if table["rows"].value:
        table["rows"].error("is set on a table of the back end's.", "Put the rows in its seed, or in a task's given.")
    if facts.columns is not None and facts.key != key:
        table["key"].error(f'is "{facts.key}", but the database tells these rows apart by "{key}".', f"Write {key}.")


def _check_written_fields(changes: Node, catalog: Catalog) -> None:
    for change in changes.each():
        _check_columns(change["values"], catalog.tables.get(change["create"].text or ""))
        _check_columns(change["set"], catalog.tables.get(change["update"].text or ""))


def _check_columns(row: Node, table: TableFacts | None) -> None:
    if table:
        for name, value in row.entries().items():
            table.check_column(value, name)
