"""Collecting a run's prompts and tool definitions, so that each paragraph and each tool is stored once."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from sandtable_spec.results import PARAGRAPH_BREAK, Prompts, Results, Spans, TaskPrompts

T = TypeVar("T")


class _Pool(Generic[T]):
    """A list that takes each item once, and gives a sequence of items as stretches of itself."""

    def __init__(self, items: Sequence[T], key: Callable[[T], str]) -> None:
        self.items = list(items)
        self._key = key
        self._places = {key(item): place for place, item in enumerate(items)}

    def spans_of(self, items: Iterable[T]) -> Spans:
        spans: Spans = []
        for item in items:
            place = self._places.setdefault(self._key(item), len(self.items))
            if place == len(self.items):
                self.items.append(item)
            if spans and spans[-1][1] == place:
                spans[-1] = (spans[-1][0], place + 1)
            else:
                spans.append((place, place + 1))
        return spans


class PromptTable:
    """A run's prompts so far."""

    def __init__(self, start: Prompts) -> None:
        self._start = start
        self.paragraphs = _Pool(start.paragraphs, str)
        self.tools = _Pool(start.tools, json.dumps)
        self._tasks: dict[object, TaskPrompts] = {}
        for task in start.tasks:
            self.add(task)

    def spans_of(self, prompt: str) -> Spans:
        """Take in a prompt, and say where its paragraphs are."""
        if not prompt:
            return []
        return self.paragraphs.spans_of(prompt.split(PARAGRAPH_BREAK))

    def add(self, task: TaskPrompts) -> None:
        self._tasks[task.task_id, task.clock, *task.only_trials] = task

    def has(self, task_id: str, clock: str | None) -> bool:
        return (task_id, clock) in self._tasks

    def prompts(self) -> Prompts:
        return self._start.replace(
            paragraphs=list(self.paragraphs.items), tools=list(self.tools.items), tasks=list(self._tasks.values())
        )


def joined_prompts(runs: Sequence[Results], task_ids: Iterable[str]) -> Prompts | None:
    """The prompts that some runs have for these tasks, in their order, whatever order they were played in."""
    sources = [run.prompts for run in runs if run.prompts]
    if not sources:
        return None
    places = {task_id: place for place, task_id in enumerate(task_ids)}
    entries = [(task, source) for source in sources for task in source.tasks if task.task_id in places]
    entries.sort(key=lambda entry: (places[entry[0].task_id], entry[0].clock or "", not entry[0].only_trials))
    unknown: dict[str, list[int]] = {}
    for run in runs:
        for task_id, numbers in unknown_trials(run).items():
            if task_id in places:
                unknown.setdefault(task_id, []).extend(numbers)
    table = PromptTable(sources[0].replace(paragraphs=[], tools=[], tasks=[], unknown=unknown))
    tool_spans: dict[object, Spans] = {}
    for task, source in entries:
        same_tools = (id(source), *task.tools)
        if same_tools not in tool_spans:
            tool_spans[same_tools] = table.tools.spans_of(source.tool_definitions(task.tools))
        agent = table.spans_of(source.text(task.agent))
        user = table.spans_of(source.text(task.user))
        user_tools = table.tools.spans_of(source.tool_definitions(task.user_tools))
        table.add(task.replace(agent=agent, tools=tool_spans[same_tools], user=user, user_tools=user_tools))
    return table.prompts()


def unknown_trials(run: Results) -> dict[str, list[int]]:
    """By task, the graded trials whose prompts the run does not have. Today's may be worded otherwise."""
    graded = graded_numbers(run)
    if run.prompts is None:
        return graded
    # An edited task has lost its trials, and its new ones are recorded.
    return {task_id: numbers for task_id, numbers in run.prompts.unknown.items() if task_id in graded}


def graded_numbers(run: Results) -> dict[str, list[int]]:
    """The numbers of the graded trials of each task that has any."""
    return {
        task.id: [trial.number for trial in task.trials.packed if trial.outcome != "skipped"]
        for task in run.tasks
        if task.graded
    }
