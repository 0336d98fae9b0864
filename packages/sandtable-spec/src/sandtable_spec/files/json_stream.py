"""JSON values read one at a time, from a file of any size: JSON Lines, one long array, or values one after another."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, TextIO

from sandtable_spec.errors import Problem
from sandtable_spec.files.json_reader import object_with_unique_keys
from sandtable_spec.limits import MAX_FILE_BYTES

# A logger may write NaN, as Python does. It is kept as text, which no rule takes for a number.
_DECODER = json.JSONDecoder(parse_constant=str, object_pairs_hook=object_with_unique_keys)
_CHUNK = 2**20
_NEXT_VALUE = re.compile(r"[^\s,\ufeff]")
_NEXT_RECORD = re.compile(r"\n(?=[{\[])")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF_8 = ("this is not UTF-8 text.", "Save the file with the encoding UTF-8.")


class JsonValue(NamedTuple):
    line: int
    value: Any


class _BadValue(Exception):
    def __init__(self, message: str, fix: str | None = None, lines_on: int = 0) -> None:
        self.message = message
        self.fix = fix
        self.lines_on = lines_on


def stream_json(text: TextIO, name: str, keep_whole: Callable[[Any], bool]) -> Iterator[JsonValue | Problem]:
    """Each value in the text, or the problem with it. After a bad one, it goes on at the next line that opens one.

    An array gives its items one by one, unless `keep_whole` is true of the first. Open the text with
    `errors="surrogateescape"`, so that bytes that are not UTF-8 cost one value and not the file.
    """
    reader = _Reader(text)
    in_array = False
    while opening := reader.peek():
        line = reader.line
        try:
            if opening == "]":
                reader.advance(1)
                in_array = False
            elif opening == "[" and not in_array:
                in_array = yield from _open_array(reader, name, keep_whole)
            else:
                yield JsonValue(line, reader.value())
        except _BadValue as bad:
            line = reader.line
            was_last = not reader.skip_to_next_record()
            message = bad.message
            if bad.lines_on and (was_last or reader.line > line + bad.lines_on):
                line += bad.lines_on
            if was_last and reader.line > line + 1:
                message += " Nothing after it could be read."
            yield Problem(name, line, message, bad.fix)
            in_array = False
    if in_array:
        yield Problem(name, reader.line, "this file ends before its list does.", "It may be cut off: export it again.")


def _open_array(
    reader: "_Reader", name: str, keep_whole: Callable[[Any], bool]
) -> Generator[JsonValue | Problem, None, bool]:
    """Give an array's first item, or all of it as one value. Returns whether the reader is still inside it."""
    line = reader.line
    reader.advance(1)
    if reader.peek() in ("]", ""):
        return True
    first = JsonValue(reader.line, reader.value())
    if not keep_whole(first.value):
        yield first
        return True
    items = [first.value]
    not_closed = Problem(name, line, "this is not valid JSON: the list is not closed.", "It may be cut off.")
    while reader.peek() != "]":
        # The next line's record must not be lost with a list that was cut off.
        if reader.peek() in ("[", ""):
            yield not_closed
            return False
        item = JsonValue(reader.line, reader.value())
        if first.line == line < item.line and not keep_whole(item.value):
            yield not_closed
            yield item
            return False
        items.append(item.value)
    yield JsonValue(line, items)
    return True


class _Reader:
    """A window on the text, which grows only as far as one value needs."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self.line = 1

    def _read_more(self) -> bool:
        rest = self._window[self._at :]
        more = self._text.read(max(_CHUNK, len(rest)))
        self._window = rest + more
        self._at = 0
        return bool(more)

    def advance(self, characters: int) -> None:
        self.line += self._window.count("\n", self._at, self._at + characters)
        self._at += characters

    def peek(self) -> str:
        """Move to the next value, and give its first character. At the end it is empty."""
        while not (found := _NEXT_VALUE.search(self._window, self._at)):
            self.advance(len(self._window) - self._at)
            if not self._read_more():
                return ""
        self.advance(found.start() - self._at)
        return found[0]

    def value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                self._read_past(error)
                continue
            except ValueError as error:
                raise _BadValue(f"this is not usable JSON: {error}.") from None
            except RecursionError:
                raise _BadValue("this is nested too deeply to be read.") from None
            if not self._window.isascii() and _UNDECODED.search(self._window, self._at, end):
                raise _BadValue(*_NOT_UTF_8)
            self.advance(end - self._at)
            return value

    def _read_past(self, error: json.JSONDecodeError) -> None:
        """Read more if the window's end may be the cause. No token spans lines, so a later line rules that out."""
        lines_on = self._window.count("\n", self._at, error.pos)
        is_undecoded = _UNDECODED.match(self._window, error.pos)
        if self._window.find("\n", error.pos) < 0:
            if len(self._window) - self._at > MAX_FILE_BYTES:
                raise _BadValue(f"this value is over the limit of {MAX_FILE_BYTES / 2**20:g} MiB.", "Split it up.")
            if self._read_more():
                return
        if is_undecoded:
            raise _BadValue(*_NOT_UTF_8)
        message = f"this is not valid JSON: {error.msg}."
        raise _BadValue(message, "Check the quotes, commas and brackets there.", lines_on)

    def skip_to_next_record(self) -> bool:
        while not (found := _NEXT_RECORD.search(self._window, self._at)):
            self.advance(max(len(self._window) - self._at - 1, 0))
            if not self._read_more():
                self.advance(len(self._window))
                return False
        self.advance(found.end() - self._at)
        return True
