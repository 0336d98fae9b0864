"""What each operation does, judged by its method, its path and the paths around it."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sandtable_adapters.importers.names import is_plural, singular, snake
from sandtable_adapters.importers.openapi.operations import Operation, path_param_names
from sandtable_adapters.importers.openapi.records import Records, records_in

Shape: TypeAlias = tuple[str, ...]
"""A path's nouns and verbs, with PARAM for each parameter."""
Kind: TypeAlias = Literal["get", "list", "create", "update", "delete", "action"]
PARAM = "{}"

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
_ON_COLLECTION: dict[str, Kind] = _ON_ONE | {"GET": "list", "POST": "create"}


@dataclass
class Route:
    """An operation, with what it was judged to do and to which records."""

    operation: Operation
    shape: Shape
    path_params: dict[str, Shape]
    """Each path parameter, with the part of the shape that comes before it."""
    records: Records
    kind: Kind = "action"
    resource: Shape | None = None
    """The collection or single record that it works on. An action may have none."""
    key_param: str | None = None
    """The path parameter that picks the record."""
    is_single: bool = False
    """Its resource is one record (`/sites/{id}/ssl`, `/me`) and not a collection."""

    @property
    def noun(self) -> str:
        return noun_of(self.shape)


def noun_of(shape: Shape) -> str:
    """The last step of a path that is not a parameter."""
    return next((step for step in reversed(shape) if step != PARAM), "record")


def classify(operations: list[Operation]) -> list[Route]:
    """A route for each operation. Which paths are collections can only be told from all of them together."""
    routes = [_route(operation) for operation in operations]
    keyed = {trim(before) for route in routes for before in route.path_params.values() if _can_hold_records(before)}
    if all(route.shape != (PARAM,) for route in routes):
        keyed.discard(())  # a leading parameter only scopes the rest, as in /{tenant}/orders
    reads = [route for route in routes if route.operation.method == "GET" and route.shape[-1:] != (PARAM,)]
    listed = {route.shape for route in reads if route.records.is_list}
    singles = {route.shape for route in reads if _reads_one_record(route, route.shape in keyed)}
    collections = keyed | {shape for shape in listed if not _is_search(noun_of(shape)) or len(shape) == 1}
    collections |= {route.shape for route in routes if _names_a_collection(route, collections)} - singles
    for route in routes:
        _classify_one(route, collections, singles)
    return routes


def _route(operation: Operation) -> Route:
    shape: list[str] = []
    path_params: dict[str, Shape] = {}
    for segment in _FORMAT_SUFFIX.sub("", re.split(r"[?#]", operation.path)[0]).split("/"):
        for part in re.split(r"(?<=.):", segment):  # /jobs/{id}:cancel
            if names := path_param_names("/" + part):
                for name in names:
                    path_params[name] = tuple(shape)
                    shape.append(PARAM)
            elif part and not _VERSION.fullmatch(part):
                shape.append(snake(part) or part)
    noun = noun_of(tuple(shape))
    expects_list = shape[-1:] != [PARAM] and (operation.method == "GET" or _is_search(noun))
    return Route(operation, tuple(shape), path_params, records_in(operation.response, noun, expects_list=expects_list))


def trim(shape: Shape) -> Shape:
    """A shape without the parameters at its end."""
    while shape[-1:] == (PARAM,):
        shape = shape[:-1]
    return shape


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
    if route.shape[-1:] == (PARAM,) or _is_verb(route.noun) or route.operation.response.media:
        return False
    if route.operation.method == "GET":
        return is_plural(route.noun)
    is_under_another = PARAM in route.shape or route.shape[:-1] in known
    return route.operation.method == "POST" and (is_plural(route.noun) or not is_under_another)


def _classify_one(route: Route, collections: set[Shape], singles: set[Shape]) -> None:
    """Settle a route's kind, its resource and the parameter that picks its record."""
    method = route.operation.method
    shape = route.shape
    trimmed = trim(shape)
    parent = trimmed[:-1]
    last_param = next(reversed(route.path_params), None)
    is_search = method in ("GET", "POST") and _is_search(route.noun)
    if trimmed != shape and trimmed in collections:  # /orders/{id}
        route.kind = _ON_ONE[method]
        route.resource = trimmed
        route.key_param = last_param
    elif shape in collections:  # /orders
        route.kind = _ON_COLLECTION[method]
        route.resource = shape
    elif shape in singles:  # /sites/{id}/ssl
        route.kind = _ON_ONE[method]
        route.resource = shape
        route.key_param = last_param
        route.is_single = True
    elif is_search and (parent in collections or (route.records.is_list and _names_records(parent))):  # /orders/search
        route.kind = "list"
        route.resource = parent
    elif (is_search or method == "GET") and route.records.is_list:
        route.kind = "list"
        route.resource = trimmed
    else:
        _classify_action(route, collections)


def _classify_action(route: Route, collections: set[Shape]) -> None:
    """An action works on the last record that its path names, or else on the collection that it is under."""
    for path_param, before in reversed(route.path_params.items()):
        if trim(before) in collections:
            route.key_param = path_param
            route.resource = trim(before)
            return
    if route.shape[:-1] in collections:
        route.resource = route.shape[:-1]


def _names_records(shape: Shape) -> bool:
    return bool(shape) and shape[-1] != PARAM


def name_from_path(route: Route) -> str:
    """A tool's name, for an operation that has no id."""
    nouns = [step for step in route.shape if step != PARAM] or ["record"]
    owners = [singular(noun) for noun in nouns[:-1]][-2:]
    noun = nouns[-1]
    if route.kind == "action" and (_is_verb(noun) or route.operation.method == "POST"):
        return "_".join([noun, *owners])
    if _is_search(noun):
        return "_".join([noun, *nouns[-2:-1]])
    verb = route.kind
    if verb == "action":
        verb = _ON_ONE[route.operation.method]
    is_on_one = route.kind == "create" or route.key_param is not None
    if is_on_one and route.kind != "list" and not route.is_single:
        noun = singular(noun)
    return "_".join([verb, *owners, noun])
