"""The paid steps of `init`: the SOP, then each transcript. Each is saved as soon as it is drafted."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from sandtable_adapters.importers.asking import MAX_REPLY_TOKENS
from sandtable_adapters.importers.documents import Prose
from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.layout import is_placeholder
from sandtable_adapters.importers.sop import SopDrafter
from sandtable_adapters.importers.transcripts import TranscriptDrafter
from sandtable_adapters.importers.yaml_text import Noted
from sandtable_cli.console import notice, say
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import Model, Request, ask_json, most_tokens
from sandtable_spec import SandtableError
from sandtable_spec.files import write_text
from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import Tokens
from sandtable_spec.text import dollars, plural

T = TypeVar("T")
UNUSED_ANSWERS = Path(".sandtable") / "unused-drafts"


@dataclass
class ModelSteps:
    file: Path
    model: Model
    prices: Prices
    sop: Prose | None
    transcripts: list[Prose]
    """Like `sop`, only what is still to be drafted."""
    call_date: date | None
    _used: list[Tokens] = field(default_factory=list)
    _last_answer: Any = None

    def print_plan(self, files: DomainFiles) -> None:
        """Also finds out, before anything is paid for, whether the domain's files can take the drafts."""
        bounds = []
        if self.sop:
            bounds.append(most_tokens(SopDrafter(self.sop, files).request))
        # The SOP and the rules drawn from it will be part of each later request.
        growth = len(self.sop.text.encode()) + 2 * MAX_REPLY_TOKENS if self.sop else 0
        if self.transcripts:
            shared = TranscriptDrafter(Prose(self.file, ""), files, self.call_date).request
            bounds += [most_tokens(shared, growth + len(each.text.encode())) for each in self.transcripts]
        if self.sop and is_placeholder(files.domain().policy):
            files.set_policy(self.sop.text)
            files.domain()
        for key in ("invariants", "judged") * bool(self.sop) + ("personas", "tasks") * bool(self.transcripts):
            files.append(key, [{"id": "trial"}])
        files.check()
        sources = ["the SOP"] * bool(self.sop) + [plural(len(self.transcripts), "transcript")] * bool(self.transcripts)
        bound = cost(Tokens.total(bounds), self.model.name, self.prices)
        price = (
            f"{self.model.name} has no price, so the cost is unknown" if bound is None else f"at most {dollars(bound)}"
        )
        say(f"Plan: {plural(len(bounds), 'call')} to {self.model.spec}, for {' and '.join(sources)}; {price}.")
        say("  E-mail addresses, phone and card numbers are removed first. Names and postal addresses are sent.")

    def print_usage(self) -> None:
        used = Tokens.total(self._used)
        sent = used.input + used.cache_read + used.cache_write
        price = dollars(cost(used, self.model.name, self.prices))
        say(f"Usage: {plural(used.calls, 'call')}, {sent:,} tokens in, {used.output:,} out, cost {price}.")

    async def run(self) -> None:
        try:
            if self.sop:
                # Tasks are drafted to the policy, so they wait for it.
                if not await self._attempt(self._draft_rules, self.sop):
                    return
                self.sop = None
            for transcript in list(self.transcripts):
                if await self._attempt(self._draft_task, transcript):
                    self.transcripts.remove(transcript)
        except FatalError:
            return  # it is reported, and every other call would meet it too
        finally:
            await self.model.aclose()

    async def _attempt(self, step: Callable[[Prose], Any], source: Prose) -> bool:
        self._last_answer = None
        notice(f"Drafting from {source.path}")
        try:
            await step(source)
        except SandtableError as error:
            notice(f"✗ {source.path}: {error}")
            self._keep_answer(source)
            if isinstance(error, PlayError) and not isinstance(error, FatalError):
                return False
            raise FatalError(str(error)) from error
        return True

    def _keep_answer(self, source: Prose) -> None:
        """It was paid for, and may need only a small repair."""
        if self._last_answer is not None:
            text = json.dumps(self._last_answer, indent=2, ensure_ascii=False)
            path = UNUSED_ANSWERS / f"{time.strftime('%Y%m%d-%H%M%S')}-{source.path.name}.json"
            try:
                write_text(path, text + "\n")
                notice(f"  The model's answer is kept in {path}")
            except SandtableError:
                notice(f"  The model's answer was:\n{text}")

    async def _ask(self, request: Request, read: Callable[[Any], T]) -> T:
        def remember_and_read(answer: Any) -> T:
            self._last_answer = answer
            return read(answer)

        return await ask_json(self.model, request, lambda _, tokens: self._used.append(tokens), remember_and_read)

    async def _draft_rules(self, sop: Prose) -> None:
        drafter = SopDrafter(sop, DomainFiles(self.file))
        draft = await self._ask(drafter.request, drafter.read)
        files = DomainFiles(self.file)  # afresh, so that an edit made during the call is kept
        policy = files.set_policy(sop.text) if is_placeholder(files.domain().policy) else None
        files.append("invariants", draft.invariants, draft.unchecked)
        files.append("judged", draft.judged)
        files.domain()
        files.save()
        counts = (
            plural(len(draft.invariants), "invariant"),
            plural(len(draft.judged), "judged criterion", "judged criteria"),
        )
        say(f"✓ {sop.path}: {', '.join(counts)}, {plural(len(draft.unchecked), 'rule')} left as a comment")
        say(f"  It is now the policy, in {policy}" if policy else "  The domain has a policy, which stays as it is.")
        _print_notes([*draft.invariants, *draft.judged])
        for note in draft.unchecked:
            say(f"  ⚠ {note}")

    async def _draft_task(self, transcript: Prose) -> None:
        drafter = TranscriptDrafter(transcript, DomainFiles(self.file), self.call_date)
        draft = await self._ask(drafter.request, drafter.read)
        files = DomainFiles(self.file)
        files.append("personas", draft.personas)
        files.append("tasks", [draft.task])
        files.domain()
        files.save()
        say(f"✓ {transcript.path}: task {draft.task['id']}, persona {draft.task['persona']}")
        _print_notes([draft.task])


def _print_notes(items: list[Noted]) -> None:
    for item in items:
        for note in item.notes:
            say(f"  ⚠ {item['id']}: {note}")
