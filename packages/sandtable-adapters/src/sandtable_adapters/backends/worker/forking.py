"""The warm parent: a process that has done the slow imports, and forks a process for each trial."""

import gc
import os
import shutil
import signal
import socket
from contextlib import suppress

from sandtable_adapters.backends.channel import Channel, Message
from sandtable_adapters.backends.worker.service import Service


class Forker:
    """The parent's loop. Only the parent ends a child, so the child's id cannot have passed to another process."""

    def __init__(self, service: Service, channel: Channel, setup: Message) -> None:
        self._service = service
        self._channel = channel
        self._socket = socket.socket(fileno=setup["fork_socket"])
        self._socket.set_inheritable(False)
        self._scratch = setup["scratch"]
        # An MCP client is given time to end its server, which is in a process group of its own.
        self._signal = signal.SIGTERM if setup["mcp"] else signal.SIGKILL
        self._children: dict[int, int] = {}
        self._ending: list[int] = []

    def serve(self) -> None:
        while message := self._channel.receive():
            if message["do"] == "fork":
                self._fork(message["child"])
            elif message["do"] == "end":
                self._ending.append(self._end(message["child"]))
            elif message["do"] == "wait":
                _, status = os.waitpid(self._end(message["child"]), 0)
                self._channel.send({"exit_code": os.waitstatus_to_exitcode(status)})
            elif message["do"] == "exit":
                break
            else:
                self._channel.send(self._service.answer(message))
        for child in list(self._children):
            self._end(child)
        if message is None and self._scratch:  # sandtable was killed, and cannot clear up
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _fork(self, child: int) -> None:
        _, (descriptor,), _, _ = socket.recv_fds(self._socket, 1, 1)
        self._ending = [pid for pid in self._ending if os.waitpid(pid, os.WNOHANG)[0] == 0]
        gc.freeze()  # or a collection in the child would copy every page that it shares with this process
        pid = os.fork()
        if pid == 0:
            try:
                self._be_the_child(descriptor)
            finally:
                os._exit(0)
        # Both sides set the group, so that it is there whichever runs first.
        with suppress(OSError):
            os.setpgid(pid, pid)
        os.close(descriptor)
        self._children[child] = pid

    def _be_the_child(self, descriptor: int) -> None:
        os.setpgid(0, 0)
        os.set_inheritable(descriptor, False)
        self._channel.close()
        self._socket.close()
        self._service.serve(Channel(os.fdopen(descriptor, "rb"), os.fdopen(os.dup(descriptor), "wb")))

    def _end(self, child: int) -> int:
        """End a child and whatever it has started, and give its process id."""
        pid = self._children.pop(child)
        with suppress(ProcessLookupError):
            os.killpg(pid, self._signal)
        return pid
