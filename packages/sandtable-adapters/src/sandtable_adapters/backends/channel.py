"""The messages between sandtable and a back end's process: JSON objects, one to a line."""

import json
import select
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

Message = dict[str, Any]


class Channel:
    """One end of the line to another process."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer

    def send(self, message: Message) -> None:
        """Send a message. If the other process is gone, it is `receive` that says so."""
        with suppress(OSError, ValueError):
            self._writer.write(json.dumps(message).encode() + b"\n")
            self._writer.flush()

    def receive(self) -> Message | None:
        """The next message, or None if the other process is gone."""
        try:
            message: Message = json.loads(self._reader.readline())
        except (OSError, ValueError):
            return None
        return message

    def receive_within(self, seconds: float, give_up: Callable[[], None]) -> Message | None:
        """`receive` the answer to a message. If none comes in time, `give_up` must end the other process."""
        if sys.platform == "win32":  # where a pipe cannot be polled
            timer = threading.Timer(seconds, give_up)
            timer.start()
            try:
                return self.receive()
            finally:
                timer.cancel()
        poll = select.poll()
        poll.register(self._reader, select.POLLIN)
        if poll.poll(seconds * 1000):
            return self.receive()
        give_up()
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._writer.close()
        self._reader.close()
