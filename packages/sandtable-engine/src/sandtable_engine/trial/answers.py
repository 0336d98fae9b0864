"""Choosing what a scripted caller answers, so that its script need not know the order of the agent's questions."""

from collections import Counter
from collections.abc import Callable, Sequence

from sandtable_engine.grading.speech import Mentions, Phrases
from sandtable_engine.grading.speech.consent import Exchange
from sandtable_spec.domain import Answer

MOST_TIMES = 3
"""How often one answer is given, so that an agent which keeps asking does not hold the script up for good."""


class AnswerPicker:
    """One trial's answers, and how often each has been given."""

    def __init__(self, answers: Sequence[Answer], read: Callable[[str], Mentions]) -> None:
        self._answers = answers
        self._triggers = [Phrases(answer.when, inflected=True) for answer in answers]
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
            if times < MOST_TIMES and self._triggers[place].said_in(searched):
                self._times[place] += 1
                picked.append(answer)
        return picked
