"""A compiled LangGraph graph, such as LangChain's `create_agent` makes."""

import asyncio
import copy
import functools
import time
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.channels import LastValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from sandtable_adapters.agents.frameworks.base import FrameworkAgent
from sandtable_adapters.agents.frameworks.langgraph_tools import described, function_name, hosted, tools_in
from sandtable_adapters.agents.frameworks.session import (
    Session,
    as_speech,
    current,
    delegate,
    guard_stray_call,
    tokens_of,
)
from sandtable_adapters.agents.frameworks.tools import OwnTool
from sandtable_engine.trial import OUT_OF_ROUNDS, ToolRequest, ToolResult, TrialHandle
from sandtable_spec import SandtableError

Graph = Pregel[Any, Any, Any, Any]

# What LangChain calls a lone agent's nodes, and a graph that has no name. None of them names an agent.
_STOCK_NAMES = ("model", "agent", "tools", "LangGraph")
# What a prebuilt agent keeps in its state. Only the messages matter from one turn to the next.
_STOCK_STATE = ("messages", "structured_response", "jump_to")


class Adapted(FrameworkAgent):
    """A graph whose state has `messages`, with its sub-graphs."""

    extra = "langgraph"

    def __init__(self, graph: Graph) -> None:
        if "messages" not in graph.channels:
            raise SandtableError(
                'This graph has no "messages" in its state, so there is no place for the caller\'s words. '
                "Give one that has, such as a graph of MessagesState that calls it."
            )
        self.graph = graph
        self.name = graph.name or "LangGraph"
        _wrap_tools()

    async def tools(self) -> list[OwnTool]:
        return tools_in(self.graph)

    async def build(self, trial: TrialHandle) -> Session:
        return _Session(self.graph, trial)


def _with_own_memory(graph: Graph) -> Graph:
    """A copy of the graph that writes to no checkpointer, store or cache of the user's."""
    serde = graph.checkpointer.serde if isinstance(graph.checkpointer, BaseCheckpointSaver) else None
    store = None
    if isinstance(graph.store, InMemoryStore):
        store = copy.copy(graph.store)
        store._data = copy.deepcopy(store._data)
        store._vectors = copy.deepcopy(store._vectors)
    elif graph.store is not None:
        store = InMemoryStore()
    return graph.copy({"checkpointer": InMemorySaver(serde=serde), "store": store, "cache": None})


class _Session(Session):
    own_failures = (GraphRecursionError,)

    def __init__(self, graph: Graph, trial: TrialHandle) -> None:
        super().__init__(trial)
        self._graph = _with_own_memory(graph)
        self._config: RunnableConfig = {
            "configurable": {**trial.context, "thread_id": trial.session_id},
            "callbacks": [_Callbacks(self)],
        }
        self._context = self.context_as(graph.context_schema) if graph.context_schema else None
        self._to_send: list[Any] = []
        """What goes before the caller's next line. If the state has no reducer, that is all so far."""
        self._is_sync = False
        self._is_asking = False

    async def load_history(self, history: list[dict[str, Any]]) -> None:
        self.refuse_several_agents()
        if kept := [key for key in self._graph.stream_channels_list if key not in _STOCK_STATE]:
            self.cannot_load_history(f"its state has more than messages ({', '.join(kept)}), and that is not stored")
        self._to_send = convert_to_messages(history)

    async def run_turn(self, message: str) -> str:
        if self.was_cut_off:
            self._to_send.append(AIMessage(OUT_OF_ROUNDS))
        given: Any = {"messages": [*self._to_send, HumanMessage(message)]}
        if self._is_asking:
            given = Command(resume=message)
        self._to_send = []
        self._is_asking = False
        state = await self._invoke(given)
        if interrupts := state.get("__interrupt__"):
            return self._question(interrupts[0].value)
        if self._graph.interrupt_before_nodes or self._graph.interrupt_after_nodes:
            paused = await self._graph.aget_state(self._config)
            if paused.next:
                self.needs_approval(paused.next)
        messages = convert_to_messages(state.get("messages", []))
        if isinstance(self._graph.channels["messages"], LastValue):
            self._to_send = messages
        if "structured_response" in state and isinstance(messages[-1], ToolMessage):
            return as_speech(state["structured_response"])
        if not messages or isinstance(messages[-1], HumanMessage) or getattr(messages[-1], "tool_calls", None):
            return ""
        return str(messages[-1].text)

    async def _invoke(self, given: Any) -> Any:
        if not self._is_sync:
            try:
                return await self._graph.ainvoke(given, self._config, context=self._context)
            except NotImplementedError:
                # Some middleware has no async form. The graph goes on from its checkpoint, so no step is made twice.
                self._is_sync = True
                given = None
        in_order: RunnableConfig = {**self._config, "max_concurrency": 1}
        return await asyncio.to_thread(self._graph.invoke, given, in_order, context=self._context)

    def _question(self, value: Any) -> str:
        """What the caller hears of an `interrupt`. Their next line resumes it."""
        if isinstance(value, Mapping) and "action_requests" in value:
            self.needs_approval(request["name"] for request in value["action_requests"])
        self._is_asking = True
        return as_speech(value)


class _Callbacks(BaseCallbackHandler):
    """Reports each model call in the graph to the trial."""

    raise_error = True
    run_inline = True

    def __init__(self, session: Session) -> None:
        self._session = session
        self._requests: dict[UUID, tuple[Mapping[str, Any], set[str] | None]] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, metadata: Any = None, **more: Any
    ) -> None:
        given = more.get("invocation_params", {}).get("tools") or []
        names = [function_name(tool) for tool in given]
        self._requests[run_id] = (metadata or {}, set(names) if names and all(names) else None)
        self._session.check_tools(hosted(given))
        self._session.before_model()

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **more: Any) -> None:
        generation = response.generations[0][0]
        if not isinstance(generation, ChatGeneration) or not isinstance(generation.message, AIMessage):
            return
        message = generation.message
        metadata, offered = self._requests.pop(run_id)
        usage: Mapping[str, Any] = message.usage_metadata or {}
        cached = usage.get("input_token_details", {})
        counts = {
            "input": usage.get("input_tokens", 0),
            "output": usage.get("output_tokens", 0),
            "cache_read": cached.get("cache_read") or 0,
            "cache_write": cached.get("cache_creation") or 0,
        }
        model = metadata.get("ls_model_name") or message.response_metadata.get("model_name") or "unknown"
        calls = [ToolRequest(call["id"] or "", call["name"], call["args"]) for call in message.tool_calls]
        agent = _agent_in(metadata)
        self._session.after_model(agent, model, tokens_of(counts), str(message.text), calls, offered)
        for broken in message.invalid_tool_calls:
            request = ToolRequest(broken["id"] or "", broken["name"] or "", broken["args"])
            self._session.call(request, agent=agent, not_run="The arguments are not a JSON object.")


def _agent_in(metadata: Mapping[str, Any]) -> str | None:
    """Whose step this is: the agent's own name, or else that of the sub-graph, the tool or the node that it is in."""
    path = [step.partition(":")[0] for step in metadata.get("langgraph_checkpoint_ns", "").split("|")]
    names = [metadata.get("lc_agent_name"), delegate(), *reversed(path[:-1]), path[-1]]
    return next((name for name in names if name and name not in _STOCK_NAMES and not name.isdigit()), None)


def _request(tool: BaseTool, given: Any, options: Mapping[str, Any]) -> ToolRequest:
    """A call with the arguments that the model gave, less the state and the like that LangGraph has added."""
    if isinstance(given, dict):
        arguments = tool._filter_injected_args(given)
    else:
        arguments = dict(zip(tool.args, [given], strict=False))
    return ToolRequest(options.get("tool_call_id") or "", tool.name, arguments)


def _output(request: ToolRequest, result: ToolResult) -> Any:
    """A result as LangChain gives it: a message for a model's call, and the data itself for a node's own."""
    if request.id:
        status = "success" if result.ok else "error"
        return ToolMessage(result.text, tool_call_id=request.id, name=request.name, status=status)
    return result.result if result.ok else result.text


def _session_for(tool: BaseTool) -> Session | None:
    """The conversation that a call is made in, if any. Raises FatalError if the call may not be made at all."""
    session = current()
    if session is None:
        guard_stray_call(tool.name)
    elif tool.name not in session.tool_names:
        session.check_tools([described(tool)])
    return session


@functools.cache
def _wrap_tools() -> None:
    """Within a trial, have every LangChain tool call the trial."""
    run = BaseTool.run
    arun = BaseTool.arun

    def run_in_trial(tool: BaseTool, tool_input: Any, *more: Any, **options: Any) -> Any:
        session = _session_for(tool)
        if session is None:
            return run(tool, tool_input, *more, **options)
        if tool.name not in session.tool_names:
            with session.delegating(tool.name):
                return run(tool, tool_input, *more, **options)
        request = _request(tool, tool_input, options)
        result = session.call(request, agent=_agent_in(ensure_config()["metadata"]))
        time.sleep(result.latency_ms / 1000)
        return _output(request, result)

    async def arun_in_trial(tool: BaseTool, tool_input: Any, *more: Any, **options: Any) -> Any:
        session = _session_for(tool)
        if session is None:
            return await arun(tool, tool_input, *more, **options)
        if tool.name not in session.tool_names:
            with session.delegating(tool.name):
                return await arun(tool, tool_input, *more, **options)
        request = _request(tool, tool_input, options)
        return _output(request, await session.acall(request, agent=_agent_in(ensure_config()["metadata"])))

    BaseTool.run = run_in_trial  # type: ignore[method-assign, assignment]
    BaseTool.arun = arun_in_trial  # type: ignore[method-assign, assignment]
    _keep_off_threads(StructuredTool)
    _keep_off_threads(Tool)


def _keep_off_threads(kind: type[BaseTool]) -> None:
    """Keep a class of tools from using threads, where the calls of one reply would reach the trial in any order."""
    ainvoke = kind.ainvoke

    async def ainvoke_in_order(tool: BaseTool, *arguments: Any, **options: Any) -> Any:
        session = current()
        if session and tool.name in session.tool_names:
            return await BaseTool.ainvoke(tool, *arguments, **options)
        return await ainvoke(tool, *arguments, **options)

    kind.ainvoke = ainvoke_in_order  # type: ignore[method-assign, assignment]
