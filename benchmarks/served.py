"""Tool calls a second through the served world, beside an empty endpoint and an empty MCP tool on the same server.

    python benchmarks/served.py [calls per round]

The server is a process of its own. The client writes ready-made requests on 16 kept-alive connections, so that it
costs far less than the server does. Routes take turns over five rounds, and each figure is the median round's.
"""

import asyncio
import json
import multiprocessing
import re
import statistics
import sys
import time
from pathlib import Path

from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import CallToolResult

from sandtable_adapters.server import Guard, Listener, Sessions, WorldApp
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import load_domain

FREIGHT = Path(__file__).parents[1] / "examples" / "freight"
CONNECTIONS = 16
ROUNDS = 5
LOAD = {"load_id": "L-1001"}
MCP_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}
MCP_HEADERS = "Accept: application/json, text/event-stream\r\nMcp-Method: tools/call\r\nMcp-Name: get_load\r\n"


def mcp(path, version, **extra):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "get_load", "arguments": LOAD, **extra},
    }
    return f"POST {path}", call, f"{MCP_HEADERS}MCP-Protocol-Version: {version}\r\n"


ROUTES = {
    "empty endpoint": ("POST /empty", LOAD, ""),
    "POST /tools/get_load": ("POST {session}/tools/get_load", LOAD, ""),
    "GET /loads/{load_id}": ("GET {session}/loads/L-1001", None, ""),
    "POST /callbacks (a write)": ("POST {session}/callbacks", {**LOAD, "phone": "555-0100"}, ""),
    "POST /webhook": ("POST {session}/webhook", {"name": "get_load", "arguments": LOAD}, ""),
    "MCP 2026-07-28": mcp("{session}/mcp", "2026-07-28", _meta=MCP_META),
    "MCP 2026-07-28, empty tool": mcp("/empty-tool", "2026-07-28", _meta=MCP_META),
    "MCP 2025-11-25": mcp("{session}/mcp", "2025-11-25"),
    "MCP 2025-11-25, empty tool": mcp("/empty-tool", "2025-11-25"),
}


def empty_tool():
    """The SDK alone, set up as the served world sets it up. What MCP costs beyond this is ours."""

    async def call_tool(context, params):
        return CallToolResult(content=[])

    server = Server("empty", on_call_tool=call_tool)
    server.get_tool_input_schema = lambda name: None
    server.middleware.clear()
    return StreamableHTTPSessionManager(server, stateless=True, json_response=True)


def serve(pipe):
    """Answers each message on the pipe with fresh sessions, and the CPU time used so far."""
    compiled = CompiledDomain(load_domain(FREIGHT))
    sessions = Sessions()
    world = WorldApp(compiled, sessions, Guard())
    sdk = empty_tool()

    async def run_sdk():
        async with sdk.run():
            await asyncio.Future()

    async def app(scope, receive, send):
        if scope["path"] == "/empty-tool":
            return await sdk.handle_request(scope, receive, send)
        if scope["path"] != "/empty":
            return await world(scope, receive, send)
        await receive()
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
        return await send({"type": "http.response.body", "body": b"{}"})

    listener = Listener("127.0.0.1", 0)
    listener.start(app, run_sdk)
    pipe.send(listener.url)
    while pipe.recv():
        for session in sessions.all():
            sessions.close(session)
        fresh = [sessions.open(Episode(compiled, "book-at-posted-rate")).id for _ in range(CONNECTIONS)]
        pipe.send((fresh, time.process_time()))
    listener.stop()


async def call_repeatedly(port, route, session, times):
    line, body, headers = route
    content = json.dumps(body) if body else ""
    head = f"{line.format(session=f'/s/{session}')} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{headers}"
    request = f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for _ in range(times):
        writer.write(request)
        answer = await reader.readuntil(b"\r\n\r\n")
        answer += await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer, re.IGNORECASE)[1]))
        if not answer.startswith(b"HTTP/1.1 200") or b'"error"' in answer or b'"isError":true' in answer:
            raise SystemExit(f"{line} failed: {answer!r}")
    writer.close()


async def measure(pipe, port, route, calls):
    """Calls a second, and the server's CPU seconds a call."""
    each = calls // CONNECTIONS
    pipe.send(True)
    sessions, cpu_before = pipe.recv()
    started = time.perf_counter()
    await asyncio.gather(*(call_repeatedly(port, route, session, each) for session in sessions))
    seconds = time.perf_counter() - started
    pipe.send(True)
    _, cpu_after = pipe.recv()
    made = each * CONNECTIONS
    return made / seconds, (cpu_after - cpu_before) / made


def main(calls):
    pipe, far_end = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(far_end,), daemon=True)
    server.start()
    port = int(pipe.recv().rpartition(":")[2])
    rounds = [
        {name: asyncio.run(measure(pipe, port, route, calls)) for name, route in ROUTES.items()} for _ in range(ROUNDS)
    ]
    pipe.send(False)
    server.join()
    medians = {}
    for name in ROUTES:
        rates, cpu_times = zip(*(done[name] for done in rounds), strict=True)
        medians[name] = (statistics.median(rates), statistics.median(cpu_times))
    empty_rate, empty_cpu = medians["empty endpoint"]
    print(f"{'route':28}{'calls/s':>9}{'of empty':>10}{'CPU µs/call':>13}{'of empty, by CPU':>18}")
    for name, (rate, cpu) in medians.items():
        print(f"{name:28}{rate:9,.0f}{rate / empty_rate:10.0%}{cpu * 1e6:13.0f}{empty_cpu / cpu:18.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1600)
