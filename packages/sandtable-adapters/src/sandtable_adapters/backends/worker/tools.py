"""Functions and frameworks' tools, behind one interface. A framework is one function and one line in `_FRAMEWORKS`.

A framework's tool is known by the name of its class, so that no framework is imported unless the user's code did.
"""

import asyncio
import copy
import inspect
import json
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from sandtable_adapters.backends.worker.errors import Misconfigured

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class InvalidArguments(ValueError):
    """Arguments that the tool's own types do not allow."""

    def __init__(self, error: ValidationError) -> None:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        super().__init__(f"Invalid arguments: {'; '.join(problems)}")


@dataclass
class OwnTool:
    """One of the user's tools. `call` takes the arguments as JSON data, and may return an awaitable."""

    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[[dict[str, Any]], Any]

    def described(self) -> dict[str, Any]:
        if not _TOOL_NAME.fullmatch(self.name):
            advice = "A model's API takes only letters, digits, _ and -, and at most 64 of them."
            raise Misconfigured(f'a tool is called "{self.name}".\n{advice}')
        return {"name": self.name, "description": self.description, "schema": self.schema}


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all of a trial's calls, since an async pool or client belongs to the loop that first used it."""
    return asyncio.new_event_loop()


def finished(value: Any) -> Any:
    """The value or, if it is awaitable, its result."""
    if inspect.isawaitable(value):
        return _event_loop().run_until_complete(value)
    return value


def is_function(item: Any) -> bool:
    """Whether it is a function, a method, or a wrapper around one."""
    if framework_of(item):
        return False
    return inspect.isroutine(item) or isinstance(item, partial) or (callable(item) and hasattr(item, "__wrapped__"))


def framework_of(item: Any) -> Callable[[Any], OwnTool] | None:
    """The function that adapts this framework's tool, if it is one."""
    for owner in type(item).__mro__:
        if adapter := _FRAMEWORKS.get((owner.__module__.partition(".")[0], owner.__name__)):
            return adapter
    if hasattr(type(item), "openai_schema") and callable(item):
        return _self_described
    return None


def as_tool(item: Any, name: str | None) -> OwnTool:
    """A function or a framework's tool. `name` is what a function is called where it is listed."""
    if adapter := framework_of(item):
        return adapter(item)
    if not is_function(item):
        raise Misconfigured(f'"{name}" is a {type(item).__name__}, which is no tool.\nList only functions and tools.')
    context = next(iter(inspect.signature(item).parameters.values()), None)
    if context and re.search(r"\bRunContext\b", str(context.annotation)):
        from pydantic_ai import Tool

        return _pydantic_ai(Tool(item, name=name))
    return _function(item, name)


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _function(function: Any, name: str | None) -> OwnTool:
    defined = function.func if isinstance(function, partial) else function
    name = name or defined.__name__
    docstring = docstring_parser.parse(inspect.getdoc(defined) or "")
    descriptions = {each.arg_name: each.description for each in docstring.params}
    parameters = _parameters(function)
    try:
        hints = typing.get_type_hints(defined, include_extras=True)
    except NameError:  # perhaps only that of the result, imported for a type checker alone
        hints = _evaluated(parameters, inspect.unwrap(defined).__globals__, name)
    # By position, since an argument may have a name that pydantic keeps for itself, such as `schema`.
    fields: dict[str, Any] = {}
    for position, parameter in enumerate(parameters):
        named: dict[str, Any] = {"alias": parameter.name}
        if descriptions.get(parameter.name):
            named["description"] = descriptions[parameter.name]
        annotation = typing.Annotated[hints.get(parameter.name, Any), Field(**named)]  # type: ignore[valid-type]
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"argument_{position}"] = (annotation, default)
    try:
        model = create_model(name, __config__=ConfigDict(arbitrary_types_allowed=True), **fields)
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
    except PydanticUserError as error:
        cause = error.message.splitlines()[0]
        advice = "A model can send only JSON. Bind any other argument with functools.partial, by its name."
        raise Misconfigured(f"the arguments of {name} have no JSON Schema: {cause}\n{advice}") from None
    schema.pop("title")

    def call(args: dict[str, Any]) -> Any:
        values = _validated(model.model_validate, args).__dict__.values()
        given = list(zip(parameters, values, strict=True))
        by_position = [value for each, value in given if each.kind is each.POSITIONAL_ONLY]
        by_name = {each.name: value for each, value in given if each.kind is not each.POSITIONAL_ONLY}
        return function(*by_position, **by_name)

    return OwnTool(name, (docstring.description or "").strip(), schema, call)


def _parameters(function: Any) -> list[inspect.Parameter]:
    """Those that the agent fills in."""
    bound = function.keywords if isinstance(function, partial) else {}
    every = inspect.signature(function).parameters.values()
    return [
        each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name not in bound
    ]


def _evaluated(parameters: list[inspect.Parameter], namespace: dict[str, Any], tool: str) -> dict[str, Any]:
    annotations = {each.name: each.annotation for each in parameters if each.annotation is not each.empty}
    holder = type(tool, (), {"__annotations__": annotations})
    return typing.get_type_hints(holder, namespace, include_extras=True)


def _validated(validate: Callable[[Any], Any], args: dict[str, Any]) -> Any:
    try:
        return validate(args)
    except ValidationError as error:
        raise InvalidArguments(error) from None


def _langchain(tool: Any) -> OwnTool:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    # Or an error would come back as text, and read as a success.
    tool = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    is_async_only = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
    invoke = tool.ainvoke if is_async_only else tool.invoke

    schema = convert_to_openai_tool(tool)["function"].get("parameters", {})
    fields = getattr(tool.args_schema, "model_fields", {})
    injected = [
        name for name, field in fields.items() if field.is_required() and name not in schema.get("properties", {})
    ]

    def call(args: dict[str, Any]) -> Any:
        if injected:
            advice = "List a wrapper that supplies it, or replace the tool with ops."
            raise Misconfigured(f'it needs "{injected[0]}" from a running graph, and there is none.\n{advice}')
        try:
            return invoke(args)
        except NotImplementedError:
            return tool.ainvoke(args)

    return OwnTool(tool.name, tool.description, schema, call)


def _agents_sdk(tool: Any) -> OwnTool:
    from agents.tool import set_function_tool_failure_error_function
    from agents.tool_context import ToolContext

    # Or an error would come back as text, and read as a success.
    tool = set_function_tool_failure_error_function(copy.copy(tool), None)

    def call(args: dict[str, Any]) -> Any:
        text = json.dumps(args)
        context = ToolContext(None, tool_name=tool.name, tool_call_id="call", tool_arguments=text)
        return tool.on_invoke_tool(context, text)

    return OwnTool(tool.name, tool.description, tool.params_json_schema, call)


def _pydantic_ai(tool: Any) -> OwnTool:
    function = tool.function_schema
    context = None
    if function.takes_ctx:
        from pydantic_ai import RunContext, RunUsage
        from pydantic_ai.models.test import TestModel

        context = RunContext(deps=None, model=TestModel(), usage=RunUsage())

    def call(args: dict[str, Any]) -> Any:
        return function.call(_validated(function.validator.validate_python, args), context)

    return OwnTool(tool.name, tool.description or "", function.json_schema, call)


def _self_described(tool: Any) -> OwnTool:
    """A callable with an `openai_schema`, as τ²-bench's tools are."""
    described = tool.openai_schema["function"]
    return OwnTool(
        described["name"], described.get("description", ""), described["parameters"], lambda args: tool(**args)
    )


_FRAMEWORKS: dict[tuple[str, str], Callable[[Any], OwnTool]] = {
    ("langchain_core", "BaseTool"): _langchain,
    ("agents", "FunctionTool"): _agents_sdk,
    ("pydantic_ai", "Tool"): _pydantic_ai,
}
