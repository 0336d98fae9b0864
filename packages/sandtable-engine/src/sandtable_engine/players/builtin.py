"""The players that need no model: the noop agent, the reference agent and the scripted caller."""

from collections import Counter
from collections.abc import Sequence

from sandtable_engine.errors import PlayError
from sandtable_engine.grading.moves import CallerStep, PlannedCall, Say, Wait
from sandtable_engine.markup import without_stop
from sandtable_engine.players.player import AgentPlayer, CallerPlayer, Player
from sandtable_engine.trial.answers import DONE, words_after
from sandtable_engine.trial.handle import TrialHandle
from sandtable_engine.trial.protocols import STOP, CallerBrief
from sandtable_engine.trial.reference import agent_of, is_answered, reference_moves, words_of
from sandtable_engine.world.source import ToolResult
from sandtable_spec.domain import Action, Answer
from sandtable_spec.text import shorten

NOOP_REPLY = "I'm sorry, I am unable to assist with that."


class _Noop:
    def __init__(self, trial: TrialHandle) -> None:
        pass

    async def reply(self, message: str) -> str:
        return NOOP_REPLY


class _Reference:
    def __init__(self, trial: TrialHandle) -> None:
        self._trial = trial
        self._moves = iter(reference_moves(trial.episode))
        self._waiting = Wait()
        self._last_words = ""
        self._caller_steps: Counter[str] = Counter()

    async def reply(self, message: str) -> str:
        log = self._trial.episode.log
        if not (is_answered(self._waiting, log) and self._caller_has_acted()):
            return self._last_words
        self._waiting = Wait()
        spoke = False
        for move in self._moves:
            if isinstance(move, PlannedCall):
                self._trial.hand_off(agent_of(move, self._trial.episode.compiled_task.task))
                await self._trial.acall(move.tool, move.args)
            elif isinstance(move, Say):
                self._last_words = words_of(move, log)
                self._trial.say(self._last_words)
                spoke = True
            elif isinstance(move, CallerStep):
                self._caller_steps[move.tool] += 1
                if not self._caller_has_acted():
                    self._last_words = move.request
                    return move.request
            elif not (move.for_values and is_answered(move, log)):
                self._waiting = move
                break
        if spoke or self._trial.ended:
            return ""
        return "Understood."

    def _caller_has_acted(self) -> bool:
        """Whether the caller has tried each step that has been asked of it."""
        log = self._trial.episode.log
        return all(len(log.calls_to(tool)) >= times for tool, times in self._caller_steps.items())


class _ScriptedCaller:
    def __init__(self, brief: CallerBrief) -> None:
        self._lines = iter(brief.script or [brief.opening or "Hello."])
        self._answers_to = brief.answers_to
        self._steps_asked_for = brief.steps_asked_for
        self._tools = brief.tools
        self._has_spoken = False
        self._has_hung_up = False
        for turn, (heard, said) in enumerate(brief.history, 1):
            answers, actions = self._called_for(heard)
            calls = brief.earlier_calls.get(turn, ())
            if [action.tool for action in actions] != [call.name for call in calls]:
                raise PlayError(f"the script does not have the caller use its tools as it did in turn {turn}.")
            results = [ToolResult(call.ok, call.result, call.error) for call in calls]
            line, self._has_hung_up = without_stop(self._next_line(answers, results))
            if line != said:
                raise PlayError(f'the script does not have the caller say "{shorten(said)}" in turn {turn}.')

    async def speak(self, heard: str | None) -> str:
        if self._has_hung_up:
            return STOP
        answers, actions = self._called_for(heard)
        results = []
        if self._tools:
            results = [await self._tools.acall(action.tool, action.args) for action in actions]
        return self._next_line(answers, results)

    def _called_for(self, heard: str | None) -> tuple[Sequence[Answer], list[Action]]:
        """The answers to the agent's line, and the tool calls to make first: theirs, and then the reference's."""
        if not self._has_spoken:
            return (), []
        answers = self._answers_to(heard or "")
        return answers, [*(action for answer in answers for action in answer.do), *self._steps_asked_for(heard or "")]

    def _next_line(self, answers: Sequence[Answer], results: Sequence[ToolResult]) -> str:
        self._has_spoken = True
        if not answers:
            return next(self._lines, DONE if results else STOP)
        unread = iter(results)
        return " ".join(words_after(answer, [next(unread) for _ in answer.do]) for answer in answers)


def noop(name: str = "", options: object = None) -> AgentPlayer:
    """The agent that calls no tool and declines everything. No task should pass with it."""
    return Player("noop", _Noop, takes_history=True)


def reference(name: str = "", options: object = None) -> AgentPlayer:
    """The agent that plays each task's reference. Every task should pass with it."""
    return Player("reference", _Reference)


def scripted_caller() -> CallerPlayer:
    """The caller that says the task's script, line by line, does and answers what it is asked, and then hangs up."""
    return Player("scripted", _ScriptedCaller, takes_history=True)
