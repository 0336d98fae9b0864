"""Choosing what a scripted caller does and says, so that its script need not know the order of the questions."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from sandtable_engine.errors import DomainBug
from sandtable_engine.grading.log import show
from sandtable_engine.grading.speech import Mentions, Phrases
from sandtable_engine.grading.speech.consent import Exchange
from sandtable_engine.grading.speech.requests import asks_for, without_warnings
from sandtable_engine.trial.compiled import CompiledTask
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.reference import caller_steps
from sandtable_engine.world.source import ToolResult
from sandtable_spec.domain import Action, Answer
from sandtable_spec.language import MISSING, as_text, read_field

MOST_TIMES = 3
"""How often one answer is given, so that an agent which keeps asking does not hold the script up for good."""
DONE = "I have done that."
"""What a caller says after a step of the reference, if its script has no line left."""
_RESULT = re.compile(r"\$\{\s*result(?:\.([^{}]*?))?\s*\}")


class AnswerPicker:
    """One trial's answers, and how often each has been given."""

    def __init__(self, answers: Sequence[Answer], read: Callable[[str], Mentions]) -> None:
        self._answers = answers
        self._triggers = [Phrases(answer.when, inflected=not answer.do) for answer in answers]
        self._read = read
        self._times: Counter[int] = Counter()

    def answers_to(self, heard: str) -> list[Answer]:
        """The answers that the agent's line calls for, in the order in which they are written."""
        if not self._answers:
            return []
        line = self._read(heard)
        questions = self._read("\n".join(Exchange([line], self._read("")).questions))
        picked = []
        for place, answer in enumerate(self._answers):
            times = self._times[place]
            # Once it is given, "Thanks for your zip" must not bring it out again. Only a question does.
            searched = questions if times else line
            if answer.do:
                searched = self._requests_in(line, is_repeat=times > 0)
            if times < MOST_TIMES and self._triggers[place].said_in(searched):
                self._times[place] += 1
                picked.append(answer)
        return picked

    def _requests_in(self, line: Mentions, *, is_repeat: bool) -> Mentions:
        """The words that may ask for an action. Once it is done, "The restart worked" must not bring it about again."""
        sentences = without_warnings(line.text, line.language).splitlines()
        if is_repeat:
            sentences = [each for each in sentences if "?" in each or line.language["urges"].search(each)]
        return self._read("\n".join(sentences))


class StepPicker:
    """The caller's steps in a task's reference that no answer does, each to be done once, when it is asked for."""

    def __init__(self, episode: Episode) -> None:
        task = episode.compiled_task.task
        answered = {action.tool for answer in task.user.answers for action in answer.do}
        self._left = [step for step in caller_steps(task) if step.tool not in answered]
        self._language = episode.compiled_task.language

    def steps_asked_for(self, heard: str) -> list[Action]:
        """The next step for each tool that the agent asks for by its name, or in the reference's own words."""
        picked: dict[str, Action] = {}
        for step in list(self._left):
            if step.tool not in picked and (step.request in heard or asks_for(step.tool, heard, self._language)):
                self._left.remove(step)
                picked[step.tool] = Action(tool=step.tool, args=dict(step.args))
        return list(picked.values())


def is_request_for(tool: str, text: str, task: CompiledTask) -> bool:
    """Whether the agent's words ask for a tool of the caller's: by its name, or as an answer that does it expects."""
    if asks_for(tool, text, task.language):
        return True
    answers = [answer for answer in task.task.user.answers if any(action.tool == tool for action in answer.do)]
    said = Mentions(without_warnings(text, task.language), None, task.language)
    return any(Phrases(answer.when).said_in(said) for answer in answers)


def words_after(answer: Answer, results: Sequence[ToolResult]) -> str:
    """What the caller says for an answer, given the result of each call in its `do`."""
    if not results:
        return answer.say
    if failed := next((result for result in results if not result.ok), None):
        return f"That did not work: {failed.error}"
    data = results[-1].shared

    def value_of(placeholder: re.Match[str]) -> str:
        value = read_field(data, placeholder[1]) if placeholder[1] else data
        if value is MISSING:
            raise DomainBug(f"An answer says {placeholder[0]}, but {answer.do[-1].tool} returned {show(data)}.")
        return as_text(value)

    return _RESULT.sub(value_of, answer.say)
