"""Choosing the point in a stored run from which a new run goes on, and checking that it still fits the domain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sandtable_engine.errors import PlayError, bulleted
from sandtable_engine.models import as_chat
from sandtable_engine.no_task import NO_TASK
from sandtable_engine.players.player import AgentPlayer, CallerPlayer
from sandtable_engine.runs.fingerprints import changed_inputs, digest
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.conversation import brief_for
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.prefix import Prefix
from sandtable_spec import SandtableError
from sandtable_spec.results import AgentEvent, ReplayedFrom, Results, ToolEvent, Trial, UserEvent
from sandtable_spec.settings import setting
from sandtable_spec.text import names, plural, shorten
from sandtable_spec.trial_choice import choose_trial

# The stored lines were said under these. The policy and the tools' descriptions are the agent's, and may change.
_BEHIND_THE_STORED_LINES = ("clock", "context", "caller", "opening")
_FORBIDDING = ("not_called", "not_said")
_MOST_TURNS_LISTED = 40


@dataclass(frozen=True)
class StartFrom:
    """A turn of a stored conversation. The caller's line in it is replayed, and today's agent answers."""

    results: Results
    trial: int | None = None
    """From 1. By default, the first that failed."""
    turn: int | None = None
    """From 1. By default, the turn of the trial's first fault."""


class StoredStart:
    """The stored turns that each trial of a run begins with. Raises SandtableError if there is no such point."""

    def __init__(self, start: StartFrom, compiled: CompiledDomain, chosen: Sequence[str] | None) -> None:
        """`chosen` has the ids of the tasks that the user named, if any."""
        self._run = start.results
        self._compiled = compiled
        if self._run.domain != compiled.domain.name:
            raise SandtableError(
                f'The results for {setting("start_from")} are of "{self._run.domain}", not of "{compiled.domain.name}".'
            )
        stored = choose_trial(self._run, _one_task(start, chosen), start.trial)
        self._name = f"{stored.task_id} trial {stored.trial + 1}"
        self._check_usable(stored)
        turn = self._choose_turn(stored, start.turn)
        self.prefix = _prefix_of(stored, turn, compiled)
        self.origin = ReplayedFrom(
            run_id=self._run.run_id,
            task_id=stored.task_id,
            trial=stored.trial,
            turn=turn,
            prefix=digest(as_chat(self.prefix.history), self.prefix.line, stored.clock),
        )
        self.warnings: list[str] = []

    @property
    def description(self) -> str:
        return f'Each trial starts from {self.origin}, where the caller says: "{_excerpt(self.prefix.line)}"'

    def _check_usable(self, stored: Trial) -> None:
        if stored.task_id == NO_TASK:
            why = "it is a log with no task, so there is no caller to go on. Make a task of it first"
        elif stored.task_id not in self._compiled.tasks:
            why = "its task is gone from the domain"
        elif stored.unspoken or stored.order_inferred:
            why = "the results do not say in which turn each of its tool calls was made"
        elif not _turn_starts(stored):
            why = "its caller never spoke"
        else:
            return
        raise SandtableError(f"Cannot start from {self._name}: {why}.")

    def _choose_turn(self, stored: Trial, asked: int | None) -> int:
        starts = _turn_starts(stored)
        if asked is None:
            places = [violation.event_index for violation in stored.violations]
            places += [check.event_index for check in stored.failures]
            if known := [place for place in places if place is not None]:
                return max(_turn_at(stored, min(known)), 1)
            problem = f"{self._name} has no fault in any one turn, so choose a turn with {setting('turn')}."
        elif 1 <= asked <= len(starts):
            return asked
        else:
            problem = f"{self._name} has no turn {asked}. It has {plural(len(starts), 'turn')}."
        lines = [event.text for event in stored.events if isinstance(event, UserEvent)][:_MOST_TURNS_LISTED]
        turns = [f"turn {number}: {_excerpt(line)}" for number, line in enumerate(lines, 1)]
        raise SandtableError(f"{problem} Each begins with a line of the caller's:{bulleted(turns)}")

    def check(self, today: Results, agent: AgentPlayer, caller: CallerPlayer) -> None:
        """Replay the turns once, and raise SandtableError if today's domain or players cannot go on from them."""
        reasons = changed_inputs(self._run.tasks, today, _BEHIND_THE_STORED_LINES)
        limit = self._compiled.turn_limit(self._compiled.task(self.origin.task_id))
        if self.origin.turn > limit:
            reasons.append(f"the turn limit is now {limit}")
        if reasons:
            raise self._refusal(f"{'; '.join(reasons)}.\n  Undo that change, or play the task from its start.")
        if self.prefix.history and not agent.takes_history:
            raise self._refusal(
                f"the agent {agent.name} cannot be given a conversation's history.\n  A model, a framework's agent, "
                f"an HTTP agent or a Python agent with `load_history` can. Any agent can start at {setting('turn', 1)}."
            )
        if not caller.takes_history:
            raise self._refusal(
                f"the caller {caller.name} cannot be given a conversation's history.\n"
                "  A model, the scripted caller, a person or a Python caller with `load_history` can."
            )
        try:
            episode = self._replayed(today)
        except PlayError as error:
            raise self._refusal(f"{error}\n  Undo that change, or start no later than that turn.") from None
        self._warn_of_faults(episode.grade())
        if caller.is_script:
            try:
                caller.build(brief_for(episode, self.prefix))
            except PlayError as error:
                advice = f"Name the caller that played it ({self._run.user}), with the same script, or a model."
                raise self._refusal(f"{error}\n  {advice}") from None

    def _replayed(self, today: Results) -> Episode:
        episode = Episode(self._compiled, self.origin.task_id, self.prefix.clock)
        try:
            self.prefix.replay_on(episode)
        except PlayError:
            episode.close()
            if not (self._compiled.backend and self.prefix.runs_backend):
                raise
            if changed_inputs(self._run.tasks, today, ("toolBehaviour", "seed", "faultsAndEvents")):
                raise
            # The back end is the same, so it makes up ids or reads the time.
            self.prefix = replace(self.prefix, runs_backend=False)
            return self._replayed(today)
        return episode

    def _warn_of_faults(self, so_far: Trial) -> None:
        """Warn of what no later turn can put right."""
        calls = [event for event in so_far.events if isinstance(event, ToolEvent)]
        violations = [violation for call in calls for violation in call.violations]
        violations += [violation for violation in so_far.violations if violation.words]
        faults = [(violation.event_index, violation.invariant) for violation in violations]
        faults += [(check.event_index, check.id) for check in so_far.failures if check.kind in _FORBIDDING]
        places = [place for place, _ in faults if place is not None]
        if places:
            turn = max(_turn_at(so_far, min(places)), 1)
            broken = names(list(dict.fromkeys(name for _, name in faults)))
            self.warnings.append(
                f"The stored turns already fail {broken}, so every trial will fail whatever the agent does. "
                f"To give it a chance, start at {setting('turn', turn)}."
            )

    def _refusal(self, why: str) -> SandtableError:
        return SandtableError(f"Cannot start from turn {self.origin.turn} of {self._name}: {why}")


def _one_task(start: StartFrom, chosen: Sequence[str] | None) -> str | None:
    """The task whose conversation is meant. None leaves the choice to `choose_trial`, as `show` does."""
    stored = [task.id for task in start.results.tasks]
    if chosen is None:
        if start.trial is None and start.turn is None:
            return None
        candidates = start.results.not_passed or stored
    elif len(chosen) == 1:
        return chosen[0]
    else:
        candidates = [task_id for task_id in chosen if task_id in stored] or list(chosen)
    if len(candidates) != 1:
        raise SandtableError(
            f"{setting('start_from')} goes on from one conversation. "
            f"Choose its task with {setting('tasks')}: {names(candidates)}."
        )
    return candidates[0]


def _excerpt(line: str) -> str:
    return shorten(" ".join(line.split()), 80)


def _turn_starts(trial: Trial) -> list[int]:
    return [place for place, event in enumerate(trial.events) if isinstance(event, UserEvent)]


def _turn_at(trial: Trial, place: int) -> int:
    return sum(start <= place for start in _turn_starts(trial))


def _prefix_of(stored: Trial, turn: int, compiled: CompiledDomain) -> Prefix:
    starts = _turn_starts(stored)
    *before, line = stored.events[: starts[turn - 1] + 1]
    assert isinstance(line, UserEvent)
    events = [event for event in before if not (isinstance(event, AgentEvent) and event.scripted)]
    # Whether a line came with a hang-up is not stored. It matters only where the caller gets no further turn.
    is_last = turn == len(starts) == compiled.turn_limit(compiled.task(stored.task_id))
    hangs_up = is_last and (stored.played_to or stored.end_reason) == "user_stop"
    return Prefix(events, line.text, stored.clock, hangs_up)
