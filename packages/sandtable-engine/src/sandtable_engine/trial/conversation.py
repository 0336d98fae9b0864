"""Playing one conversation between a caller and an agent."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sandtable_engine.concurrency import OwnThread
from sandtable_engine.containment import contained
from sandtable_engine.errors import AgentFailure, CallerFailure, FatalError
from sandtable_engine.loading import users_traceback
from sandtable_engine.redaction import redact
from sandtable_engine.trial.answers import AnswerPicker, StepPicker
from sandtable_engine.trial.caller_tools import EpisodeTools
from sandtable_engine.trial.checked_caller import CheckedCaller
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import OutOfCalls, TrialHandle
from sandtable_engine.trial.prefix import Prefix
from sandtable_engine.trial.protocols import NOTHING_SAID, OUT_OF_ROUNDS, SILENCE, Agent, Caller, CallerBrief
from sandtable_spec import SandtableError
from sandtable_spec.results import AgentEvent, EndReason, PutBack, Trial
from sandtable_spec.text import shorten

LONGEST_ERROR = 20_000


class Conversation:
    """One trial's turns, passed between its caller and its agent until one of them ends it."""

    def __init__(self, handle: TrialHandle, secrets: Sequence[str] = (), prefix: Prefix | None = None) -> None:
        self.fatal: str | None = None
        """Set if the trial met an error that every other would meet too."""
        self.on_put_back: Callable[[PutBack], None] | None = None
        self._put_back: list[PutBack] = []
        self._handle = handle
        self._episode: Episode = handle.episode
        self._secrets = secrets
        self._prefix = prefix
        self._speaking = "agent"

    async def play(
        self, number: int, build_agent: Callable[[TrialHandle], Agent], build_caller: Callable[[CallerBrief], Caller]
    ) -> Trial:
        """Play the trial and grade it. What either side raises ends up in the trial; only cancelling gets out."""
        trial = await self._play(number, build_agent, build_caller)
        if self._put_back:
            return trial.replace(put_back=self._put_back)
        return trial

    async def _play(
        self, number: int, build_agent: Callable[[TrialHandle], Agent], build_caller: Callable[[CallerBrief], Caller]
    ) -> Trial:
        task = asyncio.current_task()
        try:
            with contained():
                if self._prefix:
                    await self._replay(self._prefix)
                end_reason = await self._with_agent(build_agent(self._handle), build_caller)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if task and task.cancelling():
                raise asyncio.CancelledError from error
            return await self._graded(partial(self._grade_after, error, number))
        return await self._graded(partial(self._episode.grade, number, end_reason))

    async def _replay(self, prefix: Prefix) -> None:
        self._speaking = "replay"
        await self._episode.in_turn(partial(prefix.replay_on, self._episode))
        self._handle.history = prefix.history
        self._speaking = "agent"

    async def _graded(self, grade: Callable[[], Trial]) -> Trial:
        """With a back end, grading drops a database and may play the reference, so it is done off the loop."""
        if self._episode.compiled.backend is None:
            return grade()
        thread = OwnThread("sandtable-grading")
        try:
            return await thread.run(grade)
        finally:
            thread.retire()

    async def _with_agent(self, agent: Agent, build_caller: Callable[[CallerBrief], Caller]) -> EndReason:
        try:
            if start := getattr(agent, "astart", None):
                await start()
            return await self._talk(agent, build_caller)
        finally:
            await self._close(agent, "agent")

    def _grade_after(self, error: BaseException, number: int) -> Trial:
        why = str(error) if isinstance(error, SandtableError) else users_traceback(error)
        agent_failed = isinstance(error, AgentFailure) and self._speaking == "agent"
        # "Failed" reads as a verdict, and any other error only skips the trial.
        what = "The agent failed" if agent_failed else f"The {self._speaking} could not go on"
        message = shorten(redact(f"{what}: {why}", self._secrets), LONGEST_ERROR)
        if isinstance(error, FatalError):
            self.fatal = message
        trial = self._episode.grade(number, "error", message, agent_failed=agent_failed)
        return trial.replace(caller_failed=isinstance(error, CallerFailure))

    async def _talk(self, agent: Agent, build_caller: Callable[[CallerBrief], Caller]) -> EndReason:
        self._speaking = "caller"
        caller = build_caller(brief_for(self._episode, self._prefix, self._note_put_back))
        checked = CheckedCaller(caller, self._episode, self._note_put_back)
        try:
            end_reason = await self._take_turns(agent, checked)
            self._speaking = "caller"
            checked.review()
            return end_reason
        finally:
            await self._close(caller, "caller")

    def _note_put_back(self, line: PutBack) -> None:
        self._put_back.append(line)
        if self.on_put_back:
            self.on_put_back(line)

    async def _take_turns(self, agent: Agent, caller: CheckedCaller) -> EndReason:
        episode = self._episode
        compiled_task = episode.compiled_task
        heard = compiled_task.greeting
        first_turn = len(episode.log.user_lines)
        for turn in range(first_turn, compiled_task.max_turns):
            self._speaking = "caller"
            if self._prefix and turn == first_turn:
                line = self._prefix.line
                hangs_up = self._prefix.hangs_up
            else:
                line, hangs_up = await caller.speak(heard)
            if episode.ended:
                return "tool_stop"  # one of the caller's tools crashed
            if hangs_up and not line:
                if turn == 0:
                    raise CallerFailure(NOTHING_SAID)
                return "user_stop"
            self._speaking = "agent"
            heard = await self._agent_turn(agent, line)
            if episode.ended or caller.has_left(hangs_up):
                return "user_stop"
        return "max_turns"

    async def _agent_turn(self, agent: Agent, line: str) -> str:
        """All that the caller hears in answer to its line."""
        episode = self._episode
        episode.user_said(line)
        spoken_before = len(episode.events)
        try:
            reply = await agent.reply(episode.log.user_lines[-1].said.text)
        except OutOfCalls:
            reply = OUT_OF_ROUNDS
        except Exception:
            if not episode.ended:
                raise
            return SILENCE  # the call was already over, so nothing that follows is part of the trial
        await self._handle.wait_out_latency()
        episode.agent_said(reply)
        said = (event for event in episode.events[spoken_before:] if isinstance(event, AgentEvent))
        return "\n\n".join(event.text for event in said if not event.unheard) or SILENCE

    async def _close(self, side: Agent | Caller, role: str) -> None:
        if close := getattr(side, "aclose", None):
            speaking = self._speaking
            self._speaking = role
            await close()
            self._speaking = speaking


def brief_for(
    episode: Episode, prefix: Prefix | None, on_put_back: Callable[[PutBack], None] | None = None
) -> CallerBrief:
    """What the caller of an episode is built with."""
    task = episode.compiled_task
    user = task.task.user
    brief = CallerBrief(
        task.caller_prompt,
        user.instructions,
        user.opening,
        user.script,
        record_usage=partial(episode.record_usage, "user"),
        answers_to=AnswerPicker(user.answers, episode.mentions).answers_to,
        history=prefix.exchanges(task.greeting) if prefix else (),
    )
    if not episode.compiled.caller_tools:
        return brief
    return replace(
        brief,
        tools=EpisodeTools(episode, on_put_back),
        steps_asked_for=StepPicker(episode).steps_asked_for,
        earlier_calls=prefix.caller_calls() if prefix else {},
    )
