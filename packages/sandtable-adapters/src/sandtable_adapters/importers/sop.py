"""An SOP into invariants and judged criteria."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sandtable_adapters.importers.documents import Prose, is_quoted_from
from sandtable_adapters.importers.domain_files import DomainFiles
from sandtable_adapters.importers.names import slug, unique
from sandtable_adapters.importers.prompting import (
    DraftedPart,
    JsonText,
    describe,
    json_object,
    new_warnings,
    reasons,
    request_for,
)
from sandtable_adapters.importers.scrubbing import Scrubber
from sandtable_engine.models import Request
from sandtable_spec import InputError
from sandtable_spec.files import Noted, flow

# A proposal gives only its kind. In particular, it cannot mark itself as accepted.
_OURS_TO_SET = ("id", "description", "soft", "review", "source")


# These two have no docstrings, since pydantic would put them in the schema that the model is sent.
class Rule(DraftedPart):
    id: str
    description: str
    quote: str
    form: Literal["invariant", "judged", "none"]
    soft: bool
    invariant_json: JsonText
    criterion: str
    reason: str


class Rules(DraftedPart):
    rules: list[Rule]


@dataclass
class SopDraft:
    """The rules that were drafted from an SOP."""

    invariants: list[Noted] = field(default_factory=list)
    judged: list[Noted] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Each rule that became neither, with the reason."""


class SopDrafter:
    """The request that asks a model for an SOP's rules, and the reading of its answer."""

    def __init__(self, sop: Prose, files: DomainFiles) -> None:
        self._sop = sop
        self._files = files
        self._domain = files.domain()
        self._scrubber = Scrubber()
        parts = {"domain": describe(self._domain), "sop": sop.text}
        hidden = {tag: self._scrubber.hide(text, may_return=True) for tag, text in parts.items()}
        self._sent = hidden["sop"]
        self.request: Request = request_for("sop", Rules, hidden)

    def read(self, answer: Any) -> SopDraft:
        """The rules in the model's answer. A bad proposal costs just itself; an unusable answer raises ValueError."""
        draft = SopDraft()
        for sent in Rules.model_validate(answer).rules:
            rule = Rule.model_validate(self._scrubber.fill_in(sent.model_dump()))
            is_quoted = is_quoted_from(sent.quote, self._sent) or is_quoted_from(rule.quote, self._sop.text)
            notes = []
            if not is_quoted:
                notes.append(f"The quote is not in {self._sop.path.name}. Check that this is a rule.")
            try:
                self._add(rule, notes, draft)
            except InputError as error:
                draft.unchecked.append(_dropped(rule, reasons(error)))
            except ValueError as error:
                draft.unchecked.append(_dropped(rule, f"{error}."))
        return draft

    def _add(self, rule: Rule, notes: list[str], draft: SopDraft) -> None:
        if rule.form == "none":
            draft.unchecked.append(" ".join([f'Not checked: "{rule.quote}"', rule.reason, *notes]))
        elif rule.form == "judged":
            existing = [*self._domain.judged, *(each for task in self._domain.tasks for each in task.judged)]
            if all(each.criterion != rule.criterion for each in existing):
                taken = {each.id for each in existing} | {each["id"] for each in draft.judged}
                criterion = self._entry(rule, {"criterion": rule.criterion}, taken, notes)
                self._files.domain(judged=[criterion])
                draft.judged.append(criterion)
        else:
            self._add_invariant(rule, notes, draft)

    def _add_invariant(self, rule: Rule, notes: list[str], draft: SopDraft) -> None:
        proposed = json_object(rule.invariant_json, "it")
        fields: dict[str, Any] = {"description": rule.description}
        if rule.soft:
            fields["soft"] = True
        fields |= {key: value for key, value in proposed.items() if key not in _OURS_TO_SET}
        taken = {each.id for each in self._domain.invariants} | {each["id"] for each in draft.invariants}
        invariant = self._entry(rule, fields, taken, notes)
        with_it = self._files.domain(invariants=[invariant])
        if all(each.rule != with_it.invariants[-1].rule for each in self._domain.invariants):
            invariant.notes += new_warnings(self._domain, with_it)
            draft.invariants.append(invariant)

    def _entry(self, rule: Rule, fields: dict[str, Any], taken: set[str], notes: list[str]) -> Noted:
        source = {"file": self._sop.path.name, "quote": rule.quote}
        name = unique(slug(rule.id) or "rule", taken, "-")
        return Noted({"id": name, **fields, "source": source, "review": "pending"}, notes)


def _dropped(rule: Rule, why: str) -> str:
    proposal = rule.invariant_json if rule.form == "invariant" else flow(rule.criterion)
    return f'Dropped {rule.id}, for "{rule.quote}": {why} The proposal was {proposal}'
