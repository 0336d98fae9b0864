"""A domain with no tasks, which only grades logs, may be no more than its rules and the names of its tools."""

from typing import Any

from sandtable_spec.domain.table_uses import tables_in_rules


def fill_in_names_alone(data: dict[str, Any]) -> None:
    """Write out what such a domain leaves out: its tables are those that its rules name."""
    tools = data.get("tools")
    if data.get("tasks") or not isinstance(tools, list):
        return
    for place, tool in enumerate(tools):
        if isinstance(tool, str):
            tools[place] = {"name": tool}
    if not any(isinstance(tool, dict) and not tool.get("ops") and not tool.get("handler") for tool in tools):
        return
    data.setdefault("policy", "")
    if data.get("world") is None:
        data["world"] = {"tables": {name: {"key": "id"} for name in tables_in_rules(data.get("invariants"))}}
