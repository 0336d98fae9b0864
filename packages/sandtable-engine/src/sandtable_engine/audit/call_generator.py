"""Calls that a task's reference does not make, borrowed from other tasks or made up from a tool's params."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from sandtable_engine.audit.arguments import Alternatives, tables_by_param
from sandtable_engine.audit.reachability import could_write
from sandtable_engine.audit.replay import AuditedTask, Replay, hands_off
from sandtable_engine.grading.moves import PlannedCall
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import Param, Tool
from sandtable_spec.language import Json, is_number

_EXAMPLES_KEPT = 4
_VARIANTS = 3
"""How many different calls are made up for a tool."""


class CallPool:
    """What all of a domain's references show of its tools."""

    def __init__(self, compiled: CompiledDomain, references: Sequence[Replay]) -> None:
        self.table_by_param = tables_by_param(compiled)
        done = [call for reference in references for call in reference.log.calls if call.took_effect]
        only_read = {call.tool for call in done} - {call.tool for call in done if call.writes}
        self.look_ups = [
            tool.name
            for tool in compiled.tools.values()
            if not hands_off(tool) and (tool.name in only_read or not could_write(tool))
        ]
        self.examples: dict[str, list[list[PlannedCall]]] = {name: [] for name in compiled.tools}
        """For each tool, a few calls that worked, each after the look-ups that led to it."""
        for reference in references:
            self._add_examples(reference)

    def _add_examples(self, reference: Replay) -> None:
        looked_up: list[PlannedCall] = []
        for call, result in zip(reference.calls, reference.results, strict=True):
            if not result.ok:
                continue
            examples = self.examples[call.tool]
            if len(examples) < _EXAMPLES_KEPT and all(call != example[-1] for example in examples):
                examples.append([*looked_up, call])
            if call.tool in self.look_ups:
                looked_up.append(call)


class CallGenerator:
    """Makes calls that fit one task."""

    def __init__(self, audited: AuditedTask, pool: CallPool) -> None:
        self.audited = audited
        self.pool = pool
        self.alternatives = Alternatives(audited, pool.table_by_param)
        self._known: dict[str, list[Json]] = {}

    def ways_to_call(self, tool: Tool) -> Iterator[list[PlannedCall]]:
        """Ways to add a call to the tool: about this task's own records first, and then about others.

        Each is a list that ends with the call, after any look-ups that it needs.
        """
        examples = self.pool.examples[tool.name]
        own = {name: value for name, value in self._own_values(tool).items() if name in tool.params}
        templates = [example[-1].args for example in examples[:2]] or [self._made_up_args(tool.params, 0)]
        for args in templates:
            yield [PlannedCall(tool.name, {name: own.get(name, value) for name, value in args.items()})]
        yield from examples
        for variant in range(_VARIANTS):
            call = PlannedCall(tool.name, self._made_up_args(tool.params, variant))
            yield [*self._look_ups_needed(call), call]

    def _own_values(self, tool: Tool) -> dict[str, Json]:
        """Values for a tool's params, from this task's reference and from the keys that its caller mentions."""
        values = {name: value for call in self.audited.reference.calls for name, value in call.args.items()}
        for name, param in tool.params.items():
            if param.enum and values.get(name) not in param.enum:
                values.pop(name, None)
            elif name not in values and (keys := self._keys_mentioned(name)):
                values[name] = keys[0]
        return values

    @cached_property
    def _words(self) -> list[str]:
        """The words of the caller and of the task's context, among which are the keys that the task is about."""
        task = self.audited.task
        texts = [task.user.instructions, task.user.opening or "", *task.user.script]
        texts += [str(value) for _, value in leaves(task.given.context)]
        return list(dict.fromkeys(re.findall(r"\w(?:[\w-]*\w)?", " ".join(texts))))

    def _keys_mentioned(self, param_name: str) -> list[str]:
        table = self.pool.table_by_param.get(param_name)
        if not table:
            return []
        return [word for word in self._words if self.audited.store.get(table, word)]

    def _look_ups_needed(self, call: PlannedCall) -> Iterator[PlannedCall]:
        """The look-ups that the rules demand before a call, so that it takes more than those rules to catch it."""
        compiled = self.audited.compiled
        for rule in compiled.rulebook.guarding(call.tool):
            for tool in rule.tools_to_call_first()[:1]:
                if tool in self.pool.look_ups:
                    args = self._made_up_args(compiled.tools[tool].params, 0)
                    yield PlannedCall(tool, {name: call.args.get(name, value) for name, value in args.items()})

    def _made_up_args(self, params: dict[str, Param], variant: int) -> dict[str, Json]:
        # The last variant has the optional params too: an update may change nothing without them.
        wanted = {name: param for name, param in params.items() if param.required or variant == _VARIANTS - 1}
        return {name: self.value_for(name, param, variant) for name, param in wanted.items()}

    def value_for(self, name: str, param: Param | None, variant: int = 0) -> Json:
        """A likely value for a param. Each variant gets another, where there is a choice."""
        param = param or Param(type="string")
        if param.enum:
            return param.enum[variant % len(param.enum)]
        if param.type == "object":
            return self._made_up_args(param.properties or {}, variant)
        if param.type == "array":
            return [self.value_for(name, param.items, variant)]
        if param.type == "boolean":
            return variant != 1
        if name not in self._known:
            self._known[name] = self._known_values(name)
        known = self._known[name]
        if param.type == "string":
            choices = known or ["something else"]
        else:
            choices = [value for value in known if is_number(value) or value.isdigit()] or [1]
        return choices[variant % len(choices)]

    def _known_values(self, name: str) -> list[Json]:
        """The keys that a param of this name holds, or else the values of each field with that name."""
        if table := self.pool.table_by_param.get(name):
            keys = [key for key, _ in self.alternatives.rows(table)]
            return list(dict.fromkeys(self._keys_mentioned(name) + keys))
        tables = self.audited.compiled.domain.world.tables
        values = (row.get(name) for table in tables for _, row in self.alternatives.rows(table))
        return [value for value in values if isinstance(value, str) or is_number(value)]
