"""`init --openapi` and `init --example`."""

import copy
import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.importers.openapi import draft_from_openapi
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import SandtableError, load_domain
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import Noted, map_lines, parse_yaml, read_document
from support.api_calls import arguments_for, call_every_tool
from support.needs import ROOT, shared_data

FREIGHT_API = ROOT / "examples" / "freight" / "source" / "openapi.yaml"
DRAFT = Path("sandtable/sandtable.yaml")
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def record(**fields):
    return {"type": "object", "properties": fields}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def operation(gives=None, takes=None, query=(), example=None, **more):
    answer = {"content": {"application/json": {"schema": gives, "example": example}}} if gives else {}
    node = {"responses": {"200": {"description": "OK", **answer}}, **more}
    if takes:
        node["requestBody"] = {"content": {"application/json": {"schema": takes}}}
    node["parameters"] = [{"name": name, "in": "query", "schema": schema} for name, schema in dict(query).items()]
    return node


def api(paths, **schemas):
    return {"openapi": "3.0.3", "info": {"title": "Shop API"}, "paths": paths, "components": {"schemas": schemas}}


ORDER = record(id=WHOLE, status=TEXT, total=WHOLE)
ONE_ORDER = {"/orders/{id}": {"get": operation(ORDER)}}


@pytest.fixture
def draft(cli):
    def run(document, *flags):
        Path("api.yaml").write_text(document if isinstance(document, str) else json.dumps(document, indent=1))
        run.finished = cli("init", "--openapi", "api.yaml", "--force", *flags)
        assert run.finished.code == 0, run.finished.err
        return load_domain("sandtable")

    return run


def tools_of(domain):
    return {tool.name: tool for tool in domain.tools}


def world_of(domain):
    return Episode(CompiledDomain(domain), "smoke")


REAL = ["oai-petstore.yaml", "museum.yaml", "swagger-petstore.yaml", "netlify.yaml", "intercom.yaml", "resend.yaml"]


@pytest.mark.parametrize("name", [*REAL, "twilio.json"])
def test_a_real_document_gives_a_tool_that_works_for_every_operation(cli, name):
    document = shared_data("openapi") / name
    assert cli("init", "--openapi", document).code == 0
    domain = load_domain("sandtable")
    paths = read_document(document).data["paths"].values()
    assert len(domain.tools) == sum(method in ("get", "post", "put", "patch", "delete") for p in paths for method in p)
    assert domain.warnings == []
    on_records = [tool for tool in domain.tools if getattr(tool.ops[0], "table", "requests") != "requests"]
    assert len(on_records) >= 0.85 * len(domain.tools)
    assert sum(hasattr(tool.ops[0], "table") for tool in domain.tools) >= 0.9 * len(domain.tools)
    assert [(name, result.error) for name, result in call_every_tool(domain) if not result.ok] == []


@pytest.mark.parametrize("optional", [True, False], ids=["all-arguments", "required-arguments"])
@pytest.mark.parametrize("name", REAL[:3])
def test_a_created_record_can_be_read_back(name, optional):
    domain = parse_domain(draft_from_openapi(shared_data("openapi") / name).data)
    getters = {tool.ops[0].table: tool for tool in reversed(domain.tools) if hasattr(tool.ops[0], "get")}
    getters |= {tool.ops[0].table: tool for tool in domain.tools if tool.name.startswith(("get_", "show_"))}
    creators = [tool for tool in domain.tools if getattr(tool.ops[0], "create", None) in getters]
    assert creators
    for tool in creators:
        world, table = world_of(domain), tool.ops[0].table
        made = world.call(tool.name, arguments_for(domain, tool, optional=optional)).result
        key = {getters[table].ops[0].key[1:]: made[domain.world.tables[table].key]}
        assert world.call(getters[table].name, key).result == made


def test_the_draft_is_pending_runs_at_once_and_is_the_same_each_time(cli):
    assert cli("init", "--openapi", FREIGHT_API).code == cli("init", "--openapi", FREIGHT_API, "-o", "again").code == 0
    assert DRAFT.read_bytes() == Path("again/sandtable.yaml").read_bytes()
    domain = load_domain("sandtable")
    assert len(domain.pending()) == len(domain.tools) + 1
    assert cli("run", "sandtable", "-a", "reference", "-u", "scripted", "--fail-under", "100", "--no-html").code == 0


@pytest.mark.slow
def test_the_first_line_names_a_schema_that_is_there_and_accepts_the_draft(cli):
    cli("init", "--openapi", FREIGHT_API)
    schema = DRAFT.parent / DRAFT.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    jsonschema.validate(yaml.safe_load(DRAFT.read_text()), json.loads(schema.read_text()))


def test_filters_checks_actions_errors_and_side_effects_are_drafted(draft):
    domain = draft(FREIGHT_API.read_text())
    world, text = world_of(domain), DRAFT.read_text()
    assert [row["load_id"] for row in world.call("search_loads", {"min_posted_rate": 2000}).result] == ["L-1002"]
    assert "paging parameters: cursor, limit" in draft.finished.out
    assert not world.call("book_load", {"load_id": "L-9", "mc_number": "400101", "rate": 1}).ok
    assert tools_of(domain)["cancel_booking"].ops[0].get == "bookings"
    assert domain.world.tables["callbacks"].rows == []
    for note in ("This is an action", "409 The load is not open", "It emails the rate confirmation"):
        assert any("# TODO(review):" in line and note in line for line in text.splitlines())


def test_a_schema_that_contains_itself_is_cut_and_the_cut_is_reported(draft):
    node = record(name=TEXT, parent=ref("Node"), children={"type": "array", "items": ref("Node")})
    domain = draft(api({"/nodes": {"post": operation(takes=ref("Node")), "get": operation(ref("Node"))}}, Node=node))
    assert domain.tools[0].params["parent"].properties is None
    assert "cut at a cycle or for size: parent, children[]" in draft.finished.out
    assert "The schema of parent contains itself" in DRAFT.read_text()


def test_schemas_that_all_refer_to_each_other_give_a_small_draft(draft):
    schemas = {f"S{n}": record(**{f"f{m}": ref(f"S{m}") for m in range(30)}) for n in range(30)}
    draft(api({"/things": {"post": operation(ref("S0"), ref("S0"))}, "/things/{id}": {"get": operation()}}, **schemas))
    assert DRAFT.stat().st_size < 200_000


def test_id_in_both_path_and_body_gives_two_arguments(draft):
    domain = draft(api({"/orders/{id}": {"put": operation(ORDER, ORDER)}}))
    tool = domain.tools[0]
    assert list(tool.params) == ["order_id", "id", "status", "total"]
    assert tool.http.path == "/orders/{order_id}"
    row = world_of(domain).call(tool.name, {"order_id": 101, "id": 5, "status": "paid"}).result
    assert (row["id"], row["status"]) == (101, "paid")


def test_two_long_operation_ids_give_distinct_legal_names(draft):
    paths = {f"/{end}s/{{id}}": {"get": operation(ORDER, operationId="x" * 69 + end)} for end in "ab"}
    names = [tool.name for tool in draft(api(paths)).tools]
    assert len(set(names)) == 2
    assert [len(name) for name in names] == [64, 64]


def test_operations_without_ids_are_named_after_their_paths(draft):
    paths = {
        "/v2/orders": {"get": operation({"type": "array", "items": ORDER}), "post": operation(ORDER, ORDER)},
        "/v2/orders/{id}": {"get": operation(ORDER), "patch": operation(takes=ORDER), "delete": operation()},
        "/v2/orders/{id}:cancel": {"post": operation()},
    }
    assert " ".join(tools_of(draft(api(paths)))) == (
        "list_orders create_order get_order update_order delete_order cancel_order"
    )


SPELLINGS = """
openapi: 3.0.0
paths:
  /stops/{code}:
    get:
      parameters:
        - { name: country, in: query, schema: { type: string, enum: [NO, on, 01234, 12:30] } }
      responses:
        200:
          content:
            application/json:
              example: { code: 01234, country: NO, opens: 12:30, since: 2027-01-05, size: "1e3" }
"""


def test_scalars_keep_their_spelling_and_a_bare_status_code_drafts_like_a_quoted_one(draft):
    domain = draft(SPELLINGS)
    row = {"code": "01234", "country": "NO", "opens": "12:30", "since": "2027-01-05", "size": "1e3"}
    text = DRAFT.read_text()
    assert domain.world.tables["stops"].rows == yaml.safe_load(text)["world"]["tables"]["stops"]["rows"] == [row]
    assert domain.tools[0].params["country"].enum == ["NO", "on", "01234", "12:30"]
    draft(SPELLINGS.replace("200:", '"200":'))
    assert DRAFT.read_text() == text


def test_a_nested_record_is_found_only_under_its_own_parent(draft):
    note = record(id=TEXT, text=TEXT)
    nested = {
        "get": operation(record(data={"type": "array", "items": note})),
        "post": operation(note, record(text=TEXT)),
    }
    paths = ONE_ORDER | {"/orders/{id}/notes": nested, "/orders/{id}/notes/{note_id}": {"get": operation(note)}}
    world = world_of(draft(api(paths)))
    made = world.call("create_order_note", {"id": 101, "text": "Ring twice"}).result
    assert made in world.call("list_order_notes", {"id": 101}).result
    assert world.call("get_order_note", {"id": 101, "note_id": made["id"]}).ok
    assert not world.call("get_order_note", {"id": 102, "note_id": made["id"]}).ok
    assert not world.call("create_order_note", {"id": 999}).ok


def test_an_update_leaves_alone_what_the_agent_did_not_send(draft):
    body = record(status={"type": "string", "default": "new"}, total=WHOLE)
    world = world_of(draft(api({"/orders/{id}": {"patch": operation(ORDER, body)}})))
    assert world.call("update_order", {"id": 101, "total": 9}).result["status"] == "active"


def test_alternatives_and_wrapped_bodies_are_flattened(draft):
    by_mail, by_phone = record(email=TEXT, name=TEXT), record(phone=TEXT, name=TEXT)
    either = {"oneOf": [by_mail | {"required": ["email", "name"]}, by_phone | {"required": ["phone", "name"]}]}
    paths = {"/people": {"post": operation(takes=either)}, "/pets": {"post": operation(takes=record(pet=by_mail))}}
    domain = draft(api(paths))
    required = {name: param.required for name, param in domain.tools[0].params.items()}
    assert required == {"email": False, "name": True, "phone": False}
    assert world_of(domain).call("create_pet", {"pet": {"name": "Rex"}}).result == {"id": "pets-1", "name": "Rex"}


def test_swagger_forms_are_read_and_what_is_left_out_is_listed(draft):
    form = [
        {"name": "FriendlyName", "in": "formData", "type": "string", "required": True},
        {"name": "photo", "in": "formData", "type": "file"},
        {"name": "X-Trace", "in": "header", "type": "string"},
    ]
    post = {"parameters": form, "responses": {"201": {"schema": {"$ref": "#/definitions/Queue"}}}}
    paths = {"/Queues.json": {"post": post, "head": {}}}
    domain = draft({"swagger": "2.0", "paths": paths, "definitions": {"Queue": record(sid=TEXT, friendly_name=TEXT)}})
    made = world_of(domain).call("create_queue", {"FriendlyName": "Billing"}).result
    assert made == {"sid": "queues-1", "friendly_name": "Billing"}
    for line in ("HEAD /Queues.json", "file uploads: photo", "headers and cookies: X-Trace"):
        assert line in draft.finished.out
        assert line in DRAFT.read_text()


def test_odd_names_and_array_bodies_keep_their_routes(draft):
    sent = record(id=TEXT, date_sent={"type": "string", "format": "date"})
    listing = operation({"type": "array", "items": sent}, query={"DateSent<": TEXT, "page[size]": WHOLE})
    batch = operation(takes={"type": "array", "items": sent})
    domain = draft(api({"/messages": {"get": listing}, "/messages/batch": {"post": batch}}))
    assert domain.tools[0].http.names == {"DateSent<": "date_sent_before", "page[size]": None}
    assert domain.tools[1].http.body == "items"
    assert len(world_of(domain).call("list_messages", {"date_sent_before": "2027-03-09"}).result) == 1


def test_include_picks_paths_and_lists_the_rest(draft, cli):
    assert list(tools_of(draft(FREIGHT_API.read_text(), "--include", "/loads*"))) == ["search_loads", "get_load"]
    assert "# - POST /offers: no --include matches it" in DRAFT.read_text()
    assert "no operation's path matches" in cli("init", "--openapi", "api.yaml", "-o", "b", "--include", "/x*").err


def test_references_reach_local_files_and_their_own_references(draft):
    Path("my parts").mkdir()
    Path("my parts/order.yaml").write_text(json.dumps(record(id=TEXT, total={"$ref": "money.json#/Money"})))
    Path("my parts/money.json").write_text(json.dumps({"Money": {"$ref": "#/Cents"}, "Cents": WHOLE}))
    domain = draft(api({"/orders": {"post": operation(takes={"$ref": "my%20parts/order.yaml"})}}))
    assert domain.tools[0].params["total"].type == "integer"


def test_a_fields_broken_reference_costs_only_that_field(draft):
    draft(api({"/orders": {"post": operation(takes=record(extra=ref("Gone")))}}))
    assert 'the reference "#/components/schemas/Gone" leads nowhere' in draft.finished.out


def with_body(schema, **schemas):
    return json.dumps(api({"/orders": {"post": operation(takes=schema)}}, **schemas), indent=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("name: shop\n", "this is not an API description", id="other-yaml"),
        pytest.param("", "this is not an API description", id="empty"),
        pytest.param("paths: [", "this is not valid YAML", id="broken"),
        pytest.param("swagger: '1.2'", "version 1.2", id="too-old"),
        pytest.param("openapi: 3.1.0\npaths: {}", "has no operation", id="no-paths"),
        pytest.param(with_body(ref("Gone")), 'api.yaml:18: the reference "#/components/schemas/Gone"', id="dangling"),
        pytest.param(with_body({"$ref": "gone.yaml"}), "there is no such file", id="missing-file"),
        pytest.param(with_body({"$ref": "http://127.0.0.1:9/a.yaml"}), "nothing is ever fetched", id="remote"),
        pytest.param(with_body(ref("A"), A=ref("B"), B=ref("A")), "leads only back to itself", id="loop"),
    ],
)
def test_a_bad_document_is_explained_and_leaves_the_domain_as_it_was(cli, text, message):
    cli("init", "--openapi", FREIGHT_API)
    before = DRAFT.read_bytes()
    Path("api.yaml").write_text(text)
    finished = cli("init", "--openapi", "api.yaml", "--force")
    assert (finished.code, DRAFT.read_bytes()) == (2, before)
    assert message in finished.err


def test_nothing_is_overwritten_without_force_or_written_in_a_dry_run(cli):
    assert "8 tools" in cli("init", "--openapi", FREIGHT_API, "--dry-run").out
    assert not DRAFT.parent.exists()
    cli("init", "--example", "minimal")
    before = DRAFT.read_bytes()
    for source in (("--openapi", FREIGHT_API), ("--example", "clinic")):
        finished = cli("init", *source)
        assert (finished.code, DRAFT.read_bytes()) == (2, before)
        assert "--force" in finished.err


@pytest.mark.parametrize("name", ["freight", "clinic", "tech-support", "minimal", "own-agent"])
def test_a_copied_example_is_valid(cli, name):
    assert cli("init", "--example", name, "-o", "mine").code == cli("validate", "mine", "--strict").code == 0
    assert not list(Path("mine").rglob("__pycache__"))


def test_a_source_is_needed(cli):
    finished = cli("init")
    assert (finished.code, "at least one source" in finished.err) == (2, True)


_SCALARS = st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["NO", "a: b", "x #y", "1e3", "$a"])
_JSON = st.recursive(_SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=20)


@pytest.mark.slow
@settings(max_examples=100)
@given(st.dictionaries(st.text(), _JSON, min_size=1, max_size=3), st.text())
def test_any_data_and_any_note_read_back_as_the_data(data, note):
    text = "\n".join(map_lines({"a": Noted(data, [note]), "b": [Noted(data, [note]), data]}))
    assert parse_yaml(text).data == {"a": data, "b": [data, data]}


def _places(value):
    for step in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, step
        yield from _places(value[step])


_FREIGHT = read_document(FREIGHT_API).data
_WRONG = [None, True, 7, "", "$today+x", "array", [], [[]], [{}], {}, {"$ref": "#/paths"}, {"$ref": 7}, {"type": {}}]


@pytest.mark.slow
@settings(max_examples=150)
@given(st.randoms(use_true_random=False))
def test_a_damaged_document_gives_a_valid_draft_or_a_message(tmp_path, random):
    document = copy.deepcopy(_FREIGHT)
    for holder, step in random.sample(list(_places(document)), 12):
        holder[step] = copy.deepcopy(random.choice(_WRONG))
    (tmp_path / "api.json").write_text(json.dumps(document))
    try:
        drafted = draft_from_openapi(tmp_path / "api.json")
    except SandtableError as error:
        assert "api.json" in str(error)
    else:
        assert parse_domain(parse_yaml(drafted.text).data).tools
