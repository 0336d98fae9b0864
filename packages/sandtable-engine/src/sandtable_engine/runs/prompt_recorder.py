"""Keeping what each side of a run is told, as its tasks come to be played."""

from functools import cache
from typing import Any

from sandtable_engine.redaction import redactor
from sandtable_engine.runs.plan import Plan
from sandtable_engine.runs.prompt_table import PromptTable, graded_numbers, unknown_trials
from sandtable_engine.runs.storage.prompt_journal import PromptLine
from sandtable_spec.results import PARAGRAPH_BREAK, Prompts, Results, Side, Spans, TaskPrompts


class PromptRecorder:
    """The prompts of a run in progress.

    The plan, the task and the clock settle them, so they need not travel with a trial that is played elsewhere.
    """

    def __init__(self, plan: Plan, stored: Results | None) -> None:
        self._plan = plan
        self._redact = cache(redactor(plan.secrets))
        self._tools_by_clock: dict[str | None, Spans] = {}
        is_sent: dict[Side, bool] = {"agent": plan.agent.is_sent_prompt, "user": plan.caller.is_sent_prompt}
        start = Prompts(sent_to=[side for side in is_sent if is_sent[side]])
        if stored is None:
            self.table = PromptTable(start)
            return
        start = stored.prompts or start
        self.table = PromptTable(start.replace(tasks=[], unknown=unknown_trials(stored)))
        self._carry_over(start.tasks, graded_numbers(stored))

    def _carry_over(self, entries: list[TaskPrompts], graded: dict[str, list[int]]) -> None:
        """Keep the prompts of the stored trials. Any that would differ today are kept for those trials alone."""
        for entry in entries:
            numbers = graded.get(entry.task_id)
            if not numbers:
                continue
            if entry.only_trials or entry == self._today(entry.task_id, entry.clock):
                self.table.add(entry)
            else:
                self.table.add(entry.replace(only_trials=numbers))

    def record(self, task_id: str, clock: str | None) -> PromptLine | None:
        """Note that a task is played at a clock. The first time, that gives a line for the journal."""
        table = self.table
        if table.has(task_id, clock):
            return None
        known_paragraphs = len(table.paragraphs.items)
        known_tools = len(table.tools.items)
        entry = self._today(task_id, clock)
        table.add(entry)
        return PromptLine(
            task=entry,
            paragraphs=dict(enumerate(table.paragraphs.items[known_paragraphs:], known_paragraphs)),
            tools=dict(enumerate(table.tools.items[known_tools:], known_tools)),
        )

    def _today(self, task_id: str, clock: str | None) -> TaskPrompts:
        plan = self._plan
        task = plan.compiled.task_at(task_id, clock)
        if clock not in self._tools_by_clock:
            tools = self._redacted(plan.compiled.tool_specs_at(task.time))
            self._tools_by_clock[clock] = self.table.tools.spans_of(tools)
        agent_prompt = task.agent_prompt(without_policy=plan.agent.without_policy, template=plan.agent.system_prompt)
        caller_tools = [] if plan.caller.is_script else self._redacted(task.caller_tool_specs)
        return TaskPrompts(
            task_id=task_id,
            clock=clock,
            agent=self._spans_of(agent_prompt),
            tools=self._tools_by_clock[clock],
            user=[] if plan.caller.is_script else self._spans_of(task.caller_prompt),
            user_tools=self.table.tools.spans_of(caller_tools),
        )

    def _spans_of(self, prompt: str) -> Spans:
        # By paragraph, so that the policy is searched for secrets once and not for every task.
        return self.table.paragraphs.spans_of(map(self._redact, prompt.split(PARAGRAPH_BREAK)))

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._redact(value)
        if isinstance(value, dict):
            return {name: self._redacted(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._redacted(item) for item in value]
        return value
