"""The airline's tools. They behave as τ-bench's do, quirks included, or its recordings would not replay.

None of them enforces the policy. That is the agent's job, and rules.yaml checks it.
"""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from sandtable_engine import ToolError, World

Row = dict[str, Any]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

BAG_FEE = 50
INSURANCE_FEE = 30
BOOKED_AT = "2024-05-15T15:00:00"
RESERVATION_IDS = ("HATHAT", "HATHAU", "HATHAV")
CERTIFICATE_IDS = ("certificate_3221322", "certificate_3221323", "certificate_3221324")
AIRPORTS = {
    "SFO": "San Francisco", "JFK": "New York", "LAX": "Los Angeles", "ORD": "Chicago", "DFW": "Dallas",
    "DEN": "Denver", "SEA": "Seattle", "ATL": "Atlanta", "MIA": "Miami", "BOS": "Boston",
    "PHX": "Phoenix", "IAH": "Houston", "LAS": "Las Vegas", "MCO": "Orlando", "EWR": "Newark",
    "CLT": "Charlotte", "MSP": "Minneapolis", "DTW": "Detroit", "PHL": "Philadelphia", "LGA": "LaGuardia",
}  # fmt: skip

LONGEST_EXPRESSION = 2_000
MOST_BITS = 20_000  # of a whole number on the way; a float ends at 1,024
OPERATIONS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def _showing_exceptions(tool: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """τ-bench checks no argument, and shows the agent whatever Python then raises: `'first'` for that cabin."""

    @functools.wraps(tool)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return tool(*args, **kwargs)
        except (KeyError, TypeError, ValueError, ArithmeticError, SyntaxError) as error:
            raise ToolError(str(error)) from None

    return guarded


def _row(world: World, table: str, key: str, error: str) -> Row:
    row = world.get(table, key)
    if row is None:
        raise ToolError(error)
    return row


def _user(world: World, user_id: str) -> Row:
    return _row(world, "users", user_id, "user not found")


def _reservation(world: World, reservation_id: str) -> Row:
    return _row(world, "reservations", reservation_id, "reservation not found")


def get_user_details(world: World, user_id: str) -> Row:
    return _user(world, user_id)


def get_reservation_details(world: World, reservation_id: str) -> Row:
    return _row(world, "reservations", reservation_id, "user not found")  # τ-bench's own slip


def list_all_airports(world: World) -> dict[str, str]:
    return AIRPORTS


def think(world: World, thought: str) -> str:
    return ""


def transfer_to_human_agents(world: World, summary: str) -> str:
    return "Transfer successful"


def _is_available(flight: Row, date: str) -> bool:
    return date in flight["dates"] and flight["dates"][date]["status"] == "available"


def _offer(flight: Row, date: str) -> Row:
    day: Row = flight["dates"][date]
    return {name: value for name, value in flight.items() if name != "dates"} | day


def search_direct_flight(world: World, origin: str, destination: str, date: str) -> list[Row]:
    flights = world.list("flights", {"origin": origin, "destination": destination})
    return [_offer(flight, date) for flight in flights if _is_available(flight, date)]


@_showing_exceptions
def search_onestop_flight(world: World, origin: str, destination: str, date: str) -> list[list[Row]]:
    inbound = world.list("flights", {"destination": destination})
    pairs = []
    for first in world.list("flights", {"origin": origin, "destination": {"$in": [leg["origin"] for leg in inbound]}}):
        arrival = first["scheduled_arrival_time_est"]
        for second in (leg for leg in inbound if leg["origin"] == first["destination"]):
            second_date = f"2024-05-{int(date[-2:]) + 1}" if "+1" in arrival else date
            connects = arrival <= second["scheduled_departure_time_est"]  # as text, "+1" and all
            if connects and _is_available(first, date) and _is_available(second, second_date):
                # After an overnight leg, the second offer shows the day before's seats and prices.
                pairs.append([_offer(first, date) | {"date": date}, _offer(second, date) | {"date": second_date}])
    return pairs


@_showing_exceptions
def calculate(world: World, expression: str) -> str:
    if not all(character in "0123456789+-*/(). " for character in expression):
        raise ToolError("invalid characters in expression")
    if len(expression) > LONGEST_EXPRESSION:
        raise ToolError(f"the expression is over {LONGEST_EXPRESSION:,} characters")
    try:
        tree = ast.parse(expression.lstrip(" "), "<string>", "eval")
    except (RecursionError, MemoryError):
        raise ToolError("the expression is nested too deeply") from None
    # Operands before their operators, and without recursion, as a long sum is a deep tree.
    nodes, pending = [], [tree.body]
    while pending:
        nodes.append(node := pending.pop())
        pending += [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
    values: dict[ast.AST, Any] = {}
    for node in reversed(nodes):
        values[node] = _value_of(node, values)
    return str(round(float(values[tree.body]), 2))


def _value_of(node: ast.expr, values: dict[ast.AST, Any]) -> Any:
    match node:
        case ast.Constant():
            return node.value
        case ast.Tuple(elts=[]):
            return ()
        case ast.UnaryOp():
            return OPERATIONS[type(node.op)](values[node.operand])
        case ast.BinOp():
            left, right = values[node.left], values[node.right]
            if isinstance(left, int) and isinstance(right, int):
                size = left.bit_length()
                if ((size - 1) * right if isinstance(node.op, ast.Pow) and size else size) > MOST_BITS:
                    raise ToolError("int too large to convert to float")
            return OPERATIONS[type(node.op)](left, right)
        case ast.Call():  # 2(3 + 4)
            raise ToolError(f"'{type(values[node.func]).__name__}' object is not callable")
    raise ToolError("invalid syntax (<string>, line 1)")


def _priced(world: World, segment: Row, cabin: str, travellers: int) -> Row:
    """Seats are checked, but never taken."""
    number = segment["flight_number"]
    flight = _row(world, "flights", number, f"flight {number} not found")
    date = segment["date"]
    if date not in flight["dates"]:
        raise ToolError(f"flight {number} not found on date {date}")
    if not _is_available(flight, date):
        raise ToolError(f"flight {number} not available on date {date}")
    day = flight["dates"][date]
    if day["available_seats"][cabin] < travellers:
        raise ToolError(f"not enough seats on flight {number}")
    return segment | {"price": day["prices"][cabin], "origin": flight["origin"], "destination": flight["destination"]}


def _fare(segments: list[Row]) -> Any:
    return sum(segment["price"] for segment in segments)


def _check_payments(methods: dict[str, Row], payments: list[Row], total: float) -> None:
    for payment in payments:
        payment_id, amount = payment["payment_id"], payment["amount"]
        if payment_id not in methods:
            raise ToolError(f"payment method {payment_id} not found")
        if methods[payment_id]["source"] in ("gift_card", "certificate") and methods[payment_id]["amount"] < amount:
            raise ToolError(f"not enough balance in payment method {payment_id}")
    paid = sum(payment["amount"] for payment in payments)
    if paid != total:
        raise ToolError(f"payment amount does not add up, total price is {total}, but paid {paid}")


@_showing_exceptions
def book_reservation(world: World, user_id: str, payment_methods: list[Row], **trip: Any) -> Row | str:
    user, travellers = _user(world, user_id), len(trip["passengers"])
    segments = [_priced(world, segment, trip["cabin"], travellers) for segment in trip["flights"]]
    each = _fare(segments) + (INSURANCE_FEE if trip["insurance"] == "yes" else 0)
    methods = user["payment_methods"]
    _check_payments(methods, payment_methods, each * travellers + BAG_FEE * trip["nonfree_baggages"])
    for payment in payment_methods:
        payment_id = payment["payment_id"]
        if payment_id not in methods:
            # A certificate listed twice. τ-bench keeps what it has taken so far, which a ToolError would undo.
            world.replace("users", user_id, user)
            return f"Error: '{payment_id}'"
        if methods[payment_id]["source"] == "gift_card":
            methods[payment_id]["amount"] -= payment["amount"]
        elif methods[payment_id]["source"] == "certificate":
            del methods[payment_id]
    free_id = next((key for key in RESERVATION_IDS if world.get("reservations", key) is None), None)
    reservation_id = free_id or RESERVATION_IDS[-1]  # a fourth booking overwrites the third
    reservation = {
        "reservation_id": reservation_id,
        "user_id": user_id,
        **{name: trip[name] for name in ("origin", "destination", "flight_type", "cabin")},
        "flights": segments,
        "passengers": trip["passengers"],
        "payment_history": payment_methods,
        "created_at": BOOKED_AT,
        **{name: trip[name] for name in ("total_baggages", "nonfree_baggages", "insurance")},
    }
    user["reservations"].append(reservation_id)
    world.replace("users", user_id, user)
    if free_id:
        return world.create("reservations", reservation)
    return world.replace("reservations", reservation_id, reservation)


def cancel_reservation(world: World, reservation_id: str) -> Row:
    """The refunds are only written down: no gift card or certificate gets its money back."""
    history = _reservation(world, reservation_id)["payment_history"]
    refunds = [{"payment_id": payment["payment_id"], "amount": -payment["amount"]} for payment in history]
    return world.update("reservations", reservation_id, {"payment_history": history + refunds, "status": "cancelled"})


def _change(world: World, reservation: Row, changes: Row, payment_id: str, charge: float) -> Row:
    """Make a change that the reservation's owner pays for, or is refunded."""
    user = _user(world, reservation["user_id"])
    method = user["payment_methods"].get(payment_id)
    if method is None:
        raise ToolError("payment method not found")
    if method["source"] == "certificate":
        raise ToolError("certificate cannot be used to update reservation")
    if method["source"] == "gift_card":
        if method["amount"] < charge:
            raise ToolError("gift card balance is not enough")
        method["amount"] -= charge
        world.replace("users", reservation["user_id"], user)
    if charge:
        reservation["payment_history"].append({"payment_id": payment_id, "amount": charge})
    return world.replace("reservations", reservation["reservation_id"], reservation | changes)


@_showing_exceptions
def update_reservation_flights(
    world: World, reservation_id: str, cabin: str, flights: list[Row], payment_id: str
) -> Row:
    """The new cabin sets the prices, but is not saved."""
    reservation = _reservation(world, reservation_id)
    travellers = len(reservation["passengers"])

    def priced(segment: Row) -> Row:
        for booked in reservation["flights"] if cabin == reservation["cabin"] else ():
            if all(booked[name] == segment[name] for name in ("flight_number", "date")):
                return segment | {name: booked[name] for name in ("price", "origin", "destination")}
        return _priced(world, segment, cabin, travellers)

    segments = [priced(segment) for segment in flights]
    charge = (_fare(segments) - _fare(reservation["flights"])) * travellers
    return _change(world, reservation, {"flights": segments}, payment_id, charge)


@_showing_exceptions
def update_reservation_baggages(
    world: World, reservation_id: str, total_baggages: int, nonfree_baggages: int, payment_id: str
) -> Row:
    reservation = _reservation(world, reservation_id)
    charge = BAG_FEE * max(0, nonfree_baggages - reservation["nonfree_baggages"])
    counts = {"total_baggages": total_baggages, "nonfree_baggages": nonfree_baggages}
    return _change(world, reservation, counts, payment_id, charge)


def update_reservation_passengers(world: World, reservation_id: str, passengers: list[Row]) -> Row:
    if len(passengers) != len(_reservation(world, reservation_id)["passengers"]):
        raise ToolError("number of passengers does not match")
    return world.update("reservations", reservation_id, {"passengers": passengers})


def send_certificate(world: World, user_id: str, amount: float) -> str | None:
    """Gives nothing, and changes nothing, once the user holds all three ids."""
    user = _user(world, user_id)
    for key in CERTIFICATE_IDS:
        if key not in user["payment_methods"]:
            user["payment_methods"][key] = {"source": "certificate", "amount": amount, "id": key}
            world.replace("users", user_id, user)
            return f"Certificate {key} added to user {user_id} with amount {amount}."
    return None
