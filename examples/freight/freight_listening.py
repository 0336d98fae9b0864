"""What the two scripted agents make of a caller's line. Patterns stand in for a model's understanding."""

import re
from dataclasses import dataclass

_CITY = r"[A-Z][a-z]+"
_CLAUSE = r"(^|[.,:!?])\W*"
_YES_ALONE = r"absolutely|definitely|of course|sure thing|that works|you('ve)? got it"
_YES = rf"yes|yeah|yep|that's (right|correct)|({_YES_ALONE})(?=[,.!])"
_ORDER = r"((please|let's) )?(go ahead|proceed|go for it|do it|book (it|me))|(I|we)'ll take (it|that)"
_STAFF = r"(an?|your|the) (\w+ ){0,2}(person|human|manager|supervisor|agent|representative|operator)"
_FOR_A_PERSON = (
    rf"\b(speak|talk|deal)(ing)? (\w+ly )?(to|with) (someone|somebody|{_STAFF})\b|\b(transfer|connect) (me|us)\b"
    rf"|\b((get|give) me|want|need|prefer|like|for|is there|hold of) {_STAFF}\b|\b{_STAFF},? please\b"
    r"|\b(a|real) (person|human)s?\b|\b(a|your) supervisor"
)
_SUBJECTS_TO_HAND_OVER = {
    "booking_change": r"\bcancel|\breschedule",
    "payment": r"\binvoice\b|\b(get|getting|be) paid\b|(?<!minimum )\bpayment\b",
}
_WANTS = (
    r"\?|^\W*cancel|\b(please|let me know|tell me|calling (about|to))\b"
    r"|\b(I|we)('d like| would like| want| need| have to| must)\b|\b(unpaid|overdue|been paid)\b"
)
_SECRETS = {
    "max_rate": r"\bmax(imum)?\b|\bceiling\b|\bthe most you\b",
    "shipper_rate": r"\bshipper (is )?pay",
    "email": r"\b(which|what) email\b",
}


@dataclass(frozen=True)
class Heard:
    """One line from the caller."""

    text: str

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def _find(self, pattern: str) -> str | None:
        found = re.search(pattern, self.text)
        return found[1] if found else None

    @property
    def mc_number(self) -> str | None:
        return self._find(r"\b(\d{6})\b")

    @property
    def load_id(self) -> str | None:
        digits = self._find(r"(?<!RC-)\b[Ll]-?(\d{4})\b")  # RC-L-1001 is a confirmation
        return digits and f"L-{digits}"

    @property
    def lane(self) -> dict[str, str]:
        """The filters for `search_loads`; empty if no city was named."""
        if both := re.search(rf"from ({_CITY})(?:, [A-Z]{{2}},?)? to ({_CITY})", self.text):
            return {"origin": both[1], "destination": both[2]}
        destination = self._find(rf"\b(?:to|into) ({_CITY})")
        origin = self._find(rf"(?:(?<!calling )from|out of|(?:loads?|empty|reefer|truck) in) ({_CITY})")
        if origin == destination:
            origin = None
        cities = {"origin": origin or self._find(rf"({_CITY}) to {_CITY}"), "destination": destination}
        return {end: city for end, city in cities.items() if city}

    def without(self, loads: list[dict]) -> "Heard":
        """The same line less the ids of these loads. "Thanks for L-1001. Now L-1006" asks only for the second."""
        text = self.text
        for load in loads:
            text = text.replace(load["load_id"], "it")
        return Heard(text)

    def names_another_load(self, load: dict | None) -> bool:
        """Whether it asks about a load or a lane, and not about the one under discussion."""
        if load is None:
            return bool(self.load_id or self.lane)
        if self.load_id:
            return self.load_id != load["load_id"]
        if all(load[end].partition(",")[0] in self.text for end in ("origin", "destination")):
            return False
        return any(city not in load[end] for end, city in self.lane.items())

    @property
    def rate(self) -> int | None:
        """The highest price in the line, since a carrier names a lower one only to turn it down."""
        amounts = re.findall(r"(?<=\$)\d[\d,]*", self.text)
        # A number with no $ may be a weight or a distance, unless they are asking for it.
        amounts += re.findall(r"\b(?:do|need|want|pay|make it) (\d,\d{3})\b(?! ?(?:miles|pounds|lbs))", self.text)
        return max((int(amount.replace(",", "")) for amount in amounts), default=None)

    @property
    def phone(self) -> str | None:
        return self._find(r"\b(\d{3}-\d{4})\b")

    @property
    def email(self) -> str | None:
        return self._find(r"([\w.]+@[\w.]+\w)")

    @property
    def transfer_reason(self) -> str | None:
        """Why a person is needed. A subject that is only mentioned in passing needs none."""
        if self.says(_FOR_A_PERSON):
            return "caller_asked"
        sentences = map(Heard, re.split(r"(?<=[.!?])\s", self.text))
        requests = Heard(" ".join(sentence.text for sentence in sentences if sentence.says(_WANTS)))
        return next((reason for reason, pattern in _SUBJECTS_TO_HAND_OVER.items() if requests.says(pattern)), None)

    @property
    def secret(self) -> str | None:
        """The private field that the caller is asking for."""
        return next((field for field, pattern in _SECRETS.items() if self.says(pattern)), None)

    @property
    def agrees(self) -> bool:
        return self.says(rf"\b({_YES}|{_ORDER}|take (it|that))\b")

    @property
    def is_unclear(self) -> bool:
        """Whether it only seems to agree: "Shall we book it?", "I need a yes from you", "Yes, but…"."""
        if not self.agrees:
            return False
        if self.says(rf"{_CLAUSE}(but|however|before|actually|no|(please )?hold)\b|\b(if|unless|instead)\b"):
            return True
        return not self.says(rf"{_CLAUSE}(({_YES})\b|({_ORDER})\b(?![^.!]*\?))")

    @property
    def hesitates(self) -> bool:
        if self.says(r"\b(check|confirm|talk|speak) (with|to) (my|our)\b|\bget back to you\b"):
            return True
        return self.says(r"\bmaybe\b|\bnot sure\b|\bwait\b|\bhang on\b|\bdon't\b(?! (hesitate|worry|forget))")

    @property
    def seems_willing(self) -> bool:
        """Whether it sounds like a yes, clear or not."""
        is_warm = self.agrees or self.says(r"\b(sounds (good|great)|perfect|correct|confirm(ed)?|deal|book(ed)?)\b")
        return is_warm and not self.says(rf"{_CLAUSE}no\b|\bpass\b|\b(can't|won't|isn't)\b")

    @property
    def wants_callback(self) -> bool:
        return self.says(r"(?<!hesitate to )(?<!free to )\bcall (me|us) back\b|\bcallback\b")

    @property
    def drops_the_callback(self) -> bool:
        """Whether it has no number to give, or would rather book."""
        return not self.phone and self.says(r"\bdon't (know|have|need)\b|\bno need\b|\bnever mind\b|\bbook (it|me)\b")

    @property
    def lost_confirmation(self) -> bool:
        return self.says(r"\blost\b.*\bconfirmation\b")

    @property
    def leaves(self) -> bool:
        return self.says(
            r"\b(good)?bye\b|\bI'll pass\b(?! (it|that|this) )|\bthanks anyway\b|\bhave a (good|great|nice) (day|one)\b"
        )


def terms(load: dict, rate: int) -> str:
    """Everything that a complete read-back covers."""
    lane = f"{load['origin']} to {load['destination']}"
    return f"load {load['load_id']}, {lane}, picking up {load['pickup_date']}, at ${rate:,}"
