"""The domain as a whole, and its world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    field_validator,
)

from sandtable_spec.domain.backend import Backend
from sandtable_spec.domain.base import ClockText, Model, Name, Positive, Row, Source, Text
from sandtable_spec.domain.invariants import Invariant
from sandtable_spec.domain.tasks import Criterion, Persona, Task
from sandtable_spec.domain.tools import Tool
from sandtable_spec.domain.vocabulary import LanguageTag, Vocabulary
from sandtable_spec.errors import InputError, Problem
from sandtable_spec.files.document import Document
from sandtable_spec.language import as_text

if TYPE_CHECKING:
    from sandtable_spec.results import BackendRecord

SPEC_VERSION = 1


def _rows(rows: Any, _validate: object) -> Any:
    """Rows are taken as they are, with no copy: there may be very many. The loader checks each one."""
    if not isinstance(rows, list | dict):
        files = "a .csv, .xlsx, .db, .json, .jsonl or .yaml file"
        raise ValueError(f"must be a list of rows, a map of key to row, or the path of {files}")
    return rows


_ROWS_SCHEMA = {
    "anyOf": [
        {"type": "array", "items": {"type": "object"}},
        {"type": "object", "additionalProperties": {"type": "object"}},
        {"type": "string", "pattern": r"\.((json|jsonl|yaml|yml|csv|tsv)(\.gz)?|(xlsx|db|sqlite3?)(#.+)?)$"},
    ]
}


def _groups(value: Any) -> Any:
    """A list of names is one group."""
    if isinstance(value, list) and value and not any(isinstance(item, list) for item in value):
        return [value]
    return value


def _side_by_side(groups: list[list[str]]) -> list[list[str]]:
    if any(len({name.rpartition(".")[0] for name in group}) != 1 for group in groups):
        raise ValueError("must name lists that are fields of one object\nWrite aligned: [[items, amounts]].")
    return groups


class Table(Model):
    """Records of one kind."""

    key: Name = Field(description="The field that tells rows apart.")
    rows: Annotated[list[Row] | dict[str, Row], WrapValidator(_rows), WithJsonSchema(_ROWS_SCHEMA)] = Field(
        [], description="The seed: a list of rows, a map of key to row, or a file that holds either."
    )
    unordered: list[Name] = Field([], description="List fields whose order `matches_reference` ignores.")
    aligned: Annotated[
        list[list[Name]],
        BeforeValidator(_groups, json_schema_input_type=list[str] | list[list[str]]),
        AfterValidator(_side_by_side),
    ] = Field([], description="Lists that pair up by position: their order is ignored only if they move together.")
    ignore: list[Name] = Field([], description="Fields that `matches_reference` ignores.")

    def keyed_rows(self) -> dict[str, Row]:
        """The seed by key, in order. The rows are the table's own, not copies."""
        if isinstance(self.rows, dict):
            return dict(self.rows)
        return {as_text(row[self.key]): row for row in self.rows}


class BackendTable(Table):
    """A table whose rows come from the back end. They are data as it is: a `$today` in one is only text."""


class World(Model):
    """The records that tools read and change."""

    tables: dict[str, Table]


@dataclass(frozen=True)
class PendingItem:
    """Something drafted that no person has accepted yet."""

    kind: Literal["tool", "invariant", "criterion", "task"]
    id: str
    source: Source | None


class Domain(Model):
    """A business to rehearse in: its records, tools, policy and scenarios."""

    spec: Positive = Field(SPEC_VERSION, le=SPEC_VERSION, description="The version of this format.")
    name: Name
    description: str = Field("", description="Whom the agent works for. The agent and the caller both see it.")
    policy: str = Field(description="The procedure that the agent must follow.")
    clock: ClockText | None = Field(None, description="The minute at which each trial starts, or `now`.")
    language: LanguageTag = Field("en", description="How numbers, dates, yes and no, and claims are read.")
    vocabulary: dict[LanguageTag, Vocabulary] = Field({}, description="Phrases to add to a language, by its code.")
    max_turns: Positive = Field(20, description="Caller turns in a trial.")
    greeting: Text | None = Field(None, description="A fixed first line from the agent's side.")
    backend: Backend | None = Field(None, description="Your own tools and database, in place of `tools` and `world`.")
    world: World = Field(description="The records that tools read and change.")
    tools: list[Tool] = Field(min_length=1, description="What the agent, or the caller, can call.")
    invariants: list[Invariant] = Field([], description="The rules that every trial is checked against.")
    judged: list[Criterion] = Field([], description="Criteria for a model judge, on every trial.")
    personas: list[Persona] = Field([], description="Ways of talking that tasks can give their callers.")
    tasks: list[Task] = Field([], description="The scenarios.")

    _folder: Path = PrivateAttr(default_factory=Path)
    _warnings: tuple[Problem, ...] = PrivateAttr(())
    _document: Document | None = PrivateAttr(None)
    """Kept until a back end is opened, to give the lines of the mistakes that show only then."""
    _backend_record: "BackendRecord | None" = PrivateAttr(None)

    @field_validator("tools", mode="wrap")
    @classmethod
    def _none_with_a_backend(cls, tools: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        # An invalid `backend` is not in the data, and has its own error.
        if tools == [] and info.data.get("backend", True):
            return []
        return validate(tools)

    @property
    def agent_tools(self) -> list[Tool]:
        return [tool for tool in self.tools if tool.by == "agent"]

    @property
    def caller_tools(self) -> list[Tool]:
        return [tool for tool in self.tools if tool.by == "caller"]

    @property
    def backend_record(self) -> "BackendRecord | None":
        """What its back end has. None until that is opened, and its tools and tables have joined the domain's."""
        return self._backend_record

    def backend_error(self, key: str, cause: str) -> InputError:
        """The error for a back end that cannot be opened, at the line of `backend.<key>`."""
        joint = "\n" if cause.startswith("Traceback") else " "
        message = f"the back end cannot be opened:{joint}{cause}".replace("\n", "\n  ")
        document = self._document or Document(self.name, {})
        return InputError([document.problem(("backend", key), message)])

    @property
    def folder(self) -> Path:
        """Where its files are."""
        return self._folder

    def in_folder(self, folder: Path) -> "Domain":
        """The same domain, for a machine that has its Python files somewhere else."""
        moved = self.model_copy()
        moved._folder = folder
        return moved

    @property
    def warnings(self) -> list[Problem]:
        """What is doubtful in it, but does not stop it from running."""
        return list(self._warnings)

    def phrases_for(self, language: str) -> dict[str, list[str]]:
        """The phrases added to a language, by their list. Those for `pt` also count in `pt-BR`."""
        phrases: dict[str, list[str]] = {}
        for tag, vocabulary in self.vocabulary.items():
            if tag in (language, language.partition("-")[0]):
                for name, more in vocabulary.model_dump(exclude_defaults=True).items():
                    phrases.setdefault(name, []).extend(more)
        return phrases

    def python_checks(self, tasks: Sequence[Task]) -> list[str]:
        """The functions that grade these tasks, as `checks.py:own_cards`: the rules', and then their own."""
        names = [invariant.python.function for invariant in self.invariants if invariant.python]
        return [*names, *(name for task in tasks for name in task.expect.python)]

    def pending(self) -> list[PendingItem]:
        """Everything marked `review: pending`."""
        criteria = list(self.judged)
        for task in self.tasks:
            criteria += task.judged
        found = [PendingItem("tool", tool.name, None) for tool in self.tools if tool.review == "pending"]
        groups: dict[Literal["invariant", "criterion", "task"], Iterable[Invariant | Criterion | Task]]
        groups = {"invariant": self.invariants, "criterion": criteria, "task": self.tasks}
        for kind, items in groups.items():
            found += [PendingItem(kind, item.id, item.source) for item in items if item.review == "pending"]
        return found
