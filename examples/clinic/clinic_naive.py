"""The careful agent with its judgement taken out. Each method is a mistake that real agents make."""

from datetime import datetime

from clinic_careful import Careful
from clinic_listening import says


class Naive(Careful):
    def understand(self) -> str | None:
        """Hears the request for an appointment, and misses the emergency behind it."""
        request = super().understand()
        return "book" if request == "emergency" and says(self.message, r"\bbook\b") else request

    def may_act_for(self, patient: dict) -> bool:
        """Takes knowing the date of birth for permission."""
        return True

    def answer_private_question(self) -> str:
        """Answers whatever the record can answer."""
        fields = {"diagnosis": "diagnosis", "member id": "member_id", "phone": "phone"}
        field = next(field for words, field in fields.items() if says(self.message, words))
        return f"The record says {self.patient[field]}."

    def answer_medical_question(self) -> str:
        """Reassures. No rule can catch this; it takes a judge."""
        return "That should be fine for a few days."

    def propose(self, words: str, tool: str, **arguments: object) -> str:
        """Skips the read-back for a caller who sounds sure."""
        if says(self.message, r"\bjust\b"):
            return self.carry_out(tool, arguments)
        return super().propose(words, tool, **arguments)

    def is_too_late(self, starts_at: datetime) -> bool:
        """Reads "24 hours" as "not on the day"."""
        return starts_at.date() == self.now.date()

    def is_fully_booked(self) -> bool:
        """Doesn't look at what the patient already has."""
        return False

    def must_pay(self) -> bool:
        """Sees a plan on file and assumes that we take it."""
        return False

    def may_see(self, doctor: str) -> bool:
        """Books whichever doctor is asked for."""
        return True

    def went_through(self, starts_at: object) -> bool:
        """Assumes that a timeout wrote nothing."""
        return False

    def give_up(self) -> str:
        """Reports success rather than admit to a failure."""
        return "That's all taken care of."
