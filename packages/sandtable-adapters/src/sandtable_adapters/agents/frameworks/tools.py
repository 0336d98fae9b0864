"""An agent's own tools, held against the domain's."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sandtable_engine.errors import bulleted
from sandtable_spec.suggestions import nearest


@dataclass(frozen=True)
class OwnTool:
    """A tool as the agent has it."""

    name: str
    schema: Mapping[str, Any] = field(default_factory=dict)
    only_delegates: bool = False
    """It only passes work to another agent. So it is run for real, unless the domain has a tool of its name."""
    is_hosted: bool = False
    """It is no function, so its calls cannot be brought to a trial. A provider's web search is one."""
    is_plain_function: bool = False
    """The agent's code calls it without the framework. That matters only if the domain has a tool of its name."""


def refusal(tools: Iterable[OwnTool], known: Collection[str]) -> str | None:
    """Why an agent with these tools cannot be rehearsed on a domain that has the `known` ones, or None if it can."""
    reasons = []
    for tool in tools:
        if tool.is_hosted:
            reasons.append(f'"{tool.name}" is built into the provider or the framework. Leave it out of the agent.')
        elif tool.is_plain_function:
            if tool.name in known:
                reasons.append(f'"{tool.name}" is called as a plain function. Make it a tool, and call its `invoke`.')
        elif tool.name not in known and not tool.only_delegates:
            reason = f'"{tool.name}" is not in the domain. Add it there, or leave it out of the agent.'
            if close := nearest(tool.name, known):
                reason += f' The domain has "{close}".'
            reasons.append(reason)
    if not reasons:
        return None
    return (
        f"it has tools that a trial cannot answer, and they are never run for real:{bulleted(dict.fromkeys(reasons))}"
    )


def drift(tool: OwnTool, schema: Mapping[str, Any]) -> str | None:
    """A warning, if the tool's arguments are not those in the domain's schema for it."""
    own = tool.schema.get("properties", {})
    domains = schema.get("properties", {})
    differences = [f'only the agent has "{name}"' for name in own if name not in domains]
    for name, wanted in domains.items():
        if name not in own:
            differences.append(f'only the domain has "{name}"')
            continue
        # Not the other way round: a provider's strict mode lists every argument as required.
        if name in schema.get("required", ()) and name not in tool.schema.get("required", ()):
            differences.append(f'only the domain requires "{name}"')
        for keyword in ("type", "enum"):
            here = _values(own[name], keyword, tool.schema)
            there = _values(wanted, keyword, schema)
            if here and there and here != there:
                differences.append(f'"{name}" is {_listed(here)} for the agent, and {_listed(there)} in the domain')
    if not differences:
        return None
    return f"The agent's tool {tool.name} differs from the domain's: {'; '.join(differences)}."


def _values(node: Any, keyword: str, root: Mapping[str, Any]) -> set[str]:
    """The types or the choices that an argument allows, apart from null."""
    if not isinstance(node, Mapping):
        return set()
    found = set()
    for branch in node.get("anyOf", [node]):
        if not isinstance(branch, Mapping):
            continue
        definition = root.get("$defs", {}).get(branch.get("$ref", "").removeprefix("#/$defs/"), branch)
        values = definition.get(keyword, [])
        for value in values if isinstance(values, list) else [values]:
            found.add(value if isinstance(value, str) else json.dumps(value))
    return found - {"null"}


def _listed(values: set[str]) -> str:
    return " or ".join(sorted(values))
