"""A call's transcript into a persona and a task."""

import json
from dataclasses import dataclass
from datetime import date, time
from typing import Any

from sandtable_adapters.importers.asking import (
    DraftedPart,
    JsonText,
    describe,
    json_object,
    new_warnings,
    reasons,
    request_for,
)
from sandtable_adapters.importers.dates import HEADER_LINES, RelativeDates, date_in_header, readings
from sandtable_adapters.importers.documents import Prose, is_quoted_from
from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.names import slug, unique
from sandtable_adapters.importers.personal import copied_details
from sandtable_adapters.importers.scrubbing import Scrubber
from sandtable_adapters.importers.yaml_text import Noted
from sandtable_engine.audit import lint
from sandtable_engine.models import Request
from sandtable_spec import InputError
from sandtable_spec.domain import Domain
from sandtable_spec.language import mentions_clock, parse_clock

_START = time(9)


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
    task: Noted
    personas: list[dict[str, str]]
    """The task's persona, if it is new."""


def is_drafted(transcript: Prose, domain: Domain) -> bool:
    """Whether a task came from this transcript. A quote, if it has one, tells it from another file of the same name."""
    sources = [task.source for task in domain.tasks if task.source and task.source.file == transcript.path.name]
    return any(not each.quote or is_quoted_from(each.quote, Scrubber().hide(transcript.text)) for each in sources)


class TranscriptDrafter:
    def __init__(self, transcript: Prose, files: DomainFiles, call_date: date | None) -> None:
        self._transcript, self._files, self._domain = transcript, files, files.domain()
        self._written_date = date_in_header(transcript.text)
        days = readings(self._written_date or "")
        self._day = days[0] if len(days) == 1 else call_date
        self._scrubber = Scrubber()
        self._sent = self._scrubber.hide(transcript.text)
        known = {"domain": describe(self._domain), "policy": self._domain.policy}
        self._known = "\n".join(known.values())
        parts = {tag: self._scrubber.hide(text, may_return=True) for tag, text in known.items()}
        parts |= {"call_date": f"{self._day:%A} {self._day}" if self._day else "unknown", "transcript": self._sent}
        self.request: Request = request_for("transcript", Scenario, parts)

    def read(self, answer: Any) -> TaskDraft:
        """Raises ValueError, in words that the model may be sent, if the scenario does not fit the domain."""
        sent = Scenario.model_validate(answer)
        scenario = Scenario.model_validate(self._scrubber.fill_in(sent.model_dump()))
        persona = {"id": slug(scenario.persona.id) or "caller", "description": scenario.persona.description}
        personas = [] if any(each.id == persona["id"] for each in self._domain.personas) else [persona]
        task = self._task(scenario, persona["id"])
        # Stored, a misquote would make the transcript look undrafted, and it would be paid for again.
        quote = {"quote": sent.quote} if is_quoted_from(sent.quote, self._sent) else {}
        task |= {"source": {"file": self._transcript.path.name, **quote}, "review": "pending"}
        try:
            with_it = self._files.domain(personas=personas, tasks=[task])
        except InputError as error:
            raise ValueError(self._scrubber.hide(reasons(error))) from None
        notes = self._notes(scenario, bool(quote), json.dumps([task, personas], ensure_ascii=False))
        notes += new_warnings(self._domain, with_it) + _lint_notes(with_it, task["id"])
        return TaskDraft(Noted(task, notes), personas)

    def _task(self, scenario: Scenario, persona: str) -> dict[str, Any]:
        script = [line for line in scenario.script if line.strip()]
        if not script:
            raise ValueError("the script has no lines")
        user = {"instructions": scenario.instructions, "opening": script[0], "script": script}
        rows, expect = json_object(scenario.rows_json, "rows_json"), json_object(scenario.expect_json, "expect_json")
        reference = [
            {"tool": step.tool, "args": json_object(step.args_json, "args_json")}
            | ({"expect_error": True} if step.expect_error else {})
            for step in scenario.reference
        ]
        is_fixed = self._domain.clock not in (None, "now")
        if self._day:
            dates = RelativeDates(self._day, parse_clock(self._domain.clock or "").time() if is_fixed else _START)
            user, rows, reference = dates.in_prose(user), dates.in_values(rows), dates.in_values(reference)
            expect = {
                key: (dates.in_prose if key == "reply_includes" else dates.in_values)(part)
                for key, part in expect.items()
            }
        needs_clock = not is_fixed and mentions_clock([user, rows, reference, expect])
        task = {
            "id": unique(slug(scenario.id) or "call", {each.id for each in self._domain.tasks}, "-"),
            "description": scenario.description,
            "persona": persona,
            "clock": needs_clock and (f"{self._day}T{_START:%H:%M}" if self._day else "now"),
            "user": Noted(user),
            "given": rows and Noted({"rows": rows}),
            "reference": reference,
            "expect": Noted(expect),
        }
        return {key: value for key, value in task.items() if value}

    def _notes(self, scenario: Scenario, is_quoted: bool, drafted: str) -> list[str]:
        notes = []
        if copied := copied_details(self._transcript.text, scenario.personal_details, drafted, self._known):
            notes.append(f"Copied from the real call: {'; '.join(copied)}. Replace with something fictional.")
        if not is_quoted:
            notes.append(f"The quote is not in {self._transcript.path.name}. Check that the task is true to the call.")
        if scenario.departure.strip():
            notes.append(f"The task follows the policy where the real call did not: {scenario.departure}")
        if not self._day:
            why = f"{self._written_date} can be read two ways" if self._written_date else ""
            why = why or f"there is none in the first {HEADER_LINES} lines"
            notes.append(f"The call's date is unknown ({why}), so dates were not made relative. Give --call-date.")
        return notes


def _lint_notes(domain: Domain, task: str) -> list[str]:
    findings = lint(domain, [task]).tasks[0].findings
    return [f"lint {each.level} ({each.check}): {each.message}. {each.fix}".strip() for each in findings]
