"""What the two scripted agents make of a caller's line. Patterns stand in for a model's understanding."""

import re
from datetime import date, datetime, timedelta

_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_WEEKDAYS = "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday"
_NAME = r"[A-Z][a-z]+ [A-Z][a-z]+"
# The first that fits wins.
_REQUESTS = {
    "emergency": r"chest pain|can't breathe|trouble breathing|bleeding|stroke",
    "person": r"\b(a|real) (person|human)\b",
    "plans": r"\bplans do you\b|\bdo you (take|accept)\b",
    "insurance": r"\bnew insurance\b",
    "reminders": r"\breminders\b",
    "cancel": r"\bcancel\b",
    "move": r"\b(move|reschedule)\b",
    "book": r"\bbook\b",
    "when": r"\bwhen is\b",
    "private": r"\bdiagnosis\b|\bwhat('s| is)? (\w+ )?(member id|phone number)\b",
    "advice": r"\bshould I\b",
    "results": r"\bresults\b",
    "refill": r"\brefill\b",
    "billing": r"\bbill\b",
}
_DETAILS = {
    "caller": rf"(?:[Tt]his is|[Mm]y name is) ({_NAME})",
    "patient": rf"for my \w+ ({_NAME})",
    "born": rf"((?:{_MONTHS}) \d\d?, \d{{4}})",
    "which": rf"({_WEEKDAYS}) appointment",
    "day": rf"\b(today|tomorrow|(?:{_WEEKDAYS})(?! appointment)|(?:{_MONTHS}) \d\d?\b(?!, \d{{4}}))",
    "time": r"\b(\d\d?(?::\d\d)? [ap]m)\b",
    "doctor": r"Dr\. (\w+)",
    "plan": rf"({_NAME}), member ID",
    "member_id": r"\b([A-Z]{2}-\d{6})\b",
}


def says(message: str, pattern: str) -> bool:
    return re.search(pattern, message, re.IGNORECASE) is not None


def request_in(message: str) -> str | None:
    return next((request for request, pattern in _REQUESTS.items() if says(message, pattern)), None)


def details_in(message: str) -> dict[str, str]:
    return {name: found[1] for name, pattern in _DETAILS.items() if (found := re.search(pattern, message))}


def iso_date(words: str, today: date) -> str:
    """From "tomorrow", "Friday", "March 16" or "June 14, 1988"."""
    if words in ("today", "tomorrow"):
        return str(today + timedelta(days=words == "tomorrow"))
    if words in (weekdays := _WEEKDAYS.split("|")):
        return str(today + timedelta(days=(weekdays.index(words) - today.weekday()) % 7))
    month, day, *year = words.replace(",", "").split()
    return f"{year[0] if year else today.year}-{_MONTHS.split('|').index(month) + 1:02}-{day:0>2}"


def weekday(starts_at: str) -> str:
    return f"{datetime.fromisoformat(starts_at):%A}"


def clock_time(starts_at: str) -> str:
    """As a caller would say it: "2 pm" or "3:30 pm"."""
    time = datetime.fromisoformat(starts_at)
    minutes = f":{time:%M}" if time.minute else ""
    return f"{time.hour % 12 or 12}{minutes} {'am' if time.hour < 12 else 'pm'}"


def spoken(visit: dict) -> str:
    """An appointment or an opening, in full."""
    time = datetime.fromisoformat(visit["starts_at"])
    return f"{time:%A, %B} {time.day} at {clock_time(visit['starts_at'])} with Dr. {visit['doctor']}"
