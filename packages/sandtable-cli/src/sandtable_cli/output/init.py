"""Drafting at the terminal: the new domain, the plan, each draft as it is saved, and the cost."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sandtable_cli.output.console import notice, say
from sandtable_spec import SandtableError
from sandtable_spec.text import dollars, plural, shorten

# Drafting from an API description alone must not wait for the engine to load.
if TYPE_CHECKING:
    from sandtable_adapters.importers import DraftingJob, NewDomain, Prose, SopDraft, TaskDraft
    from sandtable_engine.models import Model
    from sandtable_spec.prices import Prices
    from sandtable_spec.results import Tokens


def print_new_domain(heading: str, domain: "NewDomain") -> None:
    """Print what a new domain holds, and what of its source was left out."""
    say(f"{heading} {domain.summary}")
    if domain.not_included:
        say(f"  Left out: {plural(domain.not_included, 'operation')} that no --include matches, listed in the file")
    for part in domain.left_out:
        say(f"  Left out: {shorten(part, 300)}")
    for advice in domain.advice:
        say(f"  ⚠ {advice}")


@dataclass
class DraftingOutput:
    """The `DraftingListener` that prints how a drafting job goes."""

    job: "DraftingJob"
    model: "Model"
    prices: "Prices"
    retry_flags: list[str]
    call_date: str | None
    """The flags, apart from the sources, of the command that drafts what is still missing."""

    def print_plan(self, most_tokens: "Tokens") -> None:
        sources = []
        if self.job.sop:
            sources.append("the SOP")
        if self.job.transcripts:
            sources.append(plural(len(self.job.transcripts), "transcript"))
        most_usd = self._cost(most_tokens)
        if most_usd is None:
            price = f"{self.model.name} has no price, so the cost is unknown"
        else:
            price = f"at most {dollars(most_usd)}"
        calls = plural(len(self.job.sources), "call")
        say(f"Plan: {calls} to {self.model.spec}, for {' and '.join(sources)}; {price}.")
        say(
            "  E-mail addresses and long numbers are removed first, and so are the names and addresses found in a call."
        )

    def domain_created(self, domain: "NewDomain") -> None:
        print_new_domain("✓", domain)

    def started(self, source: "Prose") -> None:
        notice(f"Drafting from {source.path}")

    def rules_saved(self, sop: "Prose", draft: "SopDraft", policy_file: Path | None) -> None:
        rules = plural(len(draft.invariants), "rule")
        judged = plural(len(draft.judged), "judged criterion", "judged criteria")
        say(f"✓ {sop.path}: {rules}, {judged}, {plural(len(draft.unchecked), 'rule')} left as a comment")
        if policy_file:
            say(f"  It is now the policy, in {policy_file}")
        else:
            say("  The domain has a policy, which stays as it is.")
        for rule in [*draft.invariants, *draft.judged]:
            _print_notes(rule["id"], rule.notes)
        for note in draft.unchecked:
            say(f"  ⚠ {note}")

    def task_saved(self, transcript: "Prose", draft: "TaskDraft") -> None:
        say(f"✓ {transcript.path}: task {draft.task['id']}, persona {draft.task['persona']}")
        _print_notes(draft.task["id"], draft.task.notes)

    def failed(self, source: "Prose", error: SandtableError) -> None:
        notice(f"✗ {source.path}: {error}")

    def answer_unused(self, text: str, kept_in: Path | None) -> None:
        if kept_in:
            notice(f"  The model's answer is kept in {kept_in}")
        else:
            notice(f"  The model's answer was:\n{text}")

    def finished(self, used: "Tokens") -> None:
        sent = used.input + used.cache_read + used.cache_write
        price = dollars(self._cost(used))
        say(f"Usage: {plural(used.calls, 'call')}, {sent:,} tokens in, {used.output:,} out, cost {price}.")
        if not self.job.is_done:
            notice(f"To draft what is missing:\n  {self._retry_command()}")

    def _cost(self, tokens: "Tokens") -> float | None:
        from sandtable_spec.prices import cost

        return cost(tokens, self.model.name, self.prices)

    def _retry_command(self) -> str:
        words = ["sandtable", "init"]
        if self.job.sop:
            words += ["--sop", str(self.job.sop.path)]
        for transcript in self.job.transcripts:
            words += ["--transcripts", str(transcript.path)]
        if self.call_date and self.job.transcripts:
            words += ["--call-date", self.call_date]
        return shlex.join(words + self.retry_flags)


def _print_notes(item_id: str, notes: list[str]) -> None:
    for note in notes:
        say(f"  ⚠ {item_id}: {note}")
