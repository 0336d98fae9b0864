"""Finding the tools of a LangGraph graph, which keeps no list of them."""

import inspect
import sys
from collections import deque
from collections.abc import Iterable
from typing import Any

from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.pregel import Pregel
from langgraph.types import Command

from sandtable_adapters.agents.frameworks.reading_code import only_delegates, package_of, passes_keyword, referred_to
from sandtable_adapters.agents.frameworks.tools import OwnTool

_PACKAGES = ("langchain", "langchain_core", "langgraph", "langgraph_supervisor", "langgraph_swarm")


def tools_in(graph: Pregel[Any, Any, Any, Any]) -> list[OwnTool]:
    """The tools that a graph's nodes hold or refer to, and the plain functions that they may call in their place."""
    tools = []
    plain_functions = set()
    seen: dict[int, Any] = {}
    # Each value, and whether it is the user's code that refers to it.
    pending: deque[tuple[Any, bool]] = deque([(graph, False)])
    while pending:
        value, is_referred_to = pending.popleft()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        tools += _tools_at(value)
        if inspect.isfunction(value):
            if is_referred_to:
                plain_functions.add(value.__name__)
            is_referred_to = _is_the_users(value)
        elif isinstance(value, Runnable):
            is_referred_to = False
        pending += [(inner, is_referred_to) for inner in _inside(value)]
    plain_functions -= {tool.name for tool in tools}
    return tools + [OwnTool(name, is_plain_function=True) for name in sorted(plain_functions)]


def _tools_at(value: Any) -> list[OwnTool]:
    if isinstance(value, BaseTool):
        return [described(value)]
    if isinstance(value, RunnableBinding):
        return hosted(value.kwargs.get("tools") or ())
    if isinstance(value, list) and any(isinstance(item, BaseTool) for item in value):
        return hosted(value)
    return []


def _inside(value: Any) -> Iterable[Any]:
    """What a part of a graph leads to."""
    if isinstance(value, BaseTool):
        return [_function_of(value)] if described(value).only_delegates else []
    if isinstance(value, Pregel):
        return [node.bound for node in value.nodes.values()]
    if isinstance(value, Runnable):
        return vars(value).values()
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    if inspect.isfunction(value):
        # LangChain makes its nodes as closures. Any other function of a library's would lead far.
        is_a_node = package_of(value) in _PACKAGES and "<locals>" in value.__code__.co_qualname
        return referred_to(value) if is_a_node or _is_the_users(value) else []
    if callable(value) and inspect.ismethod(value.__call__):  # a node that is an object
        return referred_to(value.__call__)
    return referred_to(value)


def _is_the_users(function: Any) -> bool:
    return "site-packages" not in function.__code__.co_filename and package_of(function) not in sys.stdlib_module_names


def _function_of(tool: BaseTool) -> Any:
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None)


def described(tool: BaseTool) -> OwnTool:
    function = _function_of(tool)
    hands_off = passes_keyword(function, "goto")

    def is_agent(value: object) -> bool:
        return isinstance(value, Pregel) or (hands_off and value is Command)

    delegates = "__handoff_destination" in (tool.metadata or {}) or only_delegates(function, is_agent, _PACKAGES)
    schema = convert_to_openai_tool(tool).get("function", {}).get("parameters", {})
    return OwnTool(tool.name, schema, only_delegates=delegates)


def function_name(tool: Any) -> str:
    """The name of a function tool in OpenAI's or Anthropic's form, and otherwise nothing."""
    if isinstance(tool, dict) and (tool.get("type") == "function" or "input_schema" in tool):
        return str(tool.get("function", tool)["name"])
    return ""


def hosted(tools: Iterable[Any]) -> list[OwnTool]:
    """Those of a model's tools that its provider would run. Tool search only finds the agent's own functions."""
    kinds = [str(tool.get("type", "")) for tool in tools if isinstance(tool, dict) and not function_name(tool)]
    return [OwnTool(kind, is_hosted=True) for kind in kinds if kind and "tool_search" not in kind]
