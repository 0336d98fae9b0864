"""The kinds of rule that read what was said."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from sandtable_spec.domain.base import Model, Name, as_list
from sandtable_spec.domain.catalog import Catalog, TableFacts, ToolFacts
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.rules.base import RuleModel, ToolNames, ToolRuleModel, tools_named
from sandtable_spec.language import Json, as_text, compile_pattern, is_number
from sandtable_spec.limits import SHORTEST_SECRET

__all__ = ["NeverDisclose", "NeverInvent", "ReadBack", "Unless"]


class ReadBack(ToolRuleModel):
    """Before a call, the agent must say these arguments' values, and the caller must speak."""

    args: list[Name] = Field(min_length=1)

    drafting_guide = (
        '{"read_back": {"tool", "args": [names]}}: the agent says those values, and the caller answers, before the '
        "call."
    )

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        for arg in rule["args"].each():
            tool.check_arg(arg)


class NeverInvent(RuleModel):
    """Whatever the agent says that matches must come from a tool, the caller or its prompt."""

    pattern: str = Field(min_length=1, description="A JavaScript-style pattern.")

    drafting_guide = (
        '{"never_invent": {"pattern"}}: whatever the agent says that matches the JavaScript pattern came from a tool '
        "or the caller."
    )

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        pattern = rule["pattern"]
        with pattern.reporting_notation():
            compile_pattern(pattern.text or "")
        if re.fullmatch(r"/.+/[gimsu]*", pattern.text or ""):
            pattern.warn("matches only text that has those slashes.", "Write it without slashes or flags.")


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
                catalog.tool(name).check_arg(unless["arg"])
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
    for tool in root["tools"].each():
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
