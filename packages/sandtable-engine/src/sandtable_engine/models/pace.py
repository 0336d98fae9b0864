"""Finding how many requests an endpoint bears at once. `benchmarks/auto_concurrency.py` measures how well.

The limit is reviewed in rounds. It grows after a round that went well, by more each time. It falls by one for each
request that is turned away, and by half if requests time out or wait in the endpoint's queue.
"""

import asyncio
import math
from collections import defaultdict, deque
from contextvars import ContextVar
from statistics import median
from time import monotonic
from typing import Literal, NamedTuple

from sandtable_spec import SandtableError

Concurrency = int | Literal["auto"]

FIRST_LIMIT = 8
HIGHEST_LIMIT = 512
_FEWEST_ANSWERS = 4
# So many times its best latency means that the endpoint has a queue. Half the limit then still keeps it busy.
_QUEUEING = 2.5
_CLEARLY_QUICKER = 0.75
_ROUNDS_OF_REST = 4
# A try at a higher limit may hold everyone up for a Retry-After, so that may take only a twentieth of the time.
_REST_PER_SECOND_ASKED = 20


def check_concurrency(concurrency: Concurrency) -> None:
    """Raise SandtableError unless it is "auto" or a number from 1."""
    if concurrency != "auto" and (isinstance(concurrency, str) or concurrency < 1):
        raise SandtableError(f'concurrency must be 1 or more, or "auto", not {concurrency!r}.')


class Sent(NamedTuple):
    """A request that is under way."""

    at: float
    round: int
    others: int
    """How many were under way before it."""


class Window:
    """The requests that may be under way at one endpoint. Each is `enter`ed, reported on, and then `leave`s."""

    def __init__(self) -> None:
        self.limit = FIRST_LIMIT
        self._under_way = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._round = 0
        self._latencies: list[float] = []
        self._busiest = 0
        self._step: int | None = None
        """How much the limit grows next. Until the endpoint first pushes back, it triples."""
        self._last_good_limit = 0
        self._last_latency = 0.0
        self._best_latency = math.inf
        self._latency_before_halving: float | None = None
        self._ceiling = 0
        self._rest_until = 0.0
        """Until then, the limit does not grow past the ceiling."""

    async def enter(self) -> Sent:
        """Wait for a free place, in order of arrival, and take it."""
        place = asyncio.get_running_loop().create_future()
        self._waiting.append(place)
        self._let_in()
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self.leave()
            raise
        self._busiest = max(self._busiest, self._under_way)
        return Sent(monotonic(), self._round, self._under_way - 1)

    def leave(self) -> None:
        self._under_way -= 1
        self._let_in()

    def _let_in(self) -> None:
        while self._waiting and self._under_way < self.limit:
            place = self._waiting.popleft()
            if not place.cancelled():
                self._under_way += 1
                place.set_result(None)

    def turned_away(self, sent: Sent, retry_after: float | None) -> None:
        """Note a refusal. After a burst of them, the limit is the number of requests that were let in."""
        others = max(sent.others, self._under_way - 1)
        self._ceiling = self._last_good_limit
        rest = max(_ROUNDS_OF_REST * self._last_latency, _REST_PER_SECOND_ASKED * (retry_after or 0))
        self._rest_until = monotonic() + rest
        self._step = 1
        self._begin_round(min(self.limit - 1, others))

    def timed_out(self, sent: Sent) -> None:
        if sent.others < self.limit:  # otherwise it was sent under a higher limit, which is lowered already
            self._halve()

    def answered(self, sent: Sent) -> None:
        if sent.round != self._round:
            return
        self._latencies.append(monotonic() - sent.at)
        if len(self._latencies) >= max(self.limit // 2, _FEWEST_ANSWERS):
            self._end_round(median(self._latencies))

    def _end_round(self, latency: float) -> None:
        self._last_good_limit = self.limit
        self._last_latency = latency
        self._best_latency = min(self._best_latency, latency)
        if self._latency_before_halving and latency > _CLEARLY_QUICKER * self._latency_before_halving:
            # There was no queue: the requests have become harder.
            self._best_latency = latency
            self._step = self.limit
        self._latency_before_halving = None
        if latency > _QUEUEING * self._best_latency:
            self._latency_before_halving = latency
            self._halve()
        else:
            self._grow()

    def _halve(self) -> None:
        self._step = 1
        self._begin_round(math.ceil(self.limit / 2))

    def _grow(self) -> None:
        highest = HIGHEST_LIMIT
        if monotonic() < self._rest_until:
            highest = self._ceiling
        is_in_use = 2 * self._busiest > self.limit
        limit = self.limit
        if is_in_use and limit < highest:
            limit = min(limit + (self._step or 2 * limit), highest)
            if self._step:
                self._step = min(2 * self._step, limit)
        self._begin_round(limit)

    def _begin_round(self, limit: int) -> None:
        self.limit = max(limit, 1)
        self._round += 1
        self._latencies = []
        self._busiest = 0


class Pace:
    """A window for each endpoint that a run uses."""

    def __init__(self, most_conversations: int = HIGHEST_LIMIT) -> None:
        self._most_conversations = most_conversations
        self.windows: dict[str, Window] = defaultdict(Window)

    def conversations(self) -> int:
        """How many conversations it takes to fill the windows, since each waits for one request at a time."""
        total = sum(window.limit for window in self.windows.values())
        return min(total or FIRST_LIMIT, self._most_conversations)


current_pace: ContextVar[Pace | None] = ContextVar("current_pace", default=None)
"""That of the run in play, if its concurrency is automatic."""
