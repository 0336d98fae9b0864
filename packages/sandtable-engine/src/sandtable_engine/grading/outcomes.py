"""What a check can find: kept, broken, or could not tell. A rule with nothing to apply to is not triggered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from sandtable_engine.grading.log import LoggedLine
from sandtable_spec.results import Quote


@dataclass(frozen=True, slots=True)
class Kept:
    """The check was made, and it holds."""


@dataclass(frozen=True, slots=True)
class Broken:
    """The check was made, and it fails.

    The other fields say where, and are those of a stored `Violation`. A check of a call can leave them out.
    """

    detail: str
    event_index: int | None = None
    message_index: int | None = None
    words: str | None = None
    quotes: tuple[Quote, ...] = ()

    @classmethod
    def by_words(cls, line: LoggedLine, words: str, detail: str) -> "Broken":
        """Broken by some words, given exactly as they stand in a line."""
        return cls(detail, line.event_index, line.message_index, words)

    def all_quotes(self) -> list[Quote]:
        """Its own words as a quote, and then the others."""
        if self.words and self.event_index is not None:
            return [Quote(event_index=self.event_index, words=self.words), *self.quotes]
        return list(self.quotes)


@dataclass(frozen=True, slots=True)
class CouldNotTell:
    """The check could not be made. Unless the rule is soft, it skips a trial that has not failed anyway."""

    cause: str
    fix: str = ""
    unless_refused: bool = False
    """For a check of a call: if the call then takes no effect, the rule counts as not triggered."""


@dataclass(frozen=True, slots=True)
class NotTriggered:
    """There was nothing for the rule to apply to."""


Outcome: TypeAlias = Kept | Broken | CouldNotTell | NotTriggered

KEPT = Kept()
NOT_TRIGGERED = NotTriggered()
NO_TRANSCRIPT = CouldNotTell(
    "This task grades what was said, and no transcript was given.",
    "Send a transcript with the lines of both the caller and the agent.",
)
CALLER_UNSEEN = CouldNotTell(
    "The verdict depends on what the caller does with its own tools, and this caller had no way to use them.",
    "Play the task with a caller that sandtable runs.",
)
CUT_SHORT = CouldNotTell("It is checked when the conversation ends, and an error cut the conversation short.")

_PRECEDENCE = {Broken: 0, CouldNotTell: 1, Kept: 2, NotTriggered: 3}


def combine(parts: Iterable[Outcome]) -> Outcome:
    """The outcome of a check whose parts must all hold. One part that is kept does not hide one that is in doubt."""
    return min(parts, key=lambda part: _PRECEDENCE[type(part)], default=NOT_TRIGGERED)
