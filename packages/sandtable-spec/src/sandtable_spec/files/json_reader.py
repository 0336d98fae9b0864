"""JSON and JSON Lines, held to the same rules as YAML: one kind of number, no repeated keys, bounded nesting."""

import json
import math
import re
from collections import Counter
from typing import Any

from sandtable_spec.files.document import Document
from sandtable_spec.files.text import AnyPath, read_text, refusal
from sandtable_spec.files.yaml_reader import too_deep
from sandtable_spec.limits import MAX_DEPTH
from sandtable_spec.surrogates import find_escaped_surrogate


def _number(text: str) -> int | float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]} is not a finite number")
    return int(number) if number.is_integer() else number


def object_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f'the key "{repeated}" is repeated in one object')
    return fields


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_number, object_pairs_hook=object_with_unique_keys)
_ONE_VALUE = re.compile(r"\s*(\[|\{ *\n)")


def read_json(path: AnyPath) -> Any:
    """A JSON file's data."""
    return _parse(_read_without_surrogates(path), path, None)


def read_json_lines(path: AnyPath) -> Document:
    """A list with the value of each line that is not blank."""
    return _parse_lines(_read_without_surrogates(path), path)


def read_json_records(path: AnyPath) -> Document:
    """A list, from JSON Lines or from one JSON array or indented object, whatever the file is called.

    These are recordings, so half a character is let through: a model may really have said one.
    """
    text = read_text(path)
    if not _ONE_VALUE.match(text):
        return _parse_lines(text, path)
    data = _parse(text, path, None)
    if not isinstance(data, list):
        data = [data]
    return Document(str(path), data)


def _read_without_surrogates(path: AnyPath) -> str:
    """The file's text. Python's parser accepts half a surrogate pair, which no results file could then hold."""
    text = read_text(path)
    if half := find_escaped_surrogate(text):
        line = text.count("\n", 0, half.start()) + 1
        raise refusal(path, line, f"{half[0]} is half of a character, such as a cut-off emoji.", "Remove it.")
    return text


def _parse_lines(text: str, path: AnyPath) -> Document:
    numbered = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    data = [_parse(line, path, number) for number, line in numbered]
    return Document(str(path), data, {id(data): [number for number, _ in numbered]})


def _parse(text: str, path: AnyPath, line: int | None) -> Any:
    try:
        data = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        message = f"this is not valid JSON: {error.msg} (column {error.colno})."
        raise refusal(path, line or error.lineno, message, "Check the quotes, commas and brackets there.") from None
    except ValueError as error:
        raise refusal(path, line, f"this is not usable JSON: {error}.") from None
    except RecursionError:
        raise too_deep(path, line) from None
    if len(text) > 2 * MAX_DEPTH and is_too_deep(data):
        raise too_deep(path, line)
    return data


def is_too_deep(data: Any) -> bool:
    """Whether lists and maps are nested past the limit. It goes level by level, so it cannot overflow the stack."""
    if not isinstance(data, dict | list):
        return False
    level = [data]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for container in level
            for item in (container.values() if isinstance(container, dict) else container)
            if isinstance(item, (dict, list))
        ]
    return bool(level)
