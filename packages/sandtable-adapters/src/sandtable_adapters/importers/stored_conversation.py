"""A stored conversation into a pending task, with no model."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.names import unique
from sandtable_adapters.importers.new_domain import domain_file
from sandtable_adapters.importers.personal_details import details_in_data
from sandtable_adapters.importers.scrubbing import Scrubber, map_texts
from sandtable_engine.audit import Correction, Mistake, TaskData, texts_in
from sandtable_engine.grading import Move, PlannedCall, Say, Wait
from sandtable_engine.no_task import NO_TASK, with_no_task
from sandtable_engine.trial import CompiledDomain, TrustedEpisode
from sandtable_engine.world import received
from sandtable_spec import SandtableError
from sandtable_spec.domain import DeleteOp, Domain, GetOp, Tool, UpdateOp, load_domain
from sandtable_spec.files import Folded, Noted
from sandtable_spec.language import as_text
from sandtable_spec.results import AgentEvent, ToolEvent, Trial, UserEvent

_KEPT = ("persona", "clock", "language", "max_turns", "user", "given", "faults", "events", "reference", "expect")
_KEY_ORDER = ("id", "description", "review", "source", *_KEPT)
_INSTRUCTIONS = "You want what this caller wanted, and know only what they said. Keep close to their words:"


class AddedTask(NamedTuple):
    """A task that is now in the domain's files. `notes` are for the person who reviews it."""

    id: str
    notes: list[str]


def add_task(trial: Trial, domain: str | Path, task_id: str | None = None) -> AddedTask:
    """Add a stored conversation to the domain at a path, as a pending task."""
    place = Path(domain)
    loaded = load_domain(place)
    _check_usable(trial, loaded, task_id)
    files = DomainFiles(place if place.is_file() else domain_file(place))
    with closing(CompiledDomain(with_no_task(loaded))) as compiled:
        task, notes = _Drafter(trial, compiled).draft()
    task["id"] = task_id or unique(task["id"], {each.id for each in loaded.tasks}, "-")
    task["user"] = Noted(task["user"] | {"instructions": Folded(task["user"]["instructions"])})
    task["expect"] = Noted(task.get("expect", {}))
    files.append("tasks", [Noted({key: task[key] for key in _KEY_ORDER if key in task}, notes)])
    files.domain()  # raises, before anything is written, if the task does not fit
    files.save()
    return AddedTask(task["id"], notes)


def _check_usable(trial: Trial, domain: Domain, task_id: str | None) -> None:
    ids = {task.id for task in domain.tasks}
    if domain.backend:
        raise SandtableError(
            "This domain has a back end, and checking a new task would run calls on it that nobody has reviewed."
            "\n  Write the task by hand."
        )
    if not any(tool.ops or tool.handler for tool in domain.tools):
        raise SandtableError(
            "This domain only names its tools, so a task could not be played in it."
            '\n  Describe its tables under "world", and give each tool its "ops" or a "handler".'
        )
    if task_id == NO_TASK or task_id in ids:
        raise SandtableError(f'The id "{task_id}" is taken.\n  Give the new task another.')
    if trial.task_id != NO_TASK and trial.task_id not in ids:
        raise SandtableError(f'The domain has no task "{trial.task_id}".\n  Name the domain that this run was of.')
    if any(isinstance(event, ToolEvent) and event.by for event in trial.events):
        raise SandtableError(
            "The caller uses its own tools in this conversation, and a script of its lines would not do that again."
            "\n  Copy its task by hand, and give the caller's actions under `answers`."
        )
    if not any(isinstance(event, UserEvent) and event.text.strip() for event in trial.events):
        raise SandtableError("The caller says nothing in this conversation, so it gives no script.\n  Pick another.")


class _Drafter:
    """The task of one conversation."""

    def __init__(self, trial: Trial, compiled: CompiledDomain) -> None:
        self._trial = trial
        self._compiled = compiled
        self._domain = compiled.domain
        self._is_log = bool(trial.recording and trial.recording.trusted)
        self._events = [event for event in trial.events if isinstance(event, ToolEvent) or event.text.strip()]
        self._tool_events = [event for event in trial.events if isinstance(event, ToolEvent)]
        self._original: TaskData = {}
        if not self._is_log and trial.task_id != NO_TASK:
            self._original = compiled.task(trial.task_id).model_dump(exclude_defaults=True)
        self._notes: list[str] = []
        self._scrubber = Scrubber()
        self._personal_numbers: set[str] = set()
        self._learn_details()

    def draft(self) -> tuple[TaskData, list[str]]:
        mistake = self._mistake()
        task = self._scenario() | self._heading(mistake)
        calls = [self._planned(event) for event in self._tool_events if self._worked(event)]
        repeated = None
        if mistake.rules or self._trial.failures:
            repeated = self._moves()
        task, lacking = Correction(self._compiled, task, calls, mistake).best(repeated)
        return task, self._notes + lacking

    # Personal details

    def _learn_details(self) -> None:
        speech = "".join(
            f"{'Caller' if isinstance(event, UserEvent) else 'Agent'}: {' '.join(event.text.split())}\n"
            for event in self._events
            if not isinstance(event, ToolEvent)
        )
        calls = [[received(event.args), event.result] for event in self._tool_events]
        self._scrubber.learn(speech, calls, self._domain.policy)
        self._personal_numbers = {*re.findall(r"\d+", speech), *(each.value for each in details_in_data(calls))}
        # What the task will go on reading from the domain must keep its value, and is no secret.
        kept = texts_in([each.model_dump(mode="json", exclude_defaults=True) for each in self._domain.invariants])
        if not self._is_log:
            seed = texts_in([list(table.keyed_rows().values()) for table in self._domain.world.tables.values()])
            conversation = (speech + json.dumps(calls, ensure_ascii=False)).lower()
            kept |= texts_in(self._original) | {text for text in seed if text.lower() in conversation}
        for text in sorted(kept):
            self._scrubber.hide(text, may_return=True)

    def _fictional(self, data: Any) -> Any:
        """The data with fictional details, also where one is stored as a number."""
        if isinstance(data, dict):
            return {key: self._fictional(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self._fictional(value) for value in data]
        if type(data) is int and str(data) in self._personal_numbers:
            return int(re.sub(r"\D", "", self._fictional(str(data))) or 0)
        return self._scrubber.fill_in(map_texts(data, self._scrubber.hide))

    # The caller and the world

    def _scenario(self) -> TaskData:
        task = {key: self._original[key] for key in _KEPT if key in self._original}
        script = self._script()
        instructions = " ".join([_INSTRUCTIONS, *(f'"{" ".join(line.split())}"' for line in script)])
        task["user"] = {"instructions": instructions} | task.get("user", {}) | {"opening": script[0], "script": script}
        if len(script) >= task.get("max_turns", self._domain.max_turns):
            task["max_turns"] = len(script) + 2
        if self._is_log:
            if self._trial.clock and self._trial.clock != self._domain.clock:
                task["clock"] = self._trial.clock
            if rows := self._rows():
                task["given"] = Noted({"rows": rows})
        return task

    def _script(self) -> list[str]:
        """The lines are hidden together, since a number may be read out over several."""
        lines = [" ".join(event.text.split()) for event in self._events if isinstance(event, UserEvent)]
        hidden = self._scrubber.hide_transcript("\n".join(f"Caller: {line}" for line in lines))
        return [line.removeprefix("Caller: ") for line in self._scrubber.fill_in(hidden).split("\n")]

    def _rows(self) -> dict[str, list[Any]]:
        """The rows that the log showed, and stand-ins for those that it used without showing them."""
        episode = TrustedEpisode(self._compiled, NO_TASK, self._trial.clock)
        for event in self._tool_events:
            episode.replay_call(event)
        tables = self._domain.world.tables
        seen = {name: dict(rows) for name, rows in episode.store.first_seen.items() if name in tables}
        created = {(write.table, write.key) for write in episode.store.writes if write.before is None}
        for name, key in self._rows_named():
            seed = tables[name].keyed_rows()
            if as_text(key) in seed or as_text(key) in seen.get(name, {}) or (name, as_text(key)) in created:
                continue
            seen.setdefault(name, {})[as_text(key)] = next(iter(seed.values()), {}) | {tables[name].key: key}
            self._notes.append(f"The log never showed {name}[{self._fictional(key)}], so that row is made up.")
        return {
            name: [self._fictional({tables[name].key: key} | row) for key, row in rows.items()]
            for name, rows in seen.items()
        }

    def _rows_named(self) -> Iterator[tuple[str, Any]]:
        """The table and the key of each row that the arguments of a call that worked stand for."""
        pairs = {pair for tool in self._domain.tools for pair in _tables_by_argument(tool).items()}
        uses = Counter(arg for arg, _ in pairs)
        everywhere = {arg: table for arg, table in sorted(pairs) if uses[arg] == 1 and arg != "id"}
        for event in filter(self._worked, self._tool_events):
            tables = everywhere | _tables_by_argument(self._compiled.tools[event.name])
            for rule in self._compiled.rulebook.guarding(event.name):
                tables |= rule.tables_by_argument()
            args = _arguments(event)
            for arg, table in tables.items():
                if isinstance(args.get(arg), str | int):
                    yield table, args[arg]

    # What the agent did

    def _worked(self, event: ToolEvent) -> bool:
        return event.ok and event.name in self._compiled.tools

    def _planned(self, event: ToolEvent) -> PlannedCall:
        """A call without the arguments that only the other system's tool has."""
        args = _arguments(event)
        if self._compiled.tools[event.name].params:
            args = {name: value for name, value in args.items() if name in self._compiled.tools[event.name].params}
        return PlannedCall(event.name, self._fictional(args))

    def _moves(self) -> list[Move]:
        """All that the agent did. A task's play starts with the caller's first line, so that is not among them."""
        moves: list[Move] = []
        first_line = next(event for event in self._events if isinstance(event, UserEvent))
        for event in self._events:
            if isinstance(event, AgentEvent):
                moves.append(Say(self._fictional(event.text)))
            elif isinstance(event, ToolEvent):
                if event.name in self._compiled.tools:
                    moves.append(self._planned(event))
            elif event is not first_line:
                moves.append(Wait(answer=self._fictional(event.text)))
        return moves

    def _mistake(self) -> Mistake:
        """Soft rules count only where no hard one was broken."""
        violations = self._trial.violations or [each for result in self._trial.soft for each in result.violations]
        ids = {violation.invariant for violation in violations}
        rules = [rule for rule in self._compiled.rulebook.rules if rule.id in ids]
        at_fault = {violation.call_index for violation in violations}
        calls = 0
        lines = 0
        for event in self._events:
            if isinstance(event, UserEvent):
                lines += 1
            elif isinstance(event, ToolEvent):
                if event.index in at_fault and event.name in self._compiled.tools:
                    return Mistake(rules, self._planned(event), calls, lines)
                calls += self._worked(event)
        return Mistake(rules, None, calls, lines)

    def _heading(self, mistake: Mistake) -> TaskData:
        origin = f"{self._trial.task_id}, trial {self._trial.trial + 1}"
        heading: TaskData = {"review": "pending", "source": {"file": origin}}
        if mistake.rules:
            broken = ", ".join(rule.id for rule in mistake.rules)
            return heading | {"id": f"{mistake.rules[0].id}-again", "description": f"A call that broke {broken}."}
        name = f"{self._trial.task_id}-again" if self._original else "stored-call"
        return heading | {"id": name, "description": "A stored call that broke no rule."}


def _arguments(event: ToolEvent) -> dict[str, Any]:
    args = received(event.args)
    return args if isinstance(args, dict) else {}


def _tables_by_argument(tool: Tool) -> dict[str, str]:
    keyed = [op for op in tool.ops if isinstance(op, GetOp | UpdateOp | DeleteOp)]
    return {str(op.key).removeprefix("$"): op.table for op in keyed}
