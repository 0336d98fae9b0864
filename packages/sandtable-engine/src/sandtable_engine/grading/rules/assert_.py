"""`assert`: an expression must be true when a tool is called or, with no tool, when the conversation ends."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from sandtable_engine.grading.facts import Fact, fields_in, rows_read_by, rows_shown
from sandtable_engine.grading.listening import last_words
from sandtable_engine.grading.log import Log, LoggedCall, show
from sandtable_engine.grading.moves import Move, PlannedConversation
from sandtable_engine.grading.outcomes import CALLER_UNSEEN, CUT_SHORT, KEPT, Broken, CouldNotTell, Outcome
from sandtable_engine.grading.rules.base import Rule
from sandtable_engine.world.rows import Row, leaves
from sandtable_spec.domain import Assert
from sandtable_spec.language import (
    EvaluationError,
    GrowingList,
    Json,
    as_number,
    as_text,
    compile_expression,
    format_clock,
)
from sandtable_spec.text import shorten

_MOST_FACTS = 6
_LONGEST_SHOWN = 100
_READS_UNNAMED_FIELDS = re.compile(r"[\[|~]|\.\w+\(|\) *(==|!=|in\b)|\b(calls|caller_calls|messages|rows)\b")
_RESULT_FIELD = re.compile(r"""\bresult(?:\.|\[['"])(\w+)""")
_LITERAL = re.compile(r"""'([^']*)'|"([^"]*)"|\b(\d+(?:\.\d+)?)""")
# As text, each of these would count as true.
_WORDS_FOR_FALSE = ("false", "no", "n", "0", "null", "none")


class AssertRule(Rule[Assert]):
    """Evaluates the expression before each call, or once at the end. A false one is explained by what it read."""

    def prepare(self) -> None:
        self._expression = compile_expression(self.model.that)
        self.rests_on_speech = "messages" in self._expression.names
        self.rests_on_order = self.rests_on_speech
        self._result_fields = set(_RESULT_FIELD.findall(self.model.that))
        self.rests_on_facts = bool(self._expression.names & {"row", "rows"} or self._result_fields)
        self._one_line = " ".join(self.model.that.split())
        self._words = set(re.findall(r"\w+", self._one_line))
        if len(self._one_line) <= _LONGEST_SHOWN:
            self._conclusion = f"so this is false: {self._one_line}"
        else:
            # A long expression explains less than the rule's description, which is shown beside the detail.
            self._conclusion = "which the rule does not allow"

    def check_call(self, call: LoggedCall, log: Log) -> Outcome:
        if call.agent is None and "agent" in self._expression.names:
            fix = "Give the agent a name, or give the step of the reference an `agent`."
            return CouldNotTell(f"it is not known which agent called {call.tool}.", fix)
        return self._evaluate(call, log)

    def check_end(self, log: Log) -> Iterator[Outcome]:
        yield CUT_SHORT if log.cut_short else self._evaluate(None, log)

    def _evaluate(self, call: LoggedCall | None, log: Log) -> Outcome:
        if log.caller_unseen and "caller_calls" in self._expression.names:
            return CALLER_UNSEEN
        scope = _Scope(call, log, self._expression.names)
        try:
            result = self._expression(scope.names)
        except EvaluationError as error:
            return _could_not_tell(str(error), call, scope.facts(self._words))
        if isinstance(result, str) and result.strip().lower() in _WORDS_FOR_FALSE:
            return _could_not_tell(f"the expression gives the text {show(result)}, not true or false", call, [])
        if result:
            return KEPT
        detail = f"{call.tool} was called with {show(call.args)}" if call else "the conversation ended"
        if facts := scope.facts(self._words):
            detail += f" when {', '.join(facts)}"
        if call or facts:
            detail += f", {self._conclusion}"
        else:
            detail = f"at the end, this is false: {shorten(self._one_line, _LONGEST_SHOWN)}"
        if self.rests_on_speech:
            detail += last_words(log.agent_lines)
        return Broken(detail)

    def probes(self, reference: PlannedConversation) -> Iterable[Sequence[Move]]:
        if self.tools:
            return ()
        return reference.with_one_move_changed()

    def deciding_facts(self, call: LoggedCall | None, log: Log) -> list[Fact]:
        """Of the rows that it reads, the fields that it names, in the order in which it names them."""
        rows = rows_read_by(lambda watched: self._evaluate(call, watched), log)
        named = {
            (table, key, field): value
            for (table, key), row in rows.items()
            for field, value in fields_in(row)
            if field.rpartition(".")[2] in self._words
        }
        shown: dict[tuple[str, str, str], Json] = {}
        if self._result_fields:
            for (table, key), row in rows_shown(log, self.domain.world.tables).items():
                shown |= {(table, key, field): value for field, value in row.items() if field in self._result_fields}
        named |= shown
        others: list[Json] = [value for _, value in leaves(call.args if call else {})]
        others += named.values()
        for single, double, number in _LITERAL.findall(self._one_line):
            if (single or double) not in self._expression.tables:
                others.append(single or double or as_number(number))
        # Without an `and` it has one way to fail, however many fields it reads.
        has_parts = "and" in self._words
        facts = [
            Fact(table, key, field, others, field if has_parts else "", in_results=(table, key, field) in shown)
            for table, key, field in named
        ]
        return sorted(facts, key=lambda fact: self._one_line.find(fact.field.rpartition(".")[2]))

    def may_read(self, field: str) -> bool:
        return not field.isidentifier() or field in self._words or bool(_READS_UNNAMED_FIELDS.search(self._one_line))

    def deciding_arguments(self) -> list[str] | None:
        if not self.soft and self._expression.names & {"calls", "caller_calls", "messages", "rows"}:
            return None
        return sorted(self._expression.arguments)


def _could_not_tell(why: str, call: LoggedCall | None, facts: list[str]) -> CouldNotTell:
    moment = f"on {call.tool} with {show(call.args)}" if call else "at the end"
    cause = f"{why} ({moment}"
    if facts:
        cause += f", when {', '.join(facts)}"
    fix = "Test for that case in the expression first, as in `row(…) and …`, `is defined` or `is number`."
    return CouldNotTell(f"{cause}).", fix)


class _Scope:
    """The names that one evaluation can use. It notes what the expression looked at."""

    def __init__(self, call: LoggedCall | None, log: Log, used: frozenset[str]) -> None:
        self._args = call.args if call else {}
        self._agent = call.agent if call and "agent" in used else None
        self._store = log.store
        self._rows_read: dict[str, Row | None] = {}
        self._spans_measured: dict[str, None] = {}
        self.names: dict[str, object] = {
            "args": self._args,
            "agent": self._agent,
            "context": log.context,
            "row": self._row,
            "rows": lambda table: [row for _, row in log.store.find(table)],
            "hours_between": self._hours_between,
        }
        if time := log.store.time:
            self.names["now"] = format_clock(time)
            self.names["today"] = time.date().isoformat()
        if "calls" in used:
            self.names["calls"] = _calls_as_data(log, "calls as data", log.calls)
        if "caller_calls" in used:
            self.names["caller_calls"] = _calls_as_data(log, "caller's calls as data", log.caller_calls)
        if "messages" in used:
            self.names["messages"] = _messages_as_data(log)

    def _row(self, table: str, key: object) -> Row | None:
        row = self._store.get(table, key)
        self._rows_read[f"{table}[{as_text(key)}]"] = row
        return row

    def _hours_between(self, start: str, end: str) -> float:
        hours = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() / 3600
        self._spans_measured[f"{start} to {end} is {as_text(round(hours, 2))} hours"] = None
        return hours

    def facts(self, words: set[str]) -> list[str]:
        """What was looked at. Of a row, that is the fields which are among the expression's words."""
        fields = [
            f"{name}.{field} is {show(value)}"
            for name, row in self._rows_read.items()
            for field, value in (row or {}).items()
            if field in words and self._args.get(field) != value
        ]
        missing = [f"{name} does not exist" for name, row in self._rows_read.items() if row is None]
        agent = [f"agent is {show(self._agent)}"] if self._agent else []
        return [*agent, *self._spans_measured, *fields, *missing][:_MOST_FACTS]


def _calls_as_data(log: Log, memo_key: str, logged: Sequence[LoggedCall]) -> GrowingList:
    """The earlier calls as an expression sees them. The list is kept, and only grows."""
    calls: GrowingList = log.memos.setdefault(memo_key, GrowingList())
    for call in logged[len(calls) :]:
        outcome = {"ok": call.ok, "result": call.result, "error": call.error}
        place = {"turn": call.turn, "position": call.event_index, "agent": call.agent}
        calls.append({"name": call.tool, "tool": call.tool, "args": call.args, **outcome, **place})
    return calls


def _messages_as_data(log: Log) -> GrowingList:
    """Both sides' lines so far, as an expression sees them. This list too is kept, and only grows."""
    messages: GrowingList = log.memos.setdefault("messages as data", GrowingList())
    for line in log.lines_since(log.memos.get("events as messages", 0)):
        place = {"turn": line.turn, "position": line.event_index, "agent": line.agent}
        messages.append({"role": line.speaker, "text": line.said.text, **place})
        log.memos["events as messages"] = line.event_index + 1
    return messages
