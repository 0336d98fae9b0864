"""Episodes of conversations that another system held, whose calls have already been made."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.log import LoggedCall
from sandtable_engine.grading.outcomes import CouldNotTell
from sandtable_engine.grading.speech import Document
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.episode import Attempt, Episode
from sandtable_engine.trial.log_names import missed_argument, tool_meant, tools_called_through
from sandtable_engine.world.arguments import received
from sandtable_engine.world.observed import NO_RESULT, ObservedStore, RecordedTools
from sandtable_engine.world.row_finder import RowFinder
from sandtable_engine.world.source import ToolResult
from sandtable_engine.world.store import Store
from sandtable_spec.domain import GetOp, ListOp
from sandtable_spec.results import ToolEvent

RECORDED = "recorded"
"""What a run of recordings calls its caller."""


class RecordedEpisode(Episode):
    """A recording of one of the domain's tasks, whose calls run on the task's world.

    The other system had its own schema. So a call that it did not refuse meets the rules with the arguments that it
    has, and runs if the domain's tool has all that it needs.
    """

    def __init__(self, compiled: CompiledDomain, task_id: str, clock: str | None = None) -> None:
        self._tools = _Lenient(compiled)
        super().__init__(compiled, task_id, clock, self._tools)
        self.caller_is_elsewhere()
        self._answer: ToolResult | None = None

    def recorded_call(
        self, name: str, arguments: Any, answer: ToolResult | None, *, same_reply: bool = False
    ) -> ToolResult:
        """Make a call to which the log has this answer, or none."""
        self._answer = answer
        self._logged_error = answer.error if answer else None
        events_before = len(self.events)
        result = self.call(self._tool_called(name), arguments, same_reply=same_reply)
        if len(self.events) == events_before:
            return result
        if answer is None:
            self.events[-1] = self.events[-1].replace(unanswered=True)
        if isinstance(arguments, str) and isinstance(sent := received(arguments), str):
            self.events[-1] = self.events[-1].replace(args=sent)  # a tool there may take free text
        return result

    def _tool_called(self, name: str) -> str:
        if self._answer and not self._answer.ok:
            return name  # the other system may not have known it either, and the world must answer alike
        return tool_meant(name, self.compiled.tools)

    def replay_call(self, event: ToolEvent, *, live: bool = False) -> ToolResult:
        answer = None if event.unanswered else ToolResult(event.ok, event.result, event.error)
        with self.answering_as(event):
            return self.recorded_call(event.name, event.args, answer, same_reply=event.same_reply)

    def _check_arguments(self, name: str, sent: dict[str, Any] | str) -> tuple[dict[str, Any], ToolResult | None]:
        args, refusal = super()._check_arguments(name, sent)
        self._tools.args = args
        self._tools.refusal = None
        was_refused = self._answer is not None and not self._answer.ok
        if refusal is None or refusal.status != 400 or was_refused or isinstance(sent, str):
            return args, refusal
        _, still_refused = super()._check_arguments(name, args)
        self._tools.refusal = still_refused and refusal
        return sent | args, None


class _Lenient:
    """The domain's own tools, run with those of the current call's arguments that they declare."""

    def __init__(self, compiled: CompiledDomain) -> None:
        self._own_tools = compiled.own_tools
        self.args: dict[str, Any] = {}
        self.refusal: ToolResult | None = None

    def run(self, tool: str, args: Mapping[str, Any], store: Store) -> ToolResult:
        return self.refusal or self._own_tools.run(tool, self.args, store)


_row_finder = lru_cache(maxsize=4)(lambda compiled: RowFinder(compiled.domain))


class TrustedEpisode(RecordedEpisode):
    """A recording with no task. Its own results are the truth, and all that is known of the world.

    `from_prompt` has values that the agent was given in the log's own system prompt.
    """

    def __init__(
        self, compiled: CompiledDomain, task_id: str, clock: str | None = None, from_prompt: Sequence[str] = ()
    ) -> None:
        super().__init__(compiled, task_id, clock)
        if from_prompt:
            self.log.prompt = Document(" ;\n".join([self.log.prompt.text, *from_prompt]))
        self.store = ObservedStore(compiled.seed, self.compiled_task.time)
        self.log.store = self.store
        self._backend = None
        self._recorded = RecordedTools(compiled.tools, _row_finder(compiled))
        # The log has the greeting, if there was one.
        self.events.clear()
        self._messages = 0
        self._sent: dict[str, Any] | str = {}

    def _tool_called(self, name: str) -> str:
        return tool_meant(name, self.compiled.tools)

    def _check_arguments(self, name: str, sent: dict[str, Any] | str) -> tuple[dict[str, Any], ToolResult | None]:
        self._sent = sent
        if isinstance(sent, str):
            if self._answer and self._answer.ok:
                return {}, None
            return {}, self._answer or ToolResult(ok=False, error="The arguments are not a JSON object.")
        tool = self.compiled.tools.get(name)
        if tool is None or not tool.params:
            return sent, None
        args, refusal = super()._check_arguments(name, sent)
        # If the other system refused them too, it is its own words that the agent saw.
        return args, refusal and (self._answer or refusal)

    def _run(self, call: LoggedCall) -> Attempt:
        """No fault applies, and no tool ends the call: the log says what happened next."""
        self._doubt_what_rules_miss(call)
        self._recorded.answer = self._answer or self._stand_in(call)
        writes_before = len(self.store.writes)
        result = self._recorded.run(call.tool, call.args, self.store)
        call.took_effect = result.ok
        call.result_is_unknown = result is NO_RESULT
        call.writes = self.store.writes[writes_before:]
        return Attempt(result)

    def _doubt_what_rules_miss(self, call: LoggedCall) -> None:
        tools = self.compiled.tools
        guarding = self.compiled.rulebook.guarding
        for rule in guarding(call.tool):
            if why := missed_argument(rule, call.tool, self._sent, tools[call.tool].params):
                self.findings.doubt(rule.id, why, call)
        if call.tool in tools:
            return
        for tool in tools_called_through(call.args, tools):
            fix = f"Log that call by itself. If {call.tool} calls nothing, add it to the domain's tools."
            why = CouldNotTell(f"{tool} seems to have been called through {call.tool}.", fix)
            for rule in guarding(tool):
                self.findings.doubt(rule.id, why, call)

    def _stand_in(self, call: LoggedCall) -> ToolResult:
        """For a call with no result in the log: the rows that the seed gives, if it is a look-up that finds some."""
        tool = self.compiled.tools.get(call.tool)
        if tool is None or not all(isinstance(op, GetOp | ListOp) for op in tool.ops):
            return NO_RESULT
        declared = {name: value for name, value in call.args.items() if name in tool.params}
        seeded = Store(self.compiled.seed, self.store.time, {})
        with suppress(DomainBug):
            result = self.compiled.own_tools.run(call.tool, declared, seeded)
            if result.shared and not seeded.writes:
                return result
        return NO_RESULT
