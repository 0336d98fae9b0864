"""Pydantic's errors, retold with the file, the line, the offending value and a fix."""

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
    "string": ("text", 'Put it in quotes. Text that holds ": " needs them too.'),
    "int": ("a whole number", "Write digits alone, such as 3."),
    "float": ("a number", "Write digits alone, such as 2.5."),
    "bool": ("true or false", "Write true or false."),
    "list": ("a list", 'Put it inside [ ], or start each item with "- ".'),
    "tuple": ("a list", 'Put it inside [ ], or start each item with "- ".'),
    "dict": _MAP,
    "model": _MAP,
}


def explain(details: list[ErrorDetails], model: type[BaseModel], document: Document) -> list[Problem]:
    # A misspelt key is one mistake, though it shows up as an unknown key and as a missing one.
    meant = misspelt_keys(details, model)
    return [
        document.problem(detail["loc"], *_retell(detail, model, document.data))
        for detail in details
        if not (detail["type"] == "missing" and detail["loc"] in meant)
    ]


def misspelt_keys(details: list[ErrorDetails], model: type[BaseModel]) -> set[DataPath]:
    """The paths that unknown keys were probably meant to be."""
    unknown = [detail["loc"] for detail in details if detail["type"] == "extra_forbidden"]
    return {(*path[:-1], key) for path in unknown if (key := nearest(str(path[-1]), _keys_at(model, path[:-1])))}


def describe(data: Any, path: DataPath) -> str:
    """A path in words, led by the named thing that it is in: `task "late-parcel": expect.called[0]`."""
    owner, steps, last = "", "", ""
    for step in path:
        if not has_step(data, step):
            continue
        data = data[step]
        name = data.get("id", data.get("name")) if isinstance(data, dict) and isinstance(step, int) else None
        if not owner and isinstance(name, str | int) and last:
            owner, steps = f'{"criterion" if last == "judged" else last.removesuffix("s")} "{name}"', ""
        else:
            steps += f"[{step}]" if isinstance(step, int) else f".{step}"
        last = step if isinstance(step, str) else ""
    return ": ".join(filter(None, (owner, steps.removeprefix(".")))) or "the file"


def show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return "empty" if value is None else shorten(json.dumps(value, ensure_ascii=False, default=str), 60)


def _retell(detail: ErrorDetails, model: type[BaseModel], data: Any) -> tuple[str, str | None]:
    kind, path, value, context = detail["type"], detail["loc"], detail["input"], detail.get("ctx", {})
    if kind in ("extra_forbidden", "missing"):
        key, keys, owner = str(path[-1]), _keys_at(model, path[:-1]), describe(data, path[:-1])
        if kind == "extra_forbidden" and value is None and not nearest(key, keys):
            return f'{owner} has the unknown key "{key}".', "If it is part of a text with a comma, quote that text."
        if kind == "extra_forbidden":
            return f'{owner} has the unknown key "{key}".', did_you_mean(key, keys) or "Remove it."
        about = keys[key].description if key in keys else None
        return f'{owner} needs "{key}".', f'Add "{key}". {about or ""}'.strip()
    subject = describe(data, path)
    if kind == "needs_one_key":
        choices = context["keys"].split(", ")
        slips = [key for key in value if nearest(key, choices)] if isinstance(value, dict) else []
        fix = f'"{slips[0]}" is not one. {did_you_mean(slips[0], choices)}' if slips else "Add the one that you mean."
        return f"{subject} needs one of the keys {context['keys']}.", fix
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"]) or [context["expected"]]
        return f"{subject} cannot be {show(value)}.", did_you_mean(str(value), choices)
    if kind in ("value_error", "assertion_error"):
        message, _, fix = str(context["error"]).partition("\n")
        if message.startswith("must be") and not fix:
            return f"{subject} {message.rstrip('.')}, but it is {show(value)}.", "Change the value."
        joint = " " if re.match(r"(has|is|must|needs|expects|cannot)\b", message) else ": "
        return f"{subject}{joint}{message.rstrip('.')}.", fix or None
    return _retell_constraint(detail, subject)


def _retell_constraint(detail: ErrorDetails, subject: str) -> tuple[str, str | None]:
    kind, shown, context = detail["type"], show(detail["input"]), detail.get("ctx", {})
    family, _, flaw = kind.partition("_")
    if family in _EXPECTED and flaw in ("type", "parsing", "from_float", "attributes_type"):
        expected, fix = _EXPECTED[family]
        return f"{subject} must be {expected}, but it is {shown}.", fix
    if kind.endswith("too_short") and context["min_length"] == 1:
        return f"{subject} is empty.", "Give at least one item." if kind == "too_short" else "Give it some text."
    if kind == "string_pattern_mismatch":
        return f"{subject} cannot be {shown}.", f"It must match {context['pattern']}"
    return f"{subject} cannot be {shown}.", detail["msg"].replace("Input should", "It must", 1) + "."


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
    else:
        for argument in get_args(annotation)[: 1 if origin is Annotated else None]:
            yield from _alternatives(argument)
