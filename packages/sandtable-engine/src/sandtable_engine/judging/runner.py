"""Putting a plan's questions to the judge, and saving each answer as it comes."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandtable_engine.concurrency import side_by_side
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.judging.destination import AnyPath, Destination
from sandtable_engine.judging.plan import JudgePlan, JudgeRequest
from sandtable_engine.judging.prompt import read_answer, request_for
from sandtable_engine.models import Model, TransientError, ask_json
from sandtable_engine.players import resolve_model
from sandtable_engine.redaction import redact
from sandtable_engine.runs import RunFolder, RunStopped, score
from sandtable_engine.runs.storage.verdict_journal import JudgedLine
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import JudgedSummary, JudgedVerdict, Judgement, Results, Tokens, Trial, total_cost

DEFAULT_JUDGE = "claude-sonnet-5-5"
# If this many calls cannot reach the model before any has, the rest will not either.
_ENOUGH_UNREACHABLE = 8


@dataclass
class Tally:
    """How the calls of one `judge` have gone."""

    planned: int
    answered: int = 0
    failed: int = 0
    incomplete: int = 0
    """Of those answered, the ones that left a criterion unjudged."""
    cost_usd: float | None = 0


class Listener:
    """Hears how judging goes. Override what you need."""

    def planned(self, plan: JudgePlan) -> None:
        """Before any call."""

    def progressed(self, tally: Tally) -> None:
        """After each call."""

    def notice(self, text: str) -> None:
        """Something was moved aside."""

    def trouble(self, text: str) -> None:
        """A call failed, or its answer was not what was asked for."""

    def saved(self, results: Results, file: Path) -> None:
        """However judging ends, while the folder is still held."""


async def ajudge(
    results: Results | AnyPath,
    domain: Domain | AnyPath,
    model: Model | str = DEFAULT_JUDGE,
    *,
    out: AnyPath | None = None,
    concurrency: int = 4,
    prices: Prices | None = None,
    dry_run: bool = False,
    listener: Listener | None = None,
) -> Results:
    """`judge`, for code that is already on an event loop. Cancelling it saves the verdicts so far."""
    if concurrency < 1:
        raise SandtableError(f"concurrency must be at least 1, not {concurrency}.")
    domain = domain if isinstance(domain, Domain) else load_domain(domain)
    model = resolve_model(model, role="judge") if isinstance(model, str) else model
    listener, prices = listener or Listener(), prices or {}
    with Destination(results, out) as destination:
        plan = JudgePlan(destination.load(model, prices, lock=not dry_run), domain, model, prices)
        listener.planned(plan)
        if dry_run or not plan.criteria:
            return plan.results
        try:
            if plan.calls:
                await model.check()
            return await _Sitting(plan, destination.open(plan.results, listener.notice), listener).hold(concurrency)
        finally:
            await model.aclose()


def judge(
    results: Results | AnyPath, domain: Domain | AnyPath, model: Model | str = DEFAULT_JUDGE, **settings: Any
) -> Results:
    """Have a model judge each graded trial on the criteria that it has not yet judged, and return the results.

    Verdicts are saved as they come: in the folder `out`, or else in place if `results` is a path. The keywords are
    those of `ajudge`. Raises RunStopped, which holds the results so far, at a failure that every call would meet.
    """
    return asyncio.run(ajudge(results, domain, model, **settings))


class _Sitting:
    def __init__(self, plan: JudgePlan, folder: RunFolder | None, listener: Listener) -> None:
        self._plan, self._folder, self._listener = plan, folder, listener
        self._tally = Tally(len(plan.calls))
        total = plan.results.judged or JudgedSummary()
        self._total = total.replace(criteria=[], asked=plan.criteria, cost_usd=total.cost_usd if total.usage else 0)
        self._unreachable = 0
        self._has_kept_copy = False
        self._why_stopped: str | None = None

    async def hold(self, concurrency: int) -> Results:
        calls = iter(self._plan.calls)
        try:
            await side_by_side(self._ask_in_turn(calls) for _ in range(min(concurrency, len(self._plan.calls))))
        finally:
            results = self._finish()
        if self._why_stopped:
            raise RunStopped(self._why_stopped, results)
        return results

    async def _ask_in_turn(self, calls: Iterator[JudgeRequest]) -> None:
        # A stop starts no more calls, but waits for those under way, which are being paid for.
        while not self._why_stopped and (call := next(calls, None)):
            packed = self._plan.trials.get(call.task_id, call.trial)
            assert packed
            try:
                await self._ask(packed.unpack(), call)
            except FatalError as error:
                self._why_stopped = redact(str(error), self._plan.model.secrets)
            self._listener.progressed(self._tally)

    async def _ask(self, trial: Trial, call: JudgeRequest) -> None:
        model, place = self._plan.model, f"{trial.task_id} trial {trial.trial + 1}"
        request = request_for(model, trial, call.criteria)
        try:
            answer = await ask_json(model, request, self._spend, lambda data: read_answer(data, trial, call.criteria))
        except FatalError:
            raise
        except PlayError as error:
            message = redact(str(error), model.secrets)
            self._tally.failed += 1
            self._record(trial, [], message)
            self._listener.trouble(f"{place}: the call failed: {message}")
            self._stop_if_unreachable(error)
            return
        self._tally.answered += 1
        self._tally.incomplete += bool(answer.missing)
        self._record(trial, answer.verdicts, None)
        if answer.missing:
            self._listener.trouble(f"{place}: no single verdict on {', '.join(answer.missing)}, so left unjudged")
        if answer.invented:
            self._listener.trouble(f"{place}: dropped a verdict on {', '.join(answer.invented)}, which was not asked")

    def _stop_if_unreachable(self, error: PlayError) -> None:
        last_try = error.__context__
        self._unreachable += isinstance(last_try, TransientError) and last_try.trouble == "unavailable"
        if not self._tally.answered and self._unreachable >= min(_ENOUGH_UNREACHABLE, self._tally.planned):
            raise FatalError(str(error))

    def _spend(self, model: str, tokens: Tokens) -> None:
        usd, total = cost(tokens, model, self._plan.prices), self._total
        usage = total.usage | {model: Tokens.total([total.usage.get(model, Tokens()), tokens])}
        self._total = total.replace(usage=usage, cost_usd=total_cost([total.cost_usd, usd]))
        self._tally.cost_usd = total_cost([self._tally.cost_usd, usd])

    def _record(self, trial: Trial, verdicts: list[JudgedVerdict], error: str | None) -> None:
        judged = trial.judged
        # A trial has one judge. Another's verdicts give way only to verdicts, never to a failure.
        if judged is None or (judged.model != self._plan.judge and (verdicts or not judged.verdicts)):
            if judged and judged.verdicts:
                self._keep_copy()
            judged = Judgement(model=self._plan.judge)
        place = {name: number for number, name in enumerate(self._plan.criteria)}
        judged = judged.replace(verdicts=sorted([*judged.verdicts, *verdicts], key=lambda v: place[v.id]), error=error)
        self._plan.trials.add(trial.replace(judged=judged))
        if self._folder:
            run = self._plan.results.run_id
            line = JudgedLine(run=run, task=trial.task_id, trial=trial.trial, judged=judged, total=self._total)
            self._folder.append_verdicts(line)

    def _keep_copy(self) -> None:
        if self._folder and not self._has_kept_copy:
            self._has_kept_copy = True
            shelf = self._folder.keep_copy(self._plan.results)
            self._listener.notice(f"The verdicts of {', '.join(sorted(self._plan.other_judges))} are kept in {shelf}")

    def _finish(self) -> Results:
        plan = self._plan
        if plan.calls and not (self._tally.answered or self._tally.failed):
            return plan.results  # stopped before any answer, so even outdated verdicts stay
        results = score(plan.trials.placed_in(plan.results).replace(judged=self._total))
        if self._folder:
            self._folder.save(results)
            self._listener.saved(results, self._folder.results_file)
        return results
