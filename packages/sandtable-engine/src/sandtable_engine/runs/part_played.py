"""The trials of a run that were begun and have not ended, put together from the turn journal's lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sandtable_engine.markup import spoken
from sandtable_engine.models.reply_log import StoredReply
from sandtable_engine.runs.costs import UsageTotal
from sandtable_engine.runs.manifests import TrialSet
from sandtable_engine.runs.storage.turn_journal import TurnLine
from sandtable_spec.judging import evidence
from sandtable_spec.results import STOPPED, AgentEvent, Event, Restart, Trial, Usage, UserEvent

_Key = tuple[str, int]


class StartingPoint(NamedTuple):
    """What a trial is begun with: its place in the journal, and whatever it has paid for before."""

    run: str
    attempt: int
    clock: str | None = None
    replies: Sequence[StoredReply] = ()


@dataclass
class _Unfinished:
    """All that is known of one trial beyond its stored attempts."""

    earlier: Trial | None = None
    """What it came to before it was last begun."""
    lines: list[TurnLine] = field(default_factory=list)
    """Those since then."""
    replies: list[StoredReply] = field(default_factory=list)
    clock: str | None = None
    """That of the replies."""

    def so_far(self) -> Trial | None:
        if not self.lines:
            return self.earlier
        return _joined(self.earlier, _trial_of(self.lines))

    def begin_again(self) -> None:
        self.earlier = self.so_far()
        self.lines = []


class PartPlayed:
    """A run's unfinished trials: what each has said and spent, and the replies that it can go on from."""

    def __init__(self, run_id: str, stored: TrialSet) -> None:
        self._run_id = run_id
        self._stored = stored
        self._unfinished: dict[_Key, _Unfinished] = {}

    def load(self, lines: Iterable[TurnLine], saved: Iterable[Trial]) -> list[TurnLine]:
        """Take in a journal, and the part-played trials of the results beside it.

        Returns a line for each of those that the journal lacks, to be added to it.
        """
        journaled = set()
        for line in lines:
            if line.run != self._run_id or self._stored.is_graded(*line.key):
                continue
            journaled.add(line.key)
            if line.attempt >= self._attempts_stored(line.key):
                self.add(line)
            else:
                self._keep_replies(line)
        missing = []
        for trial in saved:
            key = (trial.task_id, trial.trial)
            if key not in journaled and not self._stored.is_graded(*key):
                attempt = self._attempts_stored(key)
                line = TurnLine(run=self._run_id, task=key[0], trial=key[1], attempt=attempt, carried_over=trial)
                self.add(line)
                missing.append(line)
        return missing

    def add(self, line: TurnLine) -> None:
        unfinished = self._keep_replies(line)
        if line.first:
            unfinished.begin_again()
        if line.carried_over:
            unfinished.earlier = line.carried_over
        elif line.events or line.usage or line.put_back:
            unfinished.lines.append(line)

    def _keep_replies(self, line: TurnLine) -> _Unfinished:
        unfinished = self._unfinished.get(line.key)
        if unfinished is None:
            unfinished = _Unfinished()
            self._unfinished[line.key] = unfinished
        if line.start_afresh:
            unfinished.replies = []
        elif line.replies:
            unfinished.replies += line.replies
            unfinished.clock = line.clock
        return unfinished

    def _attempts_stored(self, key: _Key) -> int:
        if packed := self._stored.get(*key):
            return len(packed.unpack().restarts) + 1
        return 0

    def begin(self, key: _Key) -> StartingPoint:
        """Note that a trial is about to be played, and say what it starts from."""
        afresh = StartingPoint(self._run_id, self._attempts_stored(key))
        unfinished = self._unfinished.get(key)
        if unfinished is None:
            return afresh
        unfinished.begin_again()
        if not unfinished.replies:
            return afresh
        return afresh._replace(clock=unfinished.clock, replies=list(unfinished.replies))

    def finish(self, trial: Trial) -> Trial:
        """The trial that has just ended, with the usage and the conversations of all that came before it."""
        key = (trial.task_id, trial.trial)
        if unfinished := self._unfinished.pop(key, None):
            trial = _joined(unfinished.earlier, trial)
            if trial.skipped:
                self._unfinished[key] = _Unfinished(replies=unfinished.replies, clock=unfinished.clock)
        if packed := self._stored.get(*key):
            skipped = packed.unpack()
            trial = trial.replace(restarts=[*skipped.restarts, _as_restart(skipped, trial), *trial.restarts])
        return trial

    def trials(self) -> list[Trial]:
        """Each unfinished trial as far as it got."""
        trials = []
        for _, unfinished in sorted(self._unfinished.items()):
            if trial := unfinished.so_far():
                trials.append(trial.replace(events=[*trial.events, *_last_words(unfinished.lines)]))
        return trials

    @property
    def has_replies(self) -> bool:
        """Whether a resume could use any reply again."""
        return any(unfinished.replies for unfinished in self._unfinished.values())


def _trial_of(lines: Sequence[TurnLine]) -> Trial:
    events = [event for line in lines for event in line.events]
    total = UsageTotal()
    for line in lines:
        if line.usage:
            side, model, tokens = line.usage
            total.add(Usage.model_validate({side: {model: tokens}, "costs": {side: {model: line.usd}}}))
    return Trial(
        task_id=lines[0].task,
        trial=lines[0].trial,
        passed=False,
        skipped=True,
        events=events,
        put_back=[line.put_back for line in lines if line.put_back],
        end_reason="error",
        error=STOPPED,
        turns=sum(isinstance(event, UserEvent) for event in events),
        clock=lines[0].clock,
        usage=total.usage(),
    )


def _last_words(lines: Sequence[TurnLine]) -> list[Event]:
    """A reply is written down before it becomes an event, so after a kill the last one is in no event."""
    if not (lines and lines[-1].replies and lines[-1].usage):
        return []
    reply = lines[-1].replies[-1].restored()
    if reply is None or not (text := spoken(reply.text)):
        return []
    side, _, _ = lines[-1].usage
    if side == "user":
        return [UserEvent(text=text)]
    return [AgentEvent(text=text)]


def _joined(earlier: Trial | None, later: Trial) -> Trial:
    """The later trial with the earlier one's usage: as its own if it went on from there, and else as a restart."""
    if earlier is None:
        return later
    if not _goes_on_from(earlier, later):
        return later.replace(restarts=[*earlier.restarts, _as_restart(earlier, later)])
    total = UsageTotal()
    total.add(earlier.usage)
    total.add(later.usage)
    return later.replace(usage=total.usage(), restarts=earlier.restarts)


def _as_restart(earlier: Trial, later: Trial) -> Restart:
    restart = Restart(error=earlier.error or "", usage=earlier.usage)
    if _goes_on_from(earlier, later):
        return restart
    return restart.replace(events=earlier.events)


def _goes_on_from(earlier: Trial, later: Trial) -> bool:
    start = evidence(earlier)
    return evidence(later)[: len(start)] == start
