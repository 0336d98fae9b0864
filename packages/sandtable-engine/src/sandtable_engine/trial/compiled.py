"""A domain compiled once for all its trials, and each of its tasks at a clock."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any

from sandtable_engine.grading.conversation import PythonFunction
from sandtable_engine.grading.expectations import Expectation
from sandtable_engine.grading.log import as_read
from sandtable_engine.grading.rulebook import Rulebook
from sandtable_engine.grading.speech import ENGLISH, Document, Language, Mentions
from sandtable_engine.trial import prompts
from sandtable_engine.world.backend import DomainBackend
from sandtable_engine.world.rows import Row, copy_of
from sandtable_engine.world.seed import Seed
from sandtable_engine.world.tools import DomainTools
from sandtable_spec import SandtableError
from sandtable_spec.domain import BUILT_IN_PERSONAS, MISHEARD_DIGITS, Domain, ReferenceCall, ReferenceLine, Task, Tool
from sandtable_spec.files import did_you_mean
from sandtable_spec.language import as_text, format_clock, parse_clock, resolve_text, resolve_values
from sandtable_spec.results import UNTAGGED, ToolEvent


class CompiledDomain:
    """A domain's tools, rules and seed, ready for any number of trials.

    Building one imports its Python, and opens its back end.

    `max_turns` replaces the domain's limit, and `own_prompt` is the user's prompt for the agent, if it has one.
    """

    def __init__(self, domain: Domain, *, max_turns: int | None = None, own_prompt: str | None = None) -> None:
        self.backend = None
        if domain.backend:
            self.backend = DomainBackend(domain)
            domain = self.backend.domain
        self.domain = domain
        self.max_turns = max_turns
        self.own_prompt = own_prompt
        self.personas = BUILT_IN_PERSONAS | {persona.id: persona.description for persona in domain.personas}
        self.tasks = {task.id: task for task in domain.tasks}
        self.tools = {tool.name: tool for tool in domain.agent_tools}
        """The agent's alone, so that no list of tools shows it one of the caller's by mistake."""
        self.caller_tools = {tool.name: tool for tool in domain.caller_tools}
        self.own_tools = DomainTools(domain)
        self.rulebook = Rulebook.of(domain)
        for name in dict.fromkeys(domain.python_checks(domain.tasks)):
            PythonFunction(name, domain.folder)  # so that a broken file is found before a conversation is paid for
        self.seed = Seed(domain)
        self.task_flaws: dict[str, str | None] = {}
        """Why no agent could pass a task, or None if one could. A task is added when a trial first fails it."""
        self.tool_specs_at = lru_cache(maxsize=16)(self._tool_specs)
        self.resolved = lru_cache(maxsize=4)(self._resolved)
        self.document = lru_cache(maxsize=64)(Document)
        self.language = lru_cache(maxsize=None)(self._language)
        self._task_at = lru_cache(maxsize=256)(lambda task_id, time: CompiledTask(self, self.task(task_id), time))

    def _language(self, tag: str) -> Language:
        """A language, with the phrases that the domain adds to it."""
        added = self.domain.phrases_for(tag)
        if tag == ENGLISH.tag and not added:
            return ENGLISH
        return Language(tag, added)

    def close(self) -> None:
        """Release its back end, if it has one. It can still be used, and opens that again if it must."""
        if self.backend:
            self.backend.close()

    def task(self, task_id: str) -> Task:
        """The task as it is written."""
        if task_id not in self.tasks:
            hint = did_you_mean(task_id, self.tasks) or ""
            raise SandtableError(f'{self.domain.name} has no task "{task_id}". {hint}'.rstrip())
        return self.tasks[task_id]

    def select(self, task_ids: Sequence[str] | None = None, tags: Sequence[str] | None = None) -> list[Task]:
        """The tasks that match one of `task_ids` and have one of `tags`, in the domain's order."""
        tasks = list(self.domain.tasks)
        if task_ids is not None:
            wanted = {task_id for pattern in task_ids for task_id in self._matching(pattern)}
            tasks = [task for task in tasks if task.id in wanted]
        if tags is not None:
            self._require_known(tags)
            tasks = [task for task in tasks if set(tags).intersection(task.tags or [UNTAGGED])]
        if not self.tasks:
            raise SandtableError(
                f"No task is left to run: {self.domain.name} has no tasks.\n  Add one under `tasks:` in its YAML file."
            )
        if not tasks:
            raise SandtableError("No task is left to run: none of those named has those tags.")
        return tasks

    def _matching(self, pattern: str) -> list[str]:
        """The ids that an id or a glob stands for. An id wins, even if it looks like a glob."""
        if pattern in self.tasks or set(pattern).isdisjoint("*?["):
            return [self.task(pattern).id]
        if found := [task_id for task_id in self.tasks if fnmatchcase(task_id, pattern)]:
            return found
        hint = did_you_mean(pattern, self.tasks) or ""
        raise SandtableError(f'No task of {self.domain.name} matches "{pattern}". {hint}'.rstrip())

    def _require_known(self, tags: Sequence[str]) -> None:
        known = dict.fromkeys(tag for task in self.domain.tasks for tag in task.tags or [UNTAGGED])
        for tag in tags:
            if tag not in known:
                raise SandtableError(f'No task has the tag "{tag}". {did_you_mean(tag, known) or ""}'.rstrip())

    def turn_limit(self, task: Task) -> int:
        """The lower of the task's limit and the run's or, with neither, the domain's."""
        own = [limit for limit in (task.max_turns, self.max_turns) if limit]
        return min(own, default=self.domain.max_turns)

    def task_at(self, task_id: str, clock: str | None = None) -> "CompiledTask":
        """The task at a recorded clock or, by default, at its own."""
        written = clock or self.task(task_id).clock or self.domain.clock
        return self._task_at(task_id, _parsed(written))

    def criteria(self, task_id: str, clock: str | None) -> dict[str, str]:
        """The text of each criterion that a judge is to apply to a trial."""
        time = _parsed(clock)
        criteria = (*self.domain.judged, *self.task(task_id).judged)
        return {each.id: resolve_text(each.criterion, time) for each in criteria}

    @property
    def tool_specs(self) -> list[dict[str, Any]]:
        """`name`, `description` and `input_schema` of each of the agent's tools, at the domain's own clock."""
        return self.tool_specs_at(_parsed(self.domain.clock))

    def _tool_specs(self, time: datetime | None) -> list[dict[str, Any]]:
        return _specs_of(self.tools.values(), time)

    def _resolved(self, time: datetime | None) -> Domain:
        """A copy for agents to read, which shares no row with the seed."""
        world = self.domain.world
        tables = {
            name: table.model_copy(update={"rows": copy_of(resolve_values(table.rows, time))})
            for name, table in world.tables.items()
        }
        resolved = {
            "policy": resolve_text(self.domain.policy, time),
            "tools": self.domain.agent_tools,
            "world": world.model_copy(update={"tables": tables}),
            "tasks": [_resolve_task(task, time).model_copy(deep=True) for task in self.domain.tasks],
        }
        return self.domain.model_copy(update=resolved)


def _specs_of(tools: Iterable[Tool], time: datetime | None) -> list[dict[str, Any]]:
    return [
        {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema(time)} for tool in tools
    ]


def _parsed(clock: str | None) -> datetime | None:
    return parse_clock(clock) if clock else None


def _resolve_task(task: Task, time: datetime | None) -> Task:
    """Fill in the dates of all but the expectations, which are bound to the clock when they are compiled."""
    if time is None:
        return task

    def filled(model: Any, *, values: Sequence[str] = (), texts: Sequence[str] = ()) -> Any:
        changes = {name: resolve_values(getattr(model, name), time) for name in values}
        changes |= {name: resolve_text(text, time) for name in texts if (text := getattr(model, name))}
        return model.model_copy(update=changes)

    def filled_step(step: ReferenceCall | ReferenceLine) -> Any:
        if isinstance(step, ReferenceLine):
            return filled(step, texts=("say", "ask"))
        return filled(step, values=("args",))

    user = filled(task.user, texts=("instructions", "opening"))
    script = [resolve_text(line, time) for line in user.script]
    answers = []
    for answer in user.answers:
        actions = [filled(action, values=("args",)) for action in answer.do]
        answers.append(filled(answer, texts=("say",)).model_copy(update={"do": actions}))
    changes = {
        "user": user.model_copy(update={"script": script, "answers": answers}),
        "given": filled(task.given, values=("rows", "context")),
        "reference": task.reference and [filled_step(step) for step in task.reference],
        "faults": [filled(fault, texts=("message",)) for fault in task.faults],
        "events": [filled(event, values=("key", "set", "values")) for event in task.events],
    }
    return task.model_copy(update=changes)


class CompiledTask:
    """One task at one clock: all that its trials share."""

    def __init__(self, compiled: CompiledDomain, task: Task, time: datetime | None) -> None:
        domain = compiled.domain
        self._compiled = compiled
        self.time = time
        self.clock = format_clock(time) if time else None
        self.task = _resolve_task(task, time)
        self.language = compiled.language(task.language or domain.language)
        self.context = self.task.given.context
        self.persona = compiled.personas.get(task.persona or "")
        self.max_turns = compiled.turn_limit(task)
        self.description = resolve_text(domain.description, time)
        self.policy = resolve_text(domain.policy, time)
        self.greeting = resolve_text(domain.greeting, time) if domain.greeting else None
        self.given_rows = {table: self._merged(table, rows) for table, rows in self.task.given.rows.items()}
        self.expectations: list[Expectation] | None = None
        """Compiled by the first trial that is graded."""
        self.reference_run: list[ToolEvent] = []
        """The reference as a back end has run it, now or in a stored run."""

    def _merged(self, table: str, rows: list[Row]) -> dict[str, Row]:
        seed = self._compiled.seed.table(table, self.time)
        merged = {}
        for row in rows:
            key = as_text(row[seed.key_field])
            merged[key] = seed.rows.get(key, {}) | row
        return merged

    def agent_prompt(self, *, without_policy: bool = False, template: str | None = None) -> str:
        policy = "" if without_policy else self.policy
        if template is not None:
            return prompts.fill_template(template, policy, self.context, self.time)
        return prompts.agent_prompt(self.description, policy, self.context, self.time, self.greeting)

    @cached_property
    def caller_prompt(self) -> str:
        has_tools = bool(self._compiled.caller_tools)
        return prompts.caller_prompt(self.description, self.persona, self.task.user.instructions, self.time, has_tools)

    @cached_property
    def caller_brief(self) -> str:
        """What the task itself tells the caller: its persona and its instructions."""
        return "\n".join(filter(None, [self.persona, self.task.user.instructions]))

    @cached_property
    def caller_tool_specs(self) -> list[dict[str, Any]]:
        return _specs_of(self._compiled.caller_tools.values(), self.time)

    @cached_property
    def needs_caller_to_act(self) -> bool:
        """Whether its reference, its answers or its expectations name one of the caller's tools."""
        task = self.task
        expect = task.expect
        named = [*(pattern.tool for pattern in (*expect.called, *expect.not_called)), *expect.attempted_any]
        is_expected = any(tool in self._compiled.caller_tools for tool in named)
        return is_expected or bool(task.caller_steps) or any(answer.do for answer in task.user.answers)

    @cached_property
    def caller_facts(self) -> Mentions:
        """All that the caller knows before the call begins."""
        texts = [self.caller_prompt, self.task.user.opening, self.greeting]
        texts += [tool.description for tool in self._compiled.caller_tools.values()]
        today = self.time.date() if self.time else None
        return Mentions(" ;\n".join(filter(None, texts)), today, self.language)

    @property
    def caller_may_lie(self) -> bool:
        return self.task.user.may_lie or self.task.persona == MISHEARD_DIGITS

    @cached_property
    def told(self) -> Document:
        """The facts that the agent has before the call begins."""
        prose = [self.description, self.policy, self.greeting, self.clock, self._compiled.own_prompt]
        return self._compiled.document(" ;\n".join([*filter(None, prose), *as_read(self.context)]))
