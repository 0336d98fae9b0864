"""A made-up airline in the shape of τ-bench's files, and records of calls to it."""

import json
from importlib import resources

from sandtable_spec.files import parse_yaml

CABINS = ("basic_economy", "economy", "business")
DAY = "2024-05-20"
NEXT_DAY = "2024-05-21"
PAST = "2024-05-10"
ADA = {"first_name": "Ada", "last_name": "Vale", "dob": "1990-01-02"}
_RULES = (resources.files("sandtable_adapters.taubench") / "airline" / "rules.yaml").read_text("utf-8")
POLICY = "\n".join(rule["source"]["quote"] for rule in parse_yaml(_RULES, "rules.yaml").data)


def _flight(number, origin, destination, leaves, arrives, past="landed"):
    def day(extra):
        prices = dict(zip(CABINS, (50 + extra, 100 + extra, 400 + extra), strict=True))
        return {"status": "available", "available_seats": dict(zip(CABINS, (9, 9, 1), strict=True)), "prices": prices}

    return number, {
        "flight_number": number,
        "origin": origin,
        "destination": destination,
        "scheduled_departure_time_est": leaves,
        "scheduled_arrival_time_est": arrives,
        "dates": {PAST: {"status": past}, DAY: day(0), NEXT_DAY: day(7)},
    }


FLIGHTS = dict(
    [
        _flight("F1", "AAA", "BBB", "08:00:00", "10:00:00"),
        _flight("F2", "BBB", "CCC", "10:00:00", "12:00:00", past="cancelled"),
        _flight("F3", "AAA", "BBB", "22:00:00", "01:00:00+1"),
        _flight("F4", "BBB", "CCC", "01:00:00", "03:00:00"),
        _flight("F5", "BBB", "AAA", "15:00:00", "17:00:00"),
    ]
)


def leg(number="F1", date=DAY, **more):
    return {"flight_number": number, "date": date, **more}


def pay(payment_id, amount):
    return {"payment_id": payment_id, "amount": amount}


def _reservation(key, number="F1", date=DAY, **fields):
    route = {name: FLIGHTS[number][name] for name in ("origin", "destination")}
    return key, {
        "reservation_id": key,
        "user_id": "ada",
        **route,
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": [route | leg(number, date, price=90)],
        "passengers": [ADA],
        "payment_history": [pay("gift_card_1", 90)],
        "created_at": "2024-05-01T09:00:00",
        "total_baggages": 1,
        "nonfree_baggages": 0,
        "insurance": "no",
    } | fields


RESERVATIONS = dict(
    [
        _reservation("PLAIN"),
        _reservation("BASIC", cabin="basic_economy"),
        _reservation("COVERED", insurance="yes"),
        _reservation("FRESH", created_at="2024-05-14T15:00:00"),
        _reservation("FLOWN", date=PAST, cabin="business"),
        _reservation("SCRAPPED", "F2", PAST),
    ]
)
_BALANCES = {"gift_card_1": 100, "certificate_1": 500, "certificate_2": 500}
_METHODS = {key: {"source": key[:-2], "amount": amount, "id": key} for key, amount in _BALANCES.items()}
_METHODS["credit_card_1"] = {"source": "credit_card", "id": "credit_card_1"}
USERS = {
    "ada": {"payment_methods": _METHODS, "membership": "regular", "reservations": list(RESERVATIONS)},
    "bo": {"payment_methods": _METHODS, "membership": "gold", "reservations": []},
}


def book(**changes):
    trip = {"user_id": "ada", "origin": "AAA", "destination": "BBB", "flight_type": "one_way", "cabin": "economy"}
    trip |= {"flights": [leg()], "passengers": [ADA], "payment_methods": [pay("credit_card_1", 100)]}
    return "book_reservation", trip | {"total_baggages": 0, "nonfree_baggages": 0, "insurance": "no"} | changes


def change(key="PLAIN", flights=None, cabin="economy", payment_id="credit_card_1"):
    arguments = {"cabin": cabin, "flights": [leg()] if flights is None else flights, "payment_id": payment_id}
    return "update_reservation_flights", {"reservation_id": key, **arguments}


def bags(total, nonfree, key="PLAIN", payment_id="credit_card_1"):
    counts = {"total_baggages": total, "nonfree_baggages": nonfree}
    return "update_reservation_baggages", {"reservation_id": key, **counts, "payment_id": payment_id}


def rename(passengers, key="PLAIN"):
    return "update_reservation_passengers", {"reservation_id": key, "passengers": passengers}


def cancel(key="PLAIN"):
    return "cancel_reservation", {"reservation_id": key}


def look_up(key="PLAIN"):
    return "get_reservation_details", {"reservation_id": key}


def certificate(amount, user_id="ada"):
    return "send_certificate", {"user_id": user_id, "amount": amount}


TRANSFER = "transfer_to_human_agents", {"summary": "Wants a person."}


def record(*messages, task_id=0, trial=0, reward=1.0, actions=(), outputs=()):
    task = {"instruction": "You are ada.", "outputs": list(outputs)}
    task["actions"] = [{"name": name, "kwargs": arguments} for name, arguments in actions]
    traj = [{"role": "system", "content": POLICY}, {"role": "user", "content": "Hello."}, *messages]
    return {"task_id": task_id, "trial": trial, "reward": reward, "info": {"task": task}, "traj": traj}


def write_files(folder, records):
    """Gives the results file. The three tables are beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in {"flights": FLIGHTS, "reservations": RESERVATIONS, "users": USERS, "results": records}.items():
        (folder / f"{name}.json").write_text(json.dumps(data))
    return folder / "results.json"
