"""The tools of the user's MCP server, which is started for this process alone."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, TextContent

from sandtable_adapters.backends.worker.errors import Misconfigured
from sandtable_adapters.backends.worker.tools import OwnTool


class ToolError(Exception):
    """A result that the server has marked as an error."""


def _leave(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt  # which nothing catches, and on whose way out the client ends the server


@contextmanager
def mcp_tools(command: list[str], folders: list[str]) -> Iterator[dict[str, OwnTool]]:
    """Start the server, with `folders` on its Python path, and give its tools."""
    signal.signal(signal.SIGTERM, _leave)
    environment = dict(os.environ)
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*folders, environment.get("PYTHONPATH")]))
    server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(Client(server, validate_tool_results=False))
        try:
            client = connection.__enter__()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            advice = "Run the command by hand. It must speak MCP on its standard input and output."
            raise Misconfigured(f"its MCP server did not start: {error}\n{advice}", "mcp") from None

        def call(name: str, args: dict[str, Any]) -> Any:
            return _value_of(portal.call(client.call_tool, name, args))

        try:
            page = portal.call(client.list_tools)
            listed = list(page.tools)
            while page.next_cursor:
                page = portal.call(partial(client.list_tools, cursor=page.next_cursor))
                listed += page.tools
            yield {
                tool.name: OwnTool(tool.name, tool.description or "", tool.input_schema, partial(call, tool.name))
                for tool in listed
            }
        finally:
            connection.__exit__(None, None, None)


def _value_of(result: CallToolResult) -> Any:
    texts = [block.text for block in result.content if isinstance(block, TextContent)]
    if result.is_error:
        raise ToolError("\n".join(texts))
    structured = result.structured_content
    if structured is None:
        return "\n".join(texts)
    if isinstance(structured, dict) and list(structured) == ["result"]:  # how a server wraps what is not an object
        return structured["result"]
    return structured
