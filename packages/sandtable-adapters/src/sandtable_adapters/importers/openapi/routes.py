"""What each operation does, judged by its method, its path and the paths around it."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sandtable_adapters.importers.names import is_plural, singular, snake
from sandtable_adapters.importers.openapi.operations import PLACEHOLDER, Operation
from sandtable_adapters.importers.openapi.records import Records, records_in

Shape: TypeAlias = tuple[str, ...]
"""A path's nouns and verbs, with SLOT for each parameter."""
Kind: TypeAlias = Literal["get", "list", "create", "update", "delete", "action"]
SLOT = "{}"

_FORMAT_SUFFIX = re.compile(r"\.(json|xml|\{format\})$")
_VERSION = re.compile(r"api|rest|v?[0-9][0-9._-]*((alpha|beta)[0-9]*)?", re.IGNORECASE)
_SEARCHES = frozenset({"search", "find", "list", "query", "filter", "scroll", "all", "lookup", "by"})
_VERBS = _SEARCHES | frozenset(
    """accept activate add approve archive assign batch bulk calculate cancel check close complete confirm convert
    create deactivate decline delete disable download duplicate enable execute generate get login logout merge move
    pause publish purge redact refresh reject remove renew reopen reschedule resend reset restore resume retry revoke
    run send set start stop submit subscribe sync unsubscribe update validate verify void""".split()  # noqa: SIM905
)
_ON_ONE: dict[str, Kind] = {"GET": "get", "POST": "update", "PUT": "update", "PATCH": "update", "DELETE": "delete"}


@dataclass
class Route:
    operation: Operation
    shape: Shape
    slots: dict[str, Shape]
    """Each path parameter, with the part of the shape that comes before it."""
    records: Records
    kind: Kind = "action"
    home: Shape | None = None
    """The collection or single record that it works on. An action may have none."""
    key_slot: str | None = None
    """The path parameter that picks the record."""
    is_single: bool = False
    """Its home is one record (`/sites/{id}/ssl`, `/me`) and not a collection."""

    @property
    def noun(self) -> str:
        return noun_of(self.shape)


def noun_of(shape: Shape) -> str:
    return next((step for step in reversed(shape) if step != SLOT), "record")


def classify(operations: list[Operation]) -> list[Route]:
    routes = [_route(operation) for operation in operations]
    keyed = {trim(before) for route in routes for before in route.slots.values() if _can_hold_records(before)}
    if all(route.shape != (SLOT,) for route in routes):
        keyed.discard(())  # a leading parameter only scopes the rest, as in /{tenant}/orders
    reads = [route for route in routes if route.operation.method == "GET" and route.shape[-1:] != (SLOT,)]
    listed = {route.shape for route in reads if route.records.is_list}
    singles = {route.shape for route in reads if _reads_one_record(route, route.shape in keyed)}
    collections = keyed | {shape for shape in listed if not _is_search(noun_of(shape)) or len(shape) == 1}
    collections |= {route.shape for route in routes if _names_a_collection(route, collections)} - singles
    for route in routes:
        _place(route, collections, singles)
    return routes


def _route(operation: Operation) -> Route:
    shape: list[str] = []
    slots: dict[str, Shape] = {}
    for segment in _FORMAT_SUFFIX.sub("", re.split(r"[?#]", operation.path)[0]).split("/"):
        for part in re.split(r"(?<=.):", segment):  # /jobs/{id}:cancel
            if found := PLACEHOLDER.findall("/" + part):
                for braced, after_colon in found:
                    slots[braced or after_colon] = tuple(shape)
                    shape.append(SLOT)
            elif part and not _VERSION.fullmatch(part):
                shape.append(snake(part) or part)
    noun = noun_of(tuple(shape))
    expects_list = shape[-1:] != [SLOT] and (operation.method == "GET" or _is_search(noun))
    return Route(operation, tuple(shape), slots, records_in(operation.response, noun, expects_list=expects_list))


def trim(shape: Shape) -> Shape:
    """Without the parameters at its end."""
    return trim(shape[:-1]) if shape[-1:] == (SLOT,) else shape


def _is_verb(step: str) -> bool:
    return step.partition("_")[0] in _VERBS


def _is_search(step: str) -> bool:
    return step.partition("_")[0] in _SEARCHES


def _can_hold_records(shape: Shape) -> bool:
    """`check_ins` can, though it starts with a verb."""
    noun = noun_of(shape)
    return not _is_verb(noun) or (is_plural(noun) and not _is_search(noun)) or len(shape) == 1


def _reads_one_record(route: Route, has_items: bool) -> bool:
    is_object = route.records.schema.type == "object" or bool(route.records.examples)
    return is_object and not route.records.is_list and not has_items and not _is_verb(route.noun)


def _names_a_collection(route: Route, known: set[Shape]) -> bool:
    if route.shape[-1:] == (SLOT,) or _is_verb(route.noun) or route.operation.response.media:
        return False
    if route.operation.method == "GET":
        return is_plural(route.noun)
    is_under_another = SLOT in route.shape or route.shape[:-1] in known
    return route.operation.method == "POST" and (is_plural(route.noun) or not is_under_another)


def _place(route: Route, collections: set[Shape], singles: set[Shape]) -> None:
    method, shape, home = route.operation.method, route.shape, trim(route.shape)
    last_slot = next(reversed(route.slots), None)
    is_search = method in ("GET", "POST") and _is_search(route.noun)
    if home != shape and home in collections:
        route.kind, route.home, route.key_slot = _ON_ONE[method], home, last_slot
    elif shape in collections:
        route.kind = "list" if method == "GET" else "create" if method == "POST" else _ON_ONE[method]
        route.home = shape
    elif shape in singles:
        route.kind, route.home, route.key_slot, route.is_single = _ON_ONE[method], shape, last_slot, True
    elif is_search and (home[:-1] in collections or (route.records.is_list and _names_records(home[:-1]))):
        route.kind, route.home = "list", home[:-1]
    elif (is_search or method == "GET") and route.records.is_list:
        route.kind, route.home = "list", home
    else:
        on_record = [(slot, trim(before)) for slot, before in route.slots.items() if trim(before) in collections]
        if on_record:
            route.key_slot, route.home = on_record[-1]
        elif shape[:-1] in collections:
            route.home = shape[:-1]


def _names_records(shape: Shape) -> bool:
    return bool(shape) and shape[-1] != SLOT


def name_from_path(route: Route) -> str:
    """A tool's name, for an operation that has no id."""
    nouns = [step for step in route.shape if step != SLOT] or ["record"]
    owners = [singular(noun) for noun in nouns[:-1]][-2:]
    if route.kind == "action" and (_is_verb(nouns[-1]) or route.operation.method == "POST"):
        return "_".join([nouns[-1], *owners])
    verb = route.kind if route.kind != "action" else _ON_ONE[route.operation.method]
    if _is_search(nouns[-1]):
        return "_".join([nouns[-1], *nouns[-2:-1]])
    is_many = route.kind == "list" or route.is_single or (route.key_slot is None and route.kind != "create")
    return "_".join([verb, *owners, nouns[-1] if is_many else singular(nouns[-1])])
