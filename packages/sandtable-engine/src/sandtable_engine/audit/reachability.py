"""What the tools could do to the world, read from their ops."""

from collections.abc import Iterable, Iterator

from sandtable_engine.audit.replay import AuditedTask
from sandtable_engine.world.rows import Row, leaves
from sandtable_spec.domain import CreateOp, DeleteOp, StateExpectation, Tool, UpdateOp
from sandtable_spec.language import Json, Matcher, as_text, compile_clause, resolve_values

WriteOp = CreateOp | UpdateOp | DeleteOp


def write_ops(tools: Iterable[Tool], table: str | None = None) -> Iterator[WriteOp]:
    """The tools' ops that change a table, or any table."""
    return (op for tool in tools for op in tool.ops if isinstance(op, WriteOp) and table in (None, op.table))


def could_write(tool: Tool) -> bool:
    """Whether a tool may change the world. What a handler or a back end does is known only once it has run."""
    return not tool.ops or any(write_ops([tool]))


def could_be_met(state: StateExpectation, audited: AuditedTask) -> bool:
    """Whether a call or an event might bring about the expected row. It is false only when that is certain."""
    domain = audited.compiled.domain
    if any(not tool.ops for tool in domain.tools):
        return True
    ops = list(write_ops(domain.tools, state.table))
    events = [event for event in audited.task.events if event.table == state.table]
    updates = [op.set for op in ops if isinstance(op, UpdateOp)]
    updates += [event.set for event in events if event.update]
    creations = [op.values for op in ops if isinstance(op, CreateOp)]
    creations += [event.values for event in events if event.create]
    wanted = compile_clause(state.where or state.fields).bind(clock=audited.time)

    any_key = {domain.world.tables[state.table].key: "$any"}
    if any(_could_match({}, wanted, [any_key | values, *updates]) for values in creations):
        return True
    if state.key is None:
        return any(_could_match(row, wanted, updates) for _, row in audited.store.find(state.table))
    row = audited.store.get(state.table, as_text(resolve_values(state.key, audited.time)))
    return row is not None and _could_match(row, wanted, updates)


def _could_match(row: Row, wanted: Matcher, writes: list[Row]) -> bool:
    """Whether each condition that the row fails could be met by one of the writes."""
    return all(
        any(_could_meet(values, field, condition) for values in writes) for field, condition, _ in wanted.failures(row)
    )


def _could_meet(values: Row, field: str, condition: Json) -> bool:
    if field.startswith("$"):
        return True
    top_field = field.split(".")[0]
    if field not in values and top_field not in values:
        return False
    written = values.get(field, values.get(top_field))
    if any(isinstance(leaf, str) and "$" in leaf for _, leaf in leaves(written)):
        return True  # it is filled in from the call, so it could be anything
    return compile_clause({field: condition}).bind().matches(values)


def is_met_for_good(state: StateExpectation, tools: list[Tool]) -> bool:
    """Whether it asks for a row such as a tool creates, and no tool could take away one that is already there."""
    ops = list(write_ops(tools, state.table))
    fields = {field.split(".")[0] for field in state.where or state.fields or ()}
    undone = any(isinstance(op, DeleteOp) or (isinstance(op, UpdateOp) and fields & op.set.keys()) for op in ops)
    return state.count is None and not undone and any(isinstance(op, CreateOp) for op in ops)
