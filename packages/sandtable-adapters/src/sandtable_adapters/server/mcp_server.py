"""MCP over Streamable HTTP, through the official SDK. It is stateless: it is told whose world is meant."""

import asyncio
import logging
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from sandtable_adapters.server.sessions import Session
from sandtable_adapters.server.web import Refusal
from sandtable_spec import __version__

# The keys of the ASGI scope that carry a request's session and tools through the SDK.
_SESSION = "sandtable.session"
_TOOLS = "sandtable.tools"

# The SDK logs each bad request, which Python would print in the middle of a run's progress. The client is told.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class McpServer:
    """The SDK's server. It must be made on the HTTP server's event loop, and ends with it."""

    def __init__(self, name: str) -> None:
        server = Server(name, version=__version__, on_list_tools=_list_tools, on_call_tool=_call_tool)
        # No argument is mirrored in a header. Unless it is told so, the SDK lists all the tools again for each call.
        server.get_tool_input_schema = lambda name: None
        # Its tracing would slow each call, and put our spans among those of an agent in this process.
        server.middleware.clear()
        self._manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        self._ready = asyncio.Event()
        self._running = asyncio.create_task(self._run())

    async def _run(self) -> None:
        async with self._manager.run():
            self._ready.set()
            await asyncio.Future()

    async def respond(
        self,
        body: bytes,
        session: Session | None,
        tools: list[dict[str, Any]],
        headers: dict[str, str],
        is_tool_call: bool,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        """Answer a request whose body has been read. `headers` are added to the answer."""
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            if unread:
                return unread.pop()
            return await receive()

        calls_before = len(session.call_times) if session else 0

        async def send_answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
                if session and is_tool_call and len(session.call_times) == calls_before:
                    session.note_unread("It was a `tools/call` that MCP does not allow.")
            await send(message)

        await self._ready.wait()
        await self._manager.handle_request({**scope, _SESSION: session, _TOOLS: tools}, receive_again, send_answer)


async def _list_tools(context: Any, _params: object) -> ListToolsResult:
    return ListToolsResult(tools=[Tool(**spec) for spec in context.request.scope[_TOOLS]])


async def _call_tool(context: Any, params: CallToolRequestParams) -> CallToolResult:
    try:
        result = await context.request.scope[_SESSION].call(params.name, params.arguments, "mcp")
    except Refusal as refusal:
        return CallToolResult(content=[TextContent(text=str(refusal))], is_error=True)
    answer = CallToolResult(content=[TextContent(text=result.error or result.text)], is_error=not result.ok)
    if isinstance(result.shared, dict):  # the older protocol versions allow nothing else here
        answer.structured_content = result.shared
    return answer
