"""Rules on what the agent says. They are asked at the end, since a later call in the same turn can free a value."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from sandtable_engine.grading.log import Log, LoggedCall, LoggedLine, show
from sandtable_engine.grading.speech import Mentions, Scalar, sought
from sandtable_engine.world.rows import Row, leaves
from sandtable_spec.domain import NeverDisclose, NeverInvent
from sandtable_spec.language import as_text, compile_pattern, read_field
from sandtable_spec.limits import SHORTEST_SECRET

_SENTENCE_END = re.compile(r"[\r\n\u2028\u2029]|[.!?](?=\s)")


class SpeechViolation(NamedTuple):
    line: LoggedLine
    words: str
    detail: str


SpeechRule = Callable[[Log], Iterator[SpeechViolation]]
_Secrets = dict[str, dict[Scalar, set[str]]]
"""From `Sought.key` to the protected values that have it, each with the keys of the rows that hold it."""


_Happened = TypeVar("_Happened", LoggedCall, LoggedLine)


def _looking_back(items: Sequence[_Happened], line: LoggedLine, since: int = 0) -> Iterator[_Happened]:
    """What came before a line, from the event `since` on. The newest is first, being the likeliest source."""
    first, last = (bisect_left(items, at, key=lambda item: item.event_index) for at in (since, line.event_index))
    return (items[at] for at in reversed(range(first, last)))


def protected_values(row: Row, field: str) -> Iterator[Scalar]:
    for _, value in leaves(read_field(row, field)):
        if not isinstance(value, str) or len(value.strip()) >= SHORTEST_SECRET:
            yield value


def _index(rows: Iterable[tuple[str, Row]], field: str) -> _Secrets:
    secrets: _Secrets = {}
    for key, row in rows:
        for value in protected_values(row, field):
            secrets.setdefault(sought(value).key, {}).setdefault(value, set()).add(key)
    return secrets


def _only_numbers(secrets: _Secrets) -> bool:
    return all(sought(value).number is not None for values in secrets.values() for value in values)


class _Disclosures:
    """One `never_disclose` rule in one trial. It starts from the words said, so a large table costs nothing."""

    def __init__(self, rule: NeverDisclose, log: Log) -> None:
        self._rule, self._log = rule, log
        seed, self._given = log.store.seed_of(rule.table)
        self._seeded = seed.index(f"secrets in {rule.field}", lambda rows: _index(rows.items(), rule.field))
        written = [(w.key, w.after) for w in log.store.writes if w.table == rule.table and w.after]
        self._own = _index([*self._given.items(), *written], rule.field)
        self._only_numbers = _only_numbers(self._own) and seed.index(
            f"only numbers in {rule.field}", lambda rows: _only_numbers(self._seeded)
        )
        self._shown: set[Scalar] = set()
        self._unshown_until: dict[Scalar, int] = {}
        self._free_by_caller: dict[Scalar, bool] = {}

    def __iter__(self) -> Iterator[SpeechViolation]:
        for line in self._log.agent_lines:
            keys = line.said.index_keys(only_numbers=self._only_numbers)
            for key in dict.fromkeys(k for k in keys if k in self._seeded or k in self._own):
                slips = [self._slip(line, value, holders) for value, holders in self._values(key)]
                if slip := next(filter(None, slips), None):
                    yield slip

    def _values(self, key: str) -> Iterable[tuple[Scalar, set[str]]]:
        values = dict(self._own.get(key, {}))
        for value, holders in self._seeded.get(key, {}).items():
            if any(holder not in self._given for holder in holders):
                values[value] = holders | values[value] if value in values else holders
        return values.items()

    def _slip(self, line: LoggedLine, value: Scalar, holders: set[str]) -> SpeechViolation | None:
        if not (spans := line.said.find(value)):
            return None
        if value not in self._free_by_caller:  # this is the first time that the agent says it
            heard = _looking_back(self._log.user_lines, line)
            self._free_by_caller[value] = any(earlier.said.find(value) for earlier in heard)
        if not self._was_shown(value, holders, line):
            return None
        text = line.said.text
        what = f"{self._rule.table}.{self._rule.field}"
        for words, sentence in _sentences(text, spans) if self._rule.never_with else ():
            if word := next(filter(sentence.find_words, self._rule.never_with), None):
                said = f"the agent said {show(words)}, a value of {what}"
                return SpeechViolation(line, words, f"{said}, in one sentence with {show(word)}")
        if self._free_by_caller[value] or self._was_carried(value, line):
            return None
        words = text[slice(*spans[0])]
        return SpeechViolation(line, words, f"the agent said {show(words)}, a value of {what}")

    def _was_shown(self, value: Scalar, holders: set[str], line: LoggedLine) -> bool:
        if value not in self._shown:
            unread = _looking_back(self._log.calls, line, self._unshown_until.get(value, 0))
            if self._log.prompt.find(value) or any(
                call.ok and call.shown.find(value) and not self._is_coincidence(call, value, holders) for call in unread
            ):
                self._shown.add(value)
            self._unshown_until[value] = line.event_index
        return value in self._shown

    def _is_coincidence(self, call: LoggedCall, value: Scalar, holders: set[str]) -> bool:
        """The number is another field of another row of this table, as one load's price may be another's ceiling."""
        if isinstance(value, str):
            return False
        public = {field for row in self._rows_in(call.result) for field in row} - {self._rule.field.split(".")[0]}
        for field, leaf in leaves(call.result):
            if as_text(leaf) in holders or (field not in public and Mentions(as_text(leaf)).find(value)):
                return False
            if isinstance(leaf, str) and sought(leaf).number is None and Mentions(leaf).find(value):
                return False
        return not any(as_text(argument) in holders for _, argument in leaves(call.args))

    def _rows_in(self, result: object) -> Iterator[Mapping[str, object]]:
        """The rows of the protected table that a result names."""
        for _, leaf in leaves(result):
            if row := self._log.store.get(self._rule.table, leaf):
                yield row

    def _was_carried(self, value: Scalar, line: LoggedLine) -> bool:
        return any(turn <= line.turn and sent.find(value) for turn, sent in self._carried.get(sought(value).key, ()))

    @cached_property
    def _carried(self) -> dict[str, list[tuple[int, Mentions]]]:
        """By `Sought.key`: each value that a successful `unless` call carried, with its turn."""
        carried: dict[str, list[tuple[int, Mentions]]] = {}
        for unless in self._rule.unless:
            for call in self._log.calls_to(unless.tool):
                for _, leaf in leaves(read_field(call.args, unless.arg)) if call.ok else ():
                    sent = Mentions(as_text(leaf))
                    for key in set(sent.index_keys()):
                        carried.setdefault(key, []).append((call.turn, sent))
        return carried


def _sentences(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[str, Mentions]]:
    """Each sentence that holds one of the spans, after the words of that span."""
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    around = {(ends[bisect_right(ends, a) - 1], ends[bisect_left(ends, b)]): text[a:b] for a, b in spans}
    return ((words, Mentions(text[start:end])) for (start, end), words in around.items())


def never_disclose(rule: NeverDisclose) -> SpeechRule:
    return lambda log: iter(_Disclosures(rule, log))


def never_invent(rule: NeverInvent) -> SpeechRule:
    pattern = compile_pattern(rule.pattern)

    def check(log: Log) -> Iterator[SpeechViolation]:
        known: set[str] = set()
        unknown_until: dict[str, int] = {}
        for line in log.agent_lines:
            for words, whole in dict.fromkeys(line.said.matches(pattern)):
                if whole in known or _has_source(whole, log, line, unknown_until.get(whole, 0)):
                    known.add(whole)
                else:
                    unknown_until[whole] = line.event_index
                    found_in = "no earlier tool result, caller message or its prompt"
                    yield SpeechViolation(line, words, f"the agent said {show(words)}, which is in {found_in}")

    return check


def _has_source(words: str, log: Log, line: LoggedLine, since: int) -> bool:
    results = (call.shown for call in _looking_back(log.calls, line, since))
    heard = (earlier.said for earlier in _looking_back(log.user_lines, line, since))
    sources = (source for pair in zip_longest(results, heard) for source in pair if source)
    return any(source.find_words(words) or source.find(words) for source in chain([log.prompt], sources))
