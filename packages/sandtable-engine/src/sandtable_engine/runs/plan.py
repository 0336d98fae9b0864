"""What a run will play, settled before anything is spent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sandtable_engine.players.player import AgentPlayer, CallerPlayer
from sandtable_engine.redaction import redact
from sandtable_engine.runs.comparing import compare
from sandtable_engine.runs.fingerprints import changed_inputs, digest
from sandtable_engine.runs.manifest import manifest
from sandtable_engine.runs.scores import UNTAGGED
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.files import did_you_mean
from sandtable_spec.limits import MAX_TRIALS
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import Floor, Results, Setup, Shard, Side, Tokens
from sandtable_spec.text import shorten

# Their values are hashes, which would tell a reader nothing.
_HASHED = ("the agent's file", "the agent's references")
_ROLES: dict[Side, str] = {"agent": "agent", "user": "caller"}


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    k: int = 1
    """Trials of each task."""
    tasks: Sequence[str] | None = None
    tags: Sequence[str] | None = None
    concurrency: int = 4
    max_turns: int | None = None
    max_tool_rounds: int = 16
    prices: Prices = field(default_factory=dict)
    max_cost: float | None = None
    """USD, past which no trial starts."""
    floors: Mapping[str, float] = field(default_factory=dict)
    """The least pass^k for each of some tags, from 0 to 1."""
    baseline: Results | None = None
    """An earlier run to compare with."""
    shard: tuple[int, int] | None = None
    """(i, n): play the i-th of n parts, counted from 1."""

    def __post_init__(self) -> None:
        for name in ("k", "concurrency", "max_turns", "max_tool_rounds"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise SandtableError(f"{name} must be 1 or more, not {value}.")
        for name in ("tasks", "tags"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise SandtableError(f"There is no shard {self.shard[0]} of {self.shard[1]}. Count from 1/n to n/n.")


class TrialKey(NamedTuple):
    task_id: str
    number: int


class Plan:
    """Making one needs no credentials and writes nothing."""

    def __init__(self, domain: Domain, agent: AgentPlayer, caller: CallerPlayer, settings: RunConfig) -> None:
        self.agent, self.caller, self.settings = agent, caller, settings
        self.compiled = CompiledDomain(domain, max_turns=settings.max_turns, own_prompt=agent.system_prompt)
        self.tasks = self.compiled.select(settings.tasks, settings.tags)
        tags = dict.fromkeys(tag for task in self.tasks for tag in task.tags or [UNTAGGED])
        for tag in settings.floors.keys() - tags:
            raise SandtableError(f'No task in this run has the tag "{tag}" of its floor. {did_you_mean(tag, tags)}')
        if (total := len(self.tasks) * settings.k) > MAX_TRIALS:
            raise SandtableError(f"That is {total:,} trials, and a run may have {MAX_TRIALS:,}. Lower -k.")
        # Consecutive blocks, so that a shard mostly holds whole tasks and has scores of its own.
        number, shards = settings.shard or (1, 1)
        places = range(total * (number - 1) // shards, total * number // shards)
        self.trial_keys = [TrialKey(self.tasks[place // settings.k].id, place % settings.k) for place in places]
        if settings.baseline and self.trial_keys:
            compare(settings.baseline, self.manifest)  # raises now, not after paying, if they have nothing in common
        for task in self.tasks if agent.system_prompt else ():
            self.compiled.task_at(task.id).agent_prompt(template=agent.system_prompt)
        unpriced = [
            model for model in (*agent.models, *caller.models) if cost(Tokens(), model, settings.prices) is None
        ]
        if settings.max_cost is not None and unpriced:
            raise SandtableError(
                f"--max-cost needs a price for {unpriced[0]}, and there is none. Give one with --prices."
            )

    @cached_property
    def manifest(self) -> Results:
        agent, caller, settings = self.agent, self.caller, self.settings
        whole = manifest(
            self.compiled,
            self.tasks,
            agent=agent.name,
            user=caller.name,
            k=settings.k,
            without_policy=agent.without_policy,
        )
        grading = digest({task.id: task.grading for task in whole.tasks})
        # The reference agent is its tasks' references, as a Python agent is its file.
        plays = {"references": digest([task.reference for task in self.tasks])} if agent.name == "reference" else {}
        setup = Setup(
            max_turns=settings.max_turns,
            max_tool_rounds=settings.max_tool_rounds,
            system_prompt=agent.system_prompt,
            players={"agent": {**agent.identity, **plays}, "user": dict(caller.identity)},
            shard=settings.shard and Shard(number=settings.shard[0], of=settings.shard[1], grading=grading),
        )
        played = {trial_key.task_id for trial_key in self.trial_keys}
        return whole.replace(
            setup=setup,
            unplayed=len(self.trial_keys),
            floors=[
                Floor(tag=tag, floor=least, pass_hat_k=None, passed=False) for tag, least in settings.floors.items()
            ],
            tasks=[task for task in whole.tasks if task.id in played],
        )

    @property
    def concurrency(self) -> int:
        return 1 if self.agent.one_at_a_time or self.caller.one_at_a_time else self.settings.concurrency

    @property
    def secrets(self) -> list[str]:
        return [*self.agent.secrets, *self.caller.secrets]

    async def check(self) -> None:
        """Raise SandtableError, naming the role, if either side cannot start. Spends nothing."""
        sides: dict[str, AgentPlayer | CallerPlayer] = {"agent": self.agent, "caller": self.caller}
        for role, player in sides.items():
            try:
                await player.check()
            except SandtableError as error:
                other_way = "\n  Or rehearse with no model: --user scripted" if role == "caller" else ""
                message = f"The {role} ({player.name}) cannot start: {error}{other_way}"
                raise SandtableError(redact(message, self.secrets)) from None

    async def close(self) -> None:
        try:
            await self.agent.close()
        finally:
            await self.caller.close()


def setup_differences(stored: Results, planned: Results) -> list[str]:
    """Why two runs are not the same rehearsal, whatever their tasks, k and grading."""
    pairs: list[tuple[str, object, object]] = [
        ("the domain", stored.domain, planned.domain),
        ("the agent", stored.agent, planned.agent),
        ("the caller", stored.user, planned.user),
        ("--max-tool-rounds", stored.setup.max_tool_rounds, planned.setup.max_tool_rounds),
    ]
    for side, role in _ROLES.items():
        then, now = (results.setup.players.get(side, {}) for results in (stored, planned))
        if getattr(stored, side) == getattr(planned, side):
            pairs += [(f"the {role}'s {name}", then.get(name), now.get(name)) for name in then | now]
    reasons = [
        f"{what} changed" if what in _HASHED else f"{what} was {then or 'not set'}, and is now {now or 'not set'}"
        for what, then, now in pairs
        if then != now
    ]
    if stored.setup.system_prompt != planned.setup.system_prompt:
        reasons.append("the agent's system prompt changed")
    return reasons


def differences(stored: Results, planned: Results) -> list[str]:
    """Why stored trials cannot stand in for planned ones. k and grading are not reasons: both can be caught up."""
    return setup_differences(stored, planned) + changed_inputs(stored.tasks, planned) + other_tasks(stored, planned)


def other_tasks(stored: Results, planned: Results) -> list[str]:
    reasons = []
    then, now = (dict.fromkeys(task.id for task in results.tasks) for results in (stored, planned))
    for label, ids in (("left out", [t for t in then if t not in now]), ("added", [t for t in now if t not in then])):
        if ids:
            reasons.append(f"the tasks differ: {shorten(', '.join(ids))} would be {label}")
    return reasons
