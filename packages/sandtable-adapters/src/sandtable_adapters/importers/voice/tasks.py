"""A platform's tests as a domain's tasks."""

from collections import defaultdict
from typing import Any

from sandtable_adapters.importers.names import slug, unique
from sandtable_adapters.importers.voice.agent import ArgumentTest, VoiceTest
from sandtable_adapters.importers.voice.answers import MockedUse
from sandtable_adapters.importers.voice.arguments import clause_of
from sandtable_adapters.importers.voice.literal import loadable
from sandtable_adapters.importers.voice.secrets import REMOVED, SECRET_NAME
from sandtable_adapters.importers.voice.tools import Toolbox
from sandtable_spec.domain import Domain
from sandtable_spec.files import Folded, Noted

UNCHECKED_TAG = "checks-nothing"
_GREETING = "Hello."
_SAY_THE_LINES = "Say these lines, one to a turn, and then end the phone call:"
_KEY_ORDER = ("id", "description", "tags", "review", "source", "max_turns", "user", "given", "expect", "judged")


class TaskDrafter:
    """Drafts the tasks, and gathers what each has its tools answer."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._tasks: dict[str, Noted] = {}
        self.uses: dict[str, dict[str, MockedUse]] = defaultdict(dict)
        """By the tool's name, and then by the task's id."""

    def add(self, test: VoiceTest) -> None:
        name = slug(test.name) or "test"
        if name == "no-task":  # logs are graded under that id
            name = "test-no-task"
        task_id = unique(name, self._tasks, "-")
        task = Noted({"id": task_id, "description": test.name, "review": "pending"}, test.notes)
        self._tasks[task_id] = task
        task["source"] = {"file": test.file}
        task["user"] = _caller(test, task.notes)
        task["max_turns"] = test.max_turns
        if not test.max_turns and len(test.lines) >= Domain.model_fields["max_turns"].default:
            task["max_turns"] = len(test.lines) + 1
        if test.variables:
            task["given"] = Noted({"context": _context(test.variables, task.notes)})
        task["judged"] = _criteria(task_id, test)
        task["expect"] = self._expectations(test, task)
        if not task["expect"]:
            task["tags"] = [UNCHECKED_TAG]
            task.notes.append("It checks nothing, so it passes whatever the agent does. Add expect, and drop the tag.")

    def tasks(self) -> list[Noted]:
        """The tasks as they are written."""
        return [
            Noted({key: task[key] for key in _KEY_ORDER if task.get(key)}, dict.fromkeys(task.notes))
            for task in self._tasks.values()
        ]

    def _expectations(self, test: VoiceTest, task: Noted) -> Noted:
        expect = Noted({})
        for mock in test.mocks:
            if use := self._expect_call(mock.tool, mock.arguments, task, expect):
                use.add(mock.result)
        if expect:
            task.notes.append("It expects a tool call for each mock. Remove any that a right agent need not make.")
        for check in test.checks:
            if not check.is_forbidden:
                self._expect_call(check.tool, check.arguments, task, expect)
            elif tool := self._find(check.tool, task):
                expect.setdefault("not_called", []).append(tool["name"])
                if check.arguments:
                    task.notes.append(f"Any tool call to {tool['name']} fails it, whatever the arguments.")
        return expect

    def _expect_call(self, name: str, arguments: list[ArgumentTest], task: Noted, expect: Noted) -> MockedUse | None:
        tool = self._find(name, task)
        if tool is None:
            return None
        clause = clause_of(arguments, tool.get("params", {}), task.notes)
        call = tool["name"]
        if clause:
            call = {"tool": tool["name"], "args": clause}
        if call not in expect.setdefault("called", []):
            expect["called"].append(call)
        use = self.uses[tool["name"]].setdefault(task["id"], MockedUse(task))
        use.clauses.append(clause)
        return use

    def _find(self, name: str, task: Noted) -> Noted | None:
        tool = self._toolbox.find(name)
        if tool is None:
            task.notes.append(f'Its mock or check of "{name}" is left out, because no such tool was imported.')
        return tool


def _caller(test: VoiceTest, notes: list[str]) -> Noted:
    lines = loadable(test.lines)
    goal = loadable(test.goal)
    if not goal and lines:
        goal = " ".join([_SAY_THE_LINES, *(f'"{line}"' for line in lines)])
    if not goal:
        goal = "TODO: say what the caller wants."
        notes.append("The test does not say what the caller wants. Write its instructions.")
    if not lines:
        lines = [_GREETING]
        notes.append("Its opening and script are placeholders. A scripted caller needs real lines.")
    return Noted({"instructions": Folded(goal), "opening": lines[0], "script": lines})


def _context(variables: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    secrets = [name for name, value in variables.items() if SECRET_NAME.search(name) and isinstance(value, str)]
    if secrets:
        notes.append(f"These variables seem to be secrets, so their values are left out: {', '.join(secrets)}.")
    context: dict[str, Any] = loadable(variables | dict.fromkeys(secrets, REMOVED))
    return context


def _criteria(task_id: str, test: VoiceTest) -> list[Noted]:
    criteria = []
    for number, text in enumerate(dict.fromkeys(filter(None, test.criteria)), 1):
        fields = {"id": f"{task_id}-judged-{number}", "criterion": Folded(loadable(text)), "review": "pending"}
        criteria.append(Noted(fields | {"source": {"file": test.file, "quote": text}}))
    return criteria
