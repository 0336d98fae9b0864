"""A voice agent's tools as a domain's."""

from collections.abc import Iterable
from typing import Any

from sandtable_adapters.importers.names import is_tool_name, snake, unique
from sandtable_adapters.importers.voice.agent import VoiceTool
from sandtable_adapters.importers.voice.export import Export
from sandtable_spec.files import Folded, Noted

_DESCRIPTIONS = {"end": "End the phone call.", "transfer": "Transfer the phone call."}
_RUN_BY_THE_PLATFORM = "The platform runs this tool itself, so `serve` learns of it from the report of the phone call."


class Toolbox:
    """The drafted tools, which tests find by their old names and ids. A function tool's op is left to its mocks."""

    def __init__(self, tools: Iterable[VoiceTool], export: Export) -> None:
        self.drafts: list[Noted] = []
        self.tables: dict[str, Any] = {}
        self._by_alias: dict[str, Noted] = {}
        distinct = _merged(tools)
        taken = {name for name in distinct if is_tool_name(name)}
        for tool in distinct.values():
            name = tool.name
            if not is_tool_name(name):
                name = unique(snake(name) or "tool", taken)
                taken.add(name)
                warning = f'The tool "{tool.name}" is called {name} here. Rename it on the platform to serve it.'
                tool.notes.append(warning)
                export.warnings.append(warning)
            draft = self._draft(name, tool)
            self.drafts.append(draft)
            self._by_alias[tool.name] = draft
            for alias in filter(None, [name, *tool.aliases]):
                self._by_alias.setdefault(alias, draft)

    def find(self, name: str) -> Noted | None:
        return self._by_alias.get(name)

    def _draft(self, name: str, tool: VoiceTool) -> Noted:
        description = tool.description or _DESCRIPTIONS.get(tool.kind) or name.replace("_", " ")
        draft = Noted({"name": name, "description": Folded(description), "review": "pending"}, tool.notes)
        if tool.params:
            draft["params"] = Noted(tool.params)
        if tool.http:
            draft["http"] = tool.http
        if tool.ignored:
            # Under `serve` these fields do come, and would be refused as unknown arguments.
            route = tool.http or {"method": "POST", "path": f"/tools/{name}"}
            draft["http"] = route | {"names": dict.fromkeys(tool.ignored)}
        if tool.kind == "end":
            draft |= {"ops": [{"respond": {"status": "ended"}}], "ends_call": True}
            draft.notes.append(_RUN_BY_THE_PLATFORM)
        elif tool.kind == "transfer":
            draft["params"] = Noted({"destination": _destination_param(tool.destinations)})
            draft["ops"] = [{"create": "transfers", "values": {"destination": "$destination"}}]
            draft.notes.append(_RUN_BY_THE_PLATFORM)
            self.tables["transfers"] = {"key": "transfer_id"}
        return draft


def _merged(tools: Iterable[VoiceTool]) -> dict[str, VoiceTool]:
    """The first tool of each name, with the ids and the destinations of the others."""
    distinct: dict[str, VoiceTool] = {}
    for tool in tools:
        first = distinct.setdefault(tool.name, tool)
        if first is not tool:
            first.aliases += tool.aliases
            first.destinations += tool.destinations
            if tool.params != first.params:
                first.notes.append("Another tool has this name and other params. It is left out.")
    return distinct


def _destination_param(destinations: list[tuple[str, str]]) -> dict[str, Any]:
    """It has an enum only if every target is known, since the enum would forbid the others."""
    param: dict[str, Any] = {"type": "string"}
    targets = list(dict.fromkeys(target for target, _ in destinations))
    if targets and all(target and "{{" not in target for target in targets):
        param["enum"] = targets
    hints = [": ".join(filter(None, destination)) for destination in dict.fromkeys(destinations)]
    param["description"] = " ".join(["Where to transfer the caller.", "; ".join(filter(None, hints))]).strip()
    return param
