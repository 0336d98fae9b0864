"""Drafting with a model: rules from the SOP, then a task from each transcript. Each is saved once it is drafted."""

import json
import time
from collections.abc import Callable
from contextlib import aclosing
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from sandtable_adapters.importers.documents import Prose
from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.new_domain import NewDomain, is_placeholder
from sandtable_adapters.importers.prompting import MAX_REPLY_TOKENS
from sandtable_adapters.importers.sop import SopDraft, SopDrafter
from sandtable_adapters.importers.transcripts import TaskDraft, TranscriptDrafter, is_drafted
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models import Model, Request, ask_json, most_tokens
from sandtable_engine.world import open_backend
from sandtable_spec import SandtableError
from sandtable_spec.domain import load_domain, with_backend
from sandtable_spec.files import write_text
from sandtable_spec.results import Tokens

T = TypeVar("T")
UNUSED_ANSWERS = Path(".sandtable") / "unused-drafts"


class DraftingListener(Protocol):
    """Hears how a drafting job goes."""

    def domain_created(self, domain: NewDomain) -> None:
        """The new domain is written, and the drafts will be added to it."""

    def started(self, source: Prose) -> None:
        """The model is about to be asked about this document."""

    def rules_saved(self, sop: Prose, draft: SopDraft, policy_file: Path | None) -> None:
        """The SOP's rules are in the domain. `policy_file` is None if the domain had a policy already."""

    def task_saved(self, transcript: Prose, draft: TaskDraft) -> None:
        """The transcript's task is in the domain."""

    def failed(self, source: Prose, error: SandtableError) -> None:
        """Nothing was added from this document."""

    def answer_unused(self, text: str, kept_in: Path | None) -> None:
        """The failure left an answer that was paid for. `kept_in` is None if it could not be written to a file."""

    def finished(self, used: Tokens) -> None:
        """The job has ended, whether it is done, failed or was interrupted."""


class DraftingJob:
    """The documents that a model is to draft from, and the domain that the drafts are added to.

    That domain is `new_domain` if one is given, and else the one in `file`. `sop` and `transcripts` hold only what is
    still to be drafted.
    """

    def __init__(
        self,
        file: Path,
        new_domain: NewDomain | None,
        sop: Prose | None,
        transcripts: list[Prose],
        call_date: date | None,
    ) -> None:
        self.sop = sop
        self.transcripts = list(transcripts)
        self._file = file
        self._new_domain = new_domain
        self._call_date = call_date
        self._used: list[Tokens] = []
        self._last_answer: Any = None
        if new_domain is None:
            load_domain(file)  # for errors that give their lines
        self._domain = self._with_backend(self._files_at_start()).domain()

    @property
    def sources(self) -> list[Prose]:
        """The documents that are still to be drafted, in order. Each takes a model call."""
        if self.sop:
            return [self.sop, *self.transcripts]
        return list(self.transcripts)

    @property
    def is_done(self) -> bool:
        return not self.sources

    @property
    def lacks_policy(self) -> bool:
        """Whether tasks would be drafted with no policy to follow."""
        return not self.sop and is_placeholder(self._domain.policy)

    def drop_drafted_transcripts(self) -> list[Prose]:
        """Leave out the transcripts that the domain has a task from, and return them."""
        drafted = [transcript for transcript in self.transcripts if is_drafted(transcript, self._domain)]
        for transcript in drafted:
            self.transcripts.remove(transcript)
        return drafted

    def plan(self) -> Tokens:
        """The most tokens that the job can use. Raises InputError if the domain's files could not take the drafts."""
        files = self._with_backend(self._files_at_start())
        bounds = []
        growth = 0
        if self.sop:
            bounds.append(most_tokens(SopDrafter(self.sop, files).request))
            # The SOP and the rules drawn from it will be part of each later request.
            growth = len(self.sop.text.encode()) + 2 * MAX_REPLY_TOKENS
        if self.transcripts:
            shared = TranscriptDrafter(Prose(self._file, ""), files, self._call_date).request
            bounds += [most_tokens(shared, growth + len(each.text.encode())) for each in self.transcripts]
        self._try_edits(files)
        return Tokens.total(bounds)

    async def run(self, model: Model, listener: DraftingListener) -> None:
        """Write the new domain, if there is one, and draft from each document. The listener is told of failures."""
        await model.check()  # a missing key stops the job before it has written anything
        if self._new_domain:
            self._new_domain.write()
            listener.domain_created(self._new_domain)
        try:
            async with aclosing(model):
                await self._draft_all(model, listener)
        finally:
            listener.finished(Tokens.total(self._used))

    def _files_at_start(self) -> DomainFiles:
        if self._new_domain:
            return self._new_domain.files()
        return DomainFiles(self._file)

    def _with_backend(self, files: DomainFiles) -> DomainFiles:
        """The files, whose domain now has its back end's tools and tables. A model cannot draft without them."""
        domain = files.domain()
        if domain.backend:
            opened = open_backend(domain)
            opened.close()
            files.with_backend = partial(with_backend, record=opened.record, rows=opened.rows)
        return files

    def _try_edits(self, files: DomainFiles) -> None:
        """Make each kind of edit in memory, so that a file that cannot take one is found before anything is paid."""
        lists = []
        if self.sop:
            lists += ["invariants", "judged"]
            if is_placeholder(self._domain.policy):
                files.set_policy(self.sop.text)
                files.domain()  # raises if the edit made it invalid
        if self.transcripts:
            lists += ["personas", "tasks"]
        for key in lists:
            files.append(key, [{"id": "trial"}])
        files.check()

    async def _draft_all(self, model: Model, listener: DraftingListener) -> None:
        for source in self.sources:
            self._last_answer = None
            listener.started(source)
            try:
                if source is self.sop:
                    await self._draft_rules(source, model, listener)
                else:
                    await self._draft_task(source, model, listener)
            except SandtableError as error:
                listener.failed(source, error)
                self._keep_answer(source, listener)
                if source is self.sop:
                    return  # tasks are drafted to the policy, so they wait for it
                if isinstance(error, FatalError) or not isinstance(error, PlayError):
                    return  # every other call would meet it too

    async def _draft_rules(self, sop: Prose, model: Model, listener: DraftingListener) -> None:
        drafter = SopDrafter(sop, self._with_backend(DomainFiles(self._file)))
        draft = await self._ask(model, drafter.request, drafter.read)
        files = DomainFiles(self._file)  # afresh, so that an edit made during the call is kept
        policy_file = None
        if is_placeholder(files.domain().policy):
            policy_file = files.set_policy(sop.text)
        files.append("invariants", draft.invariants, draft.unchecked)
        files.append("judged", draft.judged)
        files.domain()  # raises if the edits made it invalid
        files.save()
        self.sop = None
        listener.rules_saved(sop, draft, policy_file)

    async def _draft_task(self, transcript: Prose, model: Model, listener: DraftingListener) -> None:
        drafter = TranscriptDrafter(transcript, self._with_backend(DomainFiles(self._file)), self._call_date)
        draft = await self._ask(model, drafter.request, drafter.read)
        files = DomainFiles(self._file)  # afresh, so that an edit made during the call is kept
        files.append("personas", draft.personas)
        files.append("tasks", [draft.task])
        files.domain()  # raises if the edits made it invalid
        files.save()
        self.transcripts.remove(transcript)
        listener.task_saved(transcript, draft)

    async def _ask(self, model: Model, request: Request, read: Callable[[Any], T]) -> T:
        def remember_and_read(answer: Any) -> T:
            self._last_answer = answer
            return read(answer)

        return await ask_json(model, request, lambda _, tokens: self._used.append(tokens), remember_and_read)

    def _keep_answer(self, source: Prose, listener: DraftingListener) -> None:
        """Save an answer that could not be used. It was paid for, and may need only a small repair."""
        if self._last_answer is None:
            return
        text = json.dumps(self._last_answer, indent=2, ensure_ascii=False)
        path = UNUSED_ANSWERS / f"{time.strftime('%Y%m%d-%H%M%S')}-{source.path.name}.json"
        try:
            write_text(path, text + "\n")
        except SandtableError:
            listener.answer_unused(text, None)
        else:
            listener.answer_unused(text, path)
