"""Hashes of what a task gives each side and how it is graded, and the words for a difference between two."""

import hashlib
import json
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from sandtable_engine.own_code import code_hash
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.reference import caller_steps
from sandtable_spec.domain import BackendTable, Domain, Task
from sandtable_spec.results import Results, TaskResult
from sandtable_spec.text import shorten

PART_NAMES = {
    "policy": "the policy (or the description or greeting)",
    "toolSchemas": "a tool schema",
    "toolBehaviour": "what a tool does",
    "clock": "the clock",
    "context": "the context",
    "caller": "the caller prompt (instructions or persona)",
    "opening": "the opening",
    "script": "the script",
    "maxTurns": "the turn limit (max_turns)",
    "seed": "the seed rows",
    "faultsAndEvents": "the faults or events",
}


def digest(*parts: Any) -> str:
    """A short hash of JSON values and domain models. Stored runs hold these, so it must never change."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=_as_written)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _as_written(model: BaseModel) -> Any:
    # Leaving defaults out means that a later release can add a key without changing anyone's hashes.
    return model.model_dump(exclude_defaults=True, by_alias=True, warnings=False)


def _files_of(functions: Iterable[str], domain: Domain) -> tuple[Path, ...]:
    names = {function.rpartition(":")[0] for function in functions}
    return tuple(domain.folder / name for name in sorted(names))


def _handler_files(domain: Domain) -> tuple[Path, ...]:
    return _files_of((tool.handler for tool in domain.tools if tool.handler), domain)


def handler_code(domain: Domain) -> str | None:
    """A hash of the handlers with all that they import. It is no part of `inputs`, which stored runs must match."""
    if files := _handler_files(domain):
        return code_hash(*files)
    return None


class Fingerprints:
    """The hashes of a domain's tasks. They cover the text as written, so `clock: now` hashes the same every day."""

    def __init__(self, compiled: CompiledDomain, *, scripted_caller: bool, without_policy: bool) -> None:
        domain = compiled.domain
        self._compiled = compiled
        self._scripted_caller = scripted_caller
        tables = domain.world.tables
        # Read as text, so that a checkout with CRLF line ends hashes the same.
        code = [file.read_text("utf-8-sig", "replace") for file in _handler_files(domain)]
        behaviour = {
            tool.name: [tool.checks, tool.ops, tool.handler, tool.returns, tool.ends_call] for tool in domain.tools
        }
        policy = None if without_policy else domain.policy
        self._shared = {
            "policy": digest(policy, domain.description, domain.greeting),
            "toolSchemas": digest({tool.name: [tool.description, tool.params] for tool in domain.tools}),
            "toolBehaviour": digest(behaviour, code),
        }
        if compiled.caller_tools:
            self._shared["toolSchemas"] = digest(self._shared["toolSchemas"], sorted(compiled.caller_tools))
        self._code_hash = cache(lambda files: code_hash(*files))
        own_tables = {name: table for name, table in tables.items() if not isinstance(table, BackendTable)}
        self._seed = digest({name: [table.key, list(table.keyed_rows().items())] for name, table in own_tables.items()})
        if backend := domain.backend_record:
            schemas = [tool.input_schema for tool in backend.tools]
            self._shared["toolSchemas"] = digest(self._shared["toolSchemas"], schemas)
            self._shared["toolBehaviour"] = digest(self._shared["toolBehaviour"], backend.code)
            self._seed = digest(self._seed, backend.seed)
        self._rules = digest({rule.id: [rule.kind, rule.rule, rule.soft] for rule in domain.invariants})
        self._leniency = digest(
            {name: [table.unordered, table.ignore, *table.aligned] for name, table in tables.items()}
        )

    def parts(self, task: Task) -> dict[str, str]:
        """A hash of each part of what the task gives the two sides, by the keys of `PART_NAMES`."""
        caller: list[Any] = [task.user.instructions, self._compiled.personas.get(task.persona or "")]
        if task.user.may_lie:
            caller.append("may_lie")
        return self._shared | {
            "clock": digest(task.clock or self._compiled.domain.clock),
            "context": digest(task.given.context),
            "caller": digest(*caller),
            "opening": digest(task.user.opening),
            "script": digest(self._script(task)),
            "maxTurns": digest(self._compiled.turn_limit(task)),
            "seed": digest(self._seed, task.given.rows),
            "faultsAndEvents": digest(task.faults, task.events),
        }

    def _script(self, task: Task) -> list[Any] | None:
        """The scripted caller also goes by its own steps in the reference."""
        if not self._scripted_caller:
            return None
        return [*task.user.scripted, *(caller_steps(task) if self._compiled.caller_tools else ())]

    def grading(self, task: Task) -> str:
        """A hash of all that grades the task. Its reference counts only if the end state must match it."""
        reference = task.expect.matches_reference and [task.all_reference_calls, self._leniency]
        domain = self._compiled.domain
        parts: list[Any] = [self._rules, task.expect, reference]
        if checks := domain.python_checks([task]):
            parts.append(self._code_hash(_files_of(checks, domain)))
        language = task.language or domain.language
        phrases = domain.phrases_for(language)
        if language != "en" or phrases:
            parts += [language, phrases]
        return digest(*parts)


def changed_inputs(before: Iterable[TaskResult], now: Results, parts: Collection[str] = PART_NAMES) -> list[str]:
    """A phrase for each of these parts that differs, with the tasks that it differs for."""
    current = {task.id: task for task in now.tasks}
    common = [task for task in before if task.id in current]
    if any(current[task.id].input_parts and not task.input_parts for task in common):
        return ["the results lack sandtable's `inputParts` hashes, so there is no telling what each side was given"]
    changed: dict[str, list[str]] = {}
    for task in common:
        for part in parts:
            if task.input_parts.get(part) != current[task.id].input_parts.get(part):
                changed.setdefault(part, []).append(task.id)
    phrases = []
    for part, task_ids in changed.items():
        phrase = f"{PART_NAMES[part]} changed"
        if len(task_ids) == 1 or len(task_ids) < len(common):
            phrase += f" for {shorten(', '.join(task_ids))}"
        phrases.append(phrase)
    return phrases
