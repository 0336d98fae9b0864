"""What the models of all kinds of rule have in common."""

from typing import Annotated, ClassVar, TypeAlias

from pydantic import Discriminator, Field, Tag

from sandtable_spec.domain.base import Model, Name, as_list
from sandtable_spec.domain.catalog import Catalog, ToolFacts
from sandtable_spec.domain.nodes import Node

ToolNames: TypeAlias = Annotated[
    Annotated[Name, Tag("one")] | Annotated[list[Name], Field(min_length=1), Tag("several")],
    Discriminator(lambda names: "several" if isinstance(names, list) else "one"),
]
"""A tool, or a list of them. It is kept as it was written, because stored hashes are made from it."""


def tools_named(names: ToolNames) -> list[str]:
    """Each of the tools, once."""
    return list(dict.fromkeys(as_list(names)))


class RuleModel(Model):
    """The fields of one kind of rule, as a domain file writes them."""

    drafting_guide: ClassVar[str] = ""
    """The kind's entry in the prompt that drafts rules from an SOP. A kind with none is not offered there."""

    @property
    def guarded_tools(self) -> list[str]:
        """The tools whose calls the rule checks before they run."""
        return []

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        """Report, at load time, what names nothing real and what could never be broken.

        `rule` holds the kind's fields as they were written, and `root` the whole domain. Either may be malformed.
        """


class ToolRuleModel(RuleModel):
    """A kind of rule that checks the calls to the tools that it names."""

    tool: ToolNames = Field(description="The tool whose calls are checked, or a list of them.")

    @property
    def guarded_tools(self) -> list[str]:
        return tools_named(self.tool)

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        # With no tool, the other fields are still checked as far as they can be.
        for name in rule["tool"].each() or [rule["tool"]]:
            cls.check_with_tool(rule, catalog.agent_tool(name), catalog)

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        """Check the rule's other fields against one of its tools."""


class FieldRef(Model):
    """A field of the row whose key is one of the call's arguments."""

    table: Name
    key_arg: Name = Field(description="The argument that holds the row's key.")
    field: Name

    @staticmethod
    def check(reference: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(reference["key_arg"])
        catalog.check_field(catalog.table(reference["table"]), reference["field"])
