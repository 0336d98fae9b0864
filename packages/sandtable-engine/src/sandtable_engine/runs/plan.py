"""What a run will play, settled before anything is spent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sandtable_engine.models.pace import Concurrency, Pace, check_concurrency
from sandtable_engine.players.player import AgentPlayer, CallerPlayer
from sandtable_engine.redaction import public_url, redact
from sandtable_engine.runs.comparing import compare, why_not_comparable
from sandtable_engine.runs.fingerprints import changed_inputs, digest, handler_code
from sandtable_engine.runs.manifests import manifest
from sandtable_engine.runs.start_from import StartFrom, StoredStart
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, Task
from sandtable_spec.files import did_you_mean
from sandtable_spec.limits import MAX_TRIALS
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import UNTAGGED, Floor, Results, Setup, Shard, Side, Tokens
from sandtable_spec.settings import setting
from sandtable_spec.text import names, shorten

DEFAULT_CONCURRENCY = 4
# Each trial on a back end holds a process and database connections, which no endpoint's answers reveal.
_MOST_TRIALS_ON_A_BACKEND = 16
# Their values are hashes, which would tell a reader nothing.
_HASHES_OF_TASKS = ("the agent's references", "the caller's scripts")
_HASHED = ("the agent's file", "the caller's file", *_HASHES_OF_TASKS)
_ROLES: dict[Side, str] = {"agent": "agent", "user": "caller"}


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """The settings of a run, apart from who plays it and where it is saved."""

    k: int = 1
    """Trials of each task."""
    tasks: Sequence[str] | None = None
    tags: Sequence[str] | None = None
    failed: Results | None = None
    """Play only the tasks that did not pass in this run."""
    start_from: StartFrom | None = None
    """Play one task, with each trial going on from this turn of a stored conversation."""
    concurrency: Concurrency = DEFAULT_CONCURRENCY
    max_turns: int | None = None
    max_tool_rounds: int = 16
    prices: Prices = field(default_factory=dict)
    max_cost: float | None = None
    """Once this many USD are spent, no more trials start."""
    floors: Mapping[str, float] = field(default_factory=dict)
    """The least pass^k for each of some tags, from 0 to 1."""
    baseline: Results | None = None
    """An earlier run to compare with."""
    fail_under: float | None = None
    """The least pass^k, from 0 to 1. A run needs its gates only to know which trials to play."""
    fail_on_regression: bool = False
    fail_fast: bool = False
    """Play no more of a task that has failed, and stop once the gates' outcome is certain."""
    exact_score: bool = False
    """With `fail_fast`: go on until pass^k is exact, whatever the gates say."""
    shard: tuple[int, int] | None = None
    """(i, n): play the i-th of n parts, counted from 1."""

    def __post_init__(self) -> None:
        check_concurrency(self.concurrency)
        for name in ("k", "max_turns", "max_tool_rounds"):
            value = getattr(self, name)
            if value is not None and value < 1:
                raise SandtableError(f"{name} must be 1 or more, not {value}.")
        for name in ("tasks", "tags"):
            value = getattr(self, name)
            if isinstance(value, str):  # one name, which would otherwise be read letter by letter
                object.__setattr__(self, name, [value])
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            raise SandtableError(f"fail_under must be from 0 to 1, not {self.fail_under}.")
        if self.fail_on_regression and self.baseline is None:
            raise SandtableError(f"{setting('fail_on_regression')} needs {setting('baseline')}.")
        if self.failed and (origin := self.failed.setup.replayed_from):
            raise SandtableError(f"{setting('failed')} needs a run of whole trials, and this one starts from {origin}.")
        if self.failed and self.start_from:
            raise SandtableError(f"{setting('start_from')} plays one task, so leave out {setting('failed')}.")
        if self.shard and self.fail_fast:
            raise SandtableError(
                f"{setting('fail_fast')} does not work with {setting('shard')}, since one shard cannot tell how the "
                "whole run will end. Leave one of them out."
            )
        if self.shard:
            number, shards = self.shard
            if not 1 <= number <= shards:
                raise SandtableError(f"There is no shard {number} of {shards}. Count from 1/n to n/n.")


class TrialKey(NamedTuple):
    """The name of one trial in a run: its task, and its number from 0."""

    task_id: str
    number: int


class Plan:
    """The trials that a run will play, and who plays them.

    Making one needs no credentials and writes nothing. It raises SandtableError for whatever can be seen to be wrong
    before anything is spent.
    """

    def __init__(self, domain: Domain, agent: AgentPlayer, caller: CallerPlayer, settings: RunConfig) -> None:
        self.agent = agent
        self.caller = caller
        self.settings = settings
        self._warnings: Sequence[str] | None = None
        self.compiled = CompiledDomain(domain, max_turns=settings.max_turns, own_prompt=agent.system_prompt)
        self.tasks = self.compiled.select(settings.tasks, settings.tags)
        if settings.failed:
            self.tasks = self._not_passed_in(settings.failed)
        self.start: StoredStart | None = None
        if settings.start_from:
            chosen = [task.id for task in self.tasks] if settings.tasks or settings.tags else None
            self.start = StoredStart(settings.start_from, self.compiled, chosen)
            self.tasks = self.compiled.select([self.start.origin.task_id], None)
        self._check_floors()
        self.trial_keys = self._list_trials()
        if self.start and self.trial_keys:
            self.start.check(self.manifest, agent, caller)
        if settings.baseline and self.trial_keys:
            compare(settings.baseline, self.manifest)  # raises if they have nothing in common
        if agent.system_prompt:
            for task in self.tasks:
                self.compiled.task_at(task.id).agent_prompt(template=agent.system_prompt)  # raises if it does not fit
        if settings.max_cost is not None:
            self._check_prices()

    def _not_passed_in(self, run: Results) -> list[Task]:
        domain = self.compiled.domain.name
        if run.domain != domain:
            raise SandtableError(f'The results for {setting("failed")} are of "{run.domain}", not of "{domain}".')
        not_passed = run.not_passed
        if not not_passed:
            raise SandtableError(f"No task is left to run: every task passed in the results for {setting('failed')}.")
        wanted = set(not_passed)
        if tasks := [task for task in self.tasks if task.id in wanted]:
            return tasks
        raise SandtableError(
            f"No task is left to run: those that did not pass ({names(not_passed)}) are gone or were not chosen."
        )

    def _check_floors(self) -> None:
        tags = dict.fromkeys(tag for task in self.tasks for tag in task.tags or [UNTAGGED])
        for tag in self.settings.floors:
            if tag not in tags:
                raise SandtableError(f'No task in this run has the tag "{tag}" of its floor. {did_you_mean(tag, tags)}')

    def _list_trials(self) -> list[TrialKey]:
        k = self.settings.k
        total = len(self.tasks) * k
        if total > MAX_TRIALS:
            raise SandtableError(f"That is {total:,} trials, and a run may have {MAX_TRIALS:,}. Lower {setting('k')}.")
        # Consecutive blocks, so that a shard mostly holds whole tasks and has scores of its own.
        number, shards = self.settings.shard or (1, 1)
        start = total * (number - 1) // shards
        end = total * number // shards
        return [TrialKey(self.tasks[index // k].id, index % k) for index in range(start, end)]

    def _check_prices(self) -> None:
        for model in (*self.agent.models, *self.caller.models):
            if cost(Tokens(), model, self.settings.prices) is None:
                raise SandtableError(
                    f"{setting('max_cost')} needs a price for {model}, and there is none. "
                    f"Give one with {setting('prices')}."
                )

    @cached_property
    def manifest(self) -> Results:
        """The run's results before any trial. A shard's lists only the tasks that it plays."""
        whole = manifest(
            self.compiled,
            self.tasks,
            agent=self.agent.name,
            user=self.caller.name,
            k=self.settings.k,
            without_policy=self.agent.without_policy,
        )
        played = {key.task_id for key in self.trial_keys}
        floors = self.settings.floors
        return whole.replace(
            setup=self._setup(whole),
            unplayed=len(self.trial_keys),
            fail_fast=self.settings.fail_fast,
            floors=[Floor(tag=tag, floor=least, pass_hat_k=None, passed=False) for tag, least in floors.items()],
            tasks=[task.replace(players_read=self._players_read(task.id)) for task in whole.tasks if task.id in played],
        )

    def _players_read(self, task_id: str) -> str | None:
        """One task's share of the hashes in `_setup`, by which a resume can tell which task was edited."""
        task = self.compiled.task(task_id)
        read: list[object] = []
        if self.agent.name == "reference":
            read.append(task.reference)
        if self.caller.may_read_scripts:
            read.append(task.user.scripted)
        return digest(read) if read else None

    def _setup(self, whole: Results) -> Setup:
        agent_identity = dict(self.agent.identity)
        if self.agent.name == "reference":
            # The reference agent is its tasks' references, as a Python agent is its file.
            agent_identity["references"] = digest([task.reference for task in self.tasks])
        caller_identity = dict(self.caller.identity)
        if self.caller.may_read_scripts:
            caller_identity["scripts"] = digest({task.id: task.user.scripted for task in self.tasks})
        shard = None
        if self.settings.shard:
            number, shards = self.settings.shard
            grading = digest({task.id: task.grading for task in whole.tasks})
            tags = Counter(tag for task in self.tasks for tag in dict.fromkeys(task.tags or [UNTAGGED]))
            shard = Shard(number=number, of=shards, grading=grading, tasks=len(self.tasks), tags=dict(tags))
        return Setup(
            max_turns=self.settings.max_turns,
            max_tool_rounds=self.settings.max_tool_rounds,
            system_prompt=self.agent.system_prompt,
            players={"agent": agent_identity, "user": caller_identity},
            shard=shard,
            replayed_from=self.start.origin if self.start else None,
            rechecks=self.settings.fail_on_regression,
            handler_code=handler_code(self.compiled.domain),
        )

    @cached_property
    def pace(self) -> Pace | None:
        """The run's pace, if the concurrency is automatic and all that either side sends can be paced."""
        if self.settings.concurrency != "auto":
            return None
        if not all(side.models or side.is_script or side.is_paced for side in (self.agent, self.caller)):
            return None
        if self.compiled.backend:
            return Pace(_MOST_TRIALS_ON_A_BACKEND)
        return Pace()

    @property
    def concurrency(self) -> int:
        """How many trials may be in play just now."""
        if self.agent.one_at_a_time or self.caller.one_at_a_time:
            return 1
        if self.pace:
            return self.pace.conversations()
        if self.settings.concurrency == "auto":
            return DEFAULT_CONCURRENCY
        return self.settings.concurrency

    @property
    def secrets(self) -> list[str]:
        return [*self.agent.secrets, *self.caller.secrets]

    async def review(self) -> Sequence[str]:
        """Warnings about the agent's own tools. Raises SandtableError if it has one that the domain lacks."""
        if self._warnings is None:
            try:
                self._warnings = await self.agent.review(self.compiled.tool_specs)
            except SandtableError as error:
                raise SandtableError(f"The agent ({self.agent.name}) cannot start: {error}") from None
        return self._warnings

    async def check(self) -> None:
        """Raise SandtableError, naming the role, if either side cannot start. Spends nothing."""
        await self.review()
        if self.compiled.backend:
            self.compiled.backend.opened()
        sides: dict[str, AgentPlayer | CallerPlayer] = {"agent": self.agent, "caller": self.caller}
        for role, player in sides.items():
            try:
                await player.check()
            except SandtableError as error:
                message = f"The {role} ({player.name}) cannot start: {error}"
                if role == "caller":
                    message += f"\n  Or rehearse with no model: {setting('user', 'scripted')}"
                raise SandtableError(redact(message, self.secrets)) from None

    async def close(self) -> None:
        self.compiled.close()
        try:
            await self.agent.close()
        finally:
            await self.caller.close()


def setup_differences(stored: Results, planned: Results, *, with_tasks: bool = True) -> list[str]:
    """Why two runs are not the same rehearsal, whatever their tasks, k and grading.

    Without `with_tasks`, the references and the scripts that a player reads may differ too.
    """
    pairs: list[tuple[str, object, object]] = [
        ("the domain", stored.domain, planned.domain),
        ("the agent", stored.agent, planned.agent),
        ("the caller", stored.user, planned.user),
        (setting("max_tool_rounds"), stored.setup.max_tool_rounds, planned.setup.max_tool_rounds),
    ]
    imports = []
    if _differ(stored.setup.handler_code, planned.setup.handler_code):
        imports.append("a handler, or a module that it imports, changed")
    for side, role in _ROLES.items():
        if _as_stored_today(getattr(stored, side)) == _as_stored_today(getattr(planned, side)):
            old = stored.setup.players.get(side, {})
            new = planned.setup.players.get(side, {})
            pairs += [(f"the {role}'s {name}", old.get(name), new.get(name)) for name in old | new if name != "code"]
            if old.get("file") == new.get("file") and _differ(old.get("code"), new.get("code")):
                imports.append(f"a module that the {role} imports changed")
    reasons = []
    for what, *values in pairs:
        then, now = map(_as_stored_today, values)
        if then == now or (what in _HASHES_OF_TASKS and not with_tasks):
            continue
        if what in _HASHED:
            reasons.append(f"{what} changed")
        else:
            reasons.append(f"{what} was {then or 'not set'}, and is now {now or 'not set'}")
    if stored.setup.system_prompt != planned.setup.system_prompt:
        reasons.append("the agent's system prompt changed")
    if why := why_not_comparable(stored, planned):
        reasons.append(f"the runs start differently: {why}")
    return reasons + imports


def _differ(then: str | None, now: str | None) -> bool:
    """Whether two hashes of imported code differ. Release 0.1.0 stored none, and its runs stand on their own hashes."""
    return then is not None and now is not None and then != now


def unversioned_reuse(plan: Plan) -> str | None:
    """A warning for using stored trials of an agent whose code no hash covers, or None if there is no need for one."""
    agent = plan.agent
    if agent.models or agent.is_script or agent.identity.keys() & {"version", "code"}:
        return None
    return f"{agent.name} has no version, so there is no telling whether it changed since they were played."


def _as_stored_today(value: object) -> object:
    """Release 0.1.0 stored a URL's path whole."""
    if isinstance(value, str) and value.lower().startswith(("http://", "https://")):
        return public_url(value)
    return value


def differences(stored: Results, planned: Results) -> list[str]:
    """Why stored trials cannot stand in for planned ones. k and grading are not reasons: both can be caught up."""
    return setup_differences(stored, planned) + changed_inputs(stored.tasks, planned) + other_tasks(stored, planned)


def other_tasks(stored: Results, planned: Results) -> list[str]:
    """Which tasks only one of two runs has."""
    reasons = []
    if left_out := _tasks_only_in(stored, planned):
        reasons.append(f"the tasks differ: {shorten(', '.join(left_out))} would be left out")
    if added := _tasks_only_in(planned, stored):
        reasons.append(f"the tasks differ: {shorten(', '.join(added))} would be added")
    return reasons


def _tasks_only_in(run: Results, other: Results) -> list[str]:
    other_ids = {task.id for task in other.tasks}
    return [task.id for task in run.tasks if task.id not in other_ids]
