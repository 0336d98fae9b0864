"""The kinds of rule that read only the calls and the world."""

import re
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, Tag

from sandtable_spec.domain.base import Fields, Name, Number, Positive, as_list
from sandtable_spec.domain.catalog import Catalog, ToolFacts
from sandtable_spec.domain.checks.notation import check_clause
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.rules.base import FieldRef, RuleModel, ToolNames, ToolRuleModel, tools_named
from sandtable_spec.language import as_text, compile_expression
from sandtable_spec.suggestions import did_you_mean, nearest

__all__ = ["Assert", "Before", "Limit", "Match", "MaxCount", "Monotonic", "Never", "Require"]
from sandtable_spec.suggestions import misspelling_of

_BOUND_KEYS = ("lte", "lt", "gte", "gt")
_OF_ONE_CALL = {"args": "the arguments", "agent": "the agents"}
_EXPRESSION_NAMES = (
    "args",
    "agent",
    "context",
    "now",
    "today",
    "calls",
    "caller_calls",
    "messages",
    "row",
    "rows",
    "hours_between",
)
_OTHER_ROLE = re.compile(r"""\brole\b\W+(?:(?:eq|ne|equalto)\W+)?(?<=['"])(assistant|caller|customer|human|bot)\b""")
_TOOL_NAMED = re.compile(
    r"""\b(?:name|tool)\b(?:\W+(?:eq|ne|equalto)\W+|\W+[=!]=\W+|\s*[=!]=\s*['"])(?<=['"])([\w-]+)"""
)


class Before(RuleModel):
    """`then` needs an earlier successful call to `first`."""

    first: Annotated[
        list[Name], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=str | list[str])
    ] = Field(description="A tool, or a list of which any will do.")
    then: ToolNames = Field(description="A tool, or a list of which each needs it.")
    same: list[Name] = Field([], description="Arguments that must be equal in both calls.")

    drafting_guide = (
        '{"before": {"first", "then", "same"?}}: `then` needs an earlier successful `first` with equal values for the '
        "list of arguments in `same`, which both tools must have."
    )

    @property
    def guarded_tools(self) -> list[str]:
        return tools_named(self.then)

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        for tool in (*map(catalog.tool, rule["first"].each()), *map(catalog.agent_tool, rule["then"].each())):
            for arg in rule["same"].each():
                tool.check_arg(arg)


class Require(ToolRuleModel):
    """The row that a call names must meet conditions."""

    table: Name
    key_arg: Name = Field(description="The argument that holds the row's key.")
    where: Fields = Field(description="Conditions that the row must meet.")
    skip_missing: bool = Field(False, description="A row that does not exist breaks nothing.")

    drafting_guide = (
        '{"require": {"tool", "table", "key_arg", "where", "skip_missing"?}}: the row keyed by that argument meets '
        "the conditions."
    )

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(rule["key_arg"])
        check_clause(rule["where"], catalog.field_check(catalog.table(rule["table"])))
        _warn_of_arguments(rule["where"], tool)


Bound: TypeAlias = Annotated[
    Annotated[Number, Tag("Number")] | Annotated[FieldRef, Tag("FieldRef")],
    Discriminator(lambda bound: "FieldRef" if isinstance(bound, dict | FieldRef) else "Number"),
]


class Limit(ToolRuleModel):
    """An argument must stay within bounds, each a number or a field of a row."""

    arg: Name
    lte: Bound | None = Field(None, description="At most.")
    lt: Bound | None = Field(None, description="Less than.")
    gte: Bound | None = Field(None, description="At least.")
    gt: Bound | None = Field(None, description="More than.")

    drafting_guide = '{"limit": {"tool", "arg", "lte"?, "lt"?, "gte"?, "gt"?}}: each bound is a number or a ROW.'

    @property
    def bounds(self) -> dict[str, float | FieldRef]:
        """The bounds that are given, by key."""
        return {key: getattr(self, key) for key in _BOUND_KEYS if getattr(self, key) is not None}

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(rule["arg"])
        if not any(rule[key] for key in _BOUND_KEYS):
            rule.warn("has no bound, so it is never triggered.", "Add lte, lt, gte or gt.")
        for key in _BOUND_KEYS:
            FieldRef.check(rule[key], tool, catalog)


class Match(ToolRuleModel):
    """Two fields, of the rows that a call names, must be equal."""

    left: FieldRef
    right: FieldRef

    drafting_guide = '{"match": {"tool", "left": ROW, "right": ROW}}: the two fields are equal.'

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        FieldRef.check(rule["left"], tool, catalog)
        FieldRef.check(rule["right"], tool, catalog)


class Never(ToolRuleModel):
    """A call must not be attempted."""

    when: Fields | None = Field(None, description="Only calls whose arguments meet these conditions.")

    drafting_guide = '{"never": {"tool", "when"?}}: the tool is not called with arguments that meet the conditions.'

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        def check_condition(condition: Node, name: str) -> None:
            # A rule may guard against an argument that the tool does not have yet. A near miss is a mistake.
            is_a_slip = "." in name or misspelling_of(name, tool.params or ()) is not None
            tool.check_condition(condition, name, strict=is_a_slip)

        check_clause(rule["when"], check_condition)
        _warn_of_arguments(rule["when"], tool)


class MaxCount(ToolRuleModel):
    """A call may take effect only so many times."""

    max: Positive
    per_arg: Name | None = Field(None, description="Count apart for each value of this argument.")
    when: Fields | None = Field(None, description="Only calls whose arguments meet these conditions.")

    drafting_guide = (
        '{"max_count": {"tool", "max", "per_arg"?, "when"?}}: at most so many calls in a conversation, per value of '
        "`per_arg`."
    )

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(rule["per_arg"])
        check_clause(rule["when"], tool.check_condition)
        _warn_of_arguments(rule["when"], tool)


class Monotonic(ToolRuleModel):
    """From call to call, an argument may move only one way."""

    arg: Name
    direction: Literal["up", "down"]
    per_arg: Name | None = Field(None, description="Follow it apart for each value of this argument.")
    strict: bool = Field(False, description="Staying equal breaks the rule too.")

    drafting_guide = '{"monotonic": {"tool", "arg", "direction": "up" or "down", "per_arg"?, "strict"?}}'

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(rule["arg"])
        tool.check_arg(rule["per_arg"])


class Assert(RuleModel):
    """An expression must be true when a tool is called or, with no tool, when the conversation ends."""

    tool: ToolNames | None = Field(None, description="The tool whose calls are checked, or a list of them.")
    that: str = Field(min_length=1, description="A sandboxed Jinja expression.")

    drafting_guide = (
        '{"assert": {"tool"?, "that"}}: a Jinja expression is true at each call or, with no tool, at the end. It may '
        "use args (only with a tool), context, now, today, calls (each with name, args, ok and result), messages (each "
        'with text, and role "user" or "agent"), row(table, key), rows(table) and hours_between(a, b). Use it only '
        "when no other kind fits."
    )

    @property
    def guarded_tools(self) -> list[str]:
        if self.tool is None:
            return []
        return tools_named(self.tool)

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        tools = [catalog.agent_tool(name) for name in rule["tool"].each()]
        that = rule["that"]
        if not that.text:
            return
        with that.reporting_notation():
            _check_expression(that, tools, catalog)
            if tools or not rule["tool"].is_readable(list):
                return
            for name in sorted(compile_expression(that.text).names & _OF_ONE_CALL.keys()):
                fix = f'Add "tool" to check each call to it, or read {_OF_ONE_CALL[name]} in calls.'
                that.error(f"uses {name}, but a rule with no tool is checked at the end, where there is no call.", fix)


def _warn_of_arguments(conditions: Node, tool: ToolFacts) -> None:
    """Warn of a `$name` in a rule's conditions that looks as if it meant an argument."""
    params = set(tool.params or ()) - {"today", "now"}
    for text in conditions.texts():
        if text.value.strip("${}") in params:
            fix = "Arguments are filled in only inside a tool. Compare with one in a limit, match or assert rule."
            text.warn(f'is the plain text "{text.value}" here, not the argument.', fix)


def _check_expression(that: Node, tools: list[ToolFacts], catalog: Catalog) -> None:
    expression = compile_expression(as_text(that.value))
    for name in sorted(expression.names.difference(_EXPRESSION_NAMES)):
        fix = did_you_mean(name, _EXPRESSION_NAMES)
        if any(name in (tool.params or ()) for tool in tools):
            fix = f"Did you mean args.{name}?"
        that.error(f'uses the name "{name}", which an expression does not have.', fix)
    for name in sorted(expression.arguments):
        # An expression can tell its tools apart, as in `args.amount is defined`, so one that has the param is enough.
        having = [tool for tool in tools if name in (tool.params or ())]
        for tool in having or tools:
            tool.check_arg(that, name)
    if "messages" in expression.names and (role := _OTHER_ROLE.search(as_text(that.value))):
        that.error(f'looks for the role "{role[1]}", which no message has.', 'The roles are "user" and "agent".')
    if expression.names & {"calls", "caller_calls"}:
        for name in _TOOL_NAMED.findall(as_text(that.value)):
            if name in catalog.caller_tools and "caller_calls" not in expression.names:
                that.error(f'looks for "{name}" in calls, which has only the agent\'s.', "Read caller_calls.")
            # Only a warning, since a row may have a `name` too.
            if name not in catalog.tools and (meant := nearest(name, catalog.tools)):
                that.warn(f'looks for a call to "{name}", but no tool has that name.', f'Did you mean "{meant}"?')
    for name in sorted(expression.tables):
        catalog.table(that, name)
    for table, field in sorted(expression.fields):
        if table in catalog.tables:
            # Only a warning, since an expression may test for a field or give it a default.
            catalog.check_field(catalog.tables[table], that, field, strict=False)
    if expression.names & {"now", "today"}:
        that.findings.clock_uses.append(that)
