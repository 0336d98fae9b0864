"""What the SOP and transcript steps share in asking a model."""

import json
from importlib.resources import files
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema
from pydantic_core import from_json

from sandtable_engine.models import Request, UserText
from sandtable_spec import InputError
from sandtable_spec.domain import RULE_KINDS, BackendTable, Domain
from sandtable_spec.files import flow
from sandtable_spec.language import normalise

MAX_REPLY_TOKENS = 16_000
SAMPLE_ROWS = 2
_LONGEST_ROW = 2_000


class DraftedPart(BaseModel):
    """A part of a model's answer. Its schema is as strict as providers require, and reading it is not."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


def _as_json_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value or {})


# Structured output allows no free-form objects, so they travel as text. Some servers send them bare anyway.
JsonText = Annotated[
    str,
    BeforeValidator(_as_json_text),
    WithJsonSchema({"type": "string"}),
]


def json_object(text: str, what: str) -> dict[str, Any]:
    """The object that a field of the answer holds as text. `what` names the field in the ValueError."""
    try:
        data = normalise(from_json(text.strip() or "{}", allow_inf_nan=False))
    except ValueError as error:
        raise ValueError(f"{what} is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{what} is not a JSON object")
    return data


def request_for(prompt: str, answer: type[DraftedPart], parts: dict[str, str]) -> Request:
    """The request made of a prompt file, the schema of its answer, and `parts`, which must be scrubbed already."""
    system = "\n".join(_read_prompt(name) for name in (prompt, "format"))
    tagged = [_in_tag(tag, text) for tag, text in parts.items()]
    return Request(
        system, [UserText("\n\n".join(tagged))], schema=answer.model_json_schema(), max_tokens=MAX_REPLY_TOKENS
    )


def _read_prompt(name: str) -> str:
    """A prompt file, with an entry for each kind of rule in place of `<kinds/>`."""
    text = files(__package__).joinpath("prompts", f"{name}.md").read_text("utf-8")
    guides = [kind.model.drafting_guide for kind in RULE_KINDS.values()]
    return text.replace("<kinds/>", "\n".join(f"- {guide}" for guide in guides if guide))


def _in_tag(tag: str, text: str) -> str:
    """The text inside a tag, which the text itself cannot close."""
    escaped = text.strip().replace(f"</{tag}", f"< /{tag}")
    return f"<{tag}>\n{escaped}\n</{tag}>"


def describe(domain: Domain) -> str:
    """The domain without its policy and tasks, one part on a line."""
    lines = [f"description: {domain.description}", f"tables, each with up to {SAMPLE_ROWS} of its rows:"]
    for name, table in domain.world.tables.items():
        rows = [flow(row) for row in list(table.keyed_rows().values())[:SAMPLE_ROWS]]
        if isinstance(table, BackendTable):  # the user's real records are not sent to a model
            rows = [flow(dict.fromkeys(_fields_of(name, domain), "…"))]
        lines.append(f"- {name} (key: {table.key}): {', '.join(row for row in rows if len(row) <= _LONGEST_ROW)}")
    for title in ("tools", "invariants", "judged", "personas"):
        items = getattr(domain, title)
        dumped = [
            item.model_dump(exclude_defaults=True, exclude={"http", "review", "source", "own_schema"}) for item in items
        ]
        lines += [f"{title}:", *(f"- {flow(item)}" for item in dumped)]
    return "\n".join(lines)


def _fields_of(table: str, domain: Domain) -> list[str]:
    assert domain.backend_record is not None
    first_row = next(iter(domain.world.tables[table].keyed_rows().values()), {})
    return domain.backend_record.tables[table].columns or list(first_row)


def reasons(error: InputError) -> str:
    """What is wrong with a proposal, which is in no file and so has no place."""
    return " ".join(f"{problem.message} {problem.fix or ''}".strip() for problem in error.problems)


def new_warnings(before: Domain, after: Domain) -> list[str]:
    """The warnings that an addition to a domain has caused."""
    known = {warning.message for warning in before.warnings}
    return [f"{each.message} {each.fix or ''}".strip() for each in after.warnings if each.message not in known]
