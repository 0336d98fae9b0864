"""One trial in progress. Live, served, regraded, linted or mutated, every call and every word passes through here."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from sandtable_engine.concurrency import OwnThread
from sandtable_engine.containment import Overdue, blocking_limit
from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine
from sandtable_engine.grading.rulebook import Findings
from sandtable_engine.grading.speech import Mentions
from sandtable_engine.loading import users_traceback
from sandtable_engine.markup import spoken
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.ending import Ending, graded
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS
from sandtable_engine.world.arguments import check_arguments, received
from sandtable_engine.world.backend import BackendTools
from sandtable_engine.world.declining import declines
from sandtable_engine.world.faults import apply_events, as_seen_through, fault_for, injected, stops_the_call
from sandtable_engine.world.source import ToolResult, ToolSource
from sandtable_engine.world.store import Store
from sandtable_engine.world.world import World
from sandtable_spec.domain import Tool
from sandtable_spec.results import (
    AgentEvent,
    Change,
    EndReason,
    Event,
    InjectedFault,
    Side,
    Tokens,
    ToolEvent,
    Trial,
    UserEvent,
)
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

CALL_ENDED = "The call has ended."
_SECONDS_FOR_A_LAST_CALL = 1

Returned = TypeVar("Returned")


@dataclass
class Attempt:
    """How a call went, apart from what the rules made of it."""

    result: ToolResult
    fault: InjectedFault | None = None
    event_changes: list[Change] = field(default_factory=list)
    crashed: bool = False


class Episode:
    """One trial's world and log. Its verdict is a pure function of the domain, the task, the clock and what is fed in.

    `source` answers the calls. By default the domain's own tools do. A back end answers for its own.
    """

    def __init__(
        self, compiled: CompiledDomain, task_id: str, clock: str | None = None, source: ToolSource | None = None
    ) -> None:
        task = compiled.task_at(task_id, clock)
        self.compiled = compiled
        self.compiled_task = task
        self.events: list[Event] = []
        self.ended = False
        """A tool ended the call, or crashed. Nothing is run or heard after that."""
        self.crash: str | None = None
        self._logged_error: str | None = None
        self.agent: str | None = None
        """Which of several agents is acting. Each call and line is logged as that one's."""
        self.calls_this_turn = 0
        self.tool_timeout: float | None = None
        self.on_usage: Callable[[Side, str, Tokens], None] | None = None
        self.on_line: Callable[[], None] | None = None
        """Called after either side has spoken."""
        self.readings: dict[str, Mentions] = {}
        """The texts read so far. Replays of one conversation can share them, as parsing speech is costly."""
        self.log = Log(Store(compiled.seed, task.time, task.given_rows), task.context, task.told, task.language)
        self.log.caller_tools = compiled.caller_tools
        self._source = source or compiled.own_tools
        self._backend = compiled.backend and BackendTools(compiled.backend, self.log.store, task.given_rows)
        self._thread: OwnThread | None = None
        self._jobs_begun = 0
        self.findings = Findings(compiled.rulebook)
        self._valid_calls: dict[str, int] = defaultdict(int)
        self._messages = 0
        self._is_graded = False
        self.usage: dict[Side, dict[str, list[Tokens]]] = {"agent": {}, "user": {}}
        self._started = time.perf_counter()
        self._turn_started = self._started
        # A sync agent's framework may call tools from several threads.
        self._lock = threading.Lock()
        if task.greeting:
            self.events.append(AgentEvent(text=task.greeting, scripted=True))
            self._messages += 1

    @property
    def world(self) -> World:
        return World(self.log.store)

    @property
    def duration_ms(self) -> float:
        return _milliseconds_since(self._started)

    @property
    def _turn(self) -> int:
        return len(self.log.user_lines)

    def caller_is_elsewhere(self) -> None:
        """Note that the caller is not played here, and so cannot use any tools that it has."""
        self.log.caller_unseen = bool(self.compiled.caller_tools)

    def mentions(self, text: str) -> Mentions:
        """A text as it is read in this trial's language, at its clock."""
        if text not in self.readings:
            now = self.compiled_task.time
            self.readings[text] = Mentions(text, now.date() if now else None, self.compiled_task.language)
        return self.readings[text]

    def user_said(self, text: str) -> None:
        """Log a line of the caller's, which starts a turn."""
        text = clean(spoken(text))
        with self._lock:
            self.log.user_lines.append(LoggedLine("user", self.mentions(text), len(self.events), self._turn + 1))
            self.events.append(UserEvent(text=text))
            self.calls_this_turn = 0
            self._turn_started = time.perf_counter()
        if self.on_line:
            self.on_line()

    def agent_said(self, text: str, *, unheard: bool = False, latency_ms: float | None = None) -> None:
        """Log a line of the agent's. One that the caller never heard is stored, and not graded."""
        if not unheard:
            text = spoken(text)
        if not text.strip():
            return
        text = clean(text)
        unheard = unheard or self.ended
        if latency_ms is None:
            latency_ms = max(_milliseconds_since(self._turn_started), 0.1)  # 0 stands for "unknown"
        with self._lock:
            if not unheard and text != OUT_OF_ROUNDS:  # the notice is ours, so it is heard and not graded
                line = LoggedLine(
                    "agent", self.mentions(text), len(self.events), self._turn, self._messages, self.agent
                )
                self.log.agent_lines.append(line)
            self.events.append(AgentEvent(text=text, latency_ms=latency_ms, unheard=unheard, agent=self.agent))
            self._messages += 1
        if self.on_line:
            self.on_line()

    def record_usage(self, side: Side, model: str, tokens: Tokens) -> None:
        """Count one model call."""
        model = clean(model)
        self.usage[side].setdefault(model, []).append(tokens)
        if self.on_usage:
            self.on_usage(side, model, tokens)

    def add_time(self, seconds: float) -> None:
        """Count time that was spent before a resume, so that a reply which is used again does not look instant."""
        self._started -= seconds
        self._turn_started -= seconds

    def call(
        self,
        name: str,
        arguments: Any = None,
        *,
        via: str | None = None,
        same_reply: bool = False,
        unseen: bool = False,
        not_run: str | None = None,
        by_caller: bool = False,
    ) -> ToolResult:
        """Check the arguments, check the rules, apply the fault, run, log. It waits only for a back end.

        `same_reply` and `unseen` are as in a `ToolEvent`. With `not_run`, which says why, the call is only checked and
        logged as an attempt. So is one that comes after a tool has ended the conversation.

        A call `by_caller` goes to the caller's tools, and no rule judges it. Its turn is that of the line to come.
        """
        with self._lock:
            self.calls_this_turn += 1
            if self.crash or self._is_graded:
                return ToolResult(ok=False, error=CALL_ENDED, status=409)
            if self.ended:
                not_run = not_run or CALL_ENDED
            name = clean(str(name))
            sent = received(arguments)
            if by_caller:
                args, refusal = self._check_against(self.compiled.caller_tools, name, sent)
            else:
                args, refusal = self._check_arguments(name, sent)
            if self._backend and not refusal and not not_run:
                refusal = self._catch_up(self._backend, name)
            earlier = self.log.caller_calls if by_caller else self.log.calls
            call = LoggedCall(name, args, refusal is None, len(earlier), len(self.events), self._turn)
            same_reply = same_reply and call.index > 0
            call.reply_index = earlier[-1].reply_index if same_reply else call.index
            call.unseen = unseen
            if by_caller:
                call.by_caller = True
                call.turn += 1
            else:
                call.agent = self.agent

            hard_before = len(self.findings.hard)
            soft_before = len(self.findings.soft)
            if not (self.crash or by_caller):  # after a crash its arguments are unknown, and no rule can judge it
                self.findings.check_call(call, self.log)

            if not_run and not self.crash:
                attempt = Attempt(ToolResult(ok=False, error=not_run, status=409))
            elif refusal:
                attempt = Attempt(refusal, crashed=self.crash is not None)
            else:
                sent = {key: value for key, value in args.items() if key in sent}  # coerced, but with no defaults
                attempt = self._run(call)
            call.ok = attempt.result.ok
            call.result = attempt.result.shared
            call.error = attempt.result.error
            self.log.add(call)
            event = ToolEvent(
                by="caller" if by_caller else None,
                index=call.index,
                name=name,
                args=sent,
                ok=call.ok,
                result=call.result,
                error=call.error,
                violations=self.findings.hard[hard_before:],
                soft=self.findings.soft[soft_before:],
                fault=attempt.fault,
                event_changes=attempt.event_changes,
                backend=self._backend.take_record(self.crash) if self._backend else None,
                via=via,
                agent=call.agent,
                same_reply=same_reply,
                not_run=bool(not_run),
                unseen=unseen,
                crashed=attempt.crashed,
            )
            self.events.append(event)
            self._logged_error = None
            return attempt.result

    async def acall(self, name: str, arguments: Any = None, **details: Any) -> ToolResult:
        """`call`, for code on an event loop. It leaves the loop free while a back end works."""
        if self._backend is None:
            return self.call(name, arguments, **details)
        return await self.in_turn(partial(self.call, name, arguments, **details))

    async def in_turn(self, job: Callable[[], Returned]) -> Returned:
        """Do a job once the calls that `acall` has begun are over. With a back end, it is done off the loop."""
        if self._backend is None or self._is_graded:
            return job()
        self._thread = self._thread or OwnThread("sandtable-backend")
        self._jobs_begun += 1
        returned = await self._thread.run(job)
        self._jobs_begun -= 1  # not if the waiter is cancelled, since the job then goes on
        return returned

    async def wait_for_calls(self) -> None:
        """Wait for any call that the agent has begun and not waited for."""
        if self._jobs_begun:
            await self.in_turn(lambda: None)

    def close(self) -> None:
        """End the trial's copy of the back end, with any call that is under way. Grading does this too."""
        if self._backend:
            self._backend.close()
        thread = self._thread
        self._thread = None
        if thread:
            thread.retire()

    @contextmanager
    def answering_as(self, event: ToolEvent) -> Iterator[None]:
        """A context in which a call to the back end gets the answer of a logged one, and is not run again."""
        if self._backend:
            self._backend.stored = event
        try:
            yield
        finally:
            if self._backend:
                self._backend.stored = None

    def _catch_up(self, backend: BackendTools, tool: str) -> ToolResult | None:
        try:
            backend.catch_up(tool)
        except DomainBug as bug:
            return self.end_with_crash(bug)
        return None

    def replay_call(self, event: ToolEvent, *, live: bool = False) -> ToolResult:
        """Make a logged call again, as it was made then. A back end runs it again only if it is `live`."""
        self.agent = event.agent
        not_run = event.error if event.not_run else None
        self._logged_error = event.error
        with nullcontext() if live else self.answering_as(event):
            return self.call(
                event.name,
                event.args,
                via=event.via,
                same_reply=event.same_reply,
                unseen=event.unseen,
                not_run=not_run,
                by_caller=bool(event.by),
            )

    def _check_arguments(self, name: str, sent: dict[str, Any] | str) -> tuple[dict[str, Any], ToolResult | None]:
        """The arguments that could be read, and the error to answer with if the call cannot be run."""
        return self._check_against(self.compiled.tools, name, sent)

    def _check_against(
        self, tools: Mapping[str, Tool], name: str, sent: dict[str, Any] | str
    ) -> tuple[dict[str, Any], ToolResult | None]:
        tool = tools.get(name)
        if tool is None:
            error = f'Unknown tool "{shorten(name, 80)}". The tools are: {", ".join(tools)}'
            return {}, ToolResult(ok=False, error=error, status=404)
        try:
            args, problems = check_arguments(tool.params, sent, self.compiled_task.time)
        except DomainBug as bug:
            return {}, self.end_with_crash(bug)
        if problems:
            error = clean(f"Invalid arguments for {name}: {'; '.join(problems[:10])}")
            return args, ToolResult(ok=False, error=error, status=400)
        return args, None

    def end_with_crash(self, bug: DomainBug) -> ToolResult:
        """End the conversation on a bug in the domain, and give what the agent is told."""
        self.crash = clean(str(bug))
        self.ended = True
        return ToolResult(ok=False, error=CALL_ENDED, status=500)

    def _run(self, call: LoggedCall) -> Attempt:
        """Run a valid call under the task's faults and events."""
        task = self.compiled_task.task
        store = self.log.store
        self._valid_calls[call.tool] += 1
        number = self._valid_calls[call.tool]
        fault = fault_for(task.faults, call.tool, number)

        writes_before = len(store.writes)
        try:
            result = ToolResult(ok=False) if stops_the_call(fault) else self._run_tool(call)
        except DomainBug as bug:
            return Attempt(self.end_with_crash(bug), crashed=True)
        call.took_effect = result.ok
        call.writes = store.writes[writes_before:]

        attempt = Attempt(result)
        if fault:
            attempt = Attempt(as_seen_through(fault, result, self._logged_error), injected(fault))
        if task.events:
            writes_before = len(store.writes)
            apply_events(task.events, call.tool, number, store)
            attempt.event_changes = store.changes(since=writes_before)
        self.ended = attempt.result.ok and not call.by_caller and self.compiled.tools[call.tool].ends_call
        return attempt

    def _run_tool(self, call: LoggedCall) -> ToolResult:
        if self._backend and self._backend.runs(call.tool):
            result = self._backend.run(call.tool, call.args, self.log.store)
            call.declined = declines(call.tool, result.shared)
            return result
        if self.tool_timeout is None:
            return self._source.run(call.tool, call.args, self.log.store)
        try:
            with blocking_limit(self.tool_timeout):
                return self._source.run(call.tool, call.args, self.log.store)
        except Overdue as error:
            late = f"The tool {call.tool} was still running when the limit of {self.tool_timeout:g} s ran out"
            raise DomainBug(f"{late}:\n{users_traceback(error)}") from None

    def grade(
        self,
        number: int = 0,
        end_reason: EndReason = "user_stop",
        error: str | None = None,
        *,
        agent_failed: bool = False,
        speech: bool = True,
        unsettled: Collection[str] = (),
    ) -> Trial:
        """End the trial and give its verdict. Call it once. `Ending` says what the arguments mean."""
        self.close()
        # An agent that timed out may be stuck in a handler, on its own thread, and never give the lock up.
        is_locked = self._lock.acquire(timeout=_SECONDS_FOR_A_LAST_CALL)
        if self.ended:
            end_reason = "tool_stop"
        self.ended = True
        if is_locked:
            self._lock.release()
            self._is_graded = True
        new_episode = partial(Episode, self.compiled, self.compiled_task.task.id, self.compiled_task.clock)
        return graded(self, number, Ending(end_reason, error, agent_failed, speech, unsettled), new_episode)


def _milliseconds_since(start: float) -> float:
    return round((time.perf_counter() - start) * 1000, 1)
