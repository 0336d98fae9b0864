"""Which tables the routes imply, what they are called, and how they point at one another."""

from dataclasses import dataclass, field
from typing import Any

from sandtable_adapters.importers.names import bare, is_plural, plural_of, singular, snake, unique
from sandtable_adapters.importers.openapi.records import ID_NAMES, records_in
from sandtable_adapters.importers.openapi.routes import SLOT, Route, Shape, noun_of, trim
from sandtable_adapters.importers.openapi.schemas import Schema

ONLY_KEY = "current"
"""The key of the one row behind a path such as `/me`."""
_KEY_ENDINGS = (*ID_NAMES, "number", "code", "key", "slug", "reference", "identifier")
_VAGUE_NOUNS = ("data", "item", "record", "setting", "status", "type", "part", "attribute", "value", "entry", "run")
_USUAL_KEYS = (*ID_NAMES, "key", "slug", "code")


@dataclass(eq=False)
class Table:
    shape: Shape
    routes: list[Route]
    fields: dict[str, Schema]
    examples: list[dict[str, Any]]
    origin: int
    """Of the schema of its records; 0 if there is none."""
    name: str = ""
    key: str = "id"
    has_one_row: bool = False
    makes_keys: bool = False
    """New rows can get a key such as `orders-4`, so an argument that holds a key has to be text."""
    takes_keys: bool = False
    """Whoever creates a row can choose its key."""
    scopes: dict[str, "Table | None"] = field(default_factory=dict)
    """The fields that path parameters must match, with the table that each is a key of."""
    notes: list[str] = field(default_factory=list)

    @property
    def noun(self) -> str:
        return singular(self.name)

    @property
    def is_single(self) -> bool:
        return self.routes[0].is_single

    def field_for(self, name: str) -> str | None:
        """The field that an input means: `FriendlyName` is stored as `friendly_name`."""
        if name in self.fields:
            return name
        wanted = bare(name)
        return next((known for known in (*self.fields, self.key) if bare(known) == wanted), None)

    def resembles(self, other: "Table") -> bool:
        ours, theirs = {*map(bare, self.fields)}, {*map(bare, other.fields)}
        return len(ours & theirs) >= 0.7 * min(len(ours), len(theirs))


class Tables:
    def __init__(self, routes: list[Route]) -> None:
        homes: dict[Shape, list[Route]] = {}
        for route in routes:
            if route.home is not None:
                homes.setdefault(route.home, []).append(route)
        self.by_shape: dict[Shape, Table] = {}
        self.by_name: dict[str, Table] = {}
        self._by_noun: dict[str, list[Table]] = {}
        # The shortest path gets the plain name.
        for shape in sorted(homes, key=len):
            self._add(_describe(shape, homes[shape]))
        self._by_key_name: dict[str, Table] = {}
        for table in self.by_name.values():
            self._choose_key(table)
        self._index_keys()

    def keyed_by(self, name: str) -> Table | None:
        """The table whose key a field of this name holds, as `petId` holds a pet's."""
        return self._by_key_name.get(bare(name))

    def behind(self, route: Route, slot: str) -> Table | None:
        """The table whose key a path parameter holds."""
        before = route.slots.get(slot, ())
        table = self.by_shape.get(trim(before)) if before else None
        # Of /repos/{owner}/{repo}, only the last is the key.
        is_last = (*before, SLOT) not in route.slots.values()
        return table if table and is_last else self.keyed_by(slot)

    def scope_field(self, table: Table, route: Route, slot: str) -> str:
        """The field in which a nested record keeps a path parameter."""
        parent = self.behind(route, slot)
        names = [slot] if snake(slot) not in _USUAL_KEYS else []
        if parent:
            names.append(f"{singular(noun_of(parent.shape))}_{snake(parent.key).rpartition('_')[2]}")
        known = [found for name in names if (found := table.field_for(name))]
        return [*known, *(snake(name) or "parent" for name in names), f"parent_{snake(slot)}"][0]

    def _add(self, table: Table) -> None:
        noun = singular(noun_of(table.shape))
        if twin := self._twin(table, noun):
            twin.routes += table.routes
            twin.examples += table.examples
            twin.fields = twin.fields or table.fields
            self.by_shape[table.shape] = twin
            return
        table.name = unique(self._name(table), self.by_name)
        self.by_shape[table.shape] = self.by_name[table.name] = table
        self._by_noun.setdefault(noun, []).append(table)

    def _twin(self, table: Table, noun: str) -> Table | None:
        """A table that holds the same records under another path."""
        if table.is_single:
            return None
        whole = self.by_shape.get(table.shape[:-1])
        is_view = not is_plural(noun_of(table.shape)) and not any(route.key_slot for route in table.routes)
        if whole and not whole.is_single and (table.origin == whole.origin != 0 or is_view) and table.resembles(whole):
            return whole
        for other in self._by_noun.get(noun, []):
            if not other.is_single and table.resembles(other) and not _links_to(table, other):
                return other
        return None

    def _name(self, table: Table) -> str:
        *owners, noun = [step for step in table.shape if step != SLOT] or ["record"]
        is_part = not is_plural(noun) and (table.is_single or SLOT in table.shape or table.shape[:-1] in self.by_shape)
        needs_owner = is_part or table.shape[:-1] in self.by_shape or singular(noun) in _VAGUE_NOUNS
        # A part may be named by an adjective, as in /numbers/local, which has no plural.
        name = noun if table.is_single or is_part else plural_of(noun)
        if owners and needs_owner:
            name = f"{singular(owners.pop())}_{name}"
        while name in self.by_name and owners:
            name = f"{singular(owners.pop())}_{name}"
        return name

    def _choose_key(self, table: Table) -> None:
        keyed = [route for route in table.routes if route.key_slot]
        if table.is_single:
            self._choose_key_of_single(table, min(table.routes, key=lambda route: route.kind != "get"))
            return
        table.key = _key_field(table, keyed[0].key_slot if keyed else None)
        creations = [route.operation.inputs for route in table.routes if route.kind == "create"]
        given = [
            [each for each in inputs if each.place != "path" and bare(each.name) == bare(table.key)]
            for inputs in creations
        ]
        table.makes_keys = not all(any(each.required for each in keys) for keys in given)
        table.takes_keys = any(given)

    def _choose_key_of_single(self, table: Table, route: Route) -> None:
        asked = [each.name for each in route.operation.inputs if each.required and each.place == "query"]
        if route.key_slot:
            table.key = self.scope_field(table, route, route.key_slot)
            table.scopes[table.key] = self.behind(route, route.key_slot)
        elif asked:
            table.key = table.field_for(asked[0]) or asked[0]
        else:
            table.key, table.has_one_row = unique("row", table.fields), True

    def _index_keys(self) -> None:
        tables = [table for table in self.by_name.values() if not table.is_single]
        for table in tables:
            ending = snake(table.key).rpartition("_")[2]
            self._by_key_name.setdefault(bare(f"{table.noun}_{ending}"), table)
        for table in tables:
            for name in (table.key, *(route.key_slot for route in table.routes if route.key_slot)):
                owner, _, ending = snake(name).rpartition("_")
                if owner and ending in _KEY_ENDINGS:
                    self._by_key_name.setdefault(bare(name), table)


def _describe(shape: Shape, routes: list[Route]) -> Table:
    """The records' fields come from what is read, or else from what is written."""
    order = {"get": 0, "list": 1, "create": 2, "update": 3}
    ranked = sorted((route for route in routes if route.kind in order), key=lambda route: order[route.kind])
    read = [
        route.records for route in ranked if route.kind == "get" or (route.kind == "list" and route.records.is_list)
    ]
    answered = [route.records for route in ranked if route.kind in ("create", "update")]
    sent = [records_in(route.operation.body, route.noun, expects_list=False) for route in ranked]
    described = [each for each in read if each.schema.properties]
    table = Table(shape, routes, {}, [], described[0].schema.origin if described else 0)
    known: set[str] = set()
    for records in described or answered + sent:
        for name, schema in records.schema.properties.items():
            if bare(name) not in known and schema.keywords.get("writeOnly") is not True:
                known.add(bare(name))
                table.fields[name] = schema
    for group in (read + answered, sent):
        # An answer such as {id, deleted} is no record.
        found = [example for records in group for example in records.examples]
        table.examples = table.examples or [
            example for example in found if len(example.keys() & table.fields) >= min(3, len(table.fields))
        ]
    return table


def _links_to(nested: Table, other: Table) -> bool:
    """Whether it only attaches the other's records to a parent, as `/contacts/{id}/tags` does."""
    is_changed = any(route.kind not in ("get", "list") for route in nested.routes)
    if not is_changed or not any(route.kind == "create" for route in other.routes) or SLOT not in nested.shape:
        return False
    parent = singular(noun_of(nested.shape[:-1]))
    slots = {bare(slot) for route in nested.routes for slot in route.slots if slot != route.key_slot}
    return not any(bare(name) in (slots - {*_USUAL_KEYS}) | {bare(parent + "_id")} for name in other.fields)


def _key_field(table: Table, slot: str | None) -> str:
    fields = {snake(name): name for name, schema in table.fields.items() if schema.type not in ("object", "array")}
    fields = fields or {snake(name): name for example in table.examples for name in example}
    noun = singular(noun_of(table.shape)).rpartition("_")[2]
    wanted = [*ID_NAMES, *(f"{each}_{ending}" for ending in _KEY_ENDINGS for each in (table.noun, noun)), *_USUAL_KEYS]
    if slot:
        owner, _, ending = snake(slot).rpartition("_")
        # {company_id} means the company's `id`, even if it also has a `company_id` of the customer's own.
        is_own_id = owner.endswith(noun) and ending in ID_NAMES
        by_name = ["slug", "name"] if snake(slot) == noun else []
        wanted = [*([ending] if is_own_id else []), snake(slot), ending, *by_name, *wanted]
    return next((fields[name] for name in wanted if name in fields), slot or "id")
