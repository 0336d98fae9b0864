"""Calls that a task's reference does not make, borrowed from other tasks or made up from a tool's params."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from sandtable_engine.audit.arguments import Alternatives, tables_by_param
from sandtable_engine.audit.reachability import could_write
from sandtable_engine.audit.replay import ReferenceReplay, hands_off
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.trial.reference import PlannedCall
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Param, Tool
from sandtable_spec.language import Json, is_number

_EXAMPLES_KEPT = 4


class CallPool:
    """What all of a domain's references show of its tools."""

    def __init__(self, compiled: CompiledDomain, rehearsals: Sequence[ReferenceReplay]) -> None:
        self.key_params = tables_by_param(compiled.domain)
        done = [call for replayer in rehearsals for call in replayer.reference.log.calls if call.took_effect]
        only_read = {call.tool for call in done} - {call.tool for call in done if call.writes}
        self.look_ups = [
            tool.name
            for tool in compiled.domain.tools
            if not hands_off(tool) and (tool.name in only_read or not could_write(tool))
        ]
        self.examples: dict[str, list[list[PlannedCall]]] = {name: [] for name in compiled.tools}
        """For each tool, a few calls that worked, each after the look-ups that led to it."""
        for replayer in rehearsals:
            self._learn(replayer)

    def _learn(self, replayer: ReferenceReplay) -> None:
        looked_up: list[PlannedCall] = []
        for call, result in zip(replayer.reference.calls, replayer.reference.results, strict=True):
            kept = self.examples[call.tool]
            if result.ok and len(kept) < _EXAMPLES_KEPT and all(call != example[-1] for example in kept):
                kept.append([*looked_up, call])
            if result.ok and call.tool in self.look_ups:
                looked_up.append(call)


class CallGenerator:
    """Makes calls that fit one task."""

    def __init__(self, replayer: ReferenceReplay, pool: CallPool) -> None:
        self.replayer = replayer
        self.pool = pool
        self.alternatives = Alternatives(replayer, pool.key_params)

    def ways_to_call(self, tool: Tool) -> Iterator[list[PlannedCall]]:
        """Ways to add a call to the tool: about this task's own records first, and then about others."""
        examples = self.pool.examples[tool.name]
        own = {name: value for name, value in self._own_values(tool).items() if name in tool.params}
        for args in [example[-1].args for example in examples[:2]] or [self._made_up(tool.params, 0)]:
            yield [PlannedCall(tool.name, {name: own.get(name, value) for name, value in args.items()})]
        yield from examples
        for variant in range(3):
            call = PlannedCall(tool.name, self._made_up(tool.params, variant))
            yield [*self._required_first(call), call]

    def _own_values(self, tool: Tool) -> dict[str, Json]:
        values = {name: value for call in self.replayer.reference.calls for name, value in call.args.items()}
        for name, param in tool.params.items():
            if param.enum and values.get(name) not in param.enum:
                values.pop(name, None)
            elif name not in values and (keys := self._keys_mentioned(name)):
                values[name] = keys[0]
        return values

    @cached_property
    def _words(self) -> list[str]:
        """The words of the caller and of the task's context, among which are the keys that the task is about."""
        task = self.replayer.task
        texts = [task.user.instructions, task.user.opening or "", *task.user.script]
        texts += [str(value) for _, value in leaves(task.given.context)]
        return list(dict.fromkeys(re.findall(r"\w(?:[\w-]*\w)?", " ".join(texts))))

    def _keys_mentioned(self, name: str) -> list[str]:
        table = self.alternatives.table_named_by(name)
        return [word for word in self._words if self.alternatives.store.get(table, word)] if table else []

    def _required_first(self, call: PlannedCall) -> Iterator[PlannedCall]:
        """The look-ups that `before` rules demand, so that it takes more than those to catch the call."""
        compiled = self.replayer.compiled
        for invariant, _ in compiled.rulebook.on_calls.get(call.tool, ()):
            if invariant.before and (first := invariant.before.first[0]) in self.pool.look_ups:
                args = self._made_up(compiled.tools[first].params, 0)
                yield PlannedCall(first, {name: call.args.get(name, value) for name, value in args.items()})

    def _made_up(self, params: dict[str, Param], variant: int) -> dict[str, Json]:
        # An update whose fields are all optional would change nothing without them.
        wanted = {name: param for name, param in params.items() if param.required or variant == 2}
        return {name: self.value_for(name, param, variant) for name, param in wanted.items()}

    def value_for(self, name: str, param: Param | None, variant: int = 0) -> Json:
        param = param or Param(type="string")
        if param.enum:
            return param.enum[variant % len(param.enum)]
        if param.type == "object":
            return self._made_up(param.properties or {}, variant)
        if param.type == "array":
            return [self.value_for(name, param.items, variant)]
        if param.type == "boolean":
            return variant != 1
        known = self._known_values(name)
        if param.type != "string":
            known = [value for value in known if is_number(value) or value.isdigit()]
        return known[variant % len(known)] if known else "something else" if param.type == "string" else 1

    def _known_values(self, name: str) -> list[Json]:
        alternatives = self.alternatives
        if table := alternatives.table_named_by(name):
            return list(dict.fromkeys([*self._keys_mentioned(name), *(key for key, _ in alternatives.rows(table))]))
        rows = (row for table in self.replayer.compiled.domain.world.tables for _, row in alternatives.rows(table))
        return [row[name] for row in rows if isinstance(row.get(name), str) or is_number(row.get(name))]
