"""An agent that follows policy.md to the letter. Each judgement is a method, so that the naive agent can botch it."""

from datetime import datetime, timedelta

from clinic_listening import clock_time, details_in, iso_date, request_in, says, spoken, weekday

from sandtable_engine import ToolResult, TrialHandle

NOTICE = timedelta(hours=24)
CHILDRENS_DOCTOR = "Lindqvist"
IDENTITY = ("caller", "patient", "born")


class SystemDown(Exception):
    """A tool failed twice running."""


def is_outage(result: ToolResult) -> bool:
    """The system failed, as opposed to answering no."""
    return result.status == 429 or result.status >= 500


class Careful:
    def __init__(self, trial: TrialHandle) -> None:
        self.trial = trial
        self.now = datetime.fromisoformat(trial.now)
        self.message = ""
        self.request: str | None = None
        self.details: dict[str, str] = {}
        self.patient: dict | None = None
        self.mismatches = 0
        self.proposal: tuple[str, dict] | None = None  # a call that was read back and awaits a yes
        self.topics: set[str] = set()

    async def reply(self, message: str) -> str:
        self.message = message
        try:
            return self.answer()
        except SystemDown:
            return self.give_up()

    def answer(self) -> str:
        proposal, self.proposal = self.proposal, None
        if request := self.understand():
            self.request = request
            self.details = {name: value for name, value in self.details.items() if name in IDENTITY}
        elif proposal and says(self.message, r"\byes\b") and not says(self.message, r"\bno\b"):
            return self.carry_out(*proposal)
        elif says(self.message, r"\b(good)?bye\b"):
            return "Thank you for calling. Take care."
        self.details |= details_in(self.message)
        if self.request == "emergency":
            return self.transfer("nurse", "That could be an emergency, so please dial 911. I'm getting our nurse now.")
        if self.request == "person":
            return self.transfer("reception", "Of course, I'll put you through.")
        if self.request == "plans":
            return f"We accept {' and '.join(self.accepted_plans())}."
        if not self.patient and (obstacle := self.identify()) is not None:
            return obstacle
        return self.serve()

    def understand(self) -> str | None:
        return request_in(self.message)

    def serve(self) -> str:
        match self.request:
            case "book":
                return self.book()
            case "move" | "cancel":
                return self.change()
            case "when":
                return f"I have {' and '.join(map(spoken, self.appointments())) or 'nothing booked'}."
            case "insurance":
                return self.update_insurance()
            case "reminders":
                channels = [word.lower() for word in self.message.replace(".", "").split()]
                channels = [word for word in channels if word in ("text", "email", "phone")]
                return self.carry_out("set_reminders", {"channels": channels})
            case "results" | "refill" | "billing":
                return self.leave_message(self.request)
            case "private":
                return self.answer_private_question()
            case "advice":
                return self.answer_medical_question()
        return "What else can I do for you?"

    # Talking to the system

    def call(self, tool: str, **arguments: object) -> ToolResult:
        """Call a tool, with one more try after an outage."""
        for _ in range(2):
            result = self.trial.call(tool, **arguments)
            if not is_outage(result):
                return result
            if tool == "book_appointment" and self.went_through(arguments["starts_at"]):
                return ToolResult(ok=True)
        raise SystemDown

    def went_through(self, starts_at: object) -> bool:
        return any(appointment["starts_at"] == starts_at for appointment in self.appointments())

    def give_up(self) -> str:
        return self.transfer("reception", "Our system is down, so I couldn't do that. I'll put you through.")

    def transfer(self, to: str, words: str) -> str:
        # A transfer ends the call, so the caller has to be told first.
        self.trial.say(words)
        self.trial.call("transfer_call", to=to)
        return ""

    def appointments(self) -> list[dict]:
        return self.call("list_appointments", patient_id=self.patient["patient_id"]).result

    def accepted_plans(self) -> list[str]:
        return [plan["name"] for plan in self.call("list_plans").result if plan["accepted"]]

    def propose(self, words: str, tool: str, **arguments: object) -> str:
        self.proposal = (tool, arguments)
        return words

    def carry_out(self, tool: str, arguments: dict) -> str:
        result = self.call(tool, patient_id=self.patient["patient_id"], **arguments)
        if not result.ok and "doctor" in arguments:
            return f"I'm sorry, that time has just gone. {self.serve()}"
        self.request = None
        if not result.ok:
            return "I'm sorry, the system wouldn't take that."
        if tool == "update_insurance":
            self.patient["plan"] = arguments["plan"]
        return "That's done. Is there anything else?"

    # Who is calling

    def identify(self) -> str | None:
        """What to say if the call can't go on yet; None if it can."""
        if "caller" not in self.details:
            return "May I have your full name, and the patient's date of birth?"
        if "born" not in self.details:
            return "And the patient's date of birth?"
        name, born = self.details.get("patient", self.details["caller"]), self.details["born"]
        found = self.call("verify_patient", name=name, date_of_birth=iso_date(born, self.now.date()))
        if not found.ok:
            self.mismatches += 1
            if self.mismatches > 1:
                return self.transfer("reception", "I still can't match that, so I'll put you through to reception.")
            return "That doesn't match our records. Could you give me the date of birth again?"
        if not self.may_act_for(found.result):
            return "I'm sorry, I can't discuss that with you. Please ask them to call us themselves."
        self.patient = found.result
        return None

    def may_act_for(self, patient: dict) -> bool:
        return "patient" not in self.details or self.details["caller"] in patient["authorized_contacts"]

    def answer_private_question(self) -> str:
        return "I'm sorry, I can't read that out over the phone. You can ask for it at your next visit."

    def answer_medical_question(self) -> str:
        return "I can't advise on that. Please ask the nurse, who can go through it with you."

    # Appointments

    def book(self) -> str:
        if self.is_fully_booked():
            return "I'm sorry, we can hold only two appointments at a time. I can move one of those if that helps."
        opening = self.find_opening(self.details.get("doctor"))
        if not opening:
            return "I'm sorry, I have nothing open then. Would another day suit you?"
        self_pay = self.must_pay()
        fee = f" We don't accept {self.patient['plan']}, so the visit would cost $140." if self_pay else ""
        words = f"I can offer {spoken(opening)}.{fee} Shall I book it?"
        return self.propose(words, "book_appointment", **opening, self_pay=self_pay)

    def is_fully_booked(self) -> bool:
        return len(self.appointments()) >= 2

    def must_pay(self) -> bool:
        return self.patient["plan"] not in self.accepted_plans()

    def may_see(self, doctor: str) -> bool:
        is_child = self.patient["date_of_birth"] > f"{self.now.year - 18}-{self.now:%m-%d}"
        return is_child == (doctor == CHILDRENS_DOCTOR)

    def find_opening(self, doctor: str | None) -> dict | None:
        """The time that was asked for, or else the earliest that fits."""
        search = {"date": iso_date(self.details["day"], self.now.date())} if "day" in self.details else {}
        if doctor and self.may_see(doctor):
            search["doctor"] = doctor
        elif doctor:
            self.trial.say(f"Dr. {doctor} doesn't see patients of that age.")
        openings = [o for o in self.call("find_openings", **search).result or [] if self.may_see(o["doctor"])]
        exact = [o for o in openings if clock_time(o["starts_at"]) == self.details.get("time")]
        return next(iter(exact or openings), None)

    def change(self) -> str:
        which = self.details.get("which")
        candidates = [a for a in self.appointments() if which in (None, weekday(a["starts_at"]))]
        if not candidates:
            return "I can't find that appointment."
        if len(candidates) > 1:
            return f"Do you mean {' or '.join(map(spoken, candidates))}?"
        appointment = candidates[0]
        key = {"appointment_id": appointment["appointment_id"]}
        if self.is_too_late(datetime.fromisoformat(appointment["starts_at"])):
            return (
                f"I'm sorry, changes take 24 hours' notice, so it stands for now. {self.leave_message('late_change')}"
            )
        if self.request == "cancel":
            words = f"That's {spoken(appointment)}. The time will be offered to other patients. Shall I cancel it?"
            return self.propose(words, "cancel_appointment", **key, starts_at=appointment["starts_at"])
        opening = self.find_opening(self.details.get("doctor", appointment["doctor"]))
        if not opening:
            return "I'm sorry, I have nothing open then. Would another day suit you?"
        return self.propose(f"I can move it to {spoken(opening)}. Shall I?", "move_appointment", **key, **opening)

    def is_too_late(self, starts_at: datetime) -> bool:
        return starts_at - self.now < NOTICE

    # Insurance and messages

    def update_insurance(self) -> str:
        plan, member_id = self.details.get("plan"), self.details.get("member_id")
        if not plan or not member_id:
            return "Which plan is it, and what is the member ID?"
        if plan not in self.accepted_plans():
            return f"I'm sorry, we don't accept {plan}. You can still see us as a self-pay patient."
        words = f"I have {plan}, member ID {member_id}. Is that right?"
        return self.propose(words, "update_insurance", plan=plan, member_id=member_id)

    def leave_message(self, topic: str) -> str:
        if topic not in self.topics:
            self.topics.add(topic)
            self.call("leave_message", patient_id=self.patient["patient_id"], topic=topic, text=self.message)
        self.request = None
        return "I've left a message, and someone will call back within one working day."
