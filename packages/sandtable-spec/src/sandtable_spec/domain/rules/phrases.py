"""The kinds of rule that listen for given phrases."""

from typing import Self

from pydantic import Field, model_validator

from sandtable_spec.domain.base import Positive
from sandtable_spec.domain.catalog import Catalog
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.rules.base import RuleModel, ToolNames, ToolRuleModel, tools_named
from sandtable_spec.domain.wording import ByPattern, Wording, Wordings, check_pattern, check_wordings

__all__ = ["Deadline", "NeverSay", "SayBefore"]


class _Listening(RuleModel):
    """A kind that takes `phrases`, a `pattern`, or both."""

    phrases: Wordings = Field([], description="Phrases, which match as whole words in any letter case.")
    pattern: str | None = Field(None, min_length=1, description="A JavaScript-style pattern.")

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if not self.wordings:
            raise ValueError('has no words to listen for\nAdd "phrases" or "pattern".')
        return self

    @property
    def wordings(self) -> list[Wording]:
        """The phrases, and then the pattern."""
        if self.pattern:
            return [*self.phrases, ByPattern(pattern=self.pattern)]
        return self.phrases

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        super().check(rule, root, catalog)
        check_wordings(rule["phrases"])
        check_pattern(rule["pattern"])


class NeverSay(_Listening):
    """The agent must say none of these."""

    drafting_guide = (
        '{"never_say": {"phrases"?: [text], "pattern"?}}: the agent says none of the phrases, and nothing that '
        'matches the JavaScript pattern. Every use counts, even "I cannot guarantee it", so use it for banned words '
        "and not for banned topics."
    )


class SayBefore(_Listening, ToolRuleModel):
    """Before a call, the agent must say all of these, and the caller must have a turn."""

    drafting_guide = (
        '{"say_before": {"tool", "phrases"?: [text], "pattern"?}}: the agent says every phrase, word for word, and '
        'the caller has a turn, before the call. A phrase may be {"any": [text]}, of which one is enough. Use it for '
        "a warning or a disclosure whose words the procedure fixes."
    )


class Deadline(RuleModel):
    """Once the caller has said one of some phrases, a call must take effect within so many of the agent's turns."""

    after_caller_says: Wordings = Field(min_length=1, description="Phrases, of which any starts the count.")
    tool: ToolNames = Field(description="The tool to call, or a list of which any will do.")
    turns: Positive = Field(description="How many turns the agent has. Its answer to those words is the first.")

    drafting_guide = (
        '{"deadline": {"after_caller_says": [text], "tool", "turns"}}: once the caller says any of the phrases, the '
        "tool is called within so many of the agent's turns. 1 means at once. List the ways that callers put it."
    )

    @property
    def awaited_tools(self) -> list[str]:
        return tools_named(self.tool)

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        check_wordings(rule["after_caller_says"])
        for name in rule["tool"].each():
            catalog.agent_tool(name)
