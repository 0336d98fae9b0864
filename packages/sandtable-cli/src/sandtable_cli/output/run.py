"""A run at the terminal: its progress, its files, its summary, and how to go on after a stop."""

import shlex
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sandtable_cli.interrupts import run_interruptibly
from sandtable_cli.options import CiFileOptions, GateOptions, OutputOptions
from sandtable_cli.output.console import notice, say, say_json, stdout_reserved
from sandtable_cli.output.files import add_report
from sandtable_cli.output.judge import RunJudge
from sandtable_engine.models import public_url
from sandtable_engine.runs import Executor, Plan, RunStopped, check_gates, default_folder, estimate, play
from sandtable_report.ci import write_junit, write_markdown
from sandtable_report.terminal import LiveProgress, print_brief, print_summary
from sandtable_spec.results import GateReport, Results, Tokens
from sandtable_spec.start_folder import fixed
from sandtable_spec.text import dollars, plural


@dataclass(frozen=True, kw_only=True)
class TerminalRun:
    """One run as a command presents it: where it is saved, which gates it must pass, and what is printed."""

    output: OutputOptions = field(default_factory=OutputOptions)
    ci_files: CiFileOptions = field(default_factory=CiFileOptions)
    gates: GateOptions | None = field(default_factory=GateOptions)
    """With None, only an incomplete run sets the exit code."""
    judge: RunJudge | None = None
    brief: bool = False
    resume: bool = False
    command_line: Sequence[str] = ()
    """The arguments that would play this plan, from which the command to resume is made."""

    def play(self, plan: Plan, executor: Executor | None = None) -> int:
        """Play the plan with live progress, then show whatever was saved. Returns the exit code."""
        out = self.output.out or default_folder(plan.manifest)
        saved: Results | None = None
        paths: list[Path] = []

        def on_saved(results: Results) -> None:
            nonlocal saved, paths
            paths = add_report(results, out, html=not self.output.no_html)
            saved = results

        stop_code = 0
        try:
            with stdout_reserved(self.output.as_json), LiveProgress() as progress:
                playing = play(
                    plan,
                    out,
                    resume=self.resume,
                    executor=executor,
                    on_progress=progress.update,
                    on_notice=notice,
                    on_warning=lambda text: notice(f"⚠ {text}"),
                    on_saved=on_saved,
                )
                run_interruptibly(playing)
        except RunStopped as stop:
            notice(f"The run stopped early. {stop}")
            stop_code = 2
        except KeyboardInterrupt:
            notice("Interrupted. Every finished trial is saved, and so are those in play.")
            stop_code = 130

        code = 0
        if saved is not None:
            code = self.show(saved, paths)
        if self.judge and saved is not None and not stop_code and not self.judge.follow(plan, saved, out):
            return 130
        is_incomplete = stop_code != 0 or code == 2
        if is_incomplete and self.command_line and fixed(out).is_dir():
            advice = "To play the rest"
            if saved is not None and _has_spent(saved, plan.settings.max_cost):
                advice += ", raise --max-cost in"
            notice(f"{advice}: {self._resume_command(out)}")
        return stop_code or code

    def show(self, results: Results, paths: list[Path]) -> int:
        """Gate results that are saved, write the files for CI and print the summary. Returns the exit code."""
        gates = self.gates or GateOptions()
        report = check_gates(results, fail_under=gates.pass_mark, fail_on_regression=gates.fail_on_regression)
        if self.output.open_report and not self.output.no_html:
            webbrowser.open(fixed(paths[-1]).resolve().as_uri())
        try:
            if self.ci_files.junit:
                write_junit(results, self.ci_files.junit, report)
                paths.append(self.ci_files.junit)
            if self.ci_files.markdown:
                write_markdown(results, self.ci_files.markdown, report)
                paths.append(self.ci_files.markdown)
        finally:  # a file that cannot be written must not hide the scores, or where the results are
            self._print(results, report, paths)
        if self.gates is None and report.exit_code == 1:
            return 0
        return report.exit_code

    def _print(self, results: Results, report: GateReport, paths: list[Path]) -> None:
        if self.output.as_json:
            without = results.replace(part_played=[], rechecks=[])
            summary = without.model_dump(mode="json", exclude={"tasks": {"__all__": {"trials"}}})
            say_json(summary | report.model_dump(mode="json") | {"paths": list(map(str, paths))})
        elif self.brief:
            print_brief(results, paths)
        elif self.gates is None:
            print_summary(results, None, paths)
        else:
            print_summary(results, report, paths)

    def _resume_command(self, out: Path) -> str:
        words = ["sandtable"]
        for word in self.command_line:
            if word.startswith("--") and "=" in word:
                flag, _, value = word.partition("=")
                words.append(f"{flag}={_without_secrets(flag, value)}")
            elif word.startswith("--"):
                words.append(word)
            else:
                words.append(_without_secrets(words[-1], word))
        if not self.output.out:
            words += ["-o", str(out)]
        if not self.resume:
            words.append("--resume")
        return shlex.join(words)


def _has_spent(results: Results, budget: float | None) -> bool:
    return budget is not None and (results.usage.cost_usd or 0) >= budget


def _without_secrets(flag: str, value: str) -> str:
    """A flag's value as it may be printed: a header without its value, and a URL without its password."""
    if flag == "--header" and value:
        name, colon, _ = value.partition(":")
        if not colon:
            name = "Name"
        return f"{name}: <value>"
    if "://" in value:
        return public_url(value)
    return value


def print_plan(plan: Plan, *, as_json: bool) -> None:
    """Print what a run would play and roughly cost, for `--dry-run`."""
    usage = estimate(plan)
    manifest = plan.manifest
    if as_json:
        named = manifest.model_dump(mode="json", include={"domain", "agent", "user", "k"})
        tasks = [task.id for task in manifest.tasks]
        say_json(named | {"tasks": tasks, "trials": len(plan.trial_keys), "estimate": usage.model_dump(mode="json")})
        return
    trials = plural(len(plan.trial_keys), "trial")
    say(f"{manifest.domain}: {trials} ({plural(len(plan.tasks), 'task')}, k={manifest.k})")
    say(f"  agent: {manifest.agent}{_model_use(usage.agent, usage.cost_of('agent'))}")
    say(f"  caller: {manifest.user}{_model_use(usage.user, usage.cost_of('user'))}")
    if plan.start:
        say(plan.start.description)
        for warning in plan.start.warnings:
            notice(f"⚠ {warning}")
    if not usage.agent and not usage.user:
        say(f"Rough cost: {dollars(0)}, as sandtable calls no model in this run")
    elif usage.cost_usd is None:
        say(f"Rough cost: {dollars(None)} (give a price with --prices)")
    else:
        say(f"Rough cost: {dollars(usage.cost_usd)}")
    say("Dry run: nothing was played.")


def _model_use(by_model: dict[str, Tokens], cost: float | None) -> str:
    if not by_model:
        return ""
    calls = sum(tokens.calls for tokens in by_model.values())
    return f", about {calls:,} model calls, {dollars(cost)}"
