"""The domain's own tools, each compiled into one function from the store and the arguments to a result."""

import inspect
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, assert_never

from sandtable_engine.errors import DomainBug, ToolError
from sandtable_engine.loading import import_function, users_traceback
from sandtable_engine.world.rows import copy_of, plain
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import NoSuchRow, Store
from sandtable_engine.world.world import World
from sandtable_spec.domain import (
    ALL_ARGUMENTS,
    Check,
    CreateOp,
    DeleteOp,
    Domain,
    GetOp,
    ListOp,
    Param,
    RespondOp,
    Tool,
    UpdateOp,
)
from sandtable_spec.language import (
    MISSING,
    EvaluationError,
    as_number,
    as_text,
    compile_clause,
    compile_precondition,
    compile_template,
)
from sandtable_spec.surrogates import clean

Action = Callable[[Store, Mapping[str, Any]], Any]


class _MissingRow(ToolError):
    """A check's own words for a row that is not there."""


class DomainTools:
    """The tool source that runs a domain's ops and handlers. Building one imports the handlers."""

    def __init__(self, domain: Domain) -> None:
        self._actions = {tool.name: _compile_tool(tool, domain.folder) for tool in domain.tools}

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        try:
            return ToolResult(True, self._actions[tool](store, args))
        except (NoSuchRow, _MissingRow) as error:
            return ToolResult(ok=False, error=clean(str(error)), status=404)
        except ToolError as error:
            return ToolResult(ok=False, error=clean(str(error)), status=409)


def _compile_tool(tool: Tool, folder: Path) -> Action:
    """The action is all or nothing. It raises ToolError for the agent to see, or DomainBug."""
    checks = [_compile_check(check, tool.params) for check in tool.checks]
    steps = [_compile_op(op, tool.params) for op in tool.ops]
    if tool.handler:
        steps.append(_compile_handler(tool.handler, tool.params, folder))

    def run(store: Store, args: Mapping[str, Any]) -> Any:
        if not steps:
            raise DomainBug(f'The domain\'s tool {tool.name} has neither "ops" nor a "handler", so it cannot be run.')
        writes_before = len(store.writes)
        try:
            for check in checks:
                check(store, args)
            results = [step(store, args) for step in steps]
            return results[tool.returns]
        except (Exception, SystemExit) as error:
            store.roll_back(writes_before)
            if isinstance(error, ToolError):
                raise
            why = str(error) if isinstance(error, EvaluationError) else users_traceback(error)
            raise DomainBug(f"The domain's tool {tool.name} is broken:\n{why}") from None

    return run


def _compile_check(check: Check, params: Mapping[str, Param]) -> Action:
    key_of = compile_template(check.key, params, left_out="empty")
    clause = compile_precondition(check.where, params)
    error_of = compile_template(check.error or "", params)

    def run(store: Store, args: Mapping[str, Any]) -> None:
        key = key_of(args, store.time)
        if key in (MISSING, None, ""):
            return
        row = store.get(check.table, key)
        where = clause.bind(args, store.time)
        if row is not None and where.matches(row):
            return
        error = as_text(error_of(args, store.time))
        if row is None and error:
            raise _MissingRow(error)
        if row is None:
            raise NoSuchRow(check.table, key)
        # Field names only: a value here could be one that the agent must not learn.
        fields = ", ".join(dict.fromkeys(field for field, _, _ in where.failures(row)))
        raise ToolError(error or f"{check.table} {as_text(key)} does not meet the condition on {fields}")

    return run


def _compile_op(op: GetOp | ListOp | CreateOp | UpdateOp | DeleteOp | RespondOp, params: Mapping[str, Param]) -> Action:
    if isinstance(op, RespondOp):
        return _compile_respond(op, params)
    if isinstance(op, ListOp):
        return _compile_list(op, params)
    table = op.table
    if isinstance(op, CreateOp):
        values = compile_template(op.values, params)
        return lambda store, args: store.create(table, values(args, store.time))
    key = compile_template(op.key, params, left_out="empty")
    if isinstance(op, GetOp):
        return lambda store, args: store.require(table, key(args, store.time))
    if isinstance(op, DeleteOp):
        return lambda store, args: store.delete(table, key(args, store.time))
    if isinstance(op, UpdateOp):
        changes = compile_template(op.set, params)
        return lambda store, args: store.update(table, key(args, store.time), changes(args, store.time))
    assert_never(op)


def _compile_respond(op: RespondOp, params: Mapping[str, Param]) -> Action:
    template = compile_template(op.respond, params)

    def run(store: Store, args: Mapping[str, Any]) -> Any:
        value = template(args, store.time)
        return None if value is MISSING else value

    return run


def _compile_list(op: ListOp, params: Mapping[str, Param]) -> Action:
    clause = compile_clause(op.where, params)
    limit_of = compile_template(op.limit, params)

    def run(store: Store, args: Mapping[str, Any]) -> list[Any]:
        limit = as_number(limit_of(args, store.time))
        found = store.find(op.table, clause.bind(args, store.time))
        if limit is not None:
            # The agent may send any number, and islice takes only those that fit an index.
            found = islice(found, min(max(int(limit), 0), 2**31))
        return [row for _, row in found]

    return run


def _compile_handler(handler: str, params: Mapping[str, Param], folder: Path) -> Action:
    function = import_function(handler, folder, "world, ...")
    after_world = list(inspect.signature(function).parameters.values())[1:]
    named = [each for each in after_world if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    required = [each.name for each in named if each.default is each.empty]
    takes_one_dict = named and named[0].name in ALL_ARGUMENTS and named[0].name not in params
    if takes_one_dict:
        return lambda store, args: plain(function(World(store), copy_of(dict(args))))
    # Or the first agent to leave an optional argument out would crash the handler.
    left_out = dict.fromkeys(name for name in required if name in params)
    return lambda store, args: plain(function(World(store), **copy_of(left_out | dict(args))))
