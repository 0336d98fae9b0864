"""Starting and ending a back end's processes."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from sandtable_adapters.backends.channel import Channel, Message
from sandtable_engine.errors import DomainBug

CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and on macOS the system's own libraries crash after one."""
SECONDS_TO_LOAD = 300
_SECONDS_TO_EXIT = 5


class ProcessFailed(DomainBug):
    """A process that hung, died or met a bug. `key` is the place under `backend` that is at fault, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class Process:
    """One of a back end's processes. `end(wait)` kills it and, if it is to wait, gives its exit code."""

    def __init__(self, channel: Channel, end: Callable[[bool], int | None]) -> None:
        self.channel = channel
        self._end = end
        self._why_ended: str | None = None
        self._lock = threading.Lock()

    def ask(self, seconds: float, **message: Any) -> Message:
        """Send a message and wait for its answer. Raises ProcessFailed."""
        late = f'it gave no answer within {seconds:g} s.\nIf it needs longer, raise "timeout" under "backend".'
        self.channel.send(message)
        reply = self.channel.receive_within(seconds, lambda: self.end(late))
        if reply is None:
            raise ProcessFailed(self._why_gone())
        if "broken" in reply:
            raise ProcessFailed(reply["broken"], reply.get("key"))
        return reply

    def end(self, why: str = "it was still running when the trial ended.") -> None:
        """Kill the process. Any thread may, and `why` is then the error of one that is waiting for an answer."""
        with self._lock:
            if self._why_ended is None:
                self._why_ended = why
                self._end(False)

    def close(self) -> None:
        self.end()
        self.channel.close()

    def _why_gone(self) -> str:
        with self._lock:
            if self._why_ended is None:
                self._why_ended = f"its process {_ending(self._end(True))}."
            return self._why_ended


def _ending(exit_code: int | None) -> str:
    if exit_code is None:
        return "is gone"
    if exit_code < 0:
        return f"was ended by a signal: {signal.strsignal(-exit_code)}"
    return f"exited with code {exit_code}"


def _start(setup: Message, *inherited: int) -> tuple[subprocess.Popen[bytes], Channel]:
    # -P keeps a file in the current folder, such as json.py, from standing in for a module that we import.
    command = [sys.executable, "-P", "-m", "sandtable_adapters.backends.worker"]
    # A set of strings must be listed in one order in every process, or the same state would not look the same.
    environment = {"PYTHONHASHSEED": "0", **os.environ}
    # In a session of its own, Ctrl-C does not reach it: sandtable ends it once the trials are saved.
    child = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        pass_fds=inherited,
        start_new_session=True,
    )
    assert child.stdout is not None and child.stdin is not None
    channel = Channel(child.stdout, child.stdin)
    channel.send(setup)
    return child, channel


def _stop(child: subprocess.Popen[bytes]) -> int:
    child.terminate()
    try:
        return child.wait(_SECONDS_TO_EXIT)
    except subprocess.TimeoutExpired:
        child.kill()
        return child.wait()


class Spawner:
    """What starts each process afresh, where it cannot be forked."""

    def __init__(self, setup: Message) -> None:
        self._setup = setup

    def describe(self, database: str | None) -> Message:
        """Load the back end once, and give what it says of itself."""
        process = self.start()
        try:
            return process.ask(SECONDS_TO_LOAD, do="describe", database=database)
        finally:
            process.close()

    def start(self) -> Process:
        child, channel = _start(self._setup)
        return Process(channel, lambda wait: _stop(child))

    def close(self) -> None:
        pass


class WarmParent:
    """What forks each process from one that has imported the back end or, failing that, its libraries."""

    def __init__(self, setup: Message) -> None:
        self._setup = setup
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._start_parent()

    def _start_parent(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child, channel = _start(self._setup | {"fork_socket": theirs.fileno()}, theirs.fileno())
        self._parent = Process(channel, lambda wait: _stop(self._child))

    def describe(self, database: str | None) -> Message:
        """Load the back end once, and give what it says of itself."""
        described = self._parent.ask(SECONDS_TO_LOAD, do="describe", database=database)
        if not described["can_be_shared"]:
            self.close()
            self._start_parent()
            self._parent.ask(SECONDS_TO_LOAD, do="preload", libraries=described["libraries"])
        return described

    def start(self) -> Process:
        ours, theirs = socket.socketpair()
        with self._lock, ours, theirs:
            number = next(self._numbers)
            socket.send_fds(self._socket, [b"."], [theirs.fileno()])
            self._parent.channel.send({"do": "fork", "child": number})
            channel = Channel(ours.makefile("rb"), ours.makefile("wb"))
        return Process(channel, lambda wait: self._end(number, wait))

    def _end(self, number: int, wait: bool) -> int | None:
        with self._lock:
            self._parent.channel.send({"do": "wait" if wait else "end", "child": number})
            if not wait:
                return None
            reply = self._parent.channel.receive() or {}
        return reply.get("exit_code")

    def close(self) -> None:
        self._parent.channel.send({"do": "exit"})
        try:
            self._child.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:  # it is still importing
            self._child.kill()
        self._parent.close()
        self._socket.close()
