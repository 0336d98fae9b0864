"""The players that need no model: the noop agent, the reference agent and the scripted caller."""

from sandtable_engine.errors import PlayError
from sandtable_engine.grading.moves import PlannedCall, Say, Wait
from sandtable_engine.markup import without_stop
from sandtable_engine.players.player import AgentPlayer, CallerPlayer, Player
from sandtable_engine.trial.handle import TrialHandle
from sandtable_engine.trial.protocols import STOP, CallerBrief
from sandtable_engine.trial.reference import agent_of, is_answered, reference_moves, words_of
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

    async def reply(self, message: str) -> str:
        log = self._trial.episode.log
        if not is_answered(self._waiting, log):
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
            elif not (move.for_values and is_answered(move, log)):
                self._waiting = move
                break
        if spoke or self._trial.ended:
            return ""
        return "Understood."


class _ScriptedCaller:
    def __init__(self, brief: CallerBrief) -> None:
        self._lines = iter(brief.script or [brief.opening or "Hello."])
        self._answers_to = brief.answers_to
        self._has_spoken = False
        self._has_hung_up = False
        for turn, (heard, said) in enumerate(brief.history, 1):
            line, self._has_hung_up = without_stop(self._next_line(heard))
            if line != said:
                raise PlayError(f'the script does not have the caller say "{shorten(said)}" in turn {turn}.')

    async def speak(self, heard: str | None) -> str:
        if self._has_hung_up:
            return STOP
        return self._next_line(heard)

    def _next_line(self, heard: str | None) -> str:
        if self._has_spoken and (answers := self._answers_to(heard or "")):
            return " ".join(answer.say for answer in answers)
        self._has_spoken = True
        return next(self._lines, STOP)


def noop(name: str = "", options: object = None) -> AgentPlayer:
    """The agent that calls no tool and declines everything. No task should pass with it."""
    return Player("noop", _Noop, takes_history=True)


def reference(name: str = "", options: object = None) -> AgentPlayer:
    """The agent that plays each task's reference. Every task should pass with it."""
    return Player("reference", _Reference)


def scripted_caller() -> CallerPlayer:
    """The caller that says the task's script, line by line, answers what it is asked, and then hangs up."""
    return Player("scripted", _ScriptedCaller, takes_history=True)
