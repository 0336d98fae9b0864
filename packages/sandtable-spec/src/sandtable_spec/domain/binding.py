"""Joining a domain to the tools and tables that its back end has, once that has been opened."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sandtable_spec.domain.backend import BackendTool, UncheckedParam
from sandtable_spec.domain.base import Row
from sandtable_spec.domain.catalog import BackendFacts
from sandtable_spec.domain.checks.whole_domain import cross_check
from sandtable_spec.domain.loader import in_order
from sandtable_spec.domain.model import BackendTable, Domain, Table, World
from sandtable_spec.domain.nodes import Findings
from sandtable_spec.domain.tools import Param, Tool
from sandtable_spec.errors import InputError

if TYPE_CHECKING:
    from sandtable_spec.results import BackendRecord, BackendToolRecord


def with_backend(domain: Domain, record: "BackendRecord", rows: Mapping[str, dict[str, Row]]) -> Domain:
    """The domain with its back end's tools and tables in it, where `rows` has each table's seed by key.

    Raises InputError, with files and lines, for the rules and tasks that name what the back end does not have.
    """
    document = domain._document
    assert document is not None
    findings = Findings(document)
    cross_check(findings, domain.folder, BackendFacts(record, rows))
    if findings.errors:
        raise InputError(in_order(findings.errors, document))

    tools: dict[str, Tool] = {tool.name: _tool(tool) for tool in record.tools}
    for written in domain.tools:
        tools[written.name] = _overridden(tools.get(written.name), written)
    tables: dict[str, Table] = dict(domain.world.tables)
    for name, table in record.tables.items():
        options = dict(tables[name]) if name in tables else {"key": table.key}
        tables[name] = BackendTable(**options | {"rows": rows[name]})

    bound = domain.model_copy(update={"tools": list(tools.values()), "world": World(tables=tables)})
    bound._backend_record = record
    bound._document = None
    bound._warnings = tuple(dict.fromkeys([*domain.warnings, *in_order(findings.warnings, document)]))
    return bound


def _tool(record: "BackendToolRecord") -> BackendTool:
    params: dict[str, Param] = {}
    for name, data in record.params.items():
        model = UncheckedParam if name in record.unchecked else Param
        params[name] = model.model_validate(data)
    return BackendTool(name=record.name, description=record.description, params=params, own_schema=record.input_schema)


def _overridden(own: Tool | None, written: Tool) -> Tool:
    """A back-end tool with what the domain says of it. With `params`, the domain describes it whole."""
    if own is None:
        return written
    if written.params:
        return written.model_copy(update={"description": written.description or own.description})
    changes: dict[str, Any] = {name: getattr(written, name) for name in written.model_fields_set - {"params"}}
    return own.model_copy(update=changes)
