"""An agent of the OpenAI Agents SDK."""

import copy
import functools
from collections.abc import Iterator
from contextlib import AsyncExitStack
from typing import Any, get_args

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ItemHelpers,
    MaxTurnsExceeded,
    ModelBehaviorError,
    ModelResponse,
    RunContextWrapper,
    RunHooks,
    Runner,
    SQLiteSession,
    Tool,
    ToolSearchTool,
)
from agents.exceptions import ModelRefusalError
from agents.models import get_default_model
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.run import AgentRunner
from agents.tool_context import ToolContext

from sandtable_adapters.agents.frameworks.base import FrameworkAgent
from sandtable_adapters.agents.frameworks.reading_code import only_delegates, referred_to
from sandtable_adapters.agents.frameworks.session import (
    Session,
    as_speech,
    current,
    delegate,
    guard_stray_call,
    tokens_of,
)
from sandtable_adapters.agents.frameworks.tools import OwnTool
from sandtable_engine.trial import OUT_OF_ROUNDS, ToolRequest, TrialHandle
from sandtable_spec import SandtableError


class Adapted(FrameworkAgent):
    """An `Agent`, with all those that it hands off to or uses as tools."""

    extra = "openai-agents"

    def __init__(self, agent: Agent[Any]) -> None:
        self.agent = agent
        self.name = agent.name
        self.mcp_tools: dict[int, list[Tool]] = {}
        """By the id of each agent that has MCP servers. They are asked once, and never called."""
        _wrap_the_sdk()

    async def tools(self) -> list[OwnTool]:
        tools = []
        for agent in _team(self.agent):
            if agent.mcp_servers and id(agent) not in self.mcp_tools:
                self.mcp_tools[id(agent)] = await _list_mcp_tools(agent)
            tools += [*agent.tools, *self.mcp_tools.get(id(agent), ())]
        return [_described(tool) for tool in tools if not isinstance(tool, ToolSearchTool)]

    async def build(self, trial: TrialHandle) -> Session:
        return _Session(self, trial)


def _team(first: Agent[Any], *, with_delegates: bool = True) -> Iterator[Agent[Any]]:
    seen = set()
    pending: list[Any] = [first]
    while pending:
        agent = pending.pop()
        if isinstance(agent, Handoff) and agent._agent_ref:
            agent = agent._agent_ref()
        if not isinstance(agent, Agent) or id(agent) in seen:
            continue
        seen.add(id(agent))
        yield agent
        pending += agent.handoffs
        for tool in agent.tools:
            if with_delegates and isinstance(tool, FunctionTool) and _described(tool).only_delegates:
                pending += [tool._agent_instance, *referred_to(_function_of(tool))]


async def _list_mcp_tools(agent: Agent[Any]) -> list[Tool]:
    try:
        async with AsyncExitStack() as stack:
            for server in agent.mcp_servers:
                if getattr(server, "session", None) is None:
                    await server.connect()  # type: ignore[no-untyped-call]
                    stack.push_async_callback(server.cleanup)
            return await agent.get_mcp_tools(RunContextWrapper(None))
    except Exception as error:
        raise SandtableError(f'the MCP servers of "{agent.name}" did not list their tools: {error}') from None


def _function_of(tool: FunctionTool) -> Any:
    return getattr(tool, "__wrapped__", None)


def _described(tool: Tool) -> OwnTool:
    if not isinstance(tool, FunctionTool):
        return OwnTool(tool.name, is_hosted=True)
    delegates = tool._agent_instance is not None or only_delegates(_function_of(tool), _is_agent, ("agents",))
    return OwnTool(tool.name, tool.params_json_schema, only_delegates=delegates)


def _is_agent(value: object) -> bool:
    return isinstance(value, Agent)


class _Session(Session):
    own_failures = (ModelBehaviorError, ModelRefusalError, MaxTurnsExceeded)

    def __init__(self, adapted: Adapted, trial: TrialHandle) -> None:
        super().__init__(trial)
        self.mcp_tools = adapted.mcp_tools
        self.agent = adapted.agent
        """Who has the conversation. After a hand-off, the next turn goes to the agent that took it."""
        self.history: list[Any] = []
        self.offered: dict[int, set[str]] = {}
        self.memories: dict[str, SQLiteSession] = {}
        self._stand_ins: dict[int, tuple[Tool, Tool]] = {}
        declared = get_args(getattr(adapted.agent, "__orig_class__", None))
        self._context = self.context_as(next(iter(declared), None))

    async def load_history(self, history: list[dict[str, Any]]) -> None:
        acted = self.agents_so_far()
        by_name = {agent.name: agent for agent in _team(self.agent, with_delegates=False)}
        if not by_name.keys() >= set(acted):
            self.refuse_several_agents()
        elif acted:
            self.agent = by_name[acted[-1]]
        self.history = [item for message in history for item in _input_items(message)]

    async def run_turn(self, message: str) -> str:
        if self.was_cut_off:
            self.history.append({"role": "assistant", "content": OUT_OF_ROUNDS})
        items: list[Any] = [*self.history, {"role": "user", "content": message}]
        result = await Runner.run(self.agent, items, context=self._context, max_turns=None, hooks=_Hooks(self))
        if result.interruptions:
            self.needs_approval(str(item.name) for item in result.interruptions)
        self.agent = result.last_agent
        self.history = result.to_input_list()
        return as_speech(result.final_output)

    async def aclose(self) -> None:
        for memory in self.memories.values():
            memory.close()

    def stand_in(self, tool: Tool) -> Tool:
        """A copy of a tool that calls the trial. It keeps the tool's guardrails and its time limit."""
        if id(tool) not in self._stand_ins:
            self._stand_ins[id(tool)] = (tool, self._copy_of(tool))  # holding the tool keeps its id from reuse
        return self._stand_ins[id(tool)][1]

    def _copy_of(self, tool: Tool) -> Tool:
        if isinstance(tool, FunctionTool) and tool.name in self.tool_names:
            copied = copy.copy(tool)
            copied.on_invoke_tool = functools.partial(self._answer, tool.name)
            copied.output_json_schema = None  # an error would not fit it
            copied._output_type_adapter = None
            return copied
        if not isinstance(tool, ToolSearchTool):
            self.check_tools([_described(tool)])
        return tool

    async def _answer(self, name: str, context: ToolContext[Any], arguments: str) -> str:
        result = await self.acall(ToolRequest(context.tool_call_id, name, arguments))
        return result.text


def _input_items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A Chat Completions message as the SDK's items."""
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    elif message["role"] == "user":
        yield message
    elif message["content"]:
        # As a model's own output, so that the SDK keeps the words in one message with the calls after them.
        text = {"type": "output_text", "text": message["content"], "annotations": []}
        yield {
            "type": "message",
            "id": FAKE_RESPONSES_ID,
            "role": "assistant",
            "status": "completed",
            "content": [text],
        }
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


class _Hooks(RunHooks[Any]):
    """Reports a run's model calls. An inner run may have hooks of the user's, which are called too."""

    def __init__(self, session: _Session, theirs: Any = None) -> None:
        self._session = session
        self._theirs = theirs or RunHooks()
        for name in ("on_agent_start", "on_agent_end", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._theirs, name))

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: str | None, input_items: list[Any]) -> None:
        if delegate() is None:
            # If the turn is cut short here, the next goes on from this point.
            self._session.agent = agent
            self._session.history = list(input_items)
        self._session.before_model()
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: ModelResponse) -> None:
        usage = response.usage
        cached = usage.input_tokens_details
        counts = {
            "input": usage.input_tokens,
            "output": usage.output_tokens,
            "cache_read": cached.cached_tokens or 0,
            "cache_write": getattr(cached, "cache_write_tokens", None) or 0,
        }
        text = "\n".join(filter(None, map(ItemHelpers.extract_last_text, response.output)))
        calls = [
            ToolRequest(item.call_id, item.name, item.arguments)
            for item in response.output
            if item.type == "function_call"
        ]
        offered = self._session.offered.get(id(agent))
        self._session.after_model(agent.name, _model_name(agent), tokens_of(counts), text, calls, offered)
        await self._theirs.on_llm_end(context, agent, response)


def _model_name(agent: Agent[Any]) -> str:
    model = agent.model or get_default_model()
    if not isinstance(model, str):
        model = str(getattr(model, "model", type(model).__name__))
    return model.removeprefix("openai/").removeprefix("litellm/")


def _handoff_name(handoff: Any) -> str:
    if isinstance(handoff, Handoff):
        return handoff.tool_name
    return Handoff.default_tool_name(handoff)


def _for_an_inner_run(session: _Session, options: dict[str, Any]) -> dict[str, Any]:
    """The options of a run that a tool or a guardrail starts, with our hooks and a memory of this trial's own."""
    options = {**options, "hooks": _Hooks(session, options.get("hooks"))}
    if (memory := options.get("session")) is not None:
        key = memory.session_id
        if key not in session.memories:
            session.memories[key] = SQLiteSession(memory.session_id)
        options["session"] = session.memories[key]
    return options


@functools.cache
def _wrap_the_sdk() -> None:
    """Within a trial, have every agent get stand-ins for its tools, and every run report to the trial."""
    get_all_tools = Agent.get_all_tools
    get_mcp_tools = Agent.get_mcp_tools
    run = AgentRunner.run
    run_streamed = AgentRunner.run_streamed

    async def all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await get_all_tools(agent, run_context)
        session = current()
        if not isinstance(session, _Session):
            for tool in tools:
                guard_stray_call(tool.name)
            return tools
        session.offered[id(agent)] = {tool.name for tool in tools} | set(map(_handoff_name, agent.handoffs))
        return [session.stand_in(tool) for tool in tools]

    async def mcp_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
        session = current()
        if isinstance(session, _Session) and id(agent) in session.mcp_tools:
            return session.mcp_tools[id(agent)]
        return await get_mcp_tools(agent, run_context)

    async def reported_run(runner: AgentRunner, starting_agent: Agent[Any], input: Any, **options: Any) -> Any:
        session = current()
        if not isinstance(session, _Session) or isinstance(options.get("hooks"), _Hooks):
            return await run(runner, starting_agent, input, **options)
        with session.delegating(starting_agent.name):
            return await run(runner, starting_agent, input, **_for_an_inner_run(session, options))

    def reported_stream(runner: AgentRunner, starting_agent: Agent[Any], input: Any, **options: Any) -> Any:
        session = current()
        if not isinstance(session, _Session):
            return run_streamed(runner, starting_agent, input, **options)
        with session.delegating(starting_agent.name):
            return run_streamed(runner, starting_agent, input, **_for_an_inner_run(session, options))

    Agent.get_all_tools = all_tools  # type: ignore[method-assign, assignment]
    Agent.get_mcp_tools = mcp_tools  # type: ignore[method-assign, assignment]
    AgentRunner.run = reported_run  # type: ignore[method-assign, assignment]
    AgentRunner.run_streamed = reported_stream  # type: ignore[method-assign, assignment]
