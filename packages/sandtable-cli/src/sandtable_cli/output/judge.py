"""Judging at the terminal: the plan, progress, warnings and the outcome."""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from sandtable_cli.interrupts import run_interruptibly
from sandtable_cli.options import DEFAULT_JUDGE, JudgeOptions, OutputOptions, ProviderOptions
from sandtable_cli.output.console import notice, say, stdout_reserved
from sandtable_cli.output.files import report_beside
from sandtable_engine.judging import JudgePlan, Listener, Tally, ajudge, criterion_ids
from sandtable_engine.models import Model
from sandtable_engine.players import resolve_model
from sandtable_engine.runs import Plan, RunStopped
from sandtable_report.terminal import MARKS, LiveProgress, Text, print_judged
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain
from sandtable_spec.prices import Prices
from sandtable_spec.progress import Progress
from sandtable_spec.results import Results
from sandtable_spec.text import dollars, plural, shorten

NO_CRITERIA = "No judged criteria apply to this run's tasks. Add some under `judged:` in the domain or in a task."
_MOST_WARNINGS = 10


class JudgeOutput(Listener, ExitStack):
    """The listener that prints how judging goes. Leaving it as a context ends the live progress line."""

    def __init__(self, *, html: bool, dry_run: bool) -> None:
        super().__init__()
        self._html = html
        self._dry_run = dry_run
        self._progress = LiveProgress("judging")
        self._tally = Tally(0)
        self._warnings = 0
        self._saved: tuple[Results, list[Path]] | None = None

    def judge(
        self,
        results: Path,
        domain: Domain,
        model: Model,
        *,
        out: Path | None = None,
        concurrency: int | Literal["auto"],
        prices: Prices,
    ) -> int:
        """Judge stored results, and print the outcome. Returns the exit code."""
        judging = ajudge(
            results,
            domain,
            model,
            out=out,
            concurrency=concurrency,
            prices=prices,
            dry_run=self._dry_run,
            listener=self,
        )
        code = 0
        try:
            with self:
                run_interruptibly(judging)
        except RunStopped as stop:
            notice(f"Judging stopped early. {stop}")
            code = 2
        except KeyboardInterrupt:
            notice("Interrupted.")
            code = 130
        self._print_outcome()
        return code

    @property
    def left_some_unjudged(self) -> bool:
        return bool(self._tally.failed or self._tally.incomplete)

    def planned(self, plan: JudgePlan) -> None:
        if not plan.criteria:
            say(NO_CRITERIA)
            return
        for change in plan.changes_since_run():
            notice(f"⚠ Since this run, {change}. The conversations are judged as they were played.")
        for line in _plan_lines(plan):
            say(line)
        if self._dry_run:
            say("Dry run: nothing was sent.")
        elif plan.calls:
            sys.stdout.flush()  # a log must show the plan before the money is spent
            self.enter_context(self._progress)

    def progressed(self, tally: Tally) -> None:
        self._tally = tally
        done = tally.answered + tally.failed
        self._progress.update(Progress(done, tally.planned, tally.answered, tally.failed, 0, tally.cost_usd))

    def notice(self, text: str) -> None:
        notice(text)

    def warning(self, text: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            notice(f"⚠ {shorten(' '.join(text.split()), 600)}")

    def saved(self, results: Results, file: Path) -> None:
        self._saved = results, report_beside(results, file, html=self._html)

    def _print_outcome(self) -> None:
        if self._warnings > _MOST_WARNINGS:
            notice(f"⚠ And {self._warnings - _MOST_WARNINGS} more.")
        if not self._saved:
            return
        tally = self._tally
        notes: list[Text] = []
        if tally.planned:
            notes.append(f"Judged {plural(tally.answered, 'trial')}. Cost: {dollars(tally.cost_usd)}.")
        else:
            notes.append("Nothing was left to judge.")
        again = "`sandtable judge` sends them again."
        if tally.failed:
            notes.append([MARKS["warning"], f" {plural(tally.failed, 'call')} failed. {again}"])
        if tally.incomplete:
            notes.append([MARKS["warning"], f" {plural(tally.incomplete, 'answer')} left criteria unjudged. {again}"])
        say()
        results, paths = self._saved
        print_judged(results, notes, paths)


class RunJudge:
    """What follows a run: judging it if that was asked for, and otherwise a line on its unjudged criteria.

    Making one reads the judge's name, so that a mistake in it is found before the run is paid for.
    """

    def __init__(
        self, flags: JudgeOptions, provider: ProviderOptions, output: OutputOptions, domain: Path, prices: Path | None
    ) -> None:
        self._output = output
        self._model = None
        self._retry_flags = ["-d", str(domain)]
        if not flags.judge:
            return
        name = flags.judge_model or DEFAULT_JUDGE
        self._model = resolve_model(name, provider.player_options(), "judge")
        self._retry_flags += ["-m", name, *provider.as_flags()]
        if prices:
            self._retry_flags += ["--prices", str(prices)]
        if output.no_html:
            self._retry_flags.append("--no-html")

    def follow(self, plan: Plan, results: Results, folder: Path) -> bool:
        """Judge the run that is saved in `folder`. A failure is only printed. Returns False if it was interrupted."""
        criteria = criterion_ids(results, plan.compiled)
        command = shlex.join(["sandtable", "judge", str(folder), *self._retry_flags])
        if self._model is None:
            if unjudged := [name for name in criteria if name not in results.judged_scores]:
                notice(f"{plural(len(unjudged), 'criterion', 'criteria')} went unjudged. To judge them: {command}")
            return True
        if not criteria:
            notice(NO_CRITERIA)
            return True
        output = JudgeOutput(html=not self._output.no_html, dry_run=False)
        settings = plan.settings
        try:
            with stdout_reserved(self._output.as_json):
                say()
                code = output.judge(
                    folder, plan.compiled.domain, self._model, concurrency=settings.concurrency, prices=settings.prices
                )
        except SandtableError as error:
            notice(f"The run is saved, but it could not be judged: {error}")
            code = 2
        if code or output.left_some_unjudged:
            notice(f"To judge the rest: {command}")
        return code != 130


def _plan_lines(plan: JudgePlan) -> list[str]:
    run = plan.results
    verdicts = sum(len(call.criteria) for call in plan.calls)
    work = [f"{plural(len(plan.calls), 'call')} for {plural(verdicts, 'verdict')}"]
    work.append(f"{plural(plan.already_judged, 'trial')} already judged")
    if run.skipped:
        work.append(f"{run.skipped} skipped, which no judge is sent")
    if plan.most_usd is None:
        cost = f"n/a, as there is no price for {plan.model.name}. Give one with --prices."
    else:
        cost = f"at most {dollars(plan.most_usd)}"
    lines = [
        f"{run.domain} · agent {run.agent}",
        f"  plan:  {'; '.join(work)}",
        f"  model: {plan.judge}, provider {_provider(plan)}",
        f"  cost:  {cost}",
    ]
    if plan.outdated:
        lines.append(f"  It drops {plural(plan.outdated, 'verdict')} whose criterion is reworded or gone.")
    if plan.other_judges:
        others = ", ".join(sorted(plan.other_judges))
        lines.append(f"  It replaces the verdicts of {others}, keeping a copy in earlier/. To have both, give -o.")
    return lines


def _provider(plan: JudgePlan) -> str:
    identity = plan.model.identity
    provider = str(identity.get("provider") or plan.model.spec.partition(":")[0])
    if "region" in identity:
        provider += f" in {identity['region']}"
    if "endpoint" in identity:
        provider += f" at {identity['endpoint']}"
    return provider
