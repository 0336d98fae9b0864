"""What each side of a run was told before its conversations."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import Field

from sandtable_spec.results.record import Count, Omittable, Record, UnlessEmpty
from sandtable_spec.results.usage import Side

T = TypeVar("T")

PARAGRAPH_BREAK = "\n\n"
Spans = list[tuple[Count, Count]]
"""Stretches of a list, each as its first place and the place after its last."""


class TaskPrompts(Record):
    """What the trials of one task were told at one clock."""

    task_id: str
    clock: Omittable[str] = None
    only_trials: UnlessEmpty[list[Count]] = Field(
        default_factory=list, description="If the words changed before a resume: the trials that were graded by then."
    )
    agent: Spans = Field(description="The agent's system prompt, as stretches of `paragraphs`.")
    tools: Spans = Field(description="The agent's tools, as stretches of `tools`.")
    user: UnlessEmpty[Spans] = Field(default_factory=list, description="The caller's, unless it was scripted.")
    user_tools: UnlessEmpty[Spans] = Field(default_factory=list, description="The caller's tools, likewise.")


class Prompts(Record):
    """A run's system prompts and tool definitions. What several tasks share, such as the policy, is stored once."""

    sent_to: list[Side] = Field(
        default_factory=list, description="The sides that were sent theirs. Any other was only offered it."
    )
    paragraphs: list[str] = Field(default_factory=list, description="A prompt is some of these, a blank line apart.")
    tools: list[dict[str, Any]] = Field(default_factory=list)
    tasks: list[TaskPrompts] = Field(default_factory=list, description="A trial has the first that fits it.")
    unknown: UnlessEmpty[dict[str, list[Count]]] = Field(
        default_factory=dict, description="By task, the trials that a release which stored no prompts played."
    )

    def text(self, spans: Spans) -> str:
        return PARAGRAPH_BREAK.join(_picked(self.paragraphs, spans))

    def tool_definitions(self, spans: Spans) -> list[dict[str, Any]]:
        return _picked(self.tools, spans)

    def of_trial(self, task_id: str, number: int, clock: str | None) -> TaskPrompts | None:
        """What one trial was told, or None if that is not stored."""
        if number in self.unknown.get(task_id, ()):
            return None
        for task in self.tasks:
            is_for_trial = not task.only_trials or number in task.only_trials
            if is_for_trial and (task.task_id, task.clock) == (task_id, clock):
                return task
        return None


def _picked(items: Sequence[T], spans: Spans) -> list[T]:
    return [item for start, end in spans for item in items[start:end]]
