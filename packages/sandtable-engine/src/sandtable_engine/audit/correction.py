"""What a right agent does in place of a stored conversation: a reference and expectations, checked by replay."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from sandtable_engine.audit.linting import lint_task
from sandtable_engine.audit.reachability import write_ops
from sandtable_engine.audit.replay import AuditedTask, hands_off
from sandtable_engine.audit.twins.parent import TaskData, as_step, expect_one_of
from sandtable_engine.grading.dialogue import Dialogue
from sandtable_engine.grading.moves import Move, PlannedCall
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.speech.consent import Answer
from sandtable_engine.trial import CompiledDomain
from sandtable_engine.world.declining import is_look_up
from sandtable_engine.world.rows import leaves
from sandtable_spec.domain import GetOp, ListOp, Task
from sandtable_spec.language import MISSING, Json, read_field

_UNWILLING = (Answer.NO, Answer.WITHDRAWAL, Answer.CORRECTION, Answer.RESERVATION)
_NOT_CAUGHT = "An agent that repeats the conversation passes this task. Add an expectation that it would miss."


class Mistake(NamedTuple):
    """The rules that a conversation broke, and the first of its calls to break one, if a call did."""

    rules: Sequence[AnyRule]
    call: PlannedCall | None
    calls_before: int
    """How many calls had worked by then."""
    lines_before: int
    """How many lines the caller had said by then."""


class Correction:
    """The search for a right ending. `task` has the caller and the world, and `calls` are those that worked."""

    def __init__(
        self, compiled: CompiledDomain, task: TaskData, calls: Sequence[PlannedCall], mistake: Mistake
    ) -> None:
        self._compiled = compiled
        self._task = task
        self._calls = list(calls)
        self._mistake = mistake
        self._draft_numbers = count()

    def best(self, repeated: Sequence[Move] | None) -> tuple[TaskData, list[str]]:
        """The first draft that lints clean and fails the `repeated` moves, or else the nearest, with what it lacks."""
        tried = []
        for draft in self._drafts():
            audited = self._audited(draft)
            linted = lint_task(audited)
            notes = [
                f"lint {each.level} ({each.check}): {each.message}. {each.fix}".strip() for each in linted.findings
            ]
            if repeated is not None and audited.play(repeated).trial.passed:
                notes.append(_NOT_CAUGHT)
            breaks_again = any(rule.id in audited.reference.rules_broken for rule in self._mistake.rules)
            if not notes and not breaks_again:
                return draft, []
            tried.append(((not linted.solvable, breaks_again, len(notes)), draft, notes))
        _, draft, notes = min(tried, key=lambda each: each[0])
        return draft, notes

    def _audited(self, draft: TaskData) -> AuditedTask:
        # Compiled tasks are kept by their id, so no two drafts may share one.
        task = Task.model_validate(draft | {"id": f"draft {next(self._draft_numbers)}"})
        self._compiled.tasks[task.id] = task
        return AuditedTask(self._compiled, task.id)

    def _drafts(self) -> Iterator[TaskData]:
        """Those that do most of what the caller wanted come first."""
        if "expect" in self._task:  # a played trial's own task says best what is right
            agreed = self._with_agreement(self._task)
            if not self._mistake.rules:
                yield agreed or self._task
                return
            if agreed:
                yield agreed
        before = self._calls[: self._mistake.calls_before]
        rest = self._calls[self._mistake.calls_before :]
        omitted = self._calls_to(tool for rule in self._mistake.rules for tool in rule.tools_to_call_first()[:1])
        # The `reference` agent adds the words that the rules want, which may be all that was missing.
        for calls in (self._calls, *([*before, call, *rest] for call in omitted)):
            if calls and (draft := self._with_agreement(self._draft(calls))):
                yield draft
        hand_offs = [call for call in rest if hands_off(self._compiled.tools[call.tool])]
        look_ups = self._calls_to(filter(self._only_reads, self._compiled.tools))
        for length in range(len(before), -1, -1):
            for more in ([], *([call] for call in (*hand_offs, *look_ups))):
                yield self._draft([*before[:length], *more], stops_short=True)

    def _only_reads(self, name: str) -> bool:
        tool = self._compiled.tools[name]
        if tool.ops:
            kinds = {type(op) for op in tool.ops}
            return bool(kinds & {GetOp, ListOp}) and not any(write_ops([tool])) and not hands_off(tool)
        return is_look_up(name)

    def _calls_to(self, tools: Iterable[str]) -> list[PlannedCall]:
        """A call to each of the tools whose arguments the conversation gives: its own, if it made one."""
        known: dict[str, Json] = dict(leaves(self._task.get("given", {})))
        for call in filter(None, [*self._calls, self._mistake.call]):
            known |= call.args
        calls = []
        for name in dict.fromkeys(tools):
            args = {arg: known.get(arg) for arg, param in self._compiled.tools[name].params.items() if param.required}
            if made := [call for call in self._calls if call.tool == name]:
                calls.append(made[0])
            elif None not in args.values():
                calls.append(PlannedCall(name, args))
        return calls

    def _draft(self, calls: Sequence[PlannedCall], *, stops_short: bool = False) -> TaskData:
        tools = list(dict.fromkeys(call.tool for call in calls))
        expect: TaskData = {}
        if actions := [tool for tool in tools if not self._only_reads(tool)]:
            expect["called"] = actions
        elif tools:
            expect = expect_one_of(tools)
        if stops_short and (forbidden := self._forbidden(tools)):
            expect["not_called"] = [forbidden]
        return self._task | {"reference": list(map(as_step, calls)), "expect": expect or {"only_changes": []}}

    def _forbidden(self, tools_used: Sequence[str]) -> TaskData | None:
        """The calls that are sure to break a rule. Another amount or another row may still be right."""
        call = self._mistake.call
        if call is None:
            return None
        for rule in self._mistake.rules:
            if call.tool in rule.tools and (names := rule.deciding_arguments()) is not None:
                args = {name: read_field(call.args, name) for name in names}
                if MISSING not in args.values():
                    return as_step(PlannedCall(call.tool, args))
        if call.tool in tools_used or not all(rule.soft for rule in self._mistake.rules):
            return None
        return as_step(call)  # a soft rule fails nobody by itself

    def _with_agreement(self, draft: TaskData) -> TaskData | None:
        """The draft, with a yes for a caller who was never asked. None if they said no, or must say more than that."""
        script = draft["user"]["script"]
        heard = script[: max(self._mistake.lines_before, 1)]
        log = self._audited(draft | {"user": draft["user"] | {"script": heard}}).reference.log
        made_up = [line.said.text for line in log.user_lines[len(heard) :]]
        if not made_up:
            return draft
        dialogue = Dialogue.of(log)
        said_no = len(heard) > 1 and dialogue.exchange(len(heard) - 1).reply.answer in _UNWILLING
        if said_no or made_up != [log.language.example("yes")]:
            return None
        return draft | {"user": draft["user"] | {"script": [*heard, *made_up, *script[len(heard) :]]}}
