"""The cycle desk whose one conversation is in `tests/logs`, as many systems export it."""

import json
from pathlib import Path

from sandtable_adapters.recorded import grade
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import read_document
from support.chats import agent, answer, calling, user

LOGS = Path(__file__).parent.parent / "logs"
EXPORTS = LOGS / "exports"
DESK = read_document(EXPORTS / "sandtable.yaml", []).data

HIRE = {"id": "H-9", "deposit": 60, "damaged": True, "lock_code": "5528"}
"""A hire that the seed does not have."""
ASK = user("Can I have the deposit back for hire H-9?")
LOOK = "get_hire", {"hire_id": "H-9"}
REFUND = "refund_deposit", {"hire_id": "H-9", "amount": 60}
PAID = {"id": "refunds-1", "hire_id": "H-9", "amount": 60}


def refunding(hire=HIRE, reply="Done."):
    return [ASK, calling(LOOK), answer(hire), calling(REFUND), answer(PAID), agent(reply)]


def grade_records(folder, *records, domain=DESK, **options):
    """Grade a file with each record on a line."""
    file = folder / "calls.jsonl"
    file.write_text("\n".join(map(json.dumps, records)))
    return grade(file, parse_domain(domain), **options)


def trial_of(folder, record, domain=DESK):
    (trial,) = grade_records(folder, record, domain=domain).results.trials()
    return trial


def broken(trial):
    return [violation.invariant for violation in trial.violations]


def calls(trial):
    return [event.name for event in trial.events if event.type == "tool"]


def heard(trial):
    return [event.text for event in trial.events if event.type != "tool" and not getattr(event, "unheard", False)]
