"""Spans in any order, from any number of files, gathered into threads."""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from sandtable_adapters.recorded.conversation import AgentLine, CallerLine, Item, RecordedCall
from sandtable_adapters.recorded.history import words_of
from sandtable_adapters.recorded.spans import Span
from sandtable_spec.surrogates import clean

_TABLES = """
    CREATE TABLE spans (trace, id, format, thread, start, continues, leaves, UNIQUE (trace, id));
    CREATE TABLE contents (number INTEGER PRIMARY KEY, span);
    CREATE TABLE threads (trace PRIMARY KEY, thread);
"""
# A trace belongs to the thread that its earliest span names, as an agent inside it may name one of its own.
_NAME_THREADS = """
    INSERT INTO threads SELECT trace, thread
    FROM (SELECT trace, thread, MIN(start) FROM spans WHERE thread != '' GROUP BY trace)
"""
_UNNAMED = """
    SELECT trace, continues, leaves FROM spans
    WHERE leaves IS NOT NULL AND trace NOT IN (SELECT trace FROM threads) ORDER BY start, rowid
"""
_COUNT_THREADS = "SELECT COUNT(DISTINCT COALESCE(threads.thread, trace)) FROM spans LEFT JOIN threads USING (trace)"
_BY_THREAD = """
    WITH placed AS (SELECT spans.rowid AS number, start, COALESCE(threads.thread, trace) AS thread
                    FROM spans LEFT JOIN threads USING (trace))
    SELECT thread, number, MIN(start) OVER (PARTITION BY thread) AS began
    FROM placed ORDER BY began, thread, start, number
"""


class SpanStore:
    """Spans held in a temporary database, since the last one read may belong to the first conversation."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._namesakes: set[tuple[str, str]] = set()

    def add(self, span: Span) -> None:
        """A span that was exported twice is kept once. One that only has another's ids is of another trace."""
        trace = clean(span.trace)
        if (span.file, span.trace) in self._namesakes:
            trace += clean(f" in {span.file}")
        ids = (trace, clean(span.id) or None)
        start = span.start.timestamp() if span.start else 0
        row = (*ids, span.format, clean(span.thread), start, *_history_marks(span))
        added = self._database.execute("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if added.rowcount:
            self._database.execute("INSERT INTO contents VALUES (?, ?)", (added.lastrowid, pickle.dumps(span)))
            return
        (held,) = self._database.execute("SELECT format FROM spans WHERE trace = ? AND id = ?", ids).fetchone()
        if held != span.format and (span.file, span.trace) not in self._namesakes:
            self._namesakes.add((span.file, span.trace))
            self.add(span)

    def gather(self) -> int:
        """Put each trace in its thread, once all spans are in. Returns the number of threads."""
        self._database.execute(_NAME_THREADS)
        self._database.executemany("INSERT INTO threads VALUES (?, ?)", self._continuations().items())
        return int(self._database.execute(_COUNT_THREADS).fetchone()[0])

    def threads(self) -> Iterator[tuple[str, list[Span]]]:
        """Each thread's id and its spans, in the order in which they began."""
        for thread, rows in groupby(self._database.execute(_BY_THREAD), key=itemgetter(0)):
            yield thread, [self._span(number) for _, number, _ in rows]

    def _continuations(self) -> dict[str, str]:
        """For a trace that names no thread: the first trace of the conversation whose history it carries on.

        Each history is carried on only once, so two callers who began with the same words stay apart.
        """
        first_traces: dict[str, str] = {}
        left_by: dict[int, dict[str, None]] = {}
        for trace, continues, leaves in self._database.execute(_UNNAMED):
            earlier = left_by.get(continues, {})
            thread = first_traces.get(trace)
            if thread is None:
                thread = next(reversed(earlier), trace)
                first_traces[trace] = thread
            earlier.pop(thread, None)
            if not earlier:
                left_by.pop(continues, None)
            left_by.setdefault(leaves, {})[thread] = None
        return first_traces

    def _span(self, number: int) -> Span:
        (content,) = self._database.execute("SELECT span FROM contents WHERE number = ?", (number,)).fetchone()
        span: Span = pickle.loads(content)
        return span

    def close(self) -> None:
        self._database.close()


def _history_marks(span: Span) -> tuple[int | None, int | None]:
    """Hashes of a model's history: up to the last reply in its request, and with its own reply."""
    if span.kind != "model":
        return None, None
    replies = [place for place, item in enumerate(span.inputs) if isinstance(item, AgentLine | RecordedCall)]
    continues = _mark(span.inputs[: replies[-1] + 1]) if replies else None
    return continues, _mark(span.inputs + span.outputs)


def _mark(items: list[Item]) -> int:
    lines = "".join(words_of(item) for item in items if isinstance(item, CallerLine | AgentLine))
    calls = tuple((item.id, item.name) for item in items if isinstance(item, RecordedCall))
    return hash((lines, calls))
