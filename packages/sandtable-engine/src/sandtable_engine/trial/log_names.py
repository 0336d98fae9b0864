"""Where a log names a tool or an argument otherwise than the domain does, so that a rule would miss the call."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from sandtable_engine.grading.outcomes import CouldNotTell
from sandtable_engine.grading.rules import AnyRule
from sandtable_engine.grading.rules.common import EVERY_ARGUMENT
from sandtable_engine.world.rows import leaves
from sandtable_spec.suggestions import letters_of, misspelling_of

_NAMESPACE = re.compile(r"^.*(?:[./:]|__)", re.DOTALL)
_FIELDS_THAT_NAME_A_TOOL = ("name", "tool", "toolname", "function", "functionname", "recipientname", "action")


def without_namespace(tool: str) -> str:
    """A tool's own name: `refund_fee` for `functions.refund_fee` or `mcp__bank__refund_fee`."""
    return _NAMESPACE.sub("", tool)


def tool_meant(name: str, tools: Collection[str]) -> str:
    """The domain's name for a logged tool, whatever its namespace and style. One that fits none or several is kept."""
    if name in tools:
        return name
    bare = without_namespace(name)
    if bare in tools:
        return bare
    alike = [tool for tool in tools if letters_of(tool) == letters_of(bare)]
    return alike[0] if len(alike) == 1 else name


def tools_called_through(arguments: Mapping[str, Any], tools: Collection[str]) -> list[str]:
    """The tools that a dispatcher, such as `call_tool` or `multi_tool_use.parallel`, was asked to call."""
    named = (value for field, value in leaves(arguments) if letters_of(field) in _FIELDS_THAT_NAME_A_TOOL)
    meant = (tool_meant(str(name), tools) for name in named)
    return [name for name in dict.fromkeys(meant) if name in tools]


def missed_argument(
    rule: AnyRule, tool: str, sent: Mapping[str, Any] | str, declared: Collection[str]
) -> CouldNotTell | None:
    """The doubt about a call that seems to hold an argument of the rule's, though not where the rule looks."""
    wanted = _arguments_read(rule)
    if isinstance(sent, str):
        if not wanted:
            return None
        return CouldNotTell(f"the arguments of {tool} are not a JSON object.", "Log them whole, as JSON.")
    others = {name: value for name, value in sent.items() if name not in wanted and name not in declared}
    for name in wanted:
        if name in sent:
            continue
        found = misspelling_of(name, others)
        for wrapper, value in others.items():
            if isinstance(value, dict) and name in value:
                found = f"{wrapper}.{name}"
        if found:
            cause = f'{tool} was called with "{found}", and the rule reads "{name}".'
            return CouldNotTell(cause, "Name the argument as the log does.")
    return None


def _arguments_read(rule: AnyRule) -> list[str]:
    """The top-level names of the arguments that a rule names."""
    model = rule.model
    named = [
        *(rule.deciding_arguments() or ()),
        getattr(model, "arg", None),
        *getattr(model, "args", ()),
        *(getattr(model, "when", None) or ()),
    ]
    paths = [name for name in named if isinstance(name, str) and name != EVERY_ARGUMENT and not name.startswith("$")]
    return [path.partition(".")[0] for path in paths]
