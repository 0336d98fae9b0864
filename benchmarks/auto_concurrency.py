"""The throughput of `concurrency="auto"` beside the best fixed one's, at endpoints that push back in several ways.

python benchmarks/auto_concurrency.py [part of a case's name]

Each case plays eight trials of six model calls for each place that the endpoint has. The endpoint takes half a second
on average, so that the CPU decides nothing. The cases run side by side, each in a process of its own.
"""

import asyncio
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from sandtable_engine import arun

SECONDS = 0.5
TRIALS_FOR_EACH_PLACE = 8
CALLS_IN_A_TRIAL = 6
GOAL = 0.85
DOMAIN = f"""
name: chat
policy: Be brief.
world: {{ tables: {{ notes: {{ key: id, rows: [{{ id: N1 }}] }} }} }}
tools:
  - {{ name: read, description: Read the note., ops: [{{ get: notes, key: N1 }}] }}
tasks:
  - {{ id: chat, user: {{ instructions: Chat., script: {["Go on."] * CALLS_IN_A_TRIAL} }} }}
"""
ANSWER = {
    "choices": [{"message": {"role": "assistant", "content": "Very well."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 10, "completion_tokens": 2},
}


@dataclass(frozen=True)
class Case:
    places: int
    queues: bool = False
    retry_after: int | None = None
    drops_to: int | None = None
    """The places that are left once half of the requests are answered."""


CASES = {
    "429 past 64": Case(64),
    "429 past 4": Case(4),
    "429 past 16": Case(16),
    "429 past 200": Case(200),
    "a queue past 16": Case(16, queues=True),
    "429 past 64, with Retry-After: 1": Case(64, retry_after=1),
    "429 past 64, and past 16 from half-way": Case(64, drops_to=16),
}


class Endpoint:
    def __init__(self, case):
        self.case = case
        self.places = case.places
        self.queue = asyncio.Semaphore(case.places)
        self.random = random.Random(1)
        self.under_way = 0
        self.most_under_way = 0
        self.answered = 0
        self.refused = 0

    async def answer(self, request):
        await request.read()
        case = self.case
        if self.under_way >= self.places and not case.queues:
            self.refused += 1
            headers = {"Retry-After": str(case.retry_after)} if case.retry_after else {}
            return web.json_response({"error": {"message": "Too many at once."}}, status=429, headers=headers)
        self.under_way += 1
        self.most_under_way = max(self.most_under_way, self.under_way)
        async with self.queue:
            await asyncio.sleep(SECONDS * self.random.uniform(0.5, 1.5))
        self.under_way -= 1
        self.answered += 1
        if case.drops_to and 2 * self.answered >= case.places * TRIALS_FOR_EACH_PLACE * CALLS_IN_A_TRIAL:
            self.places = case.drops_to
        return web.json_response(ANSWER)


async def play(case, concurrency):
    endpoint = Endpoint(case)
    runner = web.ServerRunner(web.Server(endpoint.answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    os.environ["OPENAI_API_KEY"] = "dummy"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sandtable.yaml").write_text(DOMAIN)
        times = []
        results = await arun(
            folder,
            "openai:gpt-4o",
            k=case.places * TRIALS_FOR_EACH_PLACE,
            concurrency=concurrency,
            save=False,
            on_progress=lambda _: times.append(time.perf_counter()),
        )
    await runner.cleanup()
    return endpoint.answered / (times[-1] - times[0]), endpoint.refused, endpoint.most_under_way, results.skipped


def measure(case, concurrency):
    """Answers a second, the requests refused, the most that were let in at once, and the trials skipped."""
    return asyncio.run(play(case, concurrency))


def main(wanted):
    holds = True
    with ProcessPoolExecutor(4) as pool:
        runs = {}
        for name, case in CASES.items():
            if wanted in name:
                choices = ["auto", case.places, case.drops_to or case.places * 3 // 2]
                runs[name] = {choice: pool.submit(measure, case, choice) for choice in choices}
        for name, futures in runs.items():
            rate, refused, most, skipped = futures.pop("auto").result()
            best = max(futures, key=lambda choice: futures[choice].result()[0])
            share = rate / futures[best].result()[0]
            print(f"{name}: {share:.0%} of -c {best}; {refused} refused, {most} at once, {skipped} skipped", flush=True)
            holds &= not skipped and (share >= GOAL or CASES[name] != Case(64))
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
