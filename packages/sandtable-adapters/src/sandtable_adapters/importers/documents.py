"""The customer's prose: an SOP, or a transcript that is written out or taken from a log."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from sandtable_adapters.recorded import CallerLine, Conversation, RecordedCall, Unread, read_conversations
from sandtable_adapters.recorded.answers import result_of
from sandtable_adapters.recorded.playback import spoken_or_done
from sandtable_engine.world import received
from sandtable_spec import InputError, Problem
from sandtable_spec.files import read_prose_text
from sandtable_spec.surrogates import clean

MAX_DOCUMENT_BYTES = 2**19
_TEXT_SUFFIXES = (".txt", ".md")
_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz")
_JSON_START = re.compile(r'(?:\s*\[){0,3}\s*\{\s*"')


@dataclass(frozen=True)
class Prose:
    """A document in plain words: an SOP, or the transcript of a call."""

    path: Path
    text: str
    calls: list[Any] = field(default_factory=list)
    """The arguments and results of a log's tool calls. They show what is personal, and are never sent."""
    day: date | None = None
    """When a log says that the call was made."""
    number: int | None = None
    """Its place, from 1, in a log that holds several conversations."""

    @property
    def name(self) -> str:
        """What a task's `source` calls it."""
        if self.number is None:
            return self.path.name
        return f"{self.path.name}#{self.number}"


def read_prose(path: Path) -> Prose:
    """Read one document. Raises InputError unless it has text in it."""
    text = read_prose_text(path, limit=MAX_DOCUMENT_BYTES)
    if not text.strip():
        raise _refusal(path, "this file is empty.", "Fill it in, or leave it out.")
    return Prose(path, text)


def read_transcripts(paths: Sequence[Path]) -> list[Prose]:
    """Read each file, and each in a folder, once. Raises InputError with every file that cannot be used."""
    transcripts = []
    problems: list[Problem] = []
    for file in dict.fromkeys(file for path in paths for file in _files_in(path)):
        try:
            transcripts += _read_transcript_file(file)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return transcripts


def _read_transcript_file(path: Path) -> list[Prose]:
    """JSON is never sent as it stands, since a value may be in it in forms that cannot be found."""
    if path.suffix.lower() not in _LOG_SUFFIXES:
        prose = read_prose(path)
        if not _JSON_START.match(prose.text):
            return [prose]
    transcripts = []
    for found in read_conversations(path):
        if isinstance(found, Unread):
            raise InputError([found.problem])
        transcripts.append(_speech_of(found, path))
    if len(transcripts) > 1:
        transcripts = [replace(each, number=number) for number, each in enumerate(transcripts, 1)]
    transcripts = [each for each in transcripts if each.text]
    if not transcripts:
        raise _refusal(path, "nothing is said in this log.", "Leave it out.")
    return transcripts


def _speech_of(conversation: Conversation, path: Path) -> Prose:
    """The conversation with a turn on each line."""
    lines = []
    calls: list[Any] = []
    for move in spoken_or_done(conversation.moves):
        if isinstance(move, RecordedCall):
            answer = result_of(move)
            calls += [received(move.arguments), answer and answer.shared]
        else:
            speaker = "Caller" if isinstance(move, CallerLine) else "Agent"
            lines.append(f"{speaker}: {' '.join(move.text.split())}\n")
    text = clean("".join(lines))
    if len(text.encode()) > MAX_DOCUMENT_BYTES:
        over = f"a conversation in this log is over the limit of {MAX_DOCUMENT_BYTES >> 10} KiB."
        raise _refusal(path, over, "Leave it out.")
    return Prose(path, text, calls, conversation.started_at.date() if conversation.started_at else None)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.is_file() and not file.name.startswith(".")]
    texts = [file for file in files if file.suffix.lower() in _TEXT_SUFFIXES]
    logs = [file for file in files if file.suffix.lower() in _LOG_SUFFIXES]
    if texts:  # other JSON may lie beside them
        logs = [file for file in logs if any(isinstance(found, Conversation) for found in read_conversations(file))]
    if not texts and not logs:
        raise _refusal(path, "this folder has no .txt, .md, .json or .jsonl file.", "Put the calls in it.")
    return sorted([*texts, *logs])


def _refusal(path: Path, message: str, fix: str) -> InputError:
    return InputError([Problem(str(path), None, message, fix)])


def is_quoted_from(quote: str, text: str) -> bool:
    """Whether the words stand together in the text. Case, line breaks, emphasis and punctuation may differ."""
    wanted = _words(quote)
    return bool(wanted) and f" {wanted} " in f" {_words(text)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[<>%]", unicodedata.normalize("NFKC", text).casefold()))
