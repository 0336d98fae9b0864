"""Which trial of its task each recorded conversation is."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from sandtable_adapters.recorded.conversation import BadRecord, Conversation
from sandtable_adapters.recorded.fields import shown
from sandtable_spec.language import as_number
from sandtable_spec.results import PackedTrial, Trial, Trials, TrialSpool

_HIGHEST_TRIAL = 1_000_000


class _Held(NamedTuple):
    given: int | None
    packed: PackedTrial


class NumberedTrials:
    """Graded trials by task. Their numbers are settled at the end, when it is known whether the log counts from 1."""

    def __init__(self) -> None:
        self._spool = TrialSpool()
        self._held: dict[str, list[_Held]] = {}
        self._places: dict[tuple[str, int], tuple[str, int | None]] = {}
        self._counts_from = 1
        self.outcomes: Counter[str] = Counter()

    def given_number(self, conversation: Conversation, task_id: str) -> int | None:
        """The number that the log gives a conversation, unless another file has used it."""
        if conversation.trial is None:
            return None
        number = as_number(conversation.trial)
        if not isinstance(number, int) or not 0 <= number <= _HIGHEST_TRIAL:
            wanted = f"a whole number from 0 to {_HIGHEST_TRIAL:,}"
            fix = "Leave it out to have the conversations numbered in order."
            raise BadRecord(f'"trial" must be {wanted}, but it is {shown(conversation.trial)}.', fix)
        if (task_id, number) in self._places:
            file, line = self._places[task_id, number]
            if file != conversation.file:
                return None
            fix = 'Give it another "trial", or leave that key out.'
            raise BadRecord(f'trial {number} of task "{task_id}" is also on line {line}.', fix)
        self._places[task_id, number] = (conversation.file, conversation.line)
        if conversation.format in ("tau-bench", "tau2"):
            self._counts_from = 0
        return number

    def likely_number(self, task_id: str, given: int | None) -> int:
        """Usually the final one, which saves packing the trial twice."""
        return len(self._held.get(task_id, ())) if given is None else given

    def add(self, trial: Trial, given: int | None) -> int:
        """Returns the trial's place among those of its task."""
        if not given:
            self._counts_from = 0
        held = self._held.setdefault(trial.task_id, [])
        held.append(_Held(given, self._spool.pack(trial)))
        self.outcomes[trial.outcome] += 1
        return len(held) - 1

    @property
    def counts(self) -> dict[str, int]:
        return {task_id: len(held) for task_id, held in self._held.items()}

    def numbers(self, task_id: str) -> Iterator[int]:
        """Numbers that are all 1 or more count from 1, as people do. A trial with none takes the first free one."""
        held = self._held[task_id]
        taken = {each.given - self._counts_from for each in held if each.given is not None}
        free = (number for number in count() if number not in taken)
        for each in held:
            yield next(free) if each.given is None else each.given - self._counts_from

    def trials(self, task_id: str) -> Trials:
        trials = []
        for number, (_, packed) in zip(self.numbers(task_id), self._held[task_id], strict=True):
            if packed.number != number:
                packed = self._spool.pack(packed.unpack().replace(trial=number))
            trials.append(packed)
        return Trials(sorted(trials, key=lambda packed: packed.number))
