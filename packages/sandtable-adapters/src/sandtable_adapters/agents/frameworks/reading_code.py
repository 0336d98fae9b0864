"""What a user's function refers to, read from its code without running it."""

import dis
import functools
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

_HARMLESS_PACKAGES = frozenset(
    {"asyncio", "dataclasses", "datetime", "json", "logging", "pydantic", "re", "textwrap", "typing", "uuid"}
)
_BUILTINS_THAT_ACT = frozenset({"open", "exec", "eval", "__import__"})
_CONSTANTS = (str, bytes, int, float, type(None))


def referred_to(function: Callable[..., Any]) -> list[Any]:
    """The globals and the enclosing variables that a function uses. For `module.name`, that is the named thing."""
    if isinstance(function, functools.partial):
        return [function.func, *function.args, *function.keywords.values()]
    if inspect.ismethod(function):
        return [function.__func__, *_attributes(function.__self__, _names_in(function.__func__))]
    if not inspect.isfunction(function):
        return []
    loaded = [step.argval for step in _instructions(function.__code__) if step.opname == "LOAD_GLOBAL"]
    values = [function.__globals__[name] for name in dict.fromkeys(loaded) if name in function.__globals__]
    values += function.__defaults__ or ()
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            continue
    found = []
    for value in values:
        if isinstance(value, ModuleType) and package_of(value) not in _HARMLESS_PACKAGES:
            found += _attributes(value, _names_in(function)) or [value]
        else:
            found.append(value)
    return found


def only_delegates(function: Any, is_agent: Callable[[Any], bool], framework: tuple[str, ...]) -> bool:
    """Whether a function uses another agent, and nothing else that could act on the world.

    `framework` has the names of the packages whose classes and functions are harmless here.
    """
    uses_an_agent = False
    seen = set()
    pending = [function]
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if is_agent(value):
            uses_an_agent = True
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
        elif isinstance(value, _CONSTANTS) or package_of(value) in (*framework, *_HARMLESS_PACKAGES):
            continue
        elif _is_readable(value):
            pending += referred_to(value)
        else:
            return False
    return uses_an_agent


def passes_keyword(function: Any, keyword: str) -> bool:
    """Whether a function passes an argument by this name, in any call that it makes."""
    if not inspect.isfunction(function):
        return False
    constants = (constant for code in _code_in(function.__code__) for constant in code.co_consts)
    return any(isinstance(constant, tuple) and keyword in constant for constant in constants)


def package_of(value: object) -> str:
    """The top-level package in which a module, a function, a class or an object's class is defined."""
    if isinstance(value, ModuleType):
        name = value.__name__
    elif inspect.isclass(value) or inspect.isroutine(value):
        name = getattr(value, "__module__", None) or ""
    else:
        name = type(value).__module__
    return name.partition(".")[0]


def _is_readable(value: object) -> bool:
    """Whether this is a function, and `referred_to` gives all that it can reach besides its arguments."""
    if not inspect.isfunction(value):
        return isinstance(value, functools.partial) or inspect.ismethod(value)
    for step in _instructions(value.__code__):
        if step.opname == "IMPORT_NAME" or (step.opname == "LOAD_GLOBAL" and step.argval in _BUILTINS_THAT_ACT):
            return False
    return True


def _attributes(owner: object, names: list[str]) -> list[Any]:
    found = (inspect.getattr_static(owner, name, None) for name in names)
    return [value for value in found if value is not None]


def _names_in(function: Any) -> list[str]:
    if not inspect.isfunction(function):
        return []
    return [name for code in _code_in(function.__code__) for name in code.co_names]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for inner in _code_in(code):
        yield from dis.get_instructions(inner)


def _code_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_in(constant)
