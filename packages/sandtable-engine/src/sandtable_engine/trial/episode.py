"""One trial in progress. Live, served, regraded, linted or mutated, every call and every word passes through here."""

import threading
import time
from collections import Counter
from functools import cache
from typing import Any

from sandtable_engine.errors import DomainBug, ToolError
from sandtable_engine.grading.expectations import Expectation, compile_expectations
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.grading.verdict import decide
from sandtable_engine.trial.caller_notes import caller_note
from sandtable_engine.trial.compiled import CompiledDomain, CompiledTask
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS
from sandtable_engine.trial.tool_result import ToolResult
from sandtable_engine.world.arguments import check_arguments, received
from sandtable_engine.world.faults import apply_events, fault_for, fault_message, injected
from sandtable_engine.world.rows import clean
from sandtable_engine.world.store import NoSuchRow, Store, net_changes
from sandtable_engine.world.tools import MissingRowCheck
from sandtable_engine.world.world import World
from sandtable_spec.results import AgentEvent, EndReason, Event, Side, Tokens, ToolEvent, Trial, Usage, UserEvent
from sandtable_spec.text import shorten

CALL_ENDED = "The call has ended."


class Episode:
    """A verdict is a pure function of the domain, the task, the clock and what is fed in here."""

    def __init__(self, compiled: CompiledDomain, task_id: str, clock: str | None = None) -> None:
        self.compiled = compiled
        self.compiled_task = compiled_task = compiled.task_at(task_id, clock)
        self.events: list[Event] = []
        self.ended = False
        """A tool ended the call, or crashed. Nothing is run or heard after that."""
        self.crash: str | None = None
        self.order_inferred = False
        """Whoever feeds it guessed which turns the calls fell in."""
        self.calls_this_turn = 0
        self.log = Log(
            Store(compiled.seed, compiled_task.time, compiled_task.given_rows),
            compiled_task.context,
            compiled_task.told,
        )
        self._findings = Findings(compiled.rulebook)
        self._valid_calls: Counter[str] = Counter()
        self._messages = 0
        self._usage: dict[Side, dict[str, list[Tokens]]] = {"agent": {}, "user": {}}
        self._started = self._turn_started = time.perf_counter()
        # A sync agent's framework may call tools from several threads.
        self._lock = threading.Lock()
        if compiled_task.greeting:
            self.events.append(AgentEvent(text=compiled_task.greeting, scripted=True))
            self._messages += 1

    @property
    def world(self) -> World:
        return World(self.log.store)

    @property
    def _turn(self) -> int:
        return len(self.log.user_lines)

    def _mentions(self, text: str) -> Mentions:
        return Mentions(text, self.compiled_task.time.year if self.compiled_task.time else None)

    def user_said(self, text: str) -> None:
        text = clean(text)
        with self._lock:
            self.log.user_lines.append(LoggedLine("user", self._mentions(text), len(self.events), self._turn + 1))
            self.events.append(UserEvent(text=text))
            self.calls_this_turn, self._turn_started = 0, time.perf_counter()

    def agent_said(self, text: str, *, unheard: bool = False, latency_ms: float | None = None) -> None:
        if not text.strip():
            return
        text, unheard = clean(text), unheard or self.ended
        if latency_ms is None:
            latency_ms = max(round((time.perf_counter() - self._turn_started) * 1000, 1), 0.1)
        with self._lock:
            if not unheard and text != OUT_OF_ROUNDS:  # the notice is ours, so it is heard and not graded
                line = LoggedLine("agent", self._mentions(text), len(self.events), self._turn, self._messages)
                self.log.agent_lines.append(line)
            self.events.append(AgentEvent(text=text, latency_ms=latency_ms, unheard=unheard))
            self._messages += 1

    def record_usage(self, side: Side, model: str, tokens: Tokens) -> None:
        self._usage[side].setdefault(clean(model), []).append(tokens)

    def call(self, name: str, arguments: Any = None, *, via: str | None = None) -> ToolResult:
        """Check the arguments, check the rules, apply the fault, run, log. It never raises, and never waits."""
        with self._lock:
            self.calls_this_turn += 1
            if self.ended:
                return ToolResult(ok=False, error=CALL_ENDED, status=409)
            name, sent = clean(str(name)), received(arguments)
            tool = self.compiled.tools.get(name)
            args, problems = check_arguments(tool.params, sent, self.compiled_task.time) if tool else ({}, [])
            valid = tool is not None and not problems
            call = LoggedCall(name, args, valid, len(self.log.calls), len(self.events), self._turn)
            hard, soft = len(self._findings.hard), len(self._findings.soft)
            self._findings.check_call(call, self.log)
            details: dict[str, Any] = {}
            if tool is None:
                unknown = f'Unknown tool "{shorten(name, 80)}". The tools are: {", ".join(self.compiled.tools)}'
                result = ToolResult(ok=False, error=unknown, status=404)
            elif problems:
                error = clean(f"Invalid arguments for {name}: {'; '.join(problems[:10])}")
                result = ToolResult(ok=False, error=error, status=400)
            else:
                sent = {key: value for key, value in args.items() if key in sent}
                result = self._run(call, details)
            call.ok, call.error = result.ok, result.error
            self.log.add(call)
            details |= {"violations": self._findings.hard[hard:], "soft": self._findings.soft[soft:], "via": via}
            self.events.append(
                ToolEvent(
                    index=call.index, name=name, args=sent, ok=call.ok, result=call.result, error=call.error, **details
                )
            )
            return result

    def _run(self, call: LoggedCall, details: dict[str, Any]) -> ToolResult:
        """Run a valid call under the task's faults and events, noting in `details` what they did."""
        task, store = self.compiled_task.task, self.log.store
        self._valid_calls[call.tool] += 1
        number, writes_before = self._valid_calls[call.tool], len(store.writes)
        fault = fault_for(task.faults, call.tool, number)
        try:
            runs = not (fault and fault.error) or fault.after_commit
            result = self._execute(call) if runs else ToolResult(ok=False)
        except DomainBug as bug:
            self.crash, self.ended, details["crashed"] = clean(str(bug)), True, True
            return ToolResult(ok=False, error=CALL_ENDED, status=500)
        call.took_effect, call.writes = result.ok, store.writes[writes_before:]
        if fault:
            details["fault"] = hit = injected(fault)
            if hit.status:
                call.result = None
                result = ToolResult(False, error=fault_message(fault), status=hit.status, retry_after=hit.retry_after)
            result.latency_ms = fault.latency_ms
        if task.events:
            writes_before = len(store.writes)
            apply_events(task.events, call.tool, number, store)
            details["event_changes"] = [write.as_change() for write in net_changes(store.writes[writes_before:])]
        self.ended = result.ok and self.compiled.tools[call.tool].ends_call
        return result

    def _execute(self, call: LoggedCall) -> ToolResult:
        try:
            call.result = self.compiled.actions[call.tool](self.log.store, call.args)
        except ToolError as error:
            status = 404 if isinstance(error, NoSuchRow | MissingRowCheck) else 409
            return ToolResult(ok=False, error=clean(str(error)), status=status)
        return ToolResult(True, call.result)

    def grade(
        self,
        number: int = 0,
        end_reason: EndReason = "user_stop",
        error: str | None = None,
        *,
        agent_failed: bool = False,
        speech: bool = True,
    ) -> Trial:
        """End the trial and give its verdict. Call it once.

        An `error` skips the trial unless a rule was already broken or, with `agent_failed`, it was the agent's own
        doing. Without `speech`, what was said is unknown: a task that grades speech is then skipped too.
        """
        with self._lock:
            end_reason = "tool_stop" if self.ended else end_reason
            self.ended = True
        if self.order_inferred:
            self._findings.set_kept_read_backs_aside()
        verdict = decide(
            self.log,
            self._findings,
            _expectations(self.compiled, self.compiled_task),
            end_reason=end_reason,
            error=self.crash or (error and clean(error)),
            agent_failed=agent_failed and not self.crash,
            speech=speech,
        )
        notes = (caller_note(line.turn, line.said.text) for line in self.log.user_lines)
        used = {side: {m: Tokens.total(parts) for m, parts in models.items()} for side, models in self._usage.items()}
        return Trial(
            task_id=self.compiled_task.task.id,
            trial=number,
            events=self.events if speech else [self._without_withdrawn(event) for event in self.events],
            changes=[write.as_change() for write in net_changes(self.log.store.writes)],
            caller_notes=list(filter(None, notes)),
            turns=self._turn,
            duration_ms=round((time.perf_counter() - self._started) * 1000, 1),
            clock=self.compiled_task.clock,
            order_inferred=self.order_inferred,
            usage=Usage(agent=used["agent"], user=used["user"]),
            **verdict,
        )

    def _without_withdrawn(self, event: Event) -> Event:
        if not isinstance(event, ToolEvent):
            return event
        stands = self._findings.stands
        return event.replace(violations=list(filter(stands, event.violations)), soft=list(filter(stands, event.soft)))


def _expectations(compiled: CompiledDomain, compiled_task: CompiledTask) -> list[Expectation]:
    """Compiled once for all of a task's trials, as is the replay of its reference."""
    if compiled_task.expectations is None:
        reference = cache(lambda: _reference_log(compiled, compiled_task.task.id, compiled_task.clock))
        compiled_task.expectations = compile_expectations(
            compiled_task.task.expect, compiled.domain, compiled_task.time, reference
        )
    return compiled_task.expectations


def _reference_log(compiled: CompiledDomain, task_id: str, clock: str | None) -> Log:
    episode = Episode(compiled, task_id, clock)
    for step in episode.compiled_task.task.reference or ():
        episode.call(step.tool, step.args)
    if episode.crash:
        raise DomainBug(f"The reference could not be replayed. {episode.crash}")
    return episode.log
