"""Finding the tool whose own `http` route a request is for."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from sandtable_spec.domain import Tool

PLACEHOLDER = re.compile(r"\{([^{}/]*)\}|(?<=/):([\w-]+)")


class Found(NamedTuple):
    tool: Tool
    arguments: dict[str, str]


def segments_of(path: str) -> list[str]:
    """Split before it is decoded, so that `%2F` stays inside its segment. A last slash makes no difference."""
    return [unquote(segment) for segment in path.removesuffix("/").split("/")[1:]]


def placeholders(path: str) -> list[str]:
    return [braced or after_colon for braced, after_colon in PLACEHOLDER.findall(path)]


class _Template:
    def __init__(self, tool: Tool, path: str) -> None:
        self._tool, self._names = tool, placeholders(path)
        pieces = [segment.split("{}") for segment in segments_of(PLACEHOLDER.sub("{}", path))]
        self._patterns = [_pattern(literals) for literals in pieces]
        self.length = len(pieces)
        # As in OpenAPI: from the left, a fixed segment wins, and then `{id}.json` wins over `{id}`.
        self.vagueness = [(len(literals) > 1, -len("".join(literals))) for literals in pieces]

    def match(self, segments: list[str]) -> Found | None:
        values: list[str] = []
        for pattern, segment in zip(self._patterns, segments, strict=True):
            if not (found := pattern.fullmatch(segment)):
                return None
            values += found.groups()
        return Found(self._tool, dict(zip(self._names, values, strict=True)))


def _pattern(literals: list[str]) -> re.Pattern[str]:
    """For one segment. All but the last placeholder are atomic, so that a long path cannot make it backtrack."""
    first, *rest = map(re.escape, literals)
    middle = "".join(f"(?>(.+?){literal})" for literal in rest[:-1])
    return re.compile(first + middle + (f"(.+){rest[-1]}" if rest else ""), re.DOTALL)


class Routes:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._fixed: dict[tuple[str, ...], Found] = {}
        self._templates: dict[tuple[str, int], list[_Template]] = {}
        for tool in tools:
            if tool.http and placeholders(tool.http.path):
                template = _Template(tool, tool.http.path)
                self._templates.setdefault((tool.http.method, template.length), []).append(template)
            elif tool.http:
                self._fixed.setdefault((tool.http.method, *segments_of(tool.http.path)), Found(tool, {}))
        for templates in self._templates.values():
            templates.sort(key=lambda template: template.vagueness)

    def fixed(self, method: str, segments: list[str]) -> Found | None:
        return self._fixed.get((method, *segments))

    def templated(self, method: str, segments: list[str]) -> Found | None:
        for template in self._templates.get((method, len(segments)), ()):
            if found := template.match(segments):
                return found
        return None
