"""What the models of all kinds of rule have in common."""

from typing import ClassVar

from pydantic import Field

from sandtable_spec.domain.base import Model, Name
from sandtable_spec.domain.catalog import Catalog, ToolFacts
from sandtable_spec.domain.nodes import Node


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
    """A kind of rule that checks the calls to the tool that it names."""

    tool: Name = Field(description="The tool whose calls are checked.")

    @property
    def guarded_tools(self) -> list[str]:
        return [self.tool]

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        cls.check_with_tool(rule, catalog.tool(rule["tool"]), catalog)

    @classmethod
    def check_with_tool(cls, rule: Node, tool: ToolFacts, catalog: Catalog) -> None:
        """Check the rule's other fields against its tool."""


class FieldRef(Model):
    """A field of the row whose key is one of the call's arguments."""

    table: Name
    key_arg: Name = Field(description="The argument that holds the row's key.")
    field: Name

    @staticmethod
    def check(reference: Node, tool: ToolFacts, catalog: Catalog) -> None:
        tool.check_arg(reference["key_arg"])
        catalog.check_field(catalog.table(reference["table"]), reference["field"])
