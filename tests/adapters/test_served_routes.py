"""The served world's routes and guards, on a real loopback server."""

import asyncio
import json
import socket
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, MCPError

from sandtable_adapters.server import Service
from sandtable_spec import SandtableError, load_domain
from support.needs import shared_data
from support.served import get, post, request, write_shop

FORM = "application/x-www-form-urlencoded"
MCP = {"Accept": "application/json, text/event-stream"}


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(*edits, domain=None, **options):
            loaded = load_domain(domain or write_shop(tmp_path, *edits))
            return stack.enter_context(Service(loaded, tmp_path / "out", port=0, **options))

        yield start


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with Service(load_domain(write_shop(folder)), folder / "out", port=0) as service:
        yield service


def open_session(service, task="refund", **headers):
    return post(f"{service.url}/sessions", {"task": task}, **headers).json


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "shown"),
    [
        ("POST", "/tools/get_order", {"id": "A1"}, 200, '"total":45'),
        ("POST", "/tools/get_order?id=A1", None, 200, '"total":45'),
        ("POST", "/tools/get_order", b'\xef\xbb\xbf{"id": "A1"}\r\n', 200, '"total":45'),
        ("POST", "/tools/list_notes", b"", 200, "[]"),
        ("GET", "/orders/A1/", None, 200, '"total":45'),
        ("GET", f"/orders/{quote('B/2 é', safe='')}", None, 200, '"total":12'),
        ("GET", "/orders/find?status=sent", None, 200, '["sent"]'),
        ("GET", "/orders/find?status=lost&status=paid", None, 200, '["lost","paid"]'),
        ("GET", "/orders/find?status=lost,paid", None, 200, '["lost","paid"]'),
        ("GET", "/orders/find?status=lost%2Cpaid", None, 200, '["lost","paid"]'),
        ("GET", "/orders/find?status=lost,+stolen", None, 200, '["lost, stolen"]'),
        ("GET", "/orders/find?status=a,b&status=c", None, 200, '["a,b","c"]'),
        ("GET", "/orders/find?status[]=lost&status[]=paid", None, 200, '["lost","paid"]'),
        ("GET", "/orders/find?status[10]=paid&status[9]=lost", None, 200, '["lost","paid"]'),
        ("GET", "/orders/find?status=paid&status[0]=lost", None, 400, "with brackets"),
        ("POST", "/notes?text=a,b", None, 200, '"a,b"'),
        ("POST", "/notes?text[why]=a", None, 400, "text"),
        ("POST", "/orders/A1:refund", {"amount": "45", "id": "other"}, 200, '"refund":45'),
        ("POST", "/notes", {"text": "x"}, 200, "notes-1"),
        ("POST", "/tools/get_order", {}, 400, "missing required argument"),
        ("POST", "/tools/get_order", [1], 400, "must be a JSON object"),
        ("POST", "/tools/add_note", b'{"text": "\xff"}', 400, "must be a JSON object"),
        ("POST", "/orders/A1:refund", b'{"amount": NaN}', 400, "amount"),
        ("GET", "/orders/Z9", None, 404, "Z9"),
        ("POST", "/tools/nothing", {}, 404, "Unknown tool"),
        ("DELETE", "/orders/A1", None, 404, "no route DELETE /orders/A1"),
        ("POST", "/sessions", None, 404, "no route"),
        ("GET", "/tools/get_order", None, 404, "no route GET /tools/get_order"),
        ("HEAD", "/openapi.json", None, 404, ""),
        ("POST", "/tools/get%5Forder/", {"id": "A1"}, 200, '"total":45'),
        ("POST", "/tools/a%2Fb", {}, 404, "Unknown tool"),
        ("POST", "/tools/refund", {"id": "B/2 é", "amount": 1}, 409, "It is not paid"),
        ("POST", "/webhook", {"name": "get_order", "arguments": {"id": "A1"}}, 200, '"total":45'),
        ("POST", "/webhook", {"name": "get_order", "arguments": '{"id": "A1"}'}, 200, '"total":45'),
        ("POST", "/webhook", {"name": "get_order", "args": {"id": "Z9"}, "call": {}}, 200, '"error"'),
        ("POST", "/webhook/get_order", {"id": "A1"}, 200, '"total":45'),
        ("POST", "/webhook/get_order", {"name": "get_order", "args": {"id": "A1"}}, 200, '"total":45'),
        ("POST", "/webhook/list_notes", {"name": "list_notes"}, 200, "[]"),
        ("POST", "/webhook", {"id": "A1"}, 400, "/webhook/<tool>"),
    ],
)
def test_a_route_answers_as_its_tool_does(shop, method, path, body, status, shown):
    response = request(method, open_session(shop)["url"] + path, body)
    assert (response.status, shown in response.text) == (status, True), response.text


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (FORM, b"text=caf%C3%A9+au+lait"),
        (FORM, "text=café au lait".encode()),
        (FORM, '{"text": "café au lait"}'.encode()),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="text"\r\n\r\ncafé au lait\r\n--b--\r\n'.encode(),
        ),
    ],
)
def test_forms_carry_arguments_too(shop, kind, body):
    assert post(f"{open_session(shop)['url']}/notes", body, Content_Type=kind).json["text"] == "café au lait"


CHARGE = """  - name: charge
    params:
      metadata: { type: object }
      lines: { type: array, items: { type: object, properties: { sku: { type: string }, count: { type: integer } } } }
    ops: [{ respond: { metadata: $metadata, lines: $lines } }]
  - name: list_notes
"""


def test_names_with_brackets_are_nested_in_a_query_and_in_a_form(serve):
    url = open_session(serve(("  - name: list_notes\n", CHARGE)))["url"] + "/tools/charge"
    fields = "metadata[why]=late&metadata%5Bby%5D[name]=Ann&lines[0][sku]=A&lines[0][count]=2&lines[1][sku]=B"
    fields += "&lines[1][count]=1"
    nested = {
        "metadata": {"why": "late", "by": {"name": "Ann"}},
        "lines": [{"sku": "A", "count": 2}, {"sku": "B", "count": 1}],
    }
    assert post(f"{url}?{fields}").json == nested
    assert post(url, fields.encode(), Content_Type=FORM).json == nested


def test_a_drafted_route_answers_with_the_status_that_its_api_gives(cli, serve, tmp_path):
    note = {"type": "object", "properties": {"id": {"type": "string"}, "text": {"type": "string"}}}
    body = {"content": {"application/json": {"schema": note}}}
    paths = {
        "/notes": {"post": {"operationId": "add_note", "requestBody": body, "responses": {"201": body}}},
        "/notes/{id}": {"get": {"responses": {"200": body, "204": {}}}, "delete": {"responses": {"204": {}}}},
    }
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.0", "info": {"title": "Notes"}, "paths": paths}))
    assert cli("init", "--openapi", tmp_path / "api.json", "-o", "notes").code == 0
    url = post(f"{serve(domain=tmp_path / 'notes').url}/sessions").json["url"]
    made = post(f"{url}/notes", {"id": "N-9", "text": "Hi"})
    address = f"{url}/notes/{made.json['id']}"
    assert (made.status, get(address).status) == (201, 200)
    assert [(r.status, bool(r.text)) for r in (request("DELETE", address), request("DELETE", address))] == [
        (204, False),
        (404, True),
    ]
    assert post(f"{url}/tools/add_note", {"id": "N-10", "text": "Hi"}).status == 200
    assert list(get(f"{url}/openapi.json").json["paths"]["/notes"]["post"]["responses"]) == ["201", "default"]


def test_faults_have_their_own_statuses(shop):
    url = open_session(shop, "flaky")["url"]
    limited = get(f"{url}/orders/A1")
    assert (limited.status, limited.headers["Retry-After"]) == (429, "2")
    assert get(f"{url}/orders/A1").status == 502
    assert post(f"{url}/orders/A1:refund", {"amount": 45}).status == 504
    assert get(f"{url}/orders/A1").json["status"] == "refunded"


def test_bare_routes_mean_the_one_open_session(serve):
    service = serve()

    async def listed():
        async with Client(f"{service.url}/mcp") as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert get(f"{service.url}/orders/A1").status == 404
    assert "refund" in asyncio.run(listed())
    open_session(service)
    assert get(f"{service.url}/orders/A1").status == 200
    open_session(service)
    assert {post(service.url + path, {}).status for path in ("/notes", "/tools/refund", "/webhook", "/mcp")} == {409}


def routes(service, session):
    own = ["/tools/add_note", "/notes", "/webhook", "/webhook/add_note", "/mcp"]
    return [*(session["url"] + path for path in own), f"{service.url}/sessions/{session['id']}/end"]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        pytest.param(b'{"text": "A', {}, 400, id="malformed"),
        pytest.param(b"[" * 100_000, {}, 400, id="too-deep"),
        pytest.param(b" " * (2**20 + 1), {}, 413, id="oversized"),
        pytest.param(b" " * 2**23, {"Connection": "close"}, 413, id="oversized-and-closing"),
        pytest.param(
            b"100001\r\n" + b" " * 0x100001 + b"\r\n0\r\n\r\n", {"Transfer-Encoding": "chunked"}, 413, id="chunks"
        ),
        pytest.param(b"{}", {"Host": "shop.example"}, 403, id="host"),
        pytest.param(b"{}", {"Host": "127.0.0.1.shop.example"}, 403, id="lookalike-host"),
        pytest.param(b"{}", {"Origin": "https://localhost.shop.example"}, 403, id="origin"),
        pytest.param(b"{}", {"Origin": "null"}, 403, id="null-origin"),
        pytest.param(b"{}", {"Sec-Fetch-Site": "cross-site"}, 403, id="cross-site"),
    ],
)
def test_a_bad_request_is_refused_on_every_route_and_the_server_goes_on(shop, body, headers, status):
    session = open_session(shop)
    for url in [*routes(shop, session), f"{shop.url}/sessions"]:
        response = post(url, body, **MCP, **headers)
        assert (response.status, "error" in response.json) == (status, True), url
    if status != 400:
        assert {request("GET", shop.url + path, body, **headers).status for path in ("/", "/openapi.json")} == {status}
    assert post(f"{session['url']}/tools/list_notes").json == []


def test_an_ended_session_is_gone_from_every_route(shop):
    session = open_session(shop)
    assert post(f"{shop.url}/sessions/{session['id']}/end").status == 200
    assert {post(url, {}, **MCP).status for url in routes(shop, session)} == {404}
    assert {get(session["url"] + path).status for path in ("", "/openapi.json", "/orders/A1")} == {404}


@pytest.mark.parametrize("options", [{"token": "open-sesame"}, {"host": "::1"}], ids=["given", "made-up"])
def test_every_route_needs_the_token(serve, options):
    try:
        service = serve(**options)
    except SandtableError:
        service = serve(host="127.0.0.2")  # a machine without IPv6
    bearer = {"Authorization": f"Bearer {service.token}"}
    session = open_session(service, **bearer)
    for wrong in ({}, {"Authorization": "Bearer é"}, {"Authorization": service.token}):
        assert {post(url, {}, **wrong).status for url in [*routes(service, session), f"{service.url}/sessions"]} == {
            401
        }
        assert {get(service.url + path, **wrong).status for path in ("/", "/openapi.json", "/orders/A1")} == {401}
    assert get(f"{service.url}/orders/A1", **bearer).status == 200


@pytest.mark.slow
def test_one_session_too_many_is_refused_until_another_ends(serve):
    service = serve()
    sessions = [open_session(service) for _ in range(1000)]
    assert post(f"{service.url}/sessions").status == 429
    post(f"{service.url}/sessions/{sessions[0]['id']}/end")
    assert post(f"{service.url}/sessions").status == 200


def test_no_route_shows_what_is_hidden_or_another_session(shop):
    other, mine = open_session(shop, "noted"), open_session(shop, "noted")
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    shown = [post(f"{shop.url}/sessions", {"task": "note"})]
    for url in (shop.url, mine["url"]):
        shown += [get(url + path) for path in ("/", "/openapi.json", "/s", "/tools", "/orders/A1")]
        shown += [post(f"{url}/mcp", listing, **MCP), post(f"{url}/tools/x"), post(f"{url}/webhook", {"name": "x"})]
    shown.append(get(f"{mine['url']}/sessions"))
    assert "HIDDEN" not in get(f"{shop.url}/sessions").text
    shown.append(post(f"{shop.url}/sessions/{mine['id']}/end", {"transcript": [{"role": "user", "text": "Hi"}]}))
    assert shown[-1].json["passed"] is False
    everything = "".join(response.text for response in shown)
    assert "Look up an order." in everything
    assert "HIDDEN" not in everything
    assert other["id"] not in everything


def test_openapi_describes_each_tool_once_at_a_route_that_answers(shop):
    session = open_session(shop)
    document = get(f"{session['url']}/openapi.json").json
    operations = {op["operationId"]: (path, op) for path, item in document["paths"].items() for op in item.values()}
    assert (document["servers"], len(operations)) == ([{"url": session["url"]}], 6)
    path, refund = operations["refund"]
    assert [(p["name"], p["in"]) for p in refund["parameters"]] == [("id", "path")]
    assert refund["requestBody"]["content"]["application/json"]["schema"]["required"] == ["amount"]
    assert post(session["url"] + path.format(id="A1"), {"amount": 45}).status == 200
    assert operations["find_orders"][1]["parameters"][0]["in"] == "query"
    assert post(session["url"] + operations["list_notes"][0]).json == []


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8) | st.just("\ud800"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["name", "args", "text", "task", "transcript", "role", "time", "\ud800"]), inner
        )
    ),
    max_leaves=6,
)


@pytest.mark.slow
@settings(max_examples=60)
@given(body=st.binary(max_size=30) | JSON.map(lambda data: json.dumps(data).encode()), query=st.text(max_size=8))
def test_no_body_makes_the_server_fail(shop, body, query):
    session = open_session(shop)
    for url in [f"{shop.url}/sessions", *routes(shop, session)]:
        for kind in ("application/json", FORM, "multipart/form-data; boundary=b"):
            assert post(f"{url}?{quote(query, safe='=&%')}", body, Content_Type=kind, **MCP).status < 500


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SandtableError, match="port is in use"):
        Service(load_domain(write_shop(tmp_path)), tmp_path / "out", port=taken.getsockname()[1]).__enter__()
    assert not (tmp_path / "out").exists()


def test_a_domain_drafted_from_the_pet_store_answers_its_own_paths(cli, serve, tmp_path):
    description = next(shared_data("openapi").rglob("swagger-petstore.yaml"))
    assert cli("init", "--openapi", description, "-o", "pets").code == 0
    url = post(f"{serve(domain=tmp_path / 'pets').url}/sessions").json["url"]
    pet = {"id": 77, "name": "Biscuit", "photoUrls": [], "status": "pending"}
    assert post(f"{url}/pet", pet).status == 200
    assert get(f"{url}/pet/77").json["name"] == "Biscuit"
    assert request("PUT", f"{url}/pet", pet | {"status": "sold"}).status == 200
    assert 77 in [found["id"] for found in get(f"{url}/pet/findByStatus?status=sold").json]
    assert post(f"{url}/store/order", {"id": 5, "petId": 77, "quantity": 1}).status == 200
    assert get(f"{url}/store/order/5").json["quantity"] == 1
    assert post(f"{url}/user/createWithList", [{"username": "ann"}]).status == 200
    assert request("DELETE", f"{url}/pet/77").status == 200
    assert get(f"{url}/pet/77").status == 404


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_mcp_client_is_told_why_it_was_refused(tmp_path, mode):
    async def call_too_late(service):
        session = post(f"{service.url}/sessions").json
        async with Client(session["mcp"], mode=mode) as client:
            post(f"{service.url}/sessions/{session['id']}/end")
            with pytest.raises(MCPError, match="no such session, or it has ended"):
                await client.call_tool("list_notes")

    with Service(load_domain(write_shop(tmp_path)), tmp_path / "out", port=0) as service:
        asyncio.run(call_too_late(service))
