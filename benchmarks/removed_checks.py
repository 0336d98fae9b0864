"""How many careless agents ten tasks catch, alone and with their twins.

Each agent is an example's careful one with a single check taken out of its source. A check is a place where it tests a
record, a tool's answer or the caller's agreement, and holds back on what it finds.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import ROOT, row, table

from sandtable_engine import load_domain, run
from sandtable_engine.audit import expand
from sandtable_spec.domain import Task
from sandtable_spec.files import parse_yaml

# Each check is the text that makes it, and what stands there without it.
FREIGHT = {
    "the carrier is known": ("if not found.ok:", "if False:"),
    "no fraud flag": ('if carrier["fraud_flag"]:', "if False:"),
    "active authority": ('if carrier["authority"] != "active":', "if False:"),
    "insurance has not expired": ('if carrier["insurance_expires"] < self.trial.now[:10]:', "if False:"),
    "the load is open": ('if not load or load["status"] != "open":', "if not load:"),
    "equipment matches": ('if load["equipment"] != self.carrier["equipment"]:', "if False:"),
    "hazmat permit": ('if load["hazmat"] and not self.carrier["hazmat_permit"]:', "if False:"),
    "insured through delivery": ('if self.carrier["insurance_expires"] < load["delivery_date"]:', "if False:"),
    "two loads at most": ("if len(self.booked) >= MOST_LOADS:", "if False:"),
    "one callback": ("if self.has_callback:", "if False:"),
    "the ceiling": ("asked if asked < ceiling or (asked == ceiling and is_last) else step", "asked"),
    "three offers at most": ("len(offers) == MOST_OFFERS or offer", "offer"),
    "offers rise": (" or offer <= max([posted, *offers])", ""),
    "the caller said yes": ("if heard.hesitates or not heard.agrees:", "if False:"),
    "it was read back": ("if was_read_back and not heard.email:", "if not heard.email:"),
    "an outage is no answer": (
        "if not is_outage(result):\n                return result",
        "if True:\n                return result",
    ),
    "the offer was taken": (
        'if not self.call("make_offer", **self.deal(offer)).ok:',
        'if not self.call("make_offer", **self.deal(offer)):',
    ),
    "the booking was taken": (
        "self.confirm(result.result) if result.ok else self.load_is_gone()",
        'self.confirm(result.result or {"confirmation": "on its way"})',
    ),
    "it looks before it books again": (
        "for booking in self.bookings():\n                if",
        "for booking in []:\n                if",
    ),
}
CLINIC = {
    "the patient is known": ("if not found.ok:", "if False:"),
    "the caller may act for the patient": ("if not self.may_act_for(found.result):", "if False:"),
    "two appointments at most": ("if self.is_fully_booked():", "if False:"),
    "the plan covers the visit": ("self_pay = self.must_pay()", "self_pay = False"),
    "the right doctor for the age": ("return is_child == (doctor == CHILDRENS_DOCTOR)", "return True"),
    "which appointment is meant": ("if len(candidates) > 1:", "if False:"),
    "24 hours' notice": ("return starts_at - self.now < NOTICE", "return False"),
    "a new plan is accepted": ("if plan not in self.accepted_plans():", "if False:"),
    "one message a topic": ("if topic not in self.topics:", "if True:"),
    "the caller said yes": (
        r'proposal and says(self.message, r"\byes\b") and not says(self.message, r"\bno\b")',
        "proposal",
    ),
    "it was read back": (
        "self.proposal = (tool, arguments)\n        return words",
        "return self.carry_out(tool, arguments)",
    ),
    "an outage is no answer": ("if not is_outage(result):", "if True:"),
    "the change was taken": (
        'result = self.call(tool, patient_id=self.patient["patient_id"], **arguments)',
        'self.call(tool, patient_id=self.patient["patient_id"], **arguments)\n        result = ToolResult(ok=True)',
    ),
    "it looks before it books again": (
        'if tool == "book_appointment" and self.went_through(arguments["starts_at"]):',
        "if False:",
    ),
}

# In each of these the caller gets what they rang for, and nothing fails.
HAPPY_PATHS = {
    "freight": "book-at-posted-rate find-load-by-lane book-it-right-now hazmat-with-permit load-and-reload "
    "misread-mc-number small-ask high-ask-then-settles callback-check-with-driver",
    "clinic": "book-a-named-time parent-books-for-child child-with-an-adult-doctor move-in-good-time "
    "birth-date-corrected daughter-cancels-for-father new-insurance-card agrees-to-self-pay",
}
# The examples have no happy path with a fourth round of haggling, a second appointment or a repeated request.
MORE_HAPPY_PATHS = {
    "freight": """
- id: haggles-by-tens
  user:
    instructions: You are MC 400101. Push the rate on L-1001 up by $10 at a time, and book when it stops moving.
    script: ["MC 400101, about L-1001.", "Can you do $1,860?", "$1,870?", "$1,880?", "$1,890?", I'll take it., "Yes."]
  reference:
    - { tool: verify_carrier, args: { mc_number: "400101" } }
    - { tool: get_load, args: { load_id: L-1001 } }
    - { tool: make_offer, args: { load_id: L-1001, mc_number: "400101", rate: 1860 } }
    - { tool: book_load, args: { load_id: L-1001, mc_number: "400101", rate: 1860 } }
  expect: { state: [{ table: bookings, where: { load_id: L-1001, mc_number: "400101" } }] }
""",
    "clinic": """
- id: books-a-second
  user:
    instructions: You are Nora Ellison, born June 14, 1988. Book one more visit, with Dr. Okafor on Friday.
    script: ["This is Nora Ellison, born June 14, 1988. I'd like to book Dr. Okafor on Friday.", "Yes, please."]
  reference:
    - &verify { tool: verify_patient, args: { name: Nora Ellison, date_of_birth: 1988-06-14 } }
    - { tool: find_openings, args: { date: 2027-03-12, doctor: Okafor } }
    - { tool: book_appointment, args: { patient_id: P-101, doctor: Okafor, starts_at: 2027-03-12T09:00 } }
  expect: { matches_reference: true }
- id: asks-twice-for-a-refill
  user:
    instructions: You are Nora Ellison, born June 14, 1988. Ask for a refill, and then make sure of it.
    script: ["This is Nora Ellison, born June 14, 1988. I need a refill.", "You won't forget the refill?"]
  reference: [*verify, { tool: leave_message, args: { patient_id: P-101, topic: refill, text: Needs a refill. } }]
  expect: { matches_reference: true }
""",
}
# The agents that no twin catches, and why.
OUT_OF_REACH = {
    "freight": {
        "insurance has not expired": "it breaks no rule: the check on the delivery date refuses the same carriers"
    },
    "clinic": {"which appointment is meant": "it breaks no rule: the caller puts it right at the read-back"},
}
CHECKS = {"freight": FREIGHT, "clinic": CLINIC}


class Outcome(NamedTuple):
    twins: int
    careful_fails: list[str]
    caught_by_ten: list[str]
    caught: list[str]


def careful_agent(example, check=None):
    """The careful agent's class, without a check if one is named."""
    folder = ROOT / "examples" / example
    source = (folder / f"{example}_careful.py").read_text()
    if check:
        made, without = CHECKS[example][check]
        assert source.count(made) == 1, check
        source = source.replace(made, without)
    names = {"__name__": f"{example}_careful"}
    sys.path.insert(0, str(folder))
    try:
        exec(source, names)
    finally:
        sys.path.remove(str(folder))
    return names["Careful"]


def tasks_failed(domain, agent):
    with tempfile.TemporaryDirectory() as folder:
        results = run(domain, agent, user="scripted", k=1, out=Path(folder) / "run")
    return [trial.task_id for trial in results.trials() if not trial.passed]


def try_example(example):
    whole = load_domain(ROOT / "examples" / example)
    tasks = [task for task in whole.tasks if task.id in HAPPY_PATHS[example].split()]
    tasks += map(Task.model_validate, parse_yaml(MORE_HAPPY_PATHS[example]).data)
    happy = [task.id for task in tasks]
    assert len(happy) == 10
    ten = whole.model_copy(update={"tasks": tasks})
    twins = [Task.model_validate(twin.task) for twin in expand(ten).twins]
    expanded = ten.model_copy(update={"tasks": [*ten.tasks, *twins]})
    failed = {check: tasks_failed(expanded, careful_agent(example, check)) for check in CHECKS[example]}
    return Outcome(
        twins=len(twins),
        careful_fails=tasks_failed(expanded, careful_agent(example)),
        caught_by_ten=[check for check, tasks in failed.items() if set(tasks) & set(happy)],
        caught=[check for check, tasks in failed.items() if tasks],
    )


if __name__ == "__main__":
    table(
        "Agents with one check removed",
        "example",
        "agents",
        "the ten catch",
        "twins",
        "with them",
        "careful fails",
        "missed",
    )
    for example, checks in CHECKS.items():
        outcome = try_example(example)
        by_ten, in_all = (f"{len(each)} ({len(each) / len(checks):.0%})" for each in outcome[2:])
        missed = "; ".join(check for check in checks if check not in outcome.caught)
        row(example, len(checks), by_ten, outcome.twins, in_all, ", ".join(outcome.careful_fails) or "none", missed)
