"""From `module:name` to the tools, or the state, that it stands for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.importing import import_module
from sandtable_adapters.backends.worker.tools import OwnTool, as_tool, finished, framework_of, is_function
from sandtable_spec.suggestions import nearest

_LIFE_CYCLE = ("close", "aclose")
_LIBRARY_BASES = ("builtins", "pydantic", "abc", "typing")


class Finder:
    """What looks up the references under `backend`. A class is built once, so its tools and its state are one's."""

    def __init__(self) -> None:
        self._instances: dict[type, Any] = {}

    def value(self, reference: str, key: str) -> Any:
        """What a reference names. A class on the way stands for an instance of it."""
        found: Any = import_module(reference, key)
        for name in filter(None, reference.partition(":")[2].split(".")):
            if not hasattr(found, name):
                close = nearest(name, dir(found))
                advice = f'Did you mean "{close}"?' if close else "Write module:name."
                raise Misconfigured(f'"{reference}" names "{name}", which is not there.\n{advice}', key)
            found = self._built(getattr(found, name), key)
        return found

    def reader(self, reference: str) -> Callable[[], Any]:
        """A function that gives the state. It looks the name up each time, since a tool may rebind it."""

        def read() -> Any:
            found = self.value(reference, "state")
            if is_function(found):
                return finished(found())
            return found

        return read

    def tools(self, reference: str, besides: Sequence[str | None]) -> dict[str, OwnTool]:
        """The tools that a reference names. The functions that `besides` name are never among them."""
        found = self.value(reference, "tools")
        if is_function(found) and not _required_parameters(found):
            found = finished(found())
        left_out = [self.value(other, "state") for other in besides if other]
        tools: dict[str, OwnTool] = {}
        for name, item in self._members(found):
            if any(item == other for other in left_out):
                continue
            tool = as_tool(item, name)
            if tools.setdefault(tool.name, tool) is not tool:
                raise Misconfigured(f'two of its tools are called "{tool.name}".\nList each tool once.')
        if not tools:
            advice = "Name a list of functions or framework tools, or a module or a class of them."
            raise Misconfigured(f'"{reference}" has no tools.\n{advice}')
        return tools

    def _built(self, found: Any, key: str) -> Any:
        if not inspect.isclass(found):
            return found
        if found not in self._instances:
            if needed := ", ".join(_required_parameters(found)):
                advice = (
                    f"Build it in a module, as in `toolkit = {found.__name__}(...)`, and name that: module:toolkit."
                )
                raise Misconfigured(f"the class {found.__name__} cannot be built without {needed}.\n{advice}", key)
            self._instances[found] = found()
        return self._instances[found]

    def _members(self, found: Any) -> list[tuple[str | None, Any]]:
        """Each tool in a collection, with the name that the collection gives it."""
        found = self._built(found, "tools")
        if _is_tool(found):
            return [(None, found)]
        if isinstance(found, Mapping):
            return list(found.items())
        if isinstance(found, list | tuple):
            return [member for item in found for member in self._members(item)]
        if isinstance(found, ModuleType):
            return _in_module(found)
        return self._members(_listed_by(found) or _methods_of(found))


def _is_tool(item: Any) -> bool:
    return is_function(item) or framework_of(item) is not None


def _required_parameters(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return [each.name for each in named if each.default is each.empty]


def _in_module(module: ModuleType) -> list[tuple[str | None, Any]]:
    """What `__all__` lists or, without it, the framework tools, or else the public functions defined there."""
    if listed := getattr(module, "__all__", None):
        return [(None, getattr(module, name)) for name in listed if _is_tool(getattr(module, name))]
    public = {id(item): item for name, item in vars(module).items() if not name.startswith("_")}.values()
    framework_tools = [item for item in public if framework_of(item)]
    functions = [item for item in public if is_function(item) and item.__module__ == module.__name__]
    return [(None, item) for item in framework_tools or functions]


def _listed_by(toolkit: Any) -> Any:
    """The tools that a toolkit lists in `tools` or `get_tools()`, if it does."""
    for name in ("get_tools", "tools"):
        listed: Any = getattr(toolkit, name, None)
        if is_function(listed) and not _required_parameters(listed) and not inspect.iscoroutinefunction(listed):
            listed = listed()
        items = listed.values() if isinstance(listed, Mapping) else listed
        if listed and isinstance(listed, Mapping | list | tuple) and all(map(_is_tool, items)):
            return listed
    return None


def _methods_of(toolkit: Any) -> dict[str, Any]:
    """Its public methods or, if a decorator has marked some as tools, only those."""
    methods = {}
    for owner in reversed(type(toolkit).__mro__):
        if owner.__module__.partition(".")[0] in _LIBRARY_BASES:
            continue
        for name, member in vars(owner).items():
            is_method = isinstance(member, staticmethod | classmethod | partial) or _is_tool(member)
            if is_method and not name.startswith(("_", "model_")) and name not in _LIFE_CYCLE:
                methods[name] = getattr(toolkit, name)
    marked = {name: method for name, method in methods.items() if getattr(method, "__tool__", False)}
    return marked or methods
