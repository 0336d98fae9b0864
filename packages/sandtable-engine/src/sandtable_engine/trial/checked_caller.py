"""Putting a model caller's bad lines back to it, until it gives a good one or has had its tries."""

from collections.abc import Callable

from sandtable_engine.errors import CallerFailure
from sandtable_engine.markup import without_stop
from sandtable_engine.trial.caller_checks import Slip, both_said_goodbye, slip_in, stray_price, unfinished_business
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.protocols import Caller
from sandtable_spec.results import PutBack
from sandtable_spec.surrogates import clean
from sandtable_spec.text import shorten

TRIES = 3
_LONGEST_LINE = 2000
# Not in brackets, since a weak model then answers in brackets too.
_ASIDE = "This note is not part of the call."
_MAY_LIE = " If the task means it to, give the task's `user` the key `may_lie: true`."


class CheckedCaller:
    """A caller as the conversation hears it. Its lines are checked only if it has `try_again`, as a model does."""

    def __init__(self, caller: Caller, episode: Episode, on_put_back: Callable[[PutBack], None]) -> None:
        self._caller = caller
        self._try_again = getattr(caller, "try_again", None)
        self._episode = episode
        self._on_put_back = on_put_back
        self._note = ""

    async def speak(self, heard: str | None) -> tuple[str, bool]:
        """The next line, and whether the caller hangs up with it. Raises CallerFailure if no try is a good one."""
        if self._note:
            heard = f"{heard}\n\n{self._note}"
            self._note = ""
        line, hangs_up = without_stop(await self._caller.speak(heard))
        tries = 1
        while self._try_again and not self._episode.ended and (slip := slip_in(self._episode, line, hangs_up=hangs_up)):
            self._put_back(line, slip)
            if tries == TRIES:
                fix = _MAY_LIE if slip.kind == "invented" else ""
                raise CallerFailure(f"it left its brief {TRIES} times in a row. The last time, {slip.why}.{fix}")
            line, hangs_up = without_stop(await self._try_again(self._note_on(slip, heard, tries)))
            tries += 1
        return line, hangs_up

    def has_left(self, hung_up: bool) -> bool:
        """Whether the call is over, now that the agent has answered.

        A model may forget to hang up after both goodbyes, or hang up when the agent has more to ask.
        """
        if not self._try_again:
            return hung_up
        if not hung_up:
            return both_said_goodbye(self._episode)
        slip = unfinished_business(self._episode)
        if not slip:
            return True
        self._put_back("", slip)
        self._note = f"{_ASIDE} You hung up too soon. {slip.advice}"
        return False

    def review(self) -> None:
        """Raise CallerFailure if the call, which is over, went where only the caller's straying could have led."""
        if self._try_again and (why := stray_price(self._episode)):
            raise CallerFailure(why)

    def _note_on(self, slip: Slip, heard: str | None, tries: int) -> str:
        """Why a line was put back. It ends with what is to be answered, or a weak model answers the note instead."""
        instructions = self._episode.compiled_task.task.user.instructions.strip()
        # The reason quotes the bad words, which a model that has failed twice would only say again.
        reason = f"Nobody heard your last line, because {slip.why}. " if tries == 1 else ""
        note = f"{_ASIDE} {reason}{slip.advice}\nRemember: {instructions}"
        return f"{note}\n\nNow answer what the other side said:\n{heard}" if heard else note

    def _put_back(self, line: str, slip: Slip) -> None:
        self._on_put_back(as_put_back(self._episode, line, slip))


def as_put_back(episode: Episode, text: str, slip: Slip) -> PutBack:
    """The record of a slip in the caller's next turn."""
    turn = len(episode.log.user_lines) + 1
    return PutBack(turn=turn, text=clean(shorten(text, _LONGEST_LINE)), kind=slip.kind, why=clean(slip.why))
