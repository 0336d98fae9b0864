"""Invariants: the rules of the policy that are checked, and the table of their kinds."""

from typing import Any, NamedTuple, Self, get_args

from pydantic import Field, model_validator

from sandtable_spec.domain.base import Name, Sourced
from sandtable_spec.domain.rules import calls, code, phrases, speech
from sandtable_spec.domain.rules.base import RuleModel
from sandtable_spec.suggestions import did_you_mean

COMMON_KEYS = ("id", "description", "soft", "review", "source")
KIND_LABELS = ("kind", "type")


class Invariant(Sourced):
    """A rule of the policy. It has exactly one kind, written as a key that holds the kind's fields."""

    id: Name
    description: str = Field(description="The rule in words, shown when it is broken.")
    soft: bool = Field(False, description="Report how often it is broken, and fail no trial.")

    # The table of kinds. A new kind is one more line here.
    before: calls.Before | None = None
    require: calls.Require | None = None
    limit: calls.Limit | None = None
    match: calls.Match | None = None
    never: calls.Never | None = None
    max_count: calls.MaxCount | None = None
    monotonic: calls.Monotonic | None = None
    never_disclose: speech.NeverDisclose | None = None
    read_back: speech.ReadBack | None = None
    never_invent: speech.NeverInvent | None = None
    never_claim: speech.NeverClaim | None = None
    caller_said: speech.CallerSaid | None = None
    never_say: phrases.NeverSay | None = None
    say_before: phrases.SayBefore | None = None
    deadline: phrases.Deadline | None = None
    python: code.WrittenPythonCheck = None
    assert_: calls.Assert | None = Field(None, alias="assert")

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Turn the flat form, which has `kind: before` beside that kind's fields, into the nested one."""
        if not isinstance(data, dict):
            return data
        label = next((label for label in KIND_LABELS if label in data), None)
        if label is None:
            return data
        kind = str(data[label])
        if kind not in RULE_KINDS:
            raise ValueError(f'has the unknown kind "{kind}"\n{did_you_mean(kind, RULE_KINDS)}')
        fields = {key: value for key, value in data.items() if key != label and key not in COMMON_KEYS}
        return {key: data[key] for key in COMMON_KEYS if key in data} | {kind: fields}

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = self._kinds()
        if not kinds:
            raise ValueError(f"has no kind\nAdd one of: {', '.join(RULE_KINDS)}.")
        if len(kinds) > 1:
            raise ValueError(f"has more than one kind: {', '.join(kinds)}\nMake each a rule of its own.")
        return self

    def _kinds(self) -> list[str]:
        return [key for key, kind in RULE_KINDS.items() if getattr(self, kind.attribute) is not None]

    @property
    def kind(self) -> str:
        """The key of its kind, as a domain file writes it."""
        return self._kinds()[0]

    @property
    def rule(self) -> RuleModel:
        """The fields of its kind."""
        rule: RuleModel = getattr(self, RULE_KINDS[self.kind].attribute)
        return rule


class RuleKind(NamedTuple):
    """One kind of rule: the attribute of `Invariant` that holds it, and its model."""

    attribute: str
    model: type[RuleModel]


RULE_KINDS = {
    field.alias or attribute: RuleKind(attribute, get_args(field.annotation)[0])
    for attribute, field in Invariant.model_fields.items()
    if attribute not in COMMON_KEYS
}
"""Every kind of rule, by its key in a domain file."""
