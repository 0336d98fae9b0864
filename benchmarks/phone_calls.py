"""What `serve` takes to answer a Vapi tool call, and to end a phone call, early and late in one run.

    python benchmarks/phone_calls.py [phone calls]

Each phone call has two tool calls and twelve lines. The client and the server share this process, so the CPU time
includes the client's. Each figure is the median of fifty phone calls, but for those of the very first.
"""

import json
import statistics
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from sandtable_adapters.server import Service
from sandtable_spec import load_domain

FREIGHT = Path(__file__).parents[1] / "examples" / "freight"
LOOK_UP = {"id": "tc", "type": "function", "function": {"name": "get_load", "arguments": '{"load_id": "L-1001"}'}}
EXCHANGE = [{"role": "user", "message": "Is L-1001 open?"}, {"role": "bot", "message": "It is, and it pays $1,850."}]
LISTED = [{"role": "tool_calls", "message": "", "toolCalls": [LOOK_UP]}, {"role": "tool_call_result", "result": "{}"}]
MESSAGES = [EXCHANGE[0], *LISTED * 2, EXCHANGE[1], *EXCHANGE * 5]
SAMPLE = 50


def timed(connection, message, expected):
    """The wall and CPU milliseconds of one request."""
    body = json.dumps({"message": message}).encode()
    wall_before = time.perf_counter()
    cpu_before = time.process_time()
    connection.request("POST", "/webhook", body)
    answer = connection.getresponse().read()
    if expected not in answer:
        raise SystemExit(f"{message['type']} failed: {answer!r}")
    return (time.perf_counter() - wall_before) * 1000, (time.process_time() - cpu_before) * 1000


def phone_call(connection, number):
    """The times of its first tool call, which opens its world, of its second, and of its report."""
    call = {"id": f"call-{number}"}
    tool_calls = {"type": "tool-calls", "call": call, "toolCallList": [LOOK_UP]}
    report = {"type": "end-of-call-report", "call": call, "artifact": {"messages": MESSAGES}}
    return [
        timed(connection, tool_calls, b'"result":'),
        timed(connection, tool_calls, b'"result":'),
        timed(connection, report, b'"skipped":false'),
    ]


def main(count):
    domain = load_domain(FREIGHT)
    with (
        tempfile.TemporaryDirectory() as out,
        Service(domain, Path(out), task="book-at-posted-rate", port=0) as service,
    ):
        connection = HTTPConnection(service.url.removeprefix("http://"))
        times = [phone_call(connection, number) for number in range(count)]
        connection.close()
    print(f"{'ms, wall (CPU)':16}{'first tool call':>18}{'second tool call':>18}{'report':>18}")
    samples = {
        "the first": times[:1],
        f"the next {SAMPLE}": times[1 : SAMPLE + 1],
        f"the last {SAMPLE}": times[-SAMPLE:],
    }
    for name, sample in samples.items():
        row = f"{name:16}"
        for request in zip(*sample, strict=True):
            wall, cpu = map(statistics.median, zip(*request, strict=True))
            row += f"{wall:11.2f} ({cpu:4.2f})"
        print(row)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
