"""uvicorn inside this process."""

import asyncio
import errno
import os
import socket
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from starlette.types import ASGIApp

from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

_SECONDS_TO_STOP = 1
# Longer than clients keep an idle connection, so that a call is never sent on one that we are just closing.
_KEEP_ALIVE_SECONDS = 620
_BACKLOG = 2048


class Listener:
    """An HTTP server that takes its port at once, and serves on a thread of its own.

    On the run's event loop, an async agent that made a blocking request to its own world would wait for ever.
    """

    def __init__(self, host: str, port: int) -> None:
        self._socket = _listening(host, port)
        if ":" in host:  # IPv6
            host = f"[{host}]"
        self.url = f"http://{host}:{self._socket.getsockname()[1]}"
        self._stop: Callable[[], None] = self._socket.close

    def start(self, app: ASGIApp, *background: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Serve `app`. The `background` functions run on the same loop, and are cancelled when the server stops."""
        import uvicorn

        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        server = uvicorn.Server(config)

        async def serve() -> None:
            tasks = [asyncio.create_task(function()) for function in background]
            await server.serve([self._socket])
            for task in tasks:
                task.cancel()

        def stop() -> None:
            server.should_exit = True
            thread.join(_SECONDS_TO_STOP)
            server.force_exit = True
            thread.join(_SECONDS_TO_STOP)
            self._socket.close()

        thread = threading.Thread(target=lambda: asyncio.run(serve()), name="served world", daemon=True)
        thread.start()
        self._stop = stop

    def stop(self) -> None:
        self._stop()


def _listening(host: str, port: int) -> socket.socket:
    listening = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(found, key=lambda candidate: candidate[0])  # IPv4 first
        # Only with the protocol named does asyncio switch off Nagle's delay, which is 40 ms a call.
        listening = socket.socket(family, kind, protocol)
        if os.name == "posix":
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listening.bind(address)
        listening.listen(_BACKLOG)
    except (OSError, UnicodeError) as error:
        if listening:
            listening.close()
        why = str(error)
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            why = f"the port is in use. Name another with {setting('port')}; 0 picks a free one"
        raise SandtableError(f"Cannot listen on {host}:{port}: {why}.") from None
    return listening
