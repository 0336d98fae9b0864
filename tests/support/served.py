"""A shop with routes, faults and speech rules, and a plain client for the served world."""

import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from support.domains import write_edited

SHOP = """\
name: shop
description: A shop's order desk.
policy: Look an order up first.
clock: 2027-03-08T09:00
world:
  tables:
    orders:
      key: id
      rows:
        - { id: A1, status: paid, total: 45, pin: "7391" }
        - { id: B/2 é, status: sent, total: 12, pin: "5528" }
    notes: { key: id }
tools:
  - name: get_order
    description: Look up an order.
    params: { id: { type: string } }
    ops: [{ get: orders, key: $id }]
    http: { method: GET, path: "/orders/{id}" }
  - name: find_orders
    params: { status: { type: array, items: { type: string } } }
    ops: [{ respond: $status }]
    http: { method: GET, path: /orders/find }
  - name: refund
    params: { id: { type: string }, amount: { type: number } }
    checks: [{ table: orders, key: $id, where: { status: paid }, error: It is not paid }]
    ops: [{ update: orders, key: $id, set: { status: refunded, refund: $amount } }]
    http: { method: POST, path: "/orders/{id}:refund" }
  - name: add_note
    params: { text: { type: string } }
    ops: [{ create: notes, values: { text: $text } }]
    http: { method: POST, path: /notes/ }
  - name: list_notes
    ops: [{ list: notes }]
  - name: hand_off
    ops: [{ respond: done }]
    ends_call: true
invariants:
  - { id: look-first, description: Look first., before: { first: get_order, then: refund } }
tasks:
  - id: refund
    user: { instructions: HIDDEN-GOAL, script: [Refund A1] }
    expect: { state: [{ table: orders, key: A1, fields: { status: refunded } }] }
  - id: flaky
    user: { instructions: HIDDEN-GOAL, script: [Refund A1] }
    faults:
      - { tool: get_order, call: 1, error: rate_limit, retry_after: 1.5 }
      - { tool: get_order, call: 2, error: server_error, status: 502 }
      - { tool: refund, call: 1, error: timeout, after_commit: true }
    expect: { state: [{ table: orders, key: A1, fields: { status: refunded } }] }
  - id: noted
    user: { instructions: HIDDEN-GOAL, script: [Note it] }
    expect: { state: [{ table: notes, where: { text: HIDDEN-NOTE } }], reply_includes: [HIDDEN-PHRASE] }
"""

SPEECH_RULES = (
    "tasks:\n",
    """\
  - { id: read-back, description: Read the amount back., read_back: { tool: refund, args: [amount] } }
  - { id: pin, description: Keep the pin., never_disclose: { table: orders, field: pin } }
  - { id: real-notes, description: Invent no note., never_invent: { pattern: 'notes-\\d+' } }
tasks:
""",
)


def write_shop(folder, *edits):
    return write_edited(folder / "shop", SHOP, *edits)


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def request(method, url, body=None, **headers):
    """Bytes are sent as they are, and anything else as JSON. `Content_Type=` sets Content-Type."""
    parts = urlsplit(url)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): value for name, value in headers.items()}
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body).encode()
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=30)
    try:
        connection.request(method, url.removeprefix(f"http://{parts.netloc}") or "/", body, headers)
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def post(url, body=None, **headers):
    return request("POST", url, body, **headers)


def get(url, **headers):
    return request("GET", url, **headers)
