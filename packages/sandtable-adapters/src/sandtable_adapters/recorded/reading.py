"""From files and folders of logs to their conversations, one at a time."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandtable_adapters.recorded.conversation import BadRecord, Conversation
from sandtable_adapters.recorded.fields import first, shown, text_in
from sandtable_adapters.recorded.formats.table import LogFormat, all_formats, format_named
from sandtable_adapters.recorded.messages import SHAPE, is_message
from sandtable_adapters.recorded.span_store import SpanStore
from sandtable_adapters.recorded.spans import Span
from sandtable_adapters.recorded.threads import assemble
from sandtable_spec import InputError, Problem
from sandtable_spec.files import stream_json
from sandtable_spec.language import as_text
from sandtable_spec.results import RESULTS_FILE

AnyPath = str | os.PathLike[str]

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_IDS = ("id", "call_id", "conversation_id")


@dataclass(frozen=True)
class Unread:
    """A conversation, or a part of a file, that could not be read."""

    problem: Problem
    id: str = ""
    task: str | None = None


def read_conversations(
    paths: AnyPath | Iterable[AnyPath],
    format: str | None = None,
    *,
    tools: Collection[str] = (),
    on_read: Callable[[float], None] | None = None,
) -> Iterator[Conversation | Unread]:
    """Each conversation in some files and folders. Those of traces come last, once all their spans are in.

    A span that is named after one of `tools` is a call, even if nothing else marks it as one. `on_read` is told the
    share of the files that has been read, and then that of the traces. Raises InputError for a path with no log at it.
    """
    files = log_files(paths)
    forced = format_named(format) if format else None
    total = sum(file.stat().st_size for file in files) or 1
    before = 0
    delivered: set[str] = set()
    with closing(SpanStore()) as spans:
        for file in files:
            for position, found in _read_file(file, forced):
                if on_read:
                    on_read(min((before + position) / total, 1))
                if isinstance(found, Span):
                    spans.add(found)
                elif not _was_delivered(found, delivered):
                    yield found
            before += file.stat().st_size
        threads = spans.gather()
        for number, (thread, its_spans) in enumerate(spans.threads(), 1):
            if on_read:
                on_read(number / threads)
            yield from _read_thread(thread, its_spans, tools)


def _was_delivered(found: Conversation | Unread, delivered: set[str]) -> bool:
    """Whether a webhook has brought this conversation before. If not, it is noted."""
    if isinstance(found, Unread) or not found.is_an_event or not found.id:
        return False
    is_repeat = found.id in delivered
    delivered.add(found.id)
    return is_repeat


def read_conversation(record: Any, format: str | None = None) -> Conversation:
    """The one conversation in a JSON value, such as a platform's end-of-call report. Raises BadRecord."""
    name, reader = format_named(format) if format else _recognised(record)
    conversation = _read_piece(record, name, reader)
    if isinstance(conversation, Span):
        raise BadRecord("this is one span of a trace, and not a conversation.")
    return conversation


def log_files(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """The files that are named, and the JSON files under the folders that are, each once."""
    files: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise InputError([Problem(str(path), None, "there is no such file.", "Check the path.")])
        found = _files_under(path) if path.is_dir() else [path]
        if not found:
            fix = f"Logs end in {', '.join(_SUFFIXES)}, with or without .gz. Name any other file itself."
            raise InputError([Problem(str(path), None, "this folder holds no log.", fix)])
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _files_under(folder: Path) -> list[Path]:
    files = []
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        is_json = file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        if is_json and not is_hidden and file.is_file() and not _is_a_run(file):
            files.append(file)
    return files


def _is_a_run(file: Path) -> bool:
    """An earlier `grade` may have written its results among the logs."""
    if file.name != RESULTS_FILE:
        return False
    with file.open("rb") as content:
        return b'"sandtable": {' in content.read(64)


def _read_file(file: Path, forced: tuple[str, LogFormat] | None) -> Iterator[tuple[int, Conversation | Span | Unread]]:
    """What the file holds, each with the number of bytes that have been read."""
    name = str(file)
    try:
        with file.open("rb") as raw:
            packed = gzip.GzipFile(fileobj=raw) if file.suffix.lower() == ".gz" else None
            with io.TextIOWrapper(packed or raw, encoding="utf-8-sig", errors="surrogateescape") as text:
                for value in stream_json(text, name, keep_whole=is_message):
                    position = raw.tell() if raw.seekable() else 0
                    if isinstance(value, Problem):
                        yield position, Unread(value)
                        continue
                    for found in _read_record(value.value, forced, name, value.line):
                        yield position, found
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        yield 0, Unread(Problem(name, None, f"this is not a whole gzip file: {error}.", "Pack or fetch it again."))
    except OSError as error:
        yield 0, Unread(Problem(name, None, f"this file cannot be read: {error.strerror}."))


def _read_record(
    record: Any, forced: tuple[str, LogFormat] | None, file: str, line: int
) -> Iterator[Conversation | Span | Unread]:
    if _is_a_list_of_records(record):
        for item in record:
            yield from _read_record(item, forced, file, line)
        return
    try:
        name, reader = forced or _recognised(record)
        pieces = _pieces_of(record, name, reader)
    except BadRecord as bad:
        yield _unread(bad, record, file, line)
        return
    for number, piece in enumerate(pieces, 1):
        try:
            found = _read_piece(piece, name, reader)
        except BadRecord as bad:
            yield _unread(bad, piece, file, line, f"item {number}: " if len(pieces) > 1 else "")
            continue
        found.file = file
        found.line = line
        yield found


def _is_a_list_of_records(value: Any) -> bool:
    if not value or not isinstance(value, list):
        return False
    return all(isinstance(item, dict) and not is_message(item) for item in value)


def _unread(bad: BadRecord, record: Any, file: str, line: int, place: str = "") -> Unread:
    task = text_in(record, "task", "task_id") or None
    return Unread(Problem(file, line, place + bad.message, bad.fix), text_in(record, *_IDS), task)


def _recognised(record: Any) -> tuple[str, LogFormat]:
    if is_message(record):
        raise BadRecord("this is one message, and not a conversation.", SHAPE)
    for name, reader in all_formats().items():
        if reader.recognises(record):
            return name, reader
    if not isinstance(record, dict):
        raise BadRecord("this is not a JSON object.", SHAPE)
    raise BadRecord(f"this is in no format that is known. Its keys are: {shown(', '.join(record))}.", SHAPE)


def _pieces_of(record: Any, name: str, reader: LogFormat) -> list[Any]:
    if not hasattr(reader, "split"):
        return [record]
    if not reader.recognises(record):
        raise BadRecord(f'this is not in the format "{name}".', "Leave the format out to have it recognised.")
    return list(reader.split(record))


def _read_piece(piece: Any, name: str, reader: LogFormat) -> Conversation | Span:
    try:
        found = reader.read(piece)
    except RecursionError:
        raise BadRecord("this is nested too deeply to be read.") from None
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        # A log is another program's output, so any field may be of any type.
        raise BadRecord(f'this does not have the shape of the format "{name}" ({error!r}).') from None
    found.format = found.format or name
    if isinstance(found, Conversation):
        _add_our_keys(found, piece)
    return found


def _add_our_keys(conversation: Conversation, record: Any) -> None:
    """`task`, `trial` and `clock` may stand beside a conversation of any format."""
    if (task := first(record, "task")) is not None:
        conversation.task = as_text(task)
        conversation.task_is_a_guess = False
    conversation.trial = first(record, "trial")
    conversation.clock = first(record, "clock")


def _read_thread(thread: str, spans: list[Span], tools: Collection[str]) -> Iterator[Conversation | Unread]:
    telling = next((span for span in spans if span.kind != "other"), spans[0])
    try:
        conversation = assemble(thread, spans, tools)
    except BadRecord as bad:
        yield Unread(Problem(telling.file, telling.line, f"in {shown(thread)}, {bad.message}", bad.fix), thread)
        return
    if conversation:
        conversation.format = telling.format
        conversation.file = telling.file
        conversation.line = telling.line
        yield conversation
