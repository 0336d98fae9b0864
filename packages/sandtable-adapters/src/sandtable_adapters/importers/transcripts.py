"""A call's transcript into a persona and a task."""

import json
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from sandtable_adapters.importers.dates import HEADER_LINES, RelativeDates, date_in_header
from sandtable_adapters.importers.documents import Prose, is_quoted_from
from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.names import slug, unique
from sandtable_adapters.importers.prompting import (
    SAMPLE_ROWS,
    DraftedPart,
    JsonText,
    describe,
    json_object,
    new_warnings,
    reasons,
    request_for,
)
from sandtable_adapters.importers.scrubbing import LABEL, Scrubber, copied_details
from sandtable_engine.audit import lint
from sandtable_engine.models import Request
from sandtable_spec import InputError
from sandtable_spec.domain import Domain
from sandtable_spec.files import Noted, possible_dates
from sandtable_spec.language import mentions_clock, parse_clock
from sandtable_spec.settings import setting

_START = time(9)


# These three have no docstrings, since pydantic would put them in the schema that the model is sent.
class Persona(DraftedPart):
    id: str
    description: str


class Step(DraftedPart):
    tool: str
    args_json: JsonText
    expect_error: bool


class Scenario(DraftedPart):
    id: str
    description: str
    quote: str
    persona: Persona
    instructions: str
    script: list[str]
    rows_json: JsonText
    reference: list[Step]
    expect_json: JsonText
    departure: str
    personal_details: list[str]


@dataclass
class TaskDraft:
    """The task that was drafted from one transcript."""

    task: Noted
    personas: list[dict[str, str]]
    """The task's persona, if it is new."""


def is_drafted(transcript: Prose, domain: Domain) -> bool:
    """Whether a task came from this transcript. A quote, if it has one, tells it from another file of the same name."""
    sources = [task.source for task in domain.tasks if task.source and task.source.file == transcript.name]
    return any(_may_be_from(each.quote or "", transcript) for each in sources)


def _may_be_from(quote: str, transcript: Prose) -> bool:
    """A quote has labels in place of personal details."""
    pieces = LABEL.sub("\n", " ".join(quote.split())).split("\n")
    return all(is_quoted_from(piece, transcript.text) for piece in pieces if any(map(str.isalnum, piece)))


def _sample_rows(domain: Domain) -> dict[str, list[Any]]:
    tables = domain.world.tables
    return {name: list(islice(table.keyed_rows().values(), SAMPLE_ROWS)) for name, table in tables.items()}


class TranscriptDrafter:
    """The request that asks a model for a transcript's task, and the reading of its answer."""

    def __init__(self, transcript: Prose, files: DomainFiles, call_date: date | None) -> None:
        """`call_date` is for a transcript that has no date of its own. A datetime also gives the time of day."""
        minute = None
        if isinstance(call_date, datetime):
            minute = call_date
            call_date = minute.date()
        self._transcript = transcript
        self._files = files
        self._domain = files.domain()
        known = {"domain": describe(self._domain), "policy": self._domain.policy}
        self._known = "\n".join(known.values())
        self._scrubber = Scrubber()
        self._scrubber.learn(transcript.text, [transcript.calls, _sample_rows(self._domain)], self._known)
        self._sent = self._scrubber.hide_transcript(transcript.text)
        self._written_date = date_in_header(self._sent)  # so that a birth date is not taken for it
        days = possible_dates(self._written_date or "")
        self._day = transcript.day or (days[0] if len(days) == 1 else call_date)
        self._time = minute.time() if minute and self._day == call_date else None
        parts = {tag: self._scrubber.hide(text, may_return=True) for tag, text in known.items()}
        parts["call_date"] = f"{self._day:%A} {self._day}" if self._day else "unknown"
        if self._time is not None:
            parts["call_date"] += f" at {self._time:%H:%M}"
        parts["transcript"] = self._sent
        self.request: Request = request_for("transcript", Scenario, parts)

    def read(self, answer: Any) -> TaskDraft:
        """The task in the model's answer.

        Raises ValueError, in words that the model may be sent, if the scenario does not fit the domain.
        """
        sent = Scenario.model_validate(answer)
        scenario = Scenario.model_validate(self._scrubber.fill_in(sent.model_dump()))
        persona = {"id": slug(scenario.persona.id) or "caller", "description": scenario.persona.description}
        personas = []
        if all(each.id != persona["id"] for each in self._domain.personas):
            personas.append(persona)
        source = {"file": self._transcript.name}
        is_quoted = is_quoted_from(sent.quote, self._sent)
        if is_quoted:  # stored, a misquote would make the transcript look undrafted, and it would be paid for again
            source["quote"] = sent.quote
        task = self._task(scenario, persona["id"])
        task |= {"source": source, "review": "pending"}
        try:
            with_it = self._files.domain(personas=personas, tasks=[task])
        except InputError as error:
            raise ValueError(self._scrubber.hide(reasons(error))) from None
        notes = self._notes(scenario, is_quoted, json.dumps([task, personas], ensure_ascii=False))
        notes += new_warnings(self._domain, with_it) + _lint_notes(with_it, task["id"])
        return TaskDraft(Noted(task, notes), personas)

    def _task(self, scenario: Scenario, persona: str) -> dict[str, Any]:
        script = [line for line in scenario.script if line.strip()]
        if not script:
            raise ValueError("the script has no lines")
        user = {"instructions": scenario.instructions, "opening": script[0], "script": script}
        rows = json_object(scenario.rows_json, "rows_json")
        expect = json_object(scenario.expect_json, "expect_json")
        reference = [_reference_step(step) for step in scenario.reference]
        if self._day:
            dates = RelativeDates(self._day, self._time or self._fixed_time() or _START)
            user = dates.in_prose(user)
            rows = dates.in_values(rows)
            reference = dates.in_values(reference)
            for key, part in expect.items():
                if key == "reply_includes":
                    expect[key] = dates.in_prose(part)
                else:
                    expect[key] = dates.in_values(part)
        task = {
            "id": unique(slug(scenario.id) or "call", {each.id for each in self._domain.tasks}, "-"),
            "description": scenario.description,
            "persona": persona,
            "clock": self._clock_for([user, rows, reference, expect]),
            "user": Noted(user),
            "given": rows and Noted({"rows": rows}),
            "reference": reference,
            "expect": Noted(expect),
        }
        return {key: value for key, value in task.items() if value}

    def _fixed_time(self) -> time | None:
        """The time of day at which the domain's trials start, if it fixes one."""
        if self._domain.clock is None or self._domain.clock == "now":
            return None
        return parse_clock(self._domain.clock).time()

    def _clock_for(self, parts: list[Any]) -> str | None:
        """The clock that a task needs of its own: one that mentions the time does, unless the domain's will do."""
        if not mentions_clock(parts):
            return None
        if self._time is not None:
            return f"{self._day}T{self._time:%H:%M}"
        if self._fixed_time() is not None:
            return None
        if self._day:
            return f"{self._day}T{_START:%H:%M}"
        return "now"

    def _notes(self, scenario: Scenario, is_quoted: bool, drafted: str) -> list[str]:
        notes = []
        if copied := copied_details(self._transcript.text, scenario.personal_details, drafted, self._known):
            notes.append(f"Copied from the real call: {'; '.join(copied)}. Replace with something fictional.")
        if not is_quoted:
            notes.append(f"The quote is not in {self._transcript.name}. Check that the task is true to the call.")
        if scenario.departure.strip():
            notes.append(f"The task follows the policy where the real call did not: {scenario.departure}")
        if not self._day:
            if self._written_date:
                why = f"{self._written_date} can be read two ways"
            else:
                why = f"there is none in the first {HEADER_LINES} lines"
            fix = f"Give {setting('call_date')}."
            notes.append(f"The call's date is unknown ({why}), so dates were not made relative. {fix}")
        return notes


def _reference_step(step: Step) -> dict[str, Any]:
    written: dict[str, Any] = {"tool": step.tool, "args": json_object(step.args_json, "args_json")}
    if step.expect_error:
        written["expect_error"] = True
    return written


def _lint_notes(domain: Domain, task: str) -> list[str]:
    if domain.backend:
        return []  # it would run the real tools, on calls that nobody has reviewed
    findings = lint(domain, [task]).tasks[0].findings
    return [f"lint {each.level} ({each.check}): {each.message}. {each.fix}".strip() for each in findings]
