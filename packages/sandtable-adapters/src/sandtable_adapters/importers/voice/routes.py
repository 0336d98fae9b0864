"""A webhook's URL as its tool's route in the served world."""

import re
from urllib.parse import parse_qsl

from sandtable_adapters.importers.voice.agent import VoiceTool
from sandtable_adapters.importers.voice.export import Export
from sandtable_adapters.importers.voice.secrets import REMOVED

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_URL = re.compile(r"(?:\w+://)?[^/?#]*(?P<path>[^?#]*)\??(?P<query>[^#]*)")
_PLACEHOLDER = re.compile(r"\{\{?([^{}/]*)\}\}?|(?<=/):([\w-]+)")
_RESERVED = re.compile(r"/(?:(?:s|tools|sessions|webhook|mcp)(?:/.*)?|openapi\.json)?")
# Services such as Slack, Make and n8n put the key to a webhook in its path.
_KEY_IN_PATH = re.compile(r"(?=[\w-]*[0-9][\w-]*[0-9][\w-]*[0-9])[\w-]{20,}")


class Routes:
    """Gives tools their routes, no two alike."""

    def __init__(self, export: Export) -> None:
        self._export = export
        self._owners: dict[tuple[str, str], str] = {}

    def add(self, tool: VoiceTool, method: str, url: str) -> None:
        """Set the tool's route, or else warn that it has none. Neither the host nor a query's value is kept."""
        parts = _URL.match(url.strip())
        assert parts  # every part of it is optional
        method = method.upper()
        names = [braced or after_colon for braced, after_colon in _PLACEHOLDER.findall(parts["path"])]
        path = _PLACEHOLDER.sub(lambda found: "{" + (found[1] or found[2] or "") + "}", parts["path"]) or "/"
        names += [name for name, _ in parse_qsl(parts["query"])]
        tool.ignored += [name for name in dict.fromkeys(names) if name not in (*tool.params, *tool.ignored)]
        if reason := self._why_not(tool, method, path):
            warning = f"{tool.name} has no route, because {reason}. It is served at POST /tools/{tool.name}."
            tool.notes.append(warning)
            self._export.warnings.append(warning)
            return
        tool.http = {"method": method, "path": path}

    def _why_not(self, tool: VoiceTool, method: str, path: str) -> str | None:
        shape = _PLACEHOLDER.sub("{}", path).rstrip("/") or "/"
        if method not in _METHODS:
            return f"the method {method} is not served"
        if REMOVED in path or any(map(_KEY_IN_PATH.match, shape.split("/"))):
            return "its path seems to hold a key"
        if "{}" in path:
            return "its path has a placeholder with no name"
        if _RESERVED.fullmatch(shape):
            return f"the path {path} is reserved"
        owner = self._owners.setdefault((method, shape), tool.name)
        if owner != tool.name:
            return f"{owner} already has {method} {path}"
        return None
