"""The customer's prose: an SOP or a transcript."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sandtable_spec import InputError, Problem
from sandtable_spec.files import read_text

MAX_DOCUMENT_BYTES = 2**19
_TRANSCRIPT_SUFFIXES = (".txt", ".md")


@dataclass(frozen=True)
class Prose:
    """A document in plain words: an SOP, or the transcript of a call."""

    path: Path
    text: str


def read_prose(path: Path) -> Prose:
    """Read one document. Raises InputError unless it is plain text with something in it."""
    if path.suffix.lower() in (".pdf", ".doc", ".docx", ".rtf", ".odt"):
        raise _refusal(path, "this is not plain text.", "Export it as text or Markdown.")
    text = read_text(path, limit=MAX_DOCUMENT_BYTES)
    if "\0" in text:
        raise _refusal(path, "this file is not UTF-8 text.", "Save it with the encoding UTF-8.")
    if not text.strip():
        raise _refusal(path, "this file is empty.", "Fill it in, or leave it out.")
    return Prose(path, text)


def read_transcripts(paths: Sequence[Path]) -> list[Prose]:
    """Read each file, and each in a folder, once. Raises InputError with every file that cannot be used."""
    transcripts = []
    problems: list[Problem] = []
    for file in dict.fromkeys(file for path in paths for file in _files_in(path)):
        try:
            transcripts.append(read_prose(file))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return transcripts


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _TRANSCRIPT_SUFFIXES]
    files = [file for file in files if file.is_file() and not file.name.startswith(".")]
    if not files:
        raise _refusal(path, "this folder has no .txt or .md file.", "Put each call in a file of its own.")
    return files


def _refusal(path: Path, message: str, fix: str) -> InputError:
    return InputError([Problem(str(path), None, message, fix)])


def is_quoted_from(quote: str, text: str) -> bool:
    """Whether the words stand together in the text. Case, line breaks, emphasis and punctuation may differ."""
    wanted = _words(quote)
    return bool(wanted) and f" {wanted} " in f" {_words(text)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[<>%]", unicodedata.normalize("NFKC", text).casefold()))
