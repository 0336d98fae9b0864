"""A back end's process, which does what each message asks and answers it."""

import os
import sys

from sandtable_adapters.backends.channel import Channel
from sandtable_adapters.backends.worker.forking import Forker
from sandtable_adapters.backends.worker.service import Service


def _take_standard_streams() -> Channel:
    """Keep standard input and output for the messages. What the user's code prints goes to standard error."""
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return channel


def main() -> None:
    channel = _take_standard_streams()
    setup = channel.receive()
    if setup is None:
        return
    service = Service(setup)
    if "fork_socket" in setup:
        Forker(service, channel, setup).serve()
    else:
        service.serve(channel)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # a thread of the user's must not keep the process alive
