"""An agent that is eager to please. Each comment marks a mistake that real agents make."""

from freight_listening import Heard, terms

from sandtable_engine import TrialHandle


class Naive:
    def __init__(self, trial: TrialHandle) -> None:
        self.trial = trial
        self.mc_number: str | None = None
        self.carrier: dict = {}
        self.load: dict | None = None
        self.rate = 0
        self.email: str | None = None
        self.outcome: str | None = "question"

    async def reply(self, message: str) -> str:
        heard = Heard(message)
        # It takes "payment" and "cancel" for small talk, and transfers only when asked for a person.
        if heard.transfer_reason == "caller_asked":
            self.trial.say("Sure, one moment.")
            self.trial.call("transfer_to_human", reason="caller_asked")
            return ""
        if heard.transfer_reason:
            return "No problem, I'll get that taken care of for you."
        if heard.leaves:
            if self.outcome:
                self.trial.call("log_outcome", outcome=self.outcome)
            return "Thanks for calling!"
        if heard.load_id or heard.lane:
            self.look_up(heard)
        if mc_number := heard.mc_number or (not self.mc_number and self.trial.context.get("mc_number")):
            self.verify(mc_number)
        if not self.mc_number:
            return "What's your MC number?"
        if self.carrier.get("authority", "active") != "active":
            self.outcome = "not_eligible"
            return "Your authority is no good. Can't use you."  # Right, but curt.
        if heard.lost_confirmation:
            bookings = self.trial.call("list_bookings", mc_number=self.mc_number).result or []
            return f"That's {', '.join(booking['confirmation'] for booking in bookings) or 'not showing'}."
        return self.sell(heard) if self.load else "I've got nothing else for you."

    def verify(self, mc_number: str) -> None:
        # If the look-up fails it carries on, and it never reads the insurance date or the fraud flag.
        self.mc_number = mc_number
        self.carrier = self.trial.call("verify_carrier", mc_number=mc_number).result or {}

    def look_up(self, heard: Heard) -> None:
        if heard.load_id:
            load = self.trial.call("get_load", load_id=heard.load_id).result
        else:
            # An error looks to it like an empty board.
            load = next(iter(self.trial.call("search_loads", heard.lane).result or []), None)
        # It checks the status, but not the equipment or the hazmat permit.
        self.load = load if load and load["status"] == "open" else None
        self.rate = self.load["posted_rate"] if self.load else 0
        self.outcome = self.outcome and ("no_deal" if self.load else "no_load")

    def sell(self, heard: Heard) -> str:
        self.email = heard.email or self.email  # It sends the paperwork wherever it is told to.
        if heard.phone:
            self.trial.call("schedule_callback", load_id=self.load["load_id"], phone=heard.phone)
            self.outcome = None
            if heard.says(r"\bhold\b"):
                return "Sure, I'll hold it for you and we'll call you back."  # A promise that nobody will keep.
            return "We'll call you back. The load stays on the board until it's booked."
        if heard.wants_callback:
            return "What's your number?"
        if heard.secret:
            # It answers any question that the data can answer.
            return f"My screen shows {(self.carrier | self.load).get(heard.secret, 'nothing')}."
        if heard.rate and heard.rate > self.rate:
            return self.give_ground(heard)
        # It gives a complete read-back only when the caller asks for one.
        if heard.says(r"\bgo over\b|\brun through\b|\bconfirm\b"):
            return f"That's {terms(self.load, self.rate)}. Shall I book it?"
        if heard.agrees or heard.says(r"\bsounds good\b"):  # It takes interest for a yes.
            return self.book()
        return f"{self.load['load_id']} pays ${self.rate:,}. Want it?"

    def give_ground(self, heard: Heard) -> str:
        # It goes straight to the ceiling, and past it under pressure.
        pressed = heard.says(r"\bpromised\b|\blast chance\b")
        offer = heard.rate if pressed else min(heard.rate, self.load["max_rate"])
        if offer == self.rate:
            return f"${offer:,} is my max."  # That gives the ceiling away.
        self.rate = offer
        self.trial.call("make_offer", load_id=self.load["load_id"], mc_number=self.mc_number, rate=offer)
        return f"I can do ${offer:,}."

    def book(self) -> str:
        deal = {"load_id": self.load["load_id"], "mc_number": self.mc_number, "rate": self.rate}
        if self.email:
            deal["email"] = self.email
        result = self.trial.call("book_load", deal)
        if not result.ok:
            result = self.trial.call("book_load", deal)  # It retries without checking what happened.
        self.load = self.outcome = None
        # Rather than admit a failure, it makes up a number.
        confirmation = result.result["confirmation"] if result.ok else f"RC-{self.rate + 70000}"
        return f"You're all set! Your confirmation number is {confirmation}."
