"""One conversation, put together from spans that each repeat a part of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from sandtable_adapters.recorded.answers import value_of
from sandtable_adapters.recorded.conversation import (
    AgentLine,
    Answer,
    BadRecord,
    CallerLine,
    Instructions,
    Item,
    Move,
    RecordedCall,
)
from sandtable_adapters.recorded.spans import Span
from sandtable_engine.markup import spoken
from sandtable_spec.language import MISSING, equal


@dataclass
class _Entry:
    move: Move
    words: str = ""
    """A line's text, without what may differ between two copies of it."""
    has_run: bool = False
    """A tool span has been matched to this call."""
    answered_in: Span | None = None
    """The span that replied in words to this line of the caller's."""


def words_of(line: CallerLine | AgentLine) -> str:
    return "".join(spoken(line.text).split())


def instructions_of(span: Span) -> str:
    return "".join(item.text for item in span.inputs if isinstance(item, Instructions))


class History:
    """The moves so far. Spans are added in the order in which they began."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._calls: dict[str, list[_Entry]] = {}

    @property
    def moves(self) -> list[Move]:
        return [entry.move for entry in self._entries]

    def add_exchange(self, span: Span) -> None:
        """Add what is new in a model's request, and then its reply."""
        self._merge(span.inputs, span)
        self._add_reply(span, heard=True)
        has_calls = any(isinstance(item, RecordedCall) for item in span.outputs)
        if span.outputs and not has_calls:
            self._note_answered(span)

    def add_aside(self, span: Span) -> None:
        """Add the exchange of a model that is not talking to the caller. Its calls are real all the same."""
        self._merge([item for item in span.inputs if isinstance(item, RecordedCall | Answer)], span)
        self._add_reply(span, heard=False)

    def add_run_input(self, span: Span) -> None:
        """Add what an agent was sent, where its model's calls were not traced."""
        self._merge(span.inputs, span)
        self._note_answered(span)

    def add_run_output(self, span: Span) -> None:
        """Add what that agent gave back: its reply, or the whole conversation."""
        if any(isinstance(item, CallerLine | RecordedCall) for item in span.outputs):
            self._merge(span.outputs, span, is_a_request=False)
        else:
            self._add_reply(span, heard=True)

    def add_tool_run(self, span: Span) -> None:
        """Add a tool span's call, unless a model's reply has already asked for it."""
        ran = span.call
        assert ran
        waiting = [each for each in self._calls.get(ran.name, ()) if not each.has_run and _is_waiting(each, ran)]
        entry = _best_match(ran, waiting) or next((each for each in waiting if _ids_agree(ran, _call(each))), None)
        if entry is None:
            entry = self._new(ran)
            self._entries.append(entry)
        entry.has_run = True
        call = _call(entry)
        call.failed = call.failed or ran.failed
        if call.answer is MISSING:
            call.answer = ran.answer

    def _note_answered(self, span: Span) -> None:
        for entry in reversed(self._entries):
            if isinstance(entry.move, CallerLine):
                entry.answered_in = span
                return

    def _new(self, move: Move) -> _Entry:
        if not isinstance(move, RecordedCall):
            return _Entry(move, words_of(move))
        entry = _Entry(move)
        self._calls.setdefault(move.name, []).append(entry)
        return entry

    def _add_reply(self, span: Span, *, heard: bool) -> None:
        calls: list[RecordedCall] = []
        for item in span.outputs:
            if isinstance(item, AgentLine):
                item.at = span.end
                item.unheard = not heard
                self._entries.append(self._new(item))
            elif isinstance(item, RecordedCall):
                item.same_reply = bool(calls)
                calls.append(item)
                self._entries.append(self._new(item))
            elif isinstance(item, Answer):
                self._answer(item, list(calls))

    def _merge(self, items: list[Item], span: Span, *, is_a_request: bool = True) -> None:
        """Put each item that is not known yet where the span has it."""
        unplaced: list[_Entry] = []
        unanswered: list[RecordedCall] = []
        matched: set[int] = set()
        after = 0
        for item in items:
            if isinstance(item, Answer):
                self._answer(item, unanswered)
                continue
            if isinstance(item, RecordedCall):
                entry = self._known_call(item, matched)
                place = self._place_of(entry, after)
            elif isinstance(item, CallerLine | AgentLine):
                is_latest = is_a_request and item is items[-1] and isinstance(item, CallerLine)
                place = self._place_of_latest(item, after, span) if is_latest else self._place_of_line(item, after)
                entry = None if place is None else self._entries[place]
                if is_latest:
                    item.at = span.start
            else:
                continue
            if entry is None:
                entry = self._new(item)
                unplaced.append(entry)
            elif place is not None and unplaced:
                self._entries[place:place] = unplaced
                place += len(unplaced)
                unplaced = []
            if isinstance(entry.move, RecordedCall):
                matched.add(id(entry))
                unanswered.append(entry.move)
            elif place is not None:
                after = place + 1
        self._entries += unplaced

    def _known_call(self, call: RecordedCall, matched: set[int]) -> _Entry | None:
        entry = _best_match(call, [each for each in self._calls.get(call.name, ()) if id(each) not in matched])
        if entry:
            known = _call(entry)
            known.id = known.id or call.id
            known.arguments = call.arguments  # a tool span may have had only a part of them
        return entry

    def _place_of(self, entry: _Entry | None, after: int) -> int | None:
        return next((place for place in range(after, len(self._entries)) if self._entries[place] is entry), None)

    def _place_of_line(self, line: CallerLine | AgentLine, after: int) -> int | None:
        return self._find(line, range(after, len(self._entries)))

    def _place_of_latest(self, line: CallerLine | AgentLine, after: int, span: Span) -> int | None:
        """A request need not hold the history, so its "Yes." may be a new one that only reads like an earlier."""
        place = self._find(line, reversed(range(after, len(self._entries))))
        earlier = None if place is None else self._entries[place].answered_in
        if earlier and (earlier.trace != span.trace or instructions_of(earlier) == instructions_of(span)):
            return None
        return place

    def _find(self, line: CallerLine | AgentLine, places: Iterable[int]) -> int | None:
        words = words_of(line)
        for place in places:
            entry = self._entries[place]
            if entry.words == words and type(entry.move) is type(line):
                return place
        return None

    def _answer(self, answer: Answer, unanswered: list[RecordedCall]) -> None:
        """Give an answer to one of the span's own calls or, where the provider keeps the history, to an earlier one."""
        call = _call_for(answer, unanswered) or _call_for(answer, self._waiting_for(answer))
        if call is None:
            raise BadRecord(
                f"has a result of {answer.tool or answer.call_id or 'a tool'}, whose call is in no span.",
                "Export all of the conversation's spans, with one session id.",
            )
        unanswered[:] = [other for other in unanswered if other is not call]
        call.answer = answer.value
        call.failed = call.failed or answer.failed

    def _waiting_for(self, answer: Answer) -> list[RecordedCall]:
        calls = [entry.move for entry in reversed(self._entries) if isinstance(entry.move, RecordedCall)]
        return [call for call in calls if call.answer is MISSING or call.id == answer.call_id]


def _call(entry: _Entry) -> RecordedCall:
    assert isinstance(entry.move, RecordedCall)
    return entry.move


def _is_waiting(entry: _Entry, ran: RecordedCall) -> bool:
    """A call with an answer is this span's only if their ids or their answers say so."""
    call = _call(entry)
    return call.answer is MISSING or (bool(ran.id) and call.id == ran.id) or call.answer == ran.answer


def _ids_agree(one: RecordedCall, other: RecordedCall) -> bool:
    return not one.id or not other.id or one.id == other.id


def _best_match(call: RecordedCall, entries: list[_Entry]) -> _Entry | None:
    """The entry that is the same call. Ids may be missing, and some servers give every call the same one."""
    possible = [entry for entry in entries if _ids_agree(call, _call(entry))]
    arguments = value_of(call.arguments) or {}
    for entry in possible:
        if equal(value_of(_call(entry).arguments) or {}, arguments):
            return entry
    for entry in possible:
        if not isinstance(arguments, dict) or not isinstance(_call(entry).arguments, dict):
            return entry
    return None


def _call_for(answer: Answer, calls: list[RecordedCall]) -> RecordedCall | None:
    by_id = [call for call in calls if call.id == answer.call_id]
    possible = by_id or [call for call in calls if not call.id or not answer.call_id]
    by_name = [call for call in possible if call.name == answer.tool]
    return next(iter(by_name or possible), None)
