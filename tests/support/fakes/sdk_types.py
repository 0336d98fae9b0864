"""Checks a request's body against the TypedDicts in which the provider's own SDK describes it.

Pydantic would let unknown keys through, never look inside an `Iterable`, and build every type at the start. This reads
a type only when a value reaches it.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import TypeAliasType, get_type_hints, is_typeddict

from support.fakes.exchange import Refused


@cache
def request_types():
    """The type of a request's body, by API."""
    from anthropic.types import message_create_params as messages
    from anthropic.types.beta import message_create_params as beta_messages
    from openai.types.chat import completion_create_params as chat
    from openai.types.responses import response_create_params as responses

    return {
        "messages": messages.MessageCreateParamsNonStreaming,
        "beta messages": beta_messages.MessageCreateParamsNonStreaming,
        "chat": chat.CompletionCreateParamsNonStreaming,
        "responses": responses.ResponseCreateParamsNonStreaming,
    }


def require_sdk_shape(body, api):
    """Raises Refused for an unknown key, a missing one, or a value of the wrong type."""
    _check(body, request_types()[api], "body")


def _check(value, expected, where):
    origin, arguments = _parts(expected)
    if origin in (object, Any):
        return
    if origin in (Union, UnionType):
        _check_choices(value, arguments, where)
    elif not _is_of_kind(value, origin, arguments):
        raise Refused(f"{where}: {value!r:.80} is not {expected}")
    elif is_typeddict(origin):
        _check_fields(value, origin, where)
    elif isinstance(value, dict) and arguments:
        for key, item in value.items():
            _check(item, arguments[1], f"{where}.{key}")
    elif isinstance(value, list) and arguments:
        for at, item in enumerate(value):
            _check(item, arguments[0], f"{where}.{at}")


def _parts(expected):
    """A type's origin and arguments, beneath any alias or annotation."""
    if isinstance(expected, TypeAliasType):
        return _parts(expected.__value__)
    origin = get_origin(expected)
    if origin in (Annotated, Required, NotRequired):
        return _parts(get_args(expected)[0])
    return origin or expected, get_args(expected)


def _is_of_kind(value, origin, arguments):
    if origin is Literal:
        return any(type(value) is type(choice) and value == choice for choice in arguments)
    if is_typeddict(origin) or origin in (dict, Mapping):
        return isinstance(value, dict)
    if origin in (list, Iterable) or origin.__name__ in ("Sequence", "SequenceNotStr"):
        return isinstance(value, list)
    if origin is float:
        return type(value) in (int, float)
    return type(value) is origin


@cache
def _fields(typed_dict):
    """The type of each key, and the keys that are required."""
    hints = get_type_hints(typed_dict, include_extras=True)
    # The SDKs postpone their annotations, so `__required_keys__` knows nothing of `Required`.
    return hints, {name for name, hint in hints.items() if get_origin(hint) is Required}


def _check_fields(value, typed_dict, where):
    hints, required = _fields(typed_dict)
    if unknown := value.keys() - hints:
        raise Refused(f"{where}: {sorted(unknown)}: Extra inputs are not permitted in {typed_dict.__name__}")
    if missing := required - value.keys():
        raise Refused(f"{where}: {sorted(missing)}: Field required in {typed_dict.__name__}")
    for name, item in value.items():
        _check(item, hints[name], f"{where}.{name}")


def _check_choices(value, choices, where):
    """Of the choices that fail, the complaint is that of the one which the value got furthest into."""
    complaints = []
    for choice in choices:
        if _has_another_tag(value, choice):
            continue
        try:
            return _check(value, choice, where)
        except Refused as complaint:
            complaints.append(str(complaint))
    if not complaints:
        raise Refused(f"{where}: {value!r:.80} has a type or role that the SDK does not know")
    raise Refused(max(complaints, key=lambda text: (text.partition(":")[0].count("."), " is not " not in text)))


def _has_another_tag(value, choice):
    if not isinstance(value, dict):
        return False
    return any(value[tag] not in allowed for tag, allowed in _tags(choice) if tag in value)


@cache
def _tags(choice):
    """The values of `type` and `role` that tell this choice from the others."""
    if not is_typeddict(choice):
        return ()
    hints, _ = _fields(choice)
    tags = {tag: _parts(hints[tag]) for tag in ("type", "role") if tag in hints}
    return tuple((tag, allowed) for tag, (origin, allowed) in tags.items() if origin is Literal)
