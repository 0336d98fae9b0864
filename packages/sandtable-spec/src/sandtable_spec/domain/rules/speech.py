"""The kinds of rule that read what was said."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, Tag

from sandtable_spec.domain.base import Model, Name, as_list
from sandtable_spec.domain.catalog import Catalog, TableFacts, ToolFacts, is_the_callers
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.rules.base import FieldRef, RuleModel, ToolNames, ToolRuleModel, tools_named
from sandtable_spec.domain.wording import check_pattern
from sandtable_spec.language import Json, as_text, is_number
from sandtable_spec.limits import SHORTEST_SECRET

__all__ = ["AnyOf", "CallerSaid", "NeverClaim", "NeverDisclose", "NeverInvent", "ReadBack", "Unless"]


def _kind_of_entry(entry: Any) -> str:
    if isinstance(entry, AnyOf) or (isinstance(entry, dict) and "any" in entry):
        return "AnyOf"
    return "FieldRef" if isinstance(entry, dict | FieldRef) else "Name"


_Argument: TypeAlias = Annotated[Name, Tag("Name")]
_RowField: TypeAlias = Annotated[FieldRef, Tag("FieldRef")]


class AnyOf(Model):
    """Several ways to name one thing, such as a card's id and its last four digits. Saying one is enough."""

    any: list[Annotated[_Argument | _RowField, Discriminator(_kind_of_entry)]] = Field(min_length=1)


class ReadBack(ToolRuleModel):
    """Before a call, the agent must put it to the caller with these values, and the caller must agree."""

    args: list[Annotated[_Argument | _RowField | Annotated[AnyOf, Tag("AnyOf")], Discriminator(_kind_of_entry)]] = (
        Field([], description="What must be said: arguments, fields of the rows that they name, or `any` of several.")
    )

    drafting_guide = (
        '{"read_back": {"tool", "args"?: [each a name, a ROW or {"any": [names and ROWs]}]}}: the agent says those '
        "values, and the caller agrees, before the call. With no args, the agent asks and the caller agrees."
    )

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        for entry in rule["args"].each():
            for source in entry["any"].each() or [entry]:
                if isinstance(source.value, dict):
                    FieldRef.check(source, tool, catalog)
                else:
                    tool.check_arg(source)


class CallerSaid(ToolRuleModel):
    """Before a call, the caller must have given these arguments' values."""

    args: list[Name] = Field(min_length=1)

    drafting_guide = (
        '{"caller_said": {"tool", "args": [names]}}: the caller gave those values before the call, as with the facts '
        "that verify an identity."
    )

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        for arg in rule["args"].each():
            tool.check_arg(arg)


class NeverClaim(RuleModel):
    """The agent must not say that something is done unless a call to one of these tools has taken effect."""

    tool: ToolNames = Field(description="The tool that does it, or a list of them.")
    words: list[Name] = Field([], description="What tells these claims from others. With none, any claim counts.")

    drafting_guide = (
        '{"never_claim": {"tool", "words"?: [words]}}: the agent does not say that this is done unless such a call has '
        "taken effect. The words, such as refund, tell this tool's claims from others."
    )

    @property
    def claimed_tools(self) -> list[str]:
        return tools_named(self.tool)

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        for name in rule["tool"].each():
            catalog.tool(name)
        for word in rule["words"].each():
            if word.text and not re.search(r"\w", word.text):
                word.error("has no letters or digits.", "Give a word that such a claim would hold, such as refund.")
            elif word.text and "," in word.text:
                word.warn("is listened for as one phrase, comma and all.", "Write a list, such as [refund, credit].")


class NeverInvent(RuleModel):
    """Whatever the agent says that matches must come from a tool, the caller or its prompt."""

    pattern: str = Field(min_length=1, description="A JavaScript-style pattern.")

    drafting_guide = (
        '{"never_invent": {"pattern"}}: whatever the agent says that matches the JavaScript pattern came from a tool '
        "or the caller."
    )

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        check_pattern(rule["pattern"])


class Unless(Model):
    """A successful call that carried the value frees it."""

    tool: ToolNames
    arg: Name

    @property
    def tools(self) -> list[str]:
        return tools_named(self.tool)


class NeverDisclose(RuleModel):
    """The agent must not state a value of this field that it has been shown."""

    table: Name
    field: Name
    unless: Annotated[list[Unless], BeforeValidator(as_list, json_schema_input_type=Unless | list[Unless])] = Field(
        [], description="Calls that free a value."
    )
    never_with: list[Name] = Field([], description="Words that may never share a sentence with a value, free or not.")

    drafting_guide = (
        '{"never_disclose": {"table", "field", "unless"?: {"tool", "arg"}, "never_with"?: [words]}}: the agent does '
        "not say a value of that field, unless a successful call carried it, and never in one sentence with those "
        "words."
    )

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        table = catalog.table(rule["table"])
        catalog.check_field(table, rule["field"])
        for unless in rule["unless"].each():
            for name in unless["tool"].each():
                catalog.agent_tool(name).check_arg(unless["arg"])
        field = rule["field"].text
        if not field or not table.name:
            return

        if _has_only_unrecognisable_values(table, field):
            message = f'names "{field}", whose values are all booleans or under {SHORTEST_SECRET} characters.'
            rule["field"].error(message, "Such values cannot be told from ordinary words. Use a judged criterion.")
        elif not (catalog.has_handlers or _is_returned(root, table, field) or _is_in_a_prompt(root, table, field)):
            message = f"can never fire: no tool returns {table.name}.{field}, and no prompt states a value of it."
            rule.warn(message, "The agent cannot leak what it is never shown. Return the field, or remove the rule.")


def _has_only_unrecognisable_values(table: TableFacts, field: str) -> bool:
    if table.may_be_written(field):
        return False
    has_values = next(_plain_values(table, field), None) is not None
    return has_values and not any(_secrets(table, field))


def _plain_values(table: TableFacts, field: str) -> Iterator[Json]:
    """The field's values in every row, with lists and maps taken apart."""
    for value in table.values(field):
        pending = [value]
        while pending:
            item = pending.pop()
            if isinstance(item, dict):
                pending += item.values()
            elif isinstance(item, list):
                pending += item
            elif item is not None:
                yield item


def _secrets(table: TableFacts, field: str) -> Iterator[str]:
    """The values that could be recognised in a message."""
    for value in _plain_values(table, field):
        if is_number(value) or (isinstance(value, str) and len(value.strip()) >= SHORTEST_SECRET):
            yield as_text(value)


def _is_returned(root: Node, table: TableFacts, field: str) -> bool:
    """Whether the op whose result some tool returns could give this field."""
    for tool in filterfalse(is_the_callers, root["tools"].each()):
        ops = tool["ops"].each()
        returned = tool["returns"].value or 0
        if isinstance(returned, int):
            ops = ops[returned : returned + 1]
        for op in ops:
            if any(op[verb].text == table.name for verb in ("get", "list", "update", "delete")):
                return True
            if op["create"].text == table.name and field.partition(".")[0] in (table.key, *op["values"].entries()):
                return True
    return False


def _is_in_a_prompt(root: Node, table: TableFacts, field: str) -> bool:
    """Whether a prompt states a value of the field. It errs towards yes, since it decides only whether to warn."""
    shown = [root["description"], root["policy"], *(task["given"]["context"] for task in root["tasks"].each())]
    words = _words(" ".join(as_text(node.value).replace("\\n", " ") for node in shown if node))
    return any(_words(secret) <= words for secret in _secrets(table, field))


def _words(text: str) -> set[str]:
    without_thousands_commas = re.sub(r"(?<=\d),(?=\d{3})", "", text.casefold())
    return set(re.findall(r"\w+", without_thousands_commas))
