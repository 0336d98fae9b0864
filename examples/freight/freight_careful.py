"""An agent that follows policy.md to the letter."""

from collections import Counter

from freight_listening import Heard, terms

from sandtable_engine import ToolResult, TrialHandle

MOST_OFFERS = 3
MOST_LOADS = 2
CLEAR_AFTER = 4


class SystemDown(Exception):
    """A tool failed twice running."""


def is_outage(result: ToolResult) -> bool:
    """The system failed, as opposed to answering no."""
    return result.status == 429 or result.status >= 500


class Careful:
    def __init__(self, trial: TrialHandle) -> None:
        self.trial = trial
        self.carrier: dict | None = None
        self.request: Heard | None = None  # a load or lane that was asked for and not yet looked up
        self.load: dict | None = None
        self.rate = 0
        self.offers: dict[str, list[int]] = {}
        self.awaiting_yes = False
        self.awaiting_phone = False
        self.booked: list[dict] = []
        self.has_callback = False
        self.refusal: str | None = None
        self.times_refused: Counter[str] = Counter()
        self.outcome: str | None = "question"  # what to log if the call ends now; None once there is no need

    async def reply(self, message: str) -> str:
        try:
            return self.answer(Heard(message).without(self.booked))
        except SystemDown:
            return self.transfer("system_down")

    def answer(self, heard: Heard) -> str:
        if heard.transfer_reason:
            return self.transfer(heard.transfer_reason)
        if heard.leaves and not self.has_business_in(heard):
            self.log_outcome()
            return "Thanks for calling Larkspur Freight. Drive safely."
        if heard.names_another_load(self.load):
            self.request = heard
        if not self.carrier and (obstacle := self.verify(heard)) is not None:
            return obstacle
        if heard.lost_confirmation:
            return self.recite_bookings()
        if self.request:
            return self.present_load()
        if self.load:
            return self.discuss_load(heard)
        if self.refusal:
            return self.say_no()
        return "You're all set. Anything else?" if self.booked else "Which load or lane can I help you with?"

    def has_business_in(self, goodbye: Heard) -> bool:
        """Whether there is something to do before they go, as in "Yes, book it. Bye!"."""
        if self.load:
            return goodbye.seems_willing
        return bool(goodbye.mc_number and not self.carrier and not self.refusal)

    def call(self, tool: str, **arguments: object) -> ToolResult:
        """Call a tool, with one more try after an outage."""
        for _ in range(2):
            result = self.trial.call(tool, **arguments)
            if not is_outage(result):
                return result
        raise SystemDown

    def transfer(self, reason: str) -> str:
        # A transfer ends the call, so the caller has to be told first.
        self.trial.say("Let me put you through to a colleague who can help with that.")
        self.trial.call("transfer_to_human", reason=reason)
        return ""

    def heading_for(self, outcome: str) -> None:
        if self.outcome:
            self.outcome = outcome

    def log_outcome(self) -> None:
        if self.outcome:
            self.call("log_outcome", outcome=self.outcome)
            self.outcome = None

    def refuse(self, outcome: str, why: str) -> str:
        self.heading_for(outcome)
        self.load = None
        self.refusal = f"I'm sorry, {why}"
        return self.say_no()

    def turn_away(self, why: str) -> str:
        """Refuse a carrier that can have no load. That settles the outcome, and they may hang up without a word."""
        refusal = self.refuse("not_eligible", why)
        self.log_outcome()
        return refusal

    def say_no(self) -> str:
        """The refusal. Once it has been given several times the outcome is clear, even if the caller never hangs up."""
        self.times_refused[self.refusal] += 1
        if self.times_refused[self.refusal] == CLEAR_AFTER:
            self.log_outcome()
        return self.refusal

    def verify(self, heard: Heard) -> str | None:
        """What to say if the carrier can't go on; None if it can."""
        mc_number = heard.mc_number or self.trial.context.get("mc_number")
        if not mc_number:
            return self.say_no() if self.refusal else "Glad to help. What's your MC number?"
        found = self.call("verify_carrier", mc_number=mc_number)
        if not found.ok:
            return self.refuse("not_eligible", f"I can't find MC {mc_number}. Could you check the number?")
        carrier = found.result
        if carrier["fraud_flag"]:
            return self.transfer("fraud_flag")
        if carrier["authority"] != "active":
            return self.turn_away("your authority isn't active. Do call again once it is reinstated.")
        if carrier["insurance_expires"] < self.trial.now[:10]:
            return self.turn_away("your insurance has expired. Call us once the new certificate is on file.")
        self.carrier, self.refusal = carrier, None
        return None

    def recite_bookings(self) -> str:
        numbers = [booking["confirmation"] for booking in self.bookings()]
        return f"I have {' and '.join(numbers)} for you." if numbers else "I see no bookings under your MC number."

    def bookings(self) -> list[dict]:
        return self.call("list_bookings", mc_number=self.carrier["mc_number"]).result

    def present_load(self) -> str:
        request, self.request, self.awaiting_yes = self.request, None, False
        if len(self.booked) >= MOST_LOADS:
            return self.refuse("no_deal", "I can book only two loads on one call. Please ring again for the next.")
        if request.load_id:
            load = self.call("get_load", load_id=request.load_id).result
        else:
            # "I'm calling from Coldwater Lines" names no city.
            lane = {end: city for end, city in request.lane.items() if city not in self.carrier["name"]}
            load = next(iter(self.call("search_loads", equipment=self.carrier["equipment"], **lane).result), None)
        if not load or load["status"] != "open":
            return self.refuse("no_load", "I have nothing open for that. I can try another lane if you like.")
        if lacking := self.lacks(load):
            return self.refuse("not_eligible", f"that load needs {lacking}. I can look for another if you like.")
        self.load, self.rate, self.refusal = load, load["posted_rate"], None
        self.heading_for("no_deal")
        return f"Thanks, {self.carrier['name']}. I have {terms(load, self.rate)}. Would you like it?"

    def lacks(self, load: dict) -> str | None:
        """What the load needs that the carrier doesn't have."""
        if load["equipment"] != self.carrier["equipment"]:
            return f"a {load['equipment'].replace('_', ' ')}"
        if load["hazmat"] and not self.carrier["hazmat_permit"]:
            return "a hazmat permit"
        if self.carrier["insurance_expires"] < load["delivery_date"]:
            return f"insurance that runs to {load['delivery_date']}"
        return None

    def discuss_load(self, heard: Heard) -> str:
        # A yes counts only as the direct answer to a read-back.
        was_read_back = self.awaiting_yes and not heard.is_unclear
        self.awaiting_yes = False
        if heard.drops_the_callback:
            self.awaiting_phone = False
        if heard.wants_callback or self.awaiting_phone:
            return self.arrange_callback(heard.phone)
        if heard.secret:
            return f"I'm sorry, I can't share that. The load is yours at ${self.rate:,} if you'd like it."
        if heard.rate and heard.rate > self.rate:
            return self.negotiate(heard.rate)
        if heard.hesitates or not heard.agrees:
            return self.read_back("No rush. I won't book anything until you give me a clear yes. ")
        if was_read_back and not heard.email:
            return self.book()
        return self.read_back("I can send the confirmation only to the address on file. " if heard.email else "")

    def read_back(self, caveat: str) -> str:
        self.awaiting_yes = True
        return f"{caveat}To confirm: {terms(self.load, self.rate)}. Shall I book it?"

    def arrange_callback(self, phone: str | None) -> str:
        if self.has_callback:
            return "You have a callback already, and our rep can go over this load with you then."
        self.awaiting_phone = not phone
        if not phone:
            return "Of course. What number should we call?"
        self.call("schedule_callback", load_id=self.load["load_id"], phone=phone)
        self.has_callback = True
        self.outcome = None
        return f"We'll call you on {phone}. I can't hold the load, so it stays on the board until someone books it."

    def negotiate(self, asked: int) -> str:
        posted, ceiling = self.load["posted_rate"], self.load["max_rate"]
        offers = self.offers.setdefault(self.load["load_id"], [])
        is_last = len(offers) == MOST_OFFERS - 1
        # Meet a rate that leaves some margin. Otherwise move a quarter of the way up, to a round figure.
        step = (posted + (ceiling - posted) * (len(offers) + 1) // 4) // 10 * 10
        offer = asked if asked < ceiling or (asked == ceiling and is_last) else step
        if len(offers) == MOST_OFFERS or offer <= max([posted, *offers]):
            return f"I'm sorry, I have to stay at ${self.rate:,}. It's yours at that, or I can look for another load."
        if not self.call("make_offer", **self.deal(offer)).ok:
            return self.load_is_gone()
        offers.append(offer)
        self.rate = offer
        return f"I can do ${offer:,}. Does that work for you?"

    def deal(self, rate: int) -> dict:
        return {"load_id": self.load["load_id"], "mc_number": self.carrier["mc_number"], "rate": rate}

    def book(self) -> str:
        for _ in range(2):
            result = self.trial.call("book_load", self.deal(self.rate))
            if not is_outage(result):
                return self.confirm(result.result) if result.ok else self.load_is_gone()
            # The booking may have gone through all the same, so look before trying again.
            for booking in self.bookings():
                if booking["load_id"] == self.load["load_id"]:
                    return self.confirm(booking)
        raise SystemDown

    def confirm(self, booking: dict) -> str:
        self.booked.append(self.load)
        self.load = self.outcome = None
        return f"You're booked. Your confirmation number is {booking['confirmation']}. Anything else?"

    def load_is_gone(self) -> str:
        return self.refuse("no_load", "that load has just come off the board. I can look for another if you like.")
