"""The tools' own `http` routes.

They follow OpenAPI's rules, not Starlette's: any name may be a placeholder, and the most specific path wins. They are
also indexed, since an imported API may have hundreds, and Starlette tries its routes one by one.
"""

import re
from collections.abc import Awaitable, Callable, Iterable

from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import Receive, Scope, Send

from sandtable_adapters.server.web import ServedRequest, segments_of
from sandtable_spec.domain import Tool

PLACEHOLDER = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")

ToolHandler = Callable[[ServedRequest, Tool], Awaitable[Response]]


def placeholders(path: str) -> list[str]:
    """The names in a path's `{name}` and `:name`, in order."""
    return [braced or after_colon for braced, after_colon in PLACEHOLDER.findall(path)]


class _ToolRoutes(BaseRoute):
    """Many tools' routes as one. A match puts its tool in the scope."""

    def __init__(self, handler: ToolHandler) -> None:
        self._handler = handler

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._handler(scope["request"], scope["tool"])
        await response(scope, receive, send)


class FixedRoutes(_ToolRoutes):
    """The tools' routes that have no placeholder."""

    def __init__(self, tools: Iterable[Tool], handler: ToolHandler) -> None:
        super().__init__(handler)
        self._tools: dict[tuple[str, ...], Tool] = {}
        for tool in tools:
            if tool.http and not placeholders(tool.http.path):
                self._tools.setdefault((tool.http.method, *segments_of(tool.http.path)), tool)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        tool = self._tools.get((scope["method"], *scope["request"].segments))
        if tool is None:
            return Match.NONE, {}
        return Match.FULL, {"tool": tool}


class TemplatedRoutes(_ToolRoutes):
    """The tools' routes that have placeholders."""

    def __init__(self, tools: Iterable[Tool], handler: ToolHandler) -> None:
        super().__init__(handler)
        self._templates: dict[tuple[str, int], list[_Template]] = {}
        for tool in tools:
            if tool.http and placeholders(tool.http.path):
                template = _Template(tool, tool.http.path)
                self._templates.setdefault((tool.http.method, template.length), []).append(template)
        for templates in self._templates.values():
            templates.sort(key=lambda template: template.precedence)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        segments = scope["request"].segments
        for template in self._templates.get((scope["method"], len(segments)), ()):
            if params := template.match(segments):
                return Match.FULL, {"tool": template.tool, "path_params": params}
        return Match.NONE, {}


class _Template:
    def __init__(self, tool: Tool, path: str) -> None:
        self.tool = tool
        self._names = placeholders(path)
        # For each segment, the text around its placeholders.
        pieces = [segment.split("{}") for segment in segments_of(PLACEHOLDER.sub("{}", path))]
        self._patterns = [_pattern(literals) for literals in pieces]
        self.length = len(pieces)
        # The lowest wins. From the left, a fixed segment comes first, and then `{id}.json` before `{id}`.
        self.precedence = [(len(literals) > 1, -len("".join(literals))) for literals in pieces]

    def match(self, segments: list[str]) -> dict[str, str] | None:
        """The placeholders' values, if the path fits."""
        values: list[str] = []
        for pattern, segment in zip(self._patterns, segments, strict=True):
            found = pattern.fullmatch(segment)
            if not found:
                return None
            values += found.groups()
        return dict(zip(self._names, values, strict=True))


def _pattern(literals: list[str]) -> re.Pattern[str]:
    """The pattern of one segment. All but its last placeholder are atomic, so a long path cannot make it backtrack."""
    pattern, *rest = map(re.escape, literals)
    for literal in rest[:-1]:
        pattern += f"(?>(.+?){literal})"
    if rest:
        pattern += f"(.+){rest[-1]}"
    return re.compile(pattern, re.DOTALL)
