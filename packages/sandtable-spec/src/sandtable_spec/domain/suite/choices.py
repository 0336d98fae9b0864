"""What a name under `for_each` ranges over: values, a table's rows, or personas."""

import hashlib
import re
from typing import NamedTuple

from sandtable_spec.domain.nodes import Node
from sandtable_spec.files.shape_errors import show
from sandtable_spec.language import (
    Json,
    as_text,
    compile_clause,
    compile_template,
    mentions_clock,
    parse_clock,
)
from sandtable_spec.language.clauses import fields_of
from sandtable_spec.suggestions import did_you_mean

PERSONA = "persona"
_ROW_KEYS = ("table", "where")
_LONGEST_LABEL = 40


class Choice(NamedTuple):
    """One value of a name."""

    value: Json
    name: Json
    """What it is known by: the value itself, a map's `id`, or a row's key."""

    @property
    def label(self) -> str:
        """Its part of a task's id. It depends on no other value, which is what keeps ids stable."""
        text = as_text(self.name)
        label = re.sub(r"[^\w.-]+", "-", text).strip("-.")
        if re.match(r"-\d", text):
            label = f"minus-{label}"
        if label and len(label) <= _LONGEST_LABEL:
            return label
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
        return f"{label[:_LONGEST_LABEL]}-{digest}".lstrip("-")


def read_choices(source: Node, root: Node, clock: str | None) -> list[Choice]:
    """The values of one name. If there are none, an error has said why."""
    if source.path[-1] == PERSONA and source.value == "all":
        ids = [persona["id"].text for persona in root["personas"].each()]
        if not ids:
            source.error("is all, but the domain has no personas.", "List the personas to use.")
        return [Choice(persona, persona) for persona in ids if persona]
    if isinstance(source.value, dict):
        return _rows(source, root, clock)
    if not isinstance(source.value, list):
        fix = "Write [10, 20], or { table: orders, where: { status: open } }."
        source.error(f"must be a list of values or a table's rows, but it is {show(source.value)}.", fix)
        return []
    if not source.value:
        source.error("is empty, so the template makes no task.", "Give at least one value.")
    return _values(source)


def _values(source: Node) -> list[Choice]:
    choices = []
    for item in source.each():
        if not isinstance(item.value, dict):
            choices.append(Choice(item.value, item.value))
        elif item["id"].text:
            choices.append(Choice(item.value, item["id"].text))
        else:
            item.error('needs "id".', "Add a short name, which ends the id of its task.")
    return choices


def _rows(source: Node, root: Node, clock: str | None) -> list[Choice]:
    table = _table(source, root)
    if table is None:
        return []
    rows = _keyed_rows(table)
    where = source["where"]
    if where and not isinstance(where.value, dict):
        where.error(f"must be a map of conditions, but it is {show(where.value)}.", "Write { status: open }.")
        return []
    with where.reporting_notation():
        if mentions_clock(where.value) and not clock:
            where.error("uses the clock, but there is none.", 'Give the domain a "clock".')
            return []
        now = parse_clock(clock) if clock else None
        matcher = compile_clause(where.value).bind(clock=now)
        fields = {field.partition(".")[0] for field in fields_of(where.value or {})}
        known = dict.fromkeys(field for row in rows for field in row.value)
        for field in sorted(fields):
            where.must_name("field", known, field)
        chosen = []
        for row in rows:
            tested = {field: row.value[field] for field in fields if field in row.value}
            if matcher.matches(compile_template(tested)({}, now)):
                chosen.append(row)
        if not chosen and fields <= known.keys():
            source.error("matches no row, so the template makes no task.", "Change the conditions, or add a row.")
        return chosen
    return []


def _table(source: Node, root: Node) -> Node | None:
    """The table that rows are taken from, if it is rightly named and can be read."""
    unknown = [key for key in source.entries() if key not in _ROW_KEYS]
    name = source["table"].text
    if not name:
        source.error('needs "table".', "Name the table whose rows it takes, or give a list of values.")
        return None
    if unknown:
        source[unknown[0]].error("is an unknown key.", did_you_mean(unknown[0], _ROW_KEYS))
        return None
    tables = root["world"]["tables"]
    rows = tables[name]["rows"]
    if rows.path in root.findings.lost or ("world",) in root.findings.lost:
        return None
    if root["backend"] and not rows:
        message = f'names "{name}", but a back end\'s rows are not known when tasks are made.'
        source["table"].error(message, "List the values instead.")
        return None
    source["table"].must_name("table", tables.entries())
    return tables[name] if name in tables.entries() else None


def _keyed_rows(table: Node) -> list[Choice]:
    """The rows that are well formed. The others are reported with their table."""
    key = table["key"].text or "id"
    rows = table["rows"].value
    if isinstance(rows, dict):
        return [Choice({key: name} | row, name) for name, row in rows.items() if isinstance(row, dict)]
    if isinstance(rows, list):
        return [Choice(row, row[key]) for row in rows if isinstance(row, dict) and key in row]
    return []
