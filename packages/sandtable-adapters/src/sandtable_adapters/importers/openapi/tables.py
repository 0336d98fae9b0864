"""Which tables the routes imply, what they are called, and how they point at one another."""

from dataclasses import dataclass, field
from typing import Any

from sandtable_adapters.importers.names import bare, is_plural, plural_of, singular, snake, unique
from sandtable_adapters.importers.openapi.records import ID_NAMES, Records, records_in
from sandtable_adapters.importers.openapi.routes import PARAM, Route, Shape, noun_of, trim
from sandtable_adapters.tool_schemas.flattening import Schema

ONLY_KEY = "current"
"""The key of the one row behind a path such as `/me`."""
_KEY_ENDINGS = (*ID_NAMES, "number", "code", "key", "slug", "reference", "identifier")
_VAGUE_NOUNS = ("data", "item", "record", "setting", "status", "type", "part", "attribute", "value", "entry", "run")
_USUAL_KEYS = (*ID_NAMES, "key", "slug", "code")


@dataclass(eq=False)
class Table:
    """The records behind one or more paths, which become a table of the world."""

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
        """Whether most fields of the table with fewer are also in the other."""
        ours = set(map(bare, self.fields))
        theirs = set(map(bare, other.fields))
        return len(ours & theirs) >= 0.7 * min(len(ours), len(theirs))


class Tables:
    """All the tables of one API, found by path, by name or by the name of their key."""

    def __init__(self, routes: list[Route]) -> None:
        by_resource: dict[Shape, list[Route]] = {}
        for route in routes:
            if route.resource is not None:
                by_resource.setdefault(route.resource, []).append(route)
        self.by_shape: dict[Shape, Table] = {}
        self.by_name: dict[str, Table] = {}
        self._by_noun: dict[str, list[Table]] = {}
        # The shortest path gets the plain name.
        for shape in sorted(by_resource, key=len):
            self._add(_describe(shape, by_resource[shape]))
        self._by_key_name: dict[str, Table] = {}
        for table in self.by_name.values():
            self._choose_key(table)
        self._index_keys()

    def keyed_by(self, name: str) -> Table | None:
        """The table whose key a field of this name holds, as `petId` holds a pet's."""
        return self._by_key_name.get(bare(name))

    def keyed_by_param(self, route: Route, path_param: str) -> Table | None:
        """The table whose key a path parameter holds."""
        before = route.path_params.get(path_param, ())
        # Of /repos/{owner}/{repo}, only the last is the key.
        is_last = (*before, PARAM) not in route.path_params.values()
        if before and is_last and trim(before) in self.by_shape:
            return self.by_shape[trim(before)]
        return self.keyed_by(path_param)

    def scope_field(self, table: Table, route: Route, path_param: str) -> str:
        """The field in which a nested record keeps a path parameter."""
        parent = self.keyed_by_param(route, path_param)
        names = []
        if snake(path_param) not in _USUAL_KEYS:
            names.append(path_param)
        if parent:
            names.append(f"{singular(noun_of(parent.shape))}_{snake(parent.key).rpartition('_')[2]}")
        for name in names:
            if known := table.field_for(name):
                return known
        if names:
            return snake(names[0]) or "parent"
        return f"parent_{snake(path_param)}"

    def _add(self, table: Table) -> None:
        noun = singular(noun_of(table.shape))
        if same := self._with_same_records(table, noun):
            same.routes += table.routes
            same.examples += table.examples
            same.fields = same.fields or table.fields
            self.by_shape[table.shape] = same
            return
        table.name = unique(self._name(table), self.by_name)
        self.by_shape[table.shape] = table
        self.by_name[table.name] = table
        self._by_noun.setdefault(noun, []).append(table)

    def _with_same_records(self, table: Table, noun: str) -> Table | None:
        """A table that holds the same records under another path."""
        if table.is_single:
            return None
        whole = self.by_shape.get(table.shape[:-1])
        is_view = not is_plural(noun_of(table.shape)) and not any(route.key_param for route in table.routes)
        if whole and not whole.is_single and table.resembles(whole):
            has_same_schema = table.origin != 0 and table.origin == whole.origin
            if has_same_schema or is_view:
                return whole
        for other in self._by_noun.get(noun, []):
            if not other.is_single and table.resembles(other) and not _links_to(table, other):
                return other
        return None

    def _name(self, table: Table) -> str:
        *owners, noun = [step for step in table.shape if step != PARAM] or ["record"]
        is_part = not is_plural(noun) and (table.is_single or PARAM in table.shape or table.shape[:-1] in self.by_shape)
        needs_owner = is_part or table.shape[:-1] in self.by_shape or singular(noun) in _VAGUE_NOUNS
        name = noun
        if not table.is_single and not is_part:  # a part may be named by an adjective, as in /numbers/local
            name = plural_of(noun)
        if owners and needs_owner:
            name = f"{singular(owners.pop())}_{name}"
        while name in self.by_name and owners:
            name = f"{singular(owners.pop())}_{name}"
        return name

    def _choose_key(self, table: Table) -> None:
        if table.is_single:
            self._choose_key_of_single(table, min(table.routes, key=lambda route: route.kind != "get"))
            return
        path_param = next((route.key_param for route in table.routes if route.key_param), None)
        table.key = _key_field(table, path_param)
        creations = [route.operation.inputs for route in table.routes if route.kind == "create"]
        given = [
            [each for each in inputs if each.place != "path" and bare(each.name) == bare(table.key)]
            for inputs in creations
        ]
        table.makes_keys = not all(any(each.required for each in keys) for keys in given)
        table.takes_keys = any(given)

    def _choose_key_of_single(self, table: Table, route: Route) -> None:
        asked = [each.name for each in route.operation.inputs if each.required and each.place == "query"]
        if route.key_param:
            table.key = self.scope_field(table, route, route.key_param)
            table.scopes[table.key] = self.keyed_by_param(route, route.key_param)
        elif asked:
            table.key = table.field_for(asked[0]) or asked[0]
        else:
            table.key = unique("row", table.fields)
            table.has_one_row = True

    def _index_keys(self) -> None:
        tables = [table for table in self.by_name.values() if not table.is_single]
        for table in tables:
            ending = snake(table.key).rpartition("_")[2]
            self._by_key_name.setdefault(bare(f"{table.noun}_{ending}"), table)
        for table in tables:
            for name in (table.key, *(route.key_param for route in table.routes if route.key_param)):
                owner, _, ending = snake(name).rpartition("_")
                if owner and ending in _KEY_ENDINGS:
                    self._by_key_name.setdefault(bare(name), table)


def _describe(shape: Shape, routes: list[Route]) -> Table:
    """The table behind a path. Its fields come from what is read, or else from what is written."""
    order = {"get": 0, "list": 1, "create": 2, "update": 3}
    ranked = sorted((route for route in routes if route.kind in order), key=lambda route: order[route.kind])
    read = [
        route.records for route in ranked if route.kind == "get" or (route.kind == "list" and route.records.is_list)
    ]
    answered = [route.records for route in ranked if route.kind in ("create", "update")]
    sent = [records_in(route.operation.body, route.noun, expects_list=False) for route in ranked]
    described = [each for each in read if each.schema.properties]
    table = Table(shape, routes, fields={}, examples=[], origin=0)
    if described:
        table.origin = described[0].schema.origin
    known: set[str] = set()
    for records in described or answered + sent:
        for name, schema in records.schema.properties.items():
            if bare(name) not in known and schema.keywords.get("writeOnly") is not True:
                known.add(bare(name))
                table.fields[name] = schema
    table.examples = _whole_examples(read + answered, table) or _whole_examples(sent, table)
    return table


def _whole_examples(found: list[Records], table: Table) -> list[dict[str, Any]]:
    """The examples that have several of the table's fields. An answer such as {id, deleted} is no record."""
    enough = min(3, len(table.fields))
    examples = [example for records in found for example in records.examples]
    return [example for example in examples if len(example.keys() & table.fields) >= enough]


def _links_to(nested: Table, other: Table) -> bool:
    """Whether it only attaches the other's records to a parent, as `/contacts/{id}/tags` does."""
    is_changed = any(route.kind not in ("get", "list") for route in nested.routes)
    if not is_changed or not any(route.kind == "create" for route in other.routes) or PARAM not in nested.shape:
        return False
    parent = singular(noun_of(nested.shape[:-1]))
    path_params = {
        bare(path_param) for route in nested.routes for path_param in route.path_params if path_param != route.key_param
    }
    parent_fields = path_params.difference(_USUAL_KEYS) | {bare(parent + "_id")}
    return not any(bare(name) in parent_fields for name in other.fields)


def _key_field(table: Table, path_param: str | None) -> str:
    """The field that is most likely the key, given the path parameter that picks a record."""
    fields = {snake(name): name for name, schema in table.fields.items() if schema.type not in ("object", "array")}
    fields = fields or {snake(name): name for example in table.examples for name in example}
    noun = singular(noun_of(table.shape)).rpartition("_")[2]
    wanted: list[str] = []  # best first
    if path_param:
        owner, _, ending = snake(path_param).rpartition("_")
        # {company_id} means the company's `id`, even if it also has a `company_id` of the customer's own.
        if owner.endswith(noun) and ending in ID_NAMES:
            wanted.append(ending)
        wanted += [snake(path_param), ending]
        if snake(path_param) == noun:
            wanted += ["slug", "name"]
    wanted += ID_NAMES
    for ending in _KEY_ENDINGS:
        wanted += [f"{table.noun}_{ending}", f"{noun}_{ending}"]
    wanted += _USUAL_KEYS
    return next((fields[name] for name in wanted if name in fields), path_param or "id")
