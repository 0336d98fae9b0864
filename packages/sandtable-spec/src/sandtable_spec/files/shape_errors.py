"""Pydantic's errors, reworded with the file, the line, the offending value and a fix."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from sandtable_spec.errors import Problem
from sandtable_spec.files.document import DataPath, Document, has_step
from sandtable_spec.suggestions import did_you_mean, nearest
from sandtable_spec.text import shorten

_MAP = ("a map of keys to values", "Write it as key: value lines, or inside { }.")
_EXPECTED = {
    "string": ("text", "Put it in quotes."),
    "int": ("a whole number", "Write digits alone, such as 3."),
    "float": ("a number", "Write digits alone, such as 2.5."),
    "bool": ("true or false", "Write true or false."),
    "list": ("a list", 'Put it inside [ ], or start each item with "- ".'),
    "tuple": ("a list", 'Put it inside [ ], or start each item with "- ".'),
    "dict": _MAP,
    "model": _MAP,
}
_UNQUOTED = {"int": r"-?[1-9]\d*|0", "float": r"-?([1-9]\d*|0)(\.\d+)?", "bool": "true|false"}


def explain(details: list[ErrorDetails], model: type[BaseModel], document: Document) -> list[Problem]:
    """The problems in a document that pydantic's errors stand for."""
    # A misspelt key is one mistake, though it shows up as an unknown key and as a missing one.
    meant = misspelt_keys(details, model)
    problems = []
    for detail in details:
        if detail["type"] == "missing" and detail["loc"] in meant:
            continue
        message, fix = _reword(detail, model, document.data)
        problems.append(document.problem(detail["loc"], message, fix))
    return problems


def misspelt_keys(details: list[ErrorDetails], model: type[BaseModel]) -> set[DataPath]:
    """The paths that unknown keys were probably meant to be."""
    meant = set()
    for detail in details:
        if detail["type"] != "extra_forbidden":
            continue
        parent = detail["loc"][:-1]
        if key := nearest(str(detail["loc"][-1]), _keys_at(model, parent)):
            meant.add((*parent, key))
    return meant


def describe(data: Any, path: DataPath) -> str:
    """A path in words, led by the named thing that it is in: `task "late-parcel": expect.called[0]`."""
    owner = ""
    steps = ""
    section = ""  # the key of the list that the next step goes into
    for step in path:
        if not has_step(data, step):
            continue
        data = data[step]
        if isinstance(step, str):
            steps += f".{step}"
            section = step
            continue
        name = _name_of(data)
        if name is not None and section and not owner:
            noun = {"judged": "criterion", "invariants": "rule"}.get(section, section.removesuffix("s"))
            owner = f'{noun} "{name}"'
            steps = ""
        else:
            steps += f"[{step}]"
        section = ""
    steps = steps.removeprefix(".")
    if owner and steps:
        return f"{owner}: {steps}"
    return owner or steps or "the file"


def _name_of(item: Any) -> str | int | None:
    if isinstance(item, dict):
        name = item.get("id", item.get("name"))
        if isinstance(name, str | int):
            return name
    return None


def show(value: Any) -> str:
    """A value, briefly, for use in a message."""
    if isinstance(value, dict):
        return "a map"
    if isinstance(value, list):
        return "a list"
    if value is None:
        return "empty"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return shorten(re.sub(r"(://[^\s/:@]*):\S*@", r"\1@", text), 60)  # without a URL's password


def _reword(detail: ErrorDetails, model: type[BaseModel], data: Any) -> tuple[str, str | None]:
    """The message and the fix for one of pydantic's errors."""
    kind = detail["type"]
    if kind in ("extra_forbidden", "missing"):
        return _reword_key_error(detail, model, data)
    subject = describe(data, detail["loc"])
    value = detail["input"]
    context = detail.get("ctx", {})
    if kind == "needs_one_key":
        fix = _fix_for_no_kind(value, context["keys"].split(", "))
        return f"{subject} needs one of the keys {context['keys']}.", fix
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"]) or [context["expected"]]
        return f"{subject} cannot be {show(value)}.", did_you_mean(str(value), choices)
    if kind in ("value_error", "assertion_error"):
        return _reword_validator_error(str(context["error"]), subject, value)
    return _reword_constraint_error(detail, subject)


def _reword_key_error(detail: ErrorDetails, model: type[BaseModel], data: Any) -> tuple[str, str]:
    """For a key that is missing or unknown."""
    key = str(detail["loc"][-1])
    parent = detail["loc"][:-1]
    known = _keys_at(model, parent)
    owner = describe(data, parent)
    if detail["type"] == "missing":
        fix = f'Add "{key}".'
        if key in known and known[key].description:
            fix += f" {known[key].description}"
        return f'{owner} needs "{key}".', fix
    message = f'{owner} has the unknown key "{key}".'
    if detail["input"] is None and not nearest(key, known):
        return message, "If it is part of a text with a comma, quote that text."
    return message, did_you_mean(key, known) or "Remove it."


def _fix_for_no_kind(value: Any, kinds: list[str]) -> str:
    """For a map, such as an op, that has none of the keys which would say what kind it is."""
    if isinstance(value, dict):
        for key in value:
            if nearest(key, kinds):
                return f'"{key}" is not one. {did_you_mean(key, kinds)}'
    return "Add the one that you mean."


def _reword_validator_error(text: str, subject: str, value: Any) -> tuple[str, str | None]:
    """For the ValueError of one of our validators, which may give a fix on its second line."""
    message, _, fix = text.partition("\n")
    message = message.rstrip(".")
    if message.startswith("must be") and not fix:
        return f"{subject} {message}, but it is {show(value)}.", "Change the value."
    if re.match(r"(has|is|must|needs|expects|cannot)\b", message):
        return f"{subject} {message}.", fix or None
    return f"{subject}: {message}.", fix or None


def _reword_constraint_error(detail: ErrorDetails, subject: str) -> tuple[str, str | None]:
    kind = detail["type"]
    shown = show(detail["input"])
    context = detail.get("ctx", {})
    family, _, flaw = kind.partition("_")
    if family in _EXPECTED and flaw in ("type", "parsing", "from_float", "attributes_type"):
        expected, usual_fix = _EXPECTED[family]
        return f"{subject} must be {expected}, but it is {shown}.", _fix_for_type(family, detail["input"]) or usual_fix
    if kind == "too_short" and context["min_length"] == 1:
        return f"{subject} is empty.", "Give at least one item."
    if kind == "string_too_short" and context["min_length"] == 1:
        return f"{subject} is empty.", "Give it some text."
    if kind == "string_pattern_mismatch":
        return f"{subject} cannot be {shown}.", f"It must match {context['pattern']}"
    return f"{subject} cannot be {shown}.", detail["msg"].replace("Input should", "It must", 1) + "."


def _fix_for_type(wanted: str, given: Any) -> str | None:
    """The fix for a value of the wrong type, where it depends on what was written."""
    wants_one_value = wanted in ("string", "int", "float", "bool")
    if given is None:
        return "Fill it in, or remove it."
    if isinstance(given, list) and wants_one_value:
        return 'Give a single value, without [ ] or "- ".'
    if isinstance(given, list):
        return 'Remove the [ ] or the "- " around its keys.' if given and isinstance(given[0], dict) else None
    if isinstance(given, dict) and wanted == "string":
        return 'Give a single text. If that holds ": " or starts with {, put it in quotes.'
    if isinstance(given, dict) and wants_one_value:
        return "Give a single value, with no keys under it."
    if isinstance(given, str) and wanted in _UNQUOTED and re.fullmatch(_UNQUOTED[wanted], given):
        return "Remove its quotes."
    return None


def _keys_at(model: type[BaseModel], path: DataPath) -> dict[str, FieldInfo]:
    """The keys that the map at a path may have."""
    types = list(_alternatives(model))
    for step in path:
        tagged = [each for each in types if getattr(each, "__name__", None) == step]
        types = tagged or [inner for each in types for inner in _step_into(each, step)] or types
    return {key: field for each in types for key, field in _fields(each).items()}


def _fields(annotation: Any) -> dict[str, FieldInfo]:
    fields: dict[str, FieldInfo] = getattr(annotation, "model_fields", {})
    return {field.alias or name: field for name, field in fields.items()}


def _step_into(annotation: Any, step: str | int) -> Iterator[Any]:
    if fields := _fields(annotation):
        if step in fields:
            yield from _alternatives(fields[str(step)].annotation)
    else:
        for argument in get_args(annotation):
            yield from _alternatives(argument)


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The models and containers that an annotation allows."""
    origin = get_origin(annotation)
    if getattr(annotation, "__pydantic_root_model__", False):
        yield from _alternatives(annotation.model_fields["root"].annotation)
    elif origin is None or (isinstance(origin, type) and issubclass(origin, list | tuple | Mapping)):
        yield annotation
    elif origin is Annotated:
        yield from _alternatives(get_args(annotation)[0])
    else:
        for argument in get_args(annotation):
            yield from _alternatives(argument)
