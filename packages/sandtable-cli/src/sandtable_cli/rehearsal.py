"""Playing a plan at the terminal: progress, the files, the summary, and how to go on after a stop."""

import shlex
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sandtable_cli.console import notice, say, say_json, stdout_reserved
from sandtable_cli.interrupts import run_interruptibly
from sandtable_cli.saving import add_report
from sandtable_engine.models import public_url
from sandtable_engine.runs import Executor, Plan, RunStopped, check_gates, default_folder, estimate, play
from sandtable_report.ci import write_junit, write_markdown
from sandtable_report.terminal import LiveProgress, print_brief, print_summary
from sandtable_spec.results import GateReport, Results
from sandtable_spec.text import dollars, plural


@dataclass(frozen=True, kw_only=True)
class RunCommand:
    """How a run is to be kept, gated and shown."""

    out: Path | None = None
    resume: bool = False
    html: bool = True
    open_report: bool = False
    junit: Path | None = None
    markdown: Path | None = None
    as_json: bool = False
    fail_under: float | None = None
    fail_on_regression: bool = False
    brief: bool = False
    gated: bool = True
    """Otherwise only an incomplete run sets the exit code."""
    command_line: Sequence[str] = ()
    """The arguments that would play this plan, from which the command to resume is made."""

    def play(self, plan: Plan, executor: Executor | None = None) -> int:
        """Returns the exit code."""
        out = self.out or default_folder(plan.manifest)
        saved: list[tuple[Results, list[Path]]] = []
        stopped_with = None
        try:
            with stdout_reserved(self.as_json), LiveProgress() as progress:
                run_interruptibly(
                    play(
                        plan,
                        out,
                        resume=self.resume,
                        executor=executor,
                        on_progress=progress.update,
                        on_notice=notice,
                        on_saved=lambda results: saved.append((results, add_report(results, out, html=self.html))),
                    )
                )
        except RunStopped as stop:
            notice(f"The run stopped early. {stop}")
            stopped_with = 2
        except KeyboardInterrupt:
            notice("Interrupted. Every finished trial is saved.")
            stopped_with = 130
        code = self.show(*saved[0]) if saved else 0
        if (stopped_with or code == 2) and self.command_line and out.is_dir():
            budget = plan.settings.max_cost
            is_spent = budget is not None and any((results.usage.cost_usd or 0) >= budget for results, _ in saved)
            notice(f"To play the rest{', raise --max-cost in' * is_spent}: {self._resume_command(out)}")
        return stopped_with or code

    def show(self, results: Results, paths: list[Path]) -> int:
        """Gate results that are saved, write the files for CI and print the summary. Returns the exit code."""
        gates = check_gates(results, fail_under=self.fail_under, fail_on_regression=self.fail_on_regression)
        if self.open_report and self.html:
            webbrowser.open(paths[-1].resolve().as_uri())
        try:
            for file, write in ((self.junit, write_junit), (self.markdown, write_markdown)):
                if file:
                    write(results, file, gates)
                    paths.append(file)
        finally:  # a file that cannot be written must not hide the scores, or where the results are
            self._print(results, gates, paths)
        return gates.exit_code if self.gated or gates.exit_code == 2 else 0

    def _print(self, results: Results, gates: GateReport, paths: list[Path]) -> None:
        if self.as_json:
            summary = results.model_dump(mode="json", exclude={"tasks": {"__all__": {"trials"}}})
            say_json(summary | gates.model_dump(mode="json") | {"paths": list(map(str, paths))})
        elif self.brief:
            print_brief(results, paths)
        else:
            print_summary(results, gates if self.gated else None, paths)

    def _resume_command(self, out: Path) -> str:
        words = ["sandtable"]
        for word in self.command_line:
            flag, equals, value = word.partition("=") if word.startswith("--") else (words[-1], "", word)
            if flag == "--header" and value:
                value = f"{value.partition(':')[0] if ':' in value else 'Name'}: <value>"
            elif "://" in value:
                value = public_url(value)
            words.append(f"{flag}={value}" if equals else value or word)
        return shlex.join(words + ["-o", str(out)] * (not self.out) + ["--resume"] * (not self.resume))


def print_plan(plan: Plan, *, as_json: bool) -> None:
    """What `--dry-run` shows."""
    usage, manifest = estimate(plan), plan.manifest
    if as_json:
        named = manifest.model_dump(mode="json", include={"domain", "agent", "user", "k"})
        tasks = [task.id for task in manifest.tasks]
        say_json(named | {"tasks": tasks, "trials": len(plan.trial_keys), "estimate": usage.model_dump(mode="json")})
        return
    trials = plural(len(plan.trial_keys), "trial")
    say(f"{manifest.domain}: {trials} ({plural(len(plan.tasks), 'task')}, k={manifest.k})")
    for role, name, models in (("agent", manifest.agent, usage.agent), ("caller", manifest.user, usage.user)):
        calls = sum(tokens.calls for tokens in models.values())
        cost = dollars(usage.cost_of("agent" if role == "agent" else "user"))
        say(f"  {role}: {name}" + (f", about {calls:,} model calls, {cost}" if models else ""))
    if usage.agent or usage.user:
        say(f"Rough cost: {dollars(usage.cost_usd)}" + (" (give a price with --prices)" * (usage.cost_usd is None)))
    else:
        say(f"Rough cost: {dollars(0)}, as sandtable calls no model in this run")
    say("Dry run: nothing was played.")
