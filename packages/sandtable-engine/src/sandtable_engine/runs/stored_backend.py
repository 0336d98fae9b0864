"""Keeping enough of a back end in a run's results to grade them again without it.

Only the tables that the domain names are kept: a seed may hold much that no rule is about.
"""

import base64
import gzip
import json
import re
from collections.abc import Iterator

from sandtable_engine.world.backend import open_backend
from sandtable_engine.world.rows import Row
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, with_backend
from sandtable_spec.limits import MAX_STORED_SEED_BYTES, MAX_STORED_SEED_ROWS
from sandtable_spec.results import BackendRecord, Change, Results, ToolEvent

Tables = dict[str, dict[str, Row]]


def _named_tables(domain: Domain, record: BackendRecord) -> list[str]:
    """The back end's tables that grading may read, besides the rows that calls have changed."""
    tools = [(tool.checks, tool.ops, tool.handler) for tool in domain.tools]
    tasks = [(task.given.rows, task.events, task.expect) for task in domain.tasks]
    written = repr([[each.rule for each in domain.invariants], tools, tasks])
    if ".py:" in written:  # Python can read any
        return list(record.tables)
    return [name for name in record.tables if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", written)]


def backend_to_store(domain: Domain) -> BackendRecord | None:
    """The record of the domain's back end, with the seed of each table that is named and is not too large."""
    record = domain.backend_record
    if record is None:
        return None
    tables = dict(record.tables)
    for name in _named_tables(domain, record):
        rows = domain.world.tables[name].rows
        if len(rows) > MAX_STORED_SEED_ROWS:
            continue
        packed = gzip.compress(json.dumps(rows, separators=(",", ":")).encode(), compresslevel=6, mtime=0)
        if len(packed) <= MAX_STORED_SEED_BYTES:
            tables[name] = tables[name].replace(rows=base64.b64encode(packed).decode())
    return record.replace(tables=tables)


def with_stored_backend(domain: Domain, results: Results) -> Domain:
    """The domain, joined to its back end as a run found it. The seed is read again only if a table is lacking."""
    record = results.backend
    if record is None or domain.backend is None or domain.backend_record is not None:
        return domain
    lacking = [name for name in _named_tables(domain, record) if record.tables[name].rows is None]
    if lacking:
        return with_backend(domain, record, _read_again(domain, record, lacking))
    rows = _rows_before_changes(results, record)
    for name, table in record.tables.items():
        if table.rows is not None:
            rows[name] = _unpacked(name, table.rows)
    return with_backend(domain, record, rows)


def _unpacked(name: str, packed: str) -> dict[str, Row]:
    try:
        rows: dict[str, Row] = json.loads(gzip.decompress(base64.b64decode(packed)))
    except Exception:  # each of the three has errors of its own
        raise SandtableError(f'These results are damaged: the seed of "{name}" in them cannot be read.') from None
    return rows


def _read_again(domain: Domain, record: BackendRecord, lacking: list[str]) -> Tables:
    need = f"The results do not hold the seed of {', '.join(lacking)}, which the domain names"
    try:
        opened = open_backend(domain, seed_only=True)
    except SandtableError as error:
        raise SandtableError(f"{need}, and it could not be read again:\n{error}") from None
    opened.close()
    if opened.record.seed != record.seed:
        raise SandtableError(f"{need}, and the seed has changed since.\n  Restore it, or play the run again.")
    return opened.rows


def _rows_before_changes(results: Results, record: BackendRecord) -> Tables:
    """The seed's rows that some call changed, as its first change shows them."""
    rows: Tables = {name: {} for name in record.tables}
    for task in results.tasks:
        for trial in task.trials:
            for calls in (trial.events, trial.reference_run):
                first: dict[tuple[str, str], Change] = {}
                for event in calls:
                    for change in _changes_of(event):
                        first.setdefault((change.table, change.key), change)
                for change in first.values():
                    if change.before is not None and change.table in rows:
                        rows[change.table][change.key] = change.before
    return rows


def _changes_of(event: object) -> Iterator[Change]:
    if isinstance(event, ToolEvent) and event.backend:
        yield from event.backend.settled
        yield from event.backend.changes
