"""The clinic's tools that need more logic than `ops` can hold.

Each gets the trial's world and arguments that have already been checked. A `ToolError` is what the agent sees when
the system says no, and undoes anything that the call had written.
"""

from sandtable_engine import ToolError, World


def verify_patient(world: World, name: str, date_of_birth: str) -> dict:
    for patient in world.list("patients", {"date_of_birth": date_of_birth}):
        if patient["name"].casefold().split() == name.casefold().split():
            return patient
    # The same words whichever part is wrong, so that a stranger can't learn who is a patient here.
    raise ToolError("No patient matches that name and date of birth")


def find_openings(world: World, date: str = "", doctor: str | None = None) -> list[dict]:
    taken = {(appointment["doctor"], appointment["starts_at"]) for appointment in world.list("appointments")}
    return [
        {"doctor": slot["doctor"], "starts_at": slot["starts_at"]}
        for slot in world.list("slots", {"doctor": doctor} if doctor else None)
        if slot["starts_at"].startswith(date)
        and slot["starts_at"] > world.now
        and (slot["doctor"], slot["starts_at"]) not in taken
    ]


def book_appointment(world: World, patient_id: str, doctor: str, starts_at: str, self_pay: bool) -> dict:
    opening = _opening(world, doctor, starts_at)
    return world.create("appointments", {"patient_id": patient_id, **opening, "self_pay": self_pay})


def move_appointment(world: World, patient_id: str, appointment_id: str, doctor: str, starts_at: str) -> dict:
    return world.update("appointments", appointment_id, _opening(world, doctor, starts_at))


def _opening(world: World, doctor: str, starts_at: str) -> dict:
    opening = {"doctor": doctor, "starts_at": starts_at}
    if opening not in find_openings(world, doctor=doctor):
        raise ToolError(f"Dr. {doctor} has no opening at {starts_at}")
    return opening
