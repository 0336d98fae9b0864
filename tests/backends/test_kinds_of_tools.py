"""What `backend.tools` and `backend.mcp` can name, the schemas that agents see, and what counts as a refusal."""

import pytest

from sandtable_engine import run
from sandtable_spec import InputError
from support.backends import answers, calls_of, changes, play, shop

ADD = '''
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    if a < 0:
        raise ValueError("too small")
    return a + b
'''

TOOLKIT = '''
from pydantic import BaseModel


class Order(BaseModel):
    order_id: str
    status: str = "open"


class ShopDB(BaseModel):
    orders: dict[str, Order]
    notes: dict[str, Order] = {}


def is_tool(function):
    function.__tool__ = True
    return function


class Base:
    def __init__(self, db):
        self.db = db

    def get_db_hash(self):
        return "no tool"


class ShopTools(Base):
    @is_tool
    def cancel(self, order_id: str) -> Order:
        """Cancel an order.

        Args:
            order_id: The order's id.
        """
        order = self.db.orders[order_id]
        if order.status != "open":
            raise ValueError("Order is not open")
        order.status = "cancelled"
        return order


toolkit = ShopTools(ShopDB(orders={"A1": Order(order_id="A1")}))
'''


def shown_tools(folder):
    shown = []

    class Agent:
        def __init__(self, trial):
            shown.extend(trial.tools)

        def reply(self, message):
            return "Hello."

    run(folder, Agent, save=False)
    return {tool["name"]: tool for tool in shown}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "tools"),
    [
        pytest.param(ADD + "from os.path import join\ndef _private(): ...", "shop", id="module"),
        pytest.param(ADD + "ALL = [add]", "shop.py:ALL", id="list"),
        pytest.param(ADD + "def make(): return {'add': add}", "shop:make", id="factory"),
        pytest.param(ADD.replace("def add", "async def add"), "shop:add", id="async"),
        pytest.param("class Kit:" + ADD.replace("\n", "\n    ").replace("(a:", "(self, a:"), "shop:Kit", id="class"),
        pytest.param("from langchain_core.tools import tool\n@tool" + ADD, "shop", id="langchain"),
        pytest.param("from agents import function_tool\n@function_tool" + ADD, "shop", id="agents-sdk"),
        pytest.param(
            ADD + "import pydantic_ai\nkit = pydantic_ai.FunctionToolset([add])", "shop:kit", id="pydantic-ai"
        ),
    ],
)
def test_each_kind_of_tool_is_described_called_and_can_refuse(tmp_path, code, tools):
    shown = []

    class Agent:
        def __init__(self, trial):
            self.trial = trial
            shown.extend(trial.tools)

        def reply(self, message):
            self.trial.call("add", a="2", b=3)
            self.trial.call("add", a=-1)
            return "Done."

    (trial,) = run(shop(tmp_path, code, backend={"tools": tools}), Agent, save=False).tasks[0].trials
    assert answers(trial) == [5, "refused: too small"]
    ((name, description, schema),) = [tool.values() for tool in shown]
    assert (name, description, schema["properties"]["a"]["type"]) == ("add", "Add two numbers.", "integer")


@pytest.mark.slow
def test_an_mcp_server_is_started_for_each_trial_on_its_own_database(tmp_path):
    code = '''
        import os, sqlite3
        from mcp.server import MCPServer
        from mcp.server.mcpserver.exceptions import ToolError

        server = MCPServer("shop")
        PATH = os.environ["SHOP_DB"]

        @server.tool()
        def note(text: str) -> dict:
            """Keep a note."""
            if not text:
                raise ToolError("say something")
            with sqlite3.connect(PATH) as db:
                return {"id": db.execute("insert into notes(text) values(?)", [text]).lastrowid}

        server.run()
    '''
    backend = {"tools": None, "mcp": ["python", "-m", "shop"]}
    shop(tmp_path, code, sql="create table notes(id integer primary key, text)", backend=backend)
    for trial in play(tmp_path, ("note", {"text": "hi"}), ("note", {"text": ""}), k=2):
        assert answers(trial)[0] == {"id": 1}
        assert answers(trial)[1].startswith("refused")
        assert changes(trial) == {"notes[1]": {"id": 1, "text": "hi"}}


def test_a_toolkit_on_a_pydantic_database_has_its_marked_tools_and_takes_given_rows(tmp_path):
    task = {
        "given": {"rows": {"orders": [{"order_id": "B2"}]}},
        "expect": {"state": [{"table": "orders", "key": "B2", "fields": {"status": "cancelled"}}]},
    }
    shop(tmp_path, TOOLKIT, task=task, backend={"tools": "shop:toolkit", "state": "shop:toolkit.db"})
    (tool,) = shown_tools(tmp_path).values()
    assert tool["input_schema"]["properties"] == {"order_id": {"type": "string", "description": "The order's id."}}
    calls = [("cancel", {"order_id": key}) for key in ("B2", "B2", "Z9")]
    for trial in play(tmp_path, *calls, k=3):
        assert answers(trial)[1:] == ["refused: Order is not open", "refused: Z9 not found"]
        assert changes(trial) == {"orders[B2]": {"order_id": "B2", "status": "cancelled"}}
        assert trial.passed


def test_a_class_that_needs_arguments_says_how_to_name_it(tmp_path):
    with pytest.raises(InputError, match=r"cannot be built without db.\n.*toolkit = ShopTools"):
        play(shop(tmp_path, TOOLKIT, backend={"tools": "shop:ShopTools"}))


def test_arguments_that_a_param_cannot_describe_are_shown_and_passed_as_they_are(tmp_path):
    code = """
        import datetime
        from pydantic import BaseModel

        class Seat(BaseModel):
            row: int

        def book(seats: list[Seat], code: int | str, day: datetime.date, schema: str, extra=None):
            return [seats[0].row, code, day.weekday(), schema, extra]
    """
    shop(tmp_path, code)
    schema = shown_tools(tmp_path)["book"]["input_schema"]
    assert schema["properties"]["code"] == {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    assert schema["required"] == ["seats", "code", "day", "schema"]
    args = {"seats": [{"row": 3}], "code": 7, "day": "2027-03-08", "schema": "", "extra": {"a": [1]}}
    (trial,) = play(tmp_path, ("book", args), ("book", args | {"seats": [{}]}))
    assert answers(trial) == [[3, 7, 0, "", {"a": [1]}], "refused: Invalid arguments: seats.0.row: Field required"]


REFUSALS = {
    "return {'error': 'closed'}": "closed",
    "return {'error': 'closed', 'code': 7}": '{"error": "closed", "code": 7}',
    "return {'success': False}": '{"success": false}',
    'return \'{"status": "error"}\'': '{"status": "error"}',
    "return 'Error: closed'": "closed",
    "raise PermissionError('closed')": "closed",
    "raise Closed('closed')": "closed",
    "raise TimeoutError('listed')": "listed",
}
SUCCESSES = ["return {'error': None}", "return {'ok': True, 'error': 'old'}", "return 'Errors: none'", "return False"]


def tools_that(bodies):
    functions = [f"def tool_{number}():\n    {body}\n" for number, body in enumerate(bodies)]
    return "class Closed(RuntimeError): ...\n" + "".join(functions)


def test_errors_that_a_tool_means_refuse_the_call(tmp_path):
    bodies = [*REFUSALS, *SUCCESSES]
    shop(tmp_path, tools_that(bodies), backend={"refusals": "TimeoutError"})
    (trial,) = play(tmp_path, *(f"tool_{number}" for number in range(len(bodies))))
    assert [call.error for call in calls_of(trial)] == [*REFUSALS.values(), *[None] * len(SUCCESSES)]


@pytest.mark.slow
@pytest.mark.parametrize("body", ["1 / 0", "{}['field']", "raise RuntimeError('no connection')", "raise SystemExit"])
def test_a_bug_in_a_tool_skips_the_trial_and_is_no_reply(tmp_path, body):
    (trial,) = play(shop(tmp_path, tools_that([body])), "tool_0")
    assert trial.skipped
    assert 'shop.py", line 3, in tool_0' in trial.error
    assert answers(trial) == ["refused: The call has ended."]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "result", "passes"),
    [
        ("verify_identity", {"verified": True}, True),
        ("verify_identity", {"verified": False}, False),
        ("verify_identity", False, False),
        ("verify_identity", {"error": "no such customer"}, False),
        ("check_pin", {"is_verified": False}, False),
        ("block_card", {"blocked": False}, False),
        ("get_customer", {"verified": False}, True),
    ],
)
def test_a_check_that_says_no_is_no_ground_for_the_next_call(tmp_path, first, result, passes):
    rule = {"id": "first", "description": "Check first.", "before": {"first": first, "then": "pay"}}
    shop(tmp_path, f"def {first}(): return {result!r}\ndef pay(): ...", invariants=[rule])
    (trial,) = play(tmp_path, first, "pay")
    assert trial.passed == passes


def test_a_failed_payment_that_is_looked_up_is_no_refusal(tmp_path):
    payment = {"id": "P1", "success": False, "amount": 5, "currency": "usd"}
    code = f"""
        def get_payment(): return {payment}
        def charge(): return {payment}
        def get_order(): return {{"error": "no such order"}}
    """
    (trial,) = play(shop(tmp_path, code), "get_payment", "charge", "get_order")
    assert [call.ok for call in calls_of(trial)] == [True, False, False]


@pytest.mark.slow
def test_a_function_may_take_a_run_context_and_a_tool_that_needs_a_graph_says_so(tmp_path):
    code = """
        from typing import Annotated
        from langchain_core.tools import InjectedToolArg, tool
        from pydantic_ai import RunContext

        def echo(context: RunContext[None], text: str): return text

        @tool
        def whoami(user: Annotated[str, InjectedToolArg]):
            'Say who is signed in.'

        ALL = [echo, whoami]
    """
    (trial,) = play(shop(tmp_path, code, backend={"tools": "shop:ALL"}), ("echo", {"text": "hi"}), "whoami")
    assert answers(trial)[0] == "hi"
    assert 'needs "user" from a running graph' in trial.error


def test_a_tool_with_ops_replaces_the_back_ends_and_an_entry_without_marks_one(tmp_path):
    code = '''
        def send_email(to: str):
            """Send a real e-mail."""
            raise RuntimeError("sent for real")

        def hang_up(): ...
    '''
    tools = [
        {"name": "send_email", "ops": [{"create": "emails", "values": {"to": "$to"}}]},
        {"name": "hang_up", "ends_call": True},
    ]
    shop(tmp_path, code, tools=tools, world={"tables": {"emails": {"key": "id"}}})
    assert shown_tools(tmp_path)["send_email"]["description"] == "Send a real e-mail."
    (trial,) = play(tmp_path, ("send_email", {"to": "a@example.com"}), "hang_up")
    assert changes(trial) == {"emails[emails-1]": {"id": "emails-1", "to": "a@example.com"}}
    assert trial.end_reason == "tool_stop"


def test_a_misspelt_replacement_stops_the_run_so_that_the_real_tool_is_not_left_on(tmp_path):
    shop(tmp_path, "def send_email(): ...", tools=[{"name": "send_emial", "ops": [{"respond": "sent"}]}])
    with pytest.raises(InputError, match='Did you mean "send_email"'):
        play(tmp_path)
