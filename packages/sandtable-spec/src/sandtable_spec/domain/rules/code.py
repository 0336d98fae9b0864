"""The kind of rule that is the user's own Python function."""

from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field

from sandtable_spec.domain.catalog import Catalog
from sandtable_spec.domain.nodes import Node
from sandtable_spec.domain.rules.base import RuleModel

__all__ = ["PythonCheck"]


class PythonCheck(RuleModel):
    """A function that is given the finished conversation, and returns what is wrong with it, or None."""

    function: str = Field(description="A file in the domain's folder, and a function in it: checks.py:own_cards.")

    @classmethod
    def check(cls, rule: Node, root: Node, catalog: Catalog) -> None:
        catalog.handlers.check_python_check(rule["function"] or rule)


def _expand_function(written: Any) -> Any:
    if isinstance(written, str):
        return {"function": written}
    if not isinstance(written, dict | PythonCheck):
        raise ValueError("must name one function\nWrite it as checks.py:own_cards. Give each its own rule.")
    return written


WrittenPythonCheck: TypeAlias = Annotated[
    PythonCheck | None, BeforeValidator(_expand_function, json_schema_input_type=PythonCheck | str | None)
]
"""A `PythonCheck`, which is usually written as just its function."""
