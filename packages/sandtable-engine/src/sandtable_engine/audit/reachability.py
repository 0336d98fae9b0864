"""What the tools could do to the world, read from their ops."""

from collections.abc import Iterable, Iterator
from itertools import chain

from sandtable_engine.audit.replay import ReferenceReplay
from sandtable_engine.world.rows import Row, leaves
from sandtable_spec.domain import CreateOp, DeleteOp, StateExpectation, Tool, UpdateOp
from sandtable_spec.language import Json, Matcher, as_text, compile_clause, resolve_values

WriteOp = CreateOp | UpdateOp | DeleteOp


def write_ops(tools: Iterable[Tool], table: str | None = None) -> Iterator[WriteOp]:
    return (op for tool in tools for op in tool.ops if isinstance(op, WriteOp) and table in (None, op.table))


def could_write(tool: Tool) -> bool:
    """What a handler does is known only once it has run."""
    return bool(tool.handler) or any(write_ops([tool]))


def could_be_met(state: StateExpectation, replayer: ReferenceReplay) -> bool:
    """False only when it is certain that no call and no event can bring about the expected row."""
    domain, store, time = replayer.compiled.domain, replayer.opening.log.store, replayer.compiled_task.time
    if any(tool.handler for tool in domain.tools):
        return True
    ops = list(write_ops(domain.tools, state.table))
    events = [event for event in replayer.task.events if event.table == state.table]
    updates = [op.set for op in ops if isinstance(op, UpdateOp)] + [e.set for e in events if e.update]
    creations = [op.values for op in ops if isinstance(op, CreateOp)] + [e.values for e in events if e.create]
    key_field = domain.world.tables[state.table].key
    wanted = compile_clause(state.where or state.fields).bind(clock=time)
    rows: Iterable[Row] = (row for _, row in store.find(state.table))
    if state.key is not None:
        key = as_text(resolve_values(state.key, time))
        rows = filter(None, [store.get(state.table, key)])
    generated = {key_field: "$any"}
    new_rows = (_could_match({}, wanted, [generated | values, *updates]) for values in creations)
    return any(chain(new_rows, (_could_match(row, wanted, updates) for row in rows)))


def _could_match(row: Row, wanted: Matcher, writes: list[Row]) -> bool:
    return all(
        any(_could_meet(values, field, condition) for values in writes) for field, condition, _ in wanted.failures(row)
    )


def _could_meet(values: Row, field: str, condition: Json) -> bool:
    if field.startswith("$"):
        return True
    written = values.get(field, values.get(field.split(".")[0]))
    is_open = any(isinstance(leaf, str) and "$" in leaf for _, leaf in leaves(written))
    is_set = field in values or field.split(".")[0] in values
    return is_open or (is_set and compile_clause({field: condition}).bind().matches(values))


def is_met_for_good(state: StateExpectation, tools: list[Tool]) -> bool:
    """Whether it asks for a row such as a tool creates, and no tool could take away one that is already there."""
    ops = list(write_ops(tools, state.table))
    fields = {field.split(".")[0] for field in state.where or state.fields or ()}
    undone = any(isinstance(op, DeleteOp) or (isinstance(op, UpdateOp) and fields & op.set.keys()) for op in ops)
    return state.count is None and not undone and any(isinstance(op, CreateOp) for op in ops)
