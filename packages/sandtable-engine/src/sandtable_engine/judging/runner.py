"""Sending a plan's requests to the judge, and saving each answer as it comes."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sandtable_engine.concurrency import WorkerPool
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.event_loop import run_to_end
from sandtable_engine.judging.destination import AnyPath, Destination
from sandtable_engine.judging.plan import JudgePlan, JudgeRequest
from sandtable_engine.judging.prompt import read_answer, request_for
from sandtable_engine.models import Model, TransientError, ask_json
from sandtable_engine.models.pace import Concurrency, Pace, check_concurrency, current_pace
from sandtable_engine.players import resolve_model
from sandtable_engine.redaction import redact
from sandtable_engine.runs import RunFolder, RunStopped, score
from sandtable_engine.runs.storage.verdict_journal import JudgedLine
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import JudgedSummary, JudgedVerdict, Judgement, Results, Tokens, Trial, total_cost
from sandtable_spec.start_folder import paths_fixed

DEFAULT_JUDGE = "claude-sonnet-5-5"
# If this many calls cannot reach the model before any has, the rest will not either.
_ENOUGH_UNREACHABLE = 8


@dataclass
class Tally:
    """A count of how the calls of one `judge` have gone."""

    planned: int
    answered: int = 0
    failed: int = 0
    incomplete: int = 0
    """Of those answered, the ones that left a criterion unjudged."""
    cost_usd: float | None = 0


class Listener:
    """The callbacks through which judging reports. Override those that you need."""

    def planned(self, plan: JudgePlan) -> None:
        """Before any call."""

    def progressed(self, tally: Tally) -> None:
        """After each call."""

    def notice(self, text: str) -> None:
        """Something was moved aside."""

    def warning(self, text: str) -> None:
        """A call failed, or its answer was not what was asked for."""

    def saved(self, results: Results, file: Path) -> None:
        """However judging ends, while the folder is still held."""


async def ajudge(
    results: Results | AnyPath,
    domain: Domain | AnyPath,
    model: Model | str = DEFAULT_JUDGE,
    *,
    out: AnyPath | None = None,
    concurrency: Concurrency = 4,
    prices: Prices | None = None,
    dry_run: bool = False,
    listener: Listener | None = None,
) -> Results:
    """The async form of `judge`, for code that is already on an event loop. Cancelling it saves the verdicts so far."""
    check_concurrency(concurrency)
    if not isinstance(domain, Domain):
        domain = load_domain(domain)
    if isinstance(model, str):
        model = resolve_model(model, role="judge")
    listener = listener or Listener()
    prices = prices or {}
    with paths_fixed(), Destination(results, out) as destination:
        plan = JudgePlan(destination.load(model, prices, lock=not dry_run), domain, model, prices)
        listener.planned(plan)
        if dry_run or not plan.criteria:
            return plan.results
        try:
            if plan.calls:
                await model.check()
            folder = destination.open(plan.results, listener.notice)
            return await _JudgeRun(plan, folder, listener, concurrency).run()
        finally:
            await model.aclose()


def judge(
    results: Results | AnyPath,
    domain: Domain | AnyPath,
    model: Model | str = DEFAULT_JUDGE,
    *,
    out: AnyPath | None = None,
    concurrency: Concurrency = 4,
    prices: Prices | None = None,
    dry_run: bool = False,
    listener: Listener | None = None,
) -> Results:
    """Have a model judge each graded trial on the criteria that it has not yet judged, and return the results.

    Verdicts are saved as they come: in the folder `out`, or else in place if `results` is a path.
    Raises RunStopped, which holds the results so far, at a failure that every call would meet.
    """
    return run_to_end(
        ajudge(
            results, domain, model, out=out, concurrency=concurrency, prices=prices, dry_run=dry_run, listener=listener
        )
    )


class _JudgeRun:
    """Judging in progress: it makes the plan's calls, and records each answer as it comes."""

    def __init__(self, plan: JudgePlan, folder: RunFolder | None, listener: Listener, concurrency: Concurrency) -> None:
        self._plan = plan
        self._calls = iter(plan.calls)
        self._concurrency = concurrency
        self._pace = Pace()
        self._folder = folder
        self._listener = listener
        self._tally = Tally(len(plan.calls))
        total = plan.results.judged or JudgedSummary()
        self._total = total.replace(criteria=[], asked=plan.criteria, cost_usd=total.cost_usd if total.usage else 0)
        self._recorded_total = self._total
        self._has_spent = False
        self._unreachable = 0
        self._has_kept_copy = False
        self._why_stopped: str | None = None

    async def run(self) -> Results:
        pool = WorkerPool(self._next_call, self._make, self._at_once)
        try:
            await pool.run()
        finally:
            try:
                await pool.cancel()
            finally:
                results = self._finish()
        if self._why_stopped:
            raise RunStopped(self._why_stopped, results)
        return results

    def _at_once(self) -> int:
        if self._concurrency == "auto":
            return self._pace.conversations()
        return min(self._concurrency, len(self._plan.calls))

    def _next_call(self) -> JudgeRequest | None:
        # A stop starts no more calls, but waits for those under way, which are being paid for.
        if self._why_stopped:
            return None
        return next(self._calls, None)

    async def _make(self, call: JudgeRequest) -> None:
        if self._concurrency == "auto":
            current_pace.set(self._pace)
        packed = self._plan.trials.get(call.task_id, call.trial)
        assert packed
        try:
            await self._ask(packed.unpack(), call)
        except FatalError as error:
            self._why_stopped = redact(str(error), self._plan.model.secrets)
        self._listener.progressed(self._tally)

    async def _ask(self, trial: Trial, call: JudgeRequest) -> None:
        model = self._plan.model
        place = f"{trial.task_id} trial {trial.trial + 1}"
        request = request_for(model, trial, call.criteria)

        def spend(name: str, tokens: Tokens) -> None:
            self._spend(name, tokens)
            asyncio.get_running_loop().call_soon(self._record_usage, trial)  # by when a usable answer is recorded

        try:
            answer = await ask_json(model, request, spend, lambda data: read_answer(data, trial, call.criteria))
        except FatalError:
            raise
        except PlayError as error:
            message = redact(str(error), model.secrets)
            self._tally.failed += 1
            self._record(trial, [], message)
            self._listener.warning(f"{place}: the call failed: {message}")
            self._stop_if_unreachable(error)
            return
        self._tally.answered += 1
        self._record(trial, answer.verdicts, None)
        if answer.missing:
            self._tally.incomplete += 1
            self._listener.warning(f"{place}: no single verdict on {', '.join(answer.missing)}, so left unjudged")
        if answer.invented:
            self._listener.warning(f"{place}: dropped a verdict on {', '.join(answer.invented)}, which was not asked")

    def _stop_if_unreachable(self, error: PlayError) -> None:
        last_try = error.__context__
        if isinstance(last_try, TransientError) and last_try.kind == "unavailable":
            self._unreachable += 1
        if not self._tally.answered and self._unreachable >= min(_ENOUGH_UNREACHABLE, self._tally.planned):
            raise FatalError(str(error))

    def _spend(self, model: str, tokens: Tokens) -> None:
        usd = cost(tokens, model, self._plan.prices)
        self._has_spent = True
        total = self._total
        usage = total.usage | {model: Tokens.total([total.usage.get(model, Tokens()), tokens])}
        self._total = total.replace(usage=usage, cost_usd=total_cost([total.cost_usd, usd]))
        self._tally.cost_usd = total_cost([self._tally.cost_usd, usd])

    def _record(self, trial: Trial, verdicts: list[JudgedVerdict], error: str | None) -> None:
        judged = trial.judged
        # A trial has one judge. Another's verdicts give way only to verdicts, never to a failure.
        if judged is None:
            judged = Judgement(model=self._plan.judge)
        elif judged.model != self._plan.judge and (verdicts or not judged.verdicts):
            if judged.verdicts:
                self._keep_copy()
            judged = Judgement(model=self._plan.judge)
        position = {name: number for number, name in enumerate(self._plan.criteria)}
        in_order = sorted([*judged.verdicts, *verdicts], key=lambda verdict: position[verdict.id])
        judged = judged.replace(verdicts=in_order, error=error)
        self._plan.trials.add(trial.replace(judged=judged))
        self._append(trial, judged)

    def _record_usage(self, trial: Trial) -> None:
        if self._total is not self._recorded_total:
            with suppress(SandtableError):  # the next verdict meets the same error, and stops the judging
                self._append(trial, None)

    def _append(self, trial: Trial, judged: Judgement | None) -> None:
        self._recorded_total = self._total
        if self._folder:
            run = self._plan.results.run_id
            line = JudgedLine(run=run, task=trial.task_id, trial=trial.trial, judged=judged, total=self._total)
            self._folder.append_verdicts(line)

    def _keep_copy(self) -> None:
        if self._folder and not self._has_kept_copy:
            self._has_kept_copy = True
            archive = self._folder.keep_copy(self._plan.results)
            judges = ", ".join(sorted(self._plan.other_judges))
            self._listener.notice(f"The verdicts of {judges} are kept in {archive}")

    def _finish(self) -> Results:
        plan = self._plan
        if plan.calls and not (self._has_spent or self._tally.failed):
            return plan.results  # stopped before any answer, so even outdated verdicts stay
        results = score(plan.trials.placed_in(plan.results).replace(judged=self._total))
        if self._folder:
            self._folder.save(results)
            self._listener.saved(results, self._folder.results_file)
        return results
