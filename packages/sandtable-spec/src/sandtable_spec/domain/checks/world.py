"""Checks of rows, in the seed and in what tasks are given. These also fill in the catalog's tables."""

from itertools import islice

from sandtable_spec.domain.catalog import Catalog, TableFacts
from sandtable_spec.domain.checks.notation import check_values
from sandtable_spec.domain.nodes import Node, where
from sandtable_spec.files.shape_errors import show
from sandtable_spec.language import as_text, is_number, mentions_clock
from sandtable_spec.suggestions import nearest

_REPORTED_ROWS = 20


def check_rows(root: Node, catalog: Catalog) -> None:
    """Check the seed's rows and those that tasks are given, and note their keys and fields in the catalog."""
    every = []
    for name, table in root["world"]["tables"].entries().items():
        facts = catalog.tables[name]
        _check_table_rows(table["rows"], facts)
        every.append((table["rows"], facts))
        facts.is_seeded = bool(facts.rows)
        facts.seed_keys = frozenset(facts.keys)
    for task in root["tasks"].each():
        for name, rows in task["given"]["rows"].entries().items():
            facts = catalog.table(rows, name)
            # The models hold given rows to their shape.
            if isinstance(rows.value, list) and all(isinstance(row, dict) for row in rows.value):
                _check_table_rows(rows, facts)
                every.append((rows, facts))
    for rows, facts in every:
        _warn_of_numbers_among_text(rows, facts)


def _warn_of_numbers_among_text(rows: Node, table: TableFacts) -> None:
    respelled = (number for number, _ in rows.respelled_numbers())
    # A number's path goes through its row, and then to its field.
    among_text = (each for each in respelled if table.holds_text(".".join(map(str, each.path[len(rows.path) + 1 :]))))
    for number in islice(among_text, _REPORTED_ROWS):
        number.warn_of_respelled_numbers()


def check_table_options(root: Node, catalog: Catalog) -> None:
    """Check that `unordered`, `aligned` and `ignore` name fields of their table."""
    for name, table in root["world"]["tables"].entries().items():
        for field in (*table["unordered"].each(), *table["ignore"].each()):
            catalog.check_field(catalog.tables[name], field)
        for group in table["aligned"].each():
            for field in group.each():
                catalog.check_field(catalog.tables[name], field)


def _check_table_rows(rows: Node, table: TableFacts) -> None:
    """One pass, which makes a node only for a row that has something to report."""
    if not isinstance(rows.value, list | dict):
        return
    is_keyed = isinstance(rows.value, dict)
    errors = rows.findings.errors
    warnings = rows.findings.warnings
    error_limit = len(errors) + _REPORTED_ROWS
    warning_limit = len(warnings) + _REPORTED_ROWS
    seen: dict[str, str | int] = {}
    entries = rows.value.items() if isinstance(rows.value, dict) else enumerate(rows.value)
    for step, row in entries:
        if len(errors) >= error_limit:
            rows.error(f"has too many bad rows to list: only the first {_REPORTED_ROWS} are shown.", None)
            break
        if not isinstance(row, dict):
            rows.child(step, row).error(f"must be a row, but it is {show(row)}.", "Write it as { field: value }.")
            continue
        table.rows.append(row)
        table.fields.update(row)
        if mentions_clock(row):
            check_values(rows.child(step, row))
            del warnings[warning_limit:]
        if is_keyed or table.key is None:
            seen[as_text(step)] = step
            continue
        key = row.get(table.key)
        if not (isinstance(key, str) or is_number(key)):
            _report_bad_key(rows.child(step, row), table.key)
            continue
        first = seen.setdefault(as_text(key), step)
        if first != step:
            message = f'has a duplicate key: "{as_text(key)}" is {where(rows.child(first, None))}.'
            rows.child(step, row).error(message, f'Give each row its own "{table.key}".')
    table.keys.update(seen)


def _report_bad_key(row: Node, key: str) -> None:
    if row[key]:
        value = row[key].value
        fix = "Quote it." if isinstance(value, bool | float) else "Give the row a single id."
        row[key].error(f"is the row's key and must be text or a number, but it is {show(value)}.", fix)
        return
    fix = f'Add "{key}".'
    if close := nearest(key, row.value.keys() - {key}):
        fix = f'Is "{close}" meant to be "{key}"?'
    row.error(f'lacks the key field "{key}".', fix)
