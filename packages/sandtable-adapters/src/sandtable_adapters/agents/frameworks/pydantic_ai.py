"""An agent of Pydantic AI."""

import functools
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, RunContext, RunUsage, UsageLimits
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import UnexpectedModelBehavior, UsageLimitExceeded
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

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


class Adapted(FrameworkAgent):
    """An `Agent`, with all those that its tools delegate to."""

    extra = "pydantic-ai"

    def __init__(self, agent: AbstractAgent[Any, Any]) -> None:
        self.agent = agent
        self.name = agent.name or "Pydantic AI agent"
        _wrap_runs()

    async def tools(self) -> list[OwnTool]:
        tools = []
        team = [self.agent]
        for agent in team:  # it grows as delegates are found
            tools += _hosted(agent.root_capability.get_native_tools())
            for toolset in agent.toolsets:
                for tool, function in await _listed(toolset):
                    tools.append(tool)
                    if tool.only_delegates:
                        team += [other for other in referred_to(function) if _is_agent(other) and other not in team]
        return tools

    async def build(self, trial: TrialHandle) -> Session:
        return _Session(self.agent, trial)


async def _listed(toolset: AbstractToolset[Any]) -> list[tuple[OwnTool, Any]]:
    """A toolset's tools, each with its function if it has one."""
    if isinstance(toolset, FunctionToolset):
        own = toolset.tools.items()
        return [
            (_described(name, tool.function_schema.json_schema, tool.function), tool.function) for name, tool in own
        ]
    # One that needs a real run to list its tools is checked in the first trial, before its first model call.
    with suppress(Exception):
        async with toolset:
            tools = await toolset.get_tools(RunContext(deps=None, model=TestModel(), usage=RunUsage()))
        return [(_described_in_run(name, tool), _function_of(tool)) for name, tool in tools.items()]
    return []


def _described(name: str, schema: dict[str, Any], function: Any) -> OwnTool:
    return OwnTool(name, schema, only_delegates=only_delegates(function, _is_agent, ("pydantic_ai",)))


def _described_in_run(name: str, tool: ToolsetTool[Any]) -> OwnTool:
    return _described(name, tool.tool_def.parameters_json_schema, _function_of(tool))


def _function_of(tool: ToolsetTool[Any]) -> Any:
    while hasattr(tool, "source_tool"):  # as a combined toolset wraps it
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(schema, "function", None)


def _is_agent(value: object) -> bool:
    return isinstance(value, AbstractAgent)


def _hosted(native_tools: Any) -> list[OwnTool]:
    kinds = [getattr(tool, "kind", None) for tool in native_tools]
    # Tool search only finds the agent's own functions.
    return [OwnTool(kind, is_hosted=True) for kind in kinds if kind not in (None, "tool_search")]


class _Session(Session):
    own_failures = (UnexpectedModelBehavior, UsageLimitExceeded)

    def __init__(self, agent: AbstractAgent[Any, Any], trial: TrialHandle) -> None:
        super().__init__(trial)
        self.history: list[ModelMessage] = []
        self.is_running = False
        """The turn's own run has begun, so any further one is inside it."""
        self._agent = agent
        self._deps = self.context_as(agent.deps_type)

    async def load_history(self, history: list[dict[str, Any]]) -> None:
        self.refuse_several_agents()
        # Pydantic AI adds an agent's system prompt only to a conversation that has no history.
        self.history = [ModelRequest(await self._agent.system_prompt_parts(deps=self._deps))]
        tools: dict[str, str] = {}
        for message in history:
            content = message["content"]
            if message["role"] == "user":
                self.history.append(ModelRequest([UserPromptPart(content)]))
            elif message["role"] == "tool":
                call_id = message["tool_call_id"]
                self.history.append(ModelRequest([ToolReturnPart(tools[call_id], content, call_id)]))
            else:
                parts: list[TextPart | ToolCallPart] = [TextPart(content)] if content else []
                for call in message.get("tool_calls", ()):
                    tools[call["id"]] = call["function"]["name"]
                    parts.append(ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"]))
                self.history.append(ModelResponse(parts))

    async def run_turn(self, message: str) -> str:
        if self.was_cut_off:
            self.history.append(ModelResponse([TextPart(OUT_OF_ROUNDS)]))
        self.is_running = False
        result = await self._agent.run(
            message,
            message_history=self.history,
            deps=self._deps,
            usage_limits=UsageLimits(request_limit=None),
            infer_name=False,
        )
        if isinstance(result.output, DeferredToolRequests):
            self.needs_approval(call.tool_name for call in [*result.output.approvals, *result.output.calls])
        self.history = result.all_messages()
        return as_speech(result.output)


@dataclass
class _TrialToolset(WrapperToolset[Any]):
    """All of an agent's tools, whatever their toolset, with the trial answering their calls."""

    session: Session

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        others = [name for name in tools if name not in self.session.tool_names]
        self.session.check_tools(_described_in_run(name, tools[name]) for name in others)
        return tools

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: Any) -> Any:
        if name not in self.session.tool_names:
            with self.session.delegating(name):
                return await super().call_tool(name, tool_args, ctx, tool)
        arguments = to_jsonable_python(tool_args)  # they are validated by now, so a date is a `date`
        result = await self.session.acall(ToolRequest(ctx.tool_call_id or "", name, arguments))
        return result.text


@dataclass
class _InTrial(AbstractCapability[Any]):
    """Reports one run to the trial."""

    session: _Session
    agent_name: str | None

    def get_ordering(self) -> CapabilityOrdering:
        # Where the tools themselves would be, so that the user's own capabilities can still block or change a call.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _TrialToolset(toolset, self.session)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if delegate() is None:
            self.session.history = list(request_context.messages)  # for the next turn, if this one is cut short here
        self.session.check_tools(_hosted(request_context.model_request_parameters.native_tools))
        self.session.before_model()
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        usage = response.usage
        counts = {
            "input": usage.input_tokens,
            "output": usage.output_tokens,
            "cache_read": usage.cache_read_tokens,
            "cache_write": usage.cache_write_tokens,
        }
        parameters = request_context.model_request_parameters
        outputs = {tool.name for tool in parameters.output_tools}
        calls = [_request(part) for part in response.tool_calls if part.tool_name not in outputs]
        offered = {tool.name for tool in parameters.function_tools}
        model = request_context.model.model_name
        self.session.after_model(self.agent_name, model, tokens_of(counts), response.text or "", calls, offered)
        return response

    async def on_tool_validate_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, error: Exception
    ) -> Any:
        if call.tool_name in self.session.tool_names:
            self.session.call(_request(call), not_run=f"Invalid arguments for {call.tool_name}: {error}")
        raise error


def _request(part: ToolCallPart) -> ToolRequest:
    return ToolRequest(part.tool_call_id, part.tool_name, part.args)


@functools.cache
def _wrap_runs() -> None:
    """Within a trial, have every run of every agent report to the trial."""
    iterate = Agent.iter

    @asynccontextmanager
    async def reported(agent: Agent[Any, Any], *arguments: Any, **options: Any) -> AsyncIterator[Any]:
        session = current()
        with ExitStack() as stack:
            if isinstance(session, _Session):
                # A run may also be started by a hook, or by an output function.
                if session.is_running and delegate() is None:
                    stack.enter_context(session.delegating(agent.name or "agent"))
                ours = _InTrial(session, agent.name or delegate())
                options["capabilities"] = [*(options.get("capabilities") or ()), ours]
                session.is_running = True
            else:
                for toolset in agent.toolsets:
                    if isinstance(toolset, FunctionToolset):
                        for name in toolset.tools:
                            guard_stray_call(name)
            async with iterate(agent, *arguments, **options) as run:
                yield run

    Agent.iter = reported  # type: ignore[method-assign, assignment]
