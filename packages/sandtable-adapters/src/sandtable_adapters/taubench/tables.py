"""τ-bench's three tables, and a fourth that the rules need."""

from pathlib import Path
from typing import Any

from sandtable_spec import InputError, Problem, SandtableError
from sandtable_spec.files import read_json
from sandtable_spec.settings import setting

Rows = dict[str, dict[str, Any]]

_FIELDS = {
    "flights": ("origin", "destination", "scheduled_departure_time_est", "scheduled_arrival_time_est", "dates"),
    "reservations": ("reservation_id", "user_id", "cabin", "flights", "passengers", "payment_history", "created_at"),
    "users": ("payment_methods", "membership", "reservations"),
}
_WHERE_FROM = "τ-bench keeps them in tau_bench/envs/airline/data."


def read_tables(folder: Path) -> dict[str, Rows]:
    """The airline's tables by name, with `trip_status` worked out from them."""
    files = {name: _file_of(folder, name) for name in _FIELDS}
    tables = {name: _read_rows(file, name) for name, file in files.items()}
    statuses = {}
    for key, reservation in tables["reservations"].items():
        try:
            statuses[key] = _trip_status(reservation, tables["flights"])
        except (KeyError, TypeError):
            message = f"reservation {key} has a segment that is not in {files['flights'].name}."
            fix = "Take all three tables from one commit of τ-bench."
            raise InputError([Problem(str(files["reservations"]), None, message, fix)]) from None
    return tables | {"trip_status": statuses}


def _file_of(folder: Path, name: str) -> Path:
    for file in (folder / f"{name}.json", folder / f"{name}.json.gz"):
        if file.is_file():
            return file
    raise SandtableError(
        f"There is no {name}.json or {name}.json.gz in {folder}.\n"
        f"  Give {setting('data')} the folder with the airline's flights, reservations and users. {_WHERE_FROM}"
    )


def _read_rows(file: Path, name: str) -> Rows:
    rows = read_json(file)
    if not isinstance(rows, dict):
        raise InputError([Problem(str(file), None, f"this is not an object of {name} by id.", _WHERE_FROM)])
    for key, row in rows.items():
        if lacking := [field for field in _FIELDS[name] if not isinstance(row, dict) or field not in row]:
            message = f'these are not the airline\'s {name}: "{key}" has no "{lacking[0]}".'
            raise InputError([Problem(str(file), None, message, _WHERE_FROM)])
    return rows


def _trip_status(reservation: dict[str, Any], flights: Rows) -> dict[str, bool]:
    """What has become of a trip's segments. A rule's expression has no loops, so it cannot look them up itself."""
    statuses = {flights[leg["flight_number"]]["dates"][leg["date"]]["status"] for leg in reservation["flights"]}
    return {"flown": not statuses.isdisjoint(("flying", "landed")), "cancelled_by_airline": "cancelled" in statuses}
