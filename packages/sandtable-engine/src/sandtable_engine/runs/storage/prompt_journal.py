"""The prompts of a run that is not saved yet, written down when a task first uses them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from sandtable_engine.runs.prompt_table import PromptTable
from sandtable_engine.runs.storage.journal import read_journal
from sandtable_spec.results import Prompts, Results, TaskPrompts

PROMPTS = "prompts.jsonl"


class PromptLine(BaseModel):
    """One line of the prompt journal: a task's prompts, with the paragraphs and tools that no earlier line has.

    Those are given by their places, so a line that a kill left beside a manifest that holds it does no harm.
    """

    model_config = ConfigDict(defer_build=True)

    task: TaskPrompts
    paragraphs: dict[int, str]
    tools: dict[int, dict[str, Any]]


def journaled_prompts(head: Results, folder: Path) -> Prompts | None:
    """The prompts in a run's manifest, with those in the journal beside it."""
    if head.prompts is None:
        return None
    paragraphs = dict(enumerate(head.prompts.paragraphs))
    tools = dict(enumerate(head.prompts.tools))
    tasks = list(head.prompts.tasks)
    fix = "Delete the file. The prompts in it are then not shown."
    for line in read_journal(folder / PROMPTS, PromptLine.model_validate_json, "a task's prompts", fix):
        paragraphs.update(line.paragraphs)
        tools.update(line.tools)
        tasks.append(line.task)
    found = head.prompts.replace(paragraphs=list(paragraphs.values()), tools=list(tools.values()), tasks=tasks)
    return PromptTable(found).prompts()  # with each task once
