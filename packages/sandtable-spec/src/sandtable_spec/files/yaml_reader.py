"""YAML into JSON data.

The data is built straight from the C parser's events, with no recursion. That is what lets the limits on nesting and
aliases act before harm is done, and it is quicker than building PyYAML's nodes first.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files.document import Document
from sandtable_spec.files.text import AnyPath, read_text, refusal
from sandtable_spec.limits import MAX_ALIAS_VALUES, MAX_DEPTH, MAX_YAML_BYTES
from sandtable_spec.surrogates import clean

_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", _CORE + "str", _CORE + "timestamp"}
_TAGS = _TEXT_TAGS | {_CORE + name for name in ("int", "float", "bool", "null", "map", "seq", "merge")}
_LIKELY_CAUSES = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space near here with an ordinary one.",
    "```": "Remove the Markdown code fence.",
}
_GENERAL_FIX = 'Check the indentation and brackets, and quote text that holds ": ", a comma or a bracket.'
_MERGE = object()
_CHARACTERS_PER_VALUE = 32  # an alias of a long text counts as many values

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Digits with a leading zero are a postcode or an id, not a number.
_WHOLE = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,299})|0o[0-7]{1,200}|0x[0-9a-fA-F]{1,200}")
_DECIMAL = re.compile(r"[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


@dataclass(slots=True)
class _Value:
    """A map or a list that has not ended yet, or any value that an anchor names."""

    value: Any
    lines: Any
    line: int
    anchor: str | None = None
    size: int = 1
    """How many values an alias of it stands for."""
    height: int = 0
    """Its levels of nesting."""
    key: Any = None
    """The key whose value comes next."""
    merged: Any = None
    """The maps that `<<` names."""
    spellings: dict[str | int, str] | None = None


def read_yaml(path: AnyPath) -> Document:
    """A YAML file's data, with its line numbers."""
    return parse_yaml(read_text(path, limit=MAX_YAML_BYTES), str(path))


def parse_yaml(text: str, file: str = "<yaml>", repeats: list[Problem] | None = None) -> Document:
    """The data in YAML text, with its line numbers.

    Map keys are always text. Repeated keys are an error, unless `repeats` is given to collect them in.
    """
    builder = _Builder(file)
    try:
        document = builder.build(yaml.CBaseLoader(text))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, text, error) from None
    except (yaml.YAMLError, UnicodeError) as error:
        line = clean(text).encode().count(b"\n", 0, getattr(error, "position", 0)) + 1
        fix = "Remove it, or save the file with the encoding UTF-8."
        raise refusal(file, line, "there is a control character here, which YAML does not allow.", fix) from None
    if repeats is not None:
        repeats += builder.repeats
    elif builder.repeats:
        raise InputError(builder.repeats)
    return document


def _read_scalar(text: str) -> str | int | float | bool | None:
    """What an unquoted scalar means: YAML 1.2's core schema, narrowed to what JSON can hold."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _WHOLE.fullmatch(text):
        return int(text, 0)
    if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
        return int(number) if number.is_integer() else number
    return text


def _syntax_error(file: str, text: str, error: yaml.MarkedYAMLError) -> InputError:
    lines = text.rstrip("\n").split("\n")
    line = 1
    if error.problem_mark:
        line = min(error.problem_mark.line + 1, len(lines))
    if "nesting depth" in str(error.problem):  # newer parsers have a limit of their own, which can come first
        return too_deep(file, line)
    problem = error.problem
    if error.context_mark:
        problem = f"{problem} ({error.context} from line {error.context_mark.line + 1})"
    nearby = "\n".join(lines[max(line - 2, 0) : line])  # the parser often notices a line late
    return refusal(file, line, f"this is not valid YAML: {problem}.", _likely_fix(nearby))


def _likely_fix(text: str) -> str:
    for sign, fix in _LIKELY_CAUSES.items():
        if sign in text:
            return fix
    return _GENERAL_FIX


class _Builder:
    """Builds a Document from the parser's events."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.repeats: list[Problem] = []
        self._lines: dict[int, Any] = {}
        self._spellings: dict[int, dict[str | int, str]] = {}
        self._stack = [_Value([], [], 1)]  # the bottom one collects the documents
        self._anchors: dict[str, _Value] = {}
        self._aliased = 0

    def build(self, parser: Any) -> Document:
        for event in iter(parser.get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._open(event, dict)
            elif kind is yaml.SequenceStartEvent:
                self._open(event, list)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close()
            elif kind is yaml.AliasEvent:
                self._alias(event)
        root = self._stack[0]
        found = [(data, line) for data, line in zip(root.value, root.lines, strict=True) if data is not None]
        if len(found) > 1:
            raise refusal(self.file, found[1][1], "a second YAML document starts here.", 'Remove the "---" above it.')
        if not found:
            return Document(self.file, None, self._lines, 1)
        data, line = found[0]
        return Document(self.file, data, self._lines, line, spellings=self._spellings)

    def _scalar(self, event: Any) -> None:
        text = event.value
        line = event.start_mark.line + 1
        size = 1 + len(text) // _CHARACTERS_PER_VALUE
        is_plain = event.implicit[0]
        if event.tag is not None:
            is_plain = self._tag(event) not in _TEXT_TAGS
        if event.anchor:
            self._anchors[event.anchor] = _Value(_read_scalar(text) if is_plain else text, None, line, size=size)
        top = self._stack[-1]
        if top.key is None and type(top.value) is dict:
            top.size += size
            self._key(_MERGE if text == "<<" and is_plain else text, line)
        elif is_plain:
            value = _read_scalar(text)
            if type(value) in (int, float) and str(value) != text:
                top.spellings = top.spellings or {}
                top.spellings[len(top.value) if top.key is None else top.key] = text
            self._add(value, line, size)
        else:
            self._add(text, line, size)

    def _tag(self, event: Any) -> str:
        if event.tag not in _TAGS:
            message = f'the tag "{event.tag.replace(_CORE, "!!")}" is not supported.'
            raise refusal(self.file, event.start_mark.line + 1, message, "Remove it, or quote the text.")
        return str(event.tag)

    def _key(self, key: Any, line: int) -> None:
        top = self._stack[-1]
        if key in top.lines and key is not _MERGE:
            message = f'the key "{key}" is repeated: it is on line {top.lines[key]} and again on line {line}.'
            self.repeats.append(Problem(self.file, line, message, "Join the two, or remove one."))
        top.key = key
        top.lines[key] = line

    def _add(self, value: Any, line: int, size: int) -> None:
        top = self._stack[-1]
        top.size += size
        if top.key is _MERGE:
            sources = value if isinstance(value, list) else [value]
            top.merged = (top.merged or []) + sources
        elif top.key is not None:
            top.value[top.key] = value
        elif type(top.value) is list:
            top.value.append(value)
            top.lines.append(line)
        elif isinstance(value, dict | list):
            raise refusal(self.file, line, "a key here is a map or a list.", "Quote text that starts with { or [.")
        else:
            self._key(str(value), line)
            return
        top.key = None

    def _open(self, event: Any, container: type) -> None:
        line = event.start_mark.line + 1
        if event.tag:
            self._tag(event)
        self._check_depth(1, line)
        self._stack.append(_Value(container(), container(), line, event.anchor))

    def _close(self) -> None:
        ended = self._stack.pop()
        if ended.merged:
            self._merge(ended)
        ended.height += 1
        self._lines[id(ended.value)] = ended.lines
        if ended.spellings:
            self._spellings[id(ended.value)] = ended.spellings
        else:
            self._spellings.pop(id(ended.value), None)  # a map that was merged and freed may have had this id
        if ended.anchor:
            self._anchors[ended.anchor] = ended
        self._place(ended, ended.line)

    def _merge(self, target: _Value) -> None:
        inherited: dict[str, Any] = {}
        for source in target.merged:
            if not isinstance(source, dict):
                raise refusal(
                    self.file, target.lines[_MERGE], '"<<" takes a map or a list of maps.', "Write <<: *name."
                )
            for key, value in source.items():
                inherited.setdefault(key, value)
                target.lines.setdefault(key, self._lines[id(source)][key])
        target.value = inherited | target.value

    def _alias(self, event: Any) -> None:
        line = event.start_mark.line + 1
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            fix = f"Define &{event.anchor} earlier in this file, outside the part that uses it, or quote the text."
            raise refusal(self.file, line, f"the alias *{event.anchor} refers to nothing.", fix)
        self._aliased += anchored.size
        if self._aliased > MAX_ALIAS_VALUES:
            message = f"aliases expand to more than the limit of {MAX_ALIAS_VALUES:,} values."
            raise refusal(self.file, line, message, "Use fewer aliases inside aliases.")
        self._check_depth(anchored.height, line)
        self._place(anchored, line)

    def _place(self, ended: _Value, line: int) -> None:
        top = self._stack[-1]
        top.height = max(top.height, ended.height)
        self._add(ended.value, line, ended.size)

    def _check_depth(self, more: int, line: int) -> None:
        if len(self._stack) - 1 + more > MAX_DEPTH:
            raise too_deep(self.file, line)


def too_deep(file: AnyPath, line: int | None) -> InputError:
    """The error for data that is nested past the limit."""
    return refusal(file, line, f"the data is nested deeper than the limit of {MAX_DEPTH} levels.", "Flatten it.")
