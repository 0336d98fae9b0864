"""The one layer that retries. The SDKs' own retries are off."""

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from weakref import WeakKeyDictionary

from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models.messages import Reply, Request
from sandtable_engine.models.model import ErrorKind, Model, TransientError
from sandtable_spec.results import Tokens

OnUsage = Callable[[str, Tokens], None]


@dataclass(frozen=True)
class RetryPolicy:
    """How long to bear with an endpoint that answers nobody. Longer once it has answered: money is on the table."""

    seconds_at_first: float
    seconds: float
    longest_wait: float
    most_tries: int = 1000


RETRY_POLICY: dict[ErrorKind, RetryPolicy] = {
    "limited": RetryPolicy(75, 300, longest_wait=15),  # most limits are counted by the minute
    "unavailable": RetryPolicy(5, 60, longest_wait=3),
    "failed": RetryPolicy(5, 60, longest_wait=3, most_tries=9),
    "timeout": RetryPolicy(0, 0, longest_wait=1, most_tries=3),
}
FEWEST_TRIES = 3
FIRST_WAIT = 0.025
SHARED_FROM = 0.2
"""One stray 429 holds up nobody else. A wait of this many seconds means that the limit is real."""
LONGEST_RETRY_AFTER = 300
CALL_DEADLINE = 1800
MALFORMED_TRIES = 3

_jitter = random.Random()  # our own, so that retries do not disturb a user's seeded `random`


@dataclass
class _Endpoint:
    """What all the trials of one run know about an endpoint."""

    closed_until: float = 0.0
    failing_since: float | None = None
    has_answered: bool = False

    async def wait_until_open(self) -> None:
        # No jitter here: if trials woke one by one, the first to be turned away would shut the rest out again.
        while (left := self.closed_until - monotonic()) > 0:
            await asyncio.sleep(left)

    def answered(self) -> None:
        self.failing_since, self.has_answered = None, True

    def seems_down(self, policy: RetryPolicy) -> bool:
        """Note a failure, and say whether there has been nothing else for too long."""
        if self.failing_since is None:
            self.failing_since = monotonic()
        allowed = policy.seconds if self.has_answered else policy.seconds_at_first
        return monotonic() - self.failing_since >= allowed


# By event loop, so that a later run in the same process starts afresh.
_endpoints: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, _Endpoint]] = WeakKeyDictionary()


async def ask(model: Model, request: Request, on_usage: OnUsage) -> Reply:
    """The model's reply. `on_usage(model.name, tokens)` hears of every answer, discarded ones too.

    Raises FatalError if no other trial could do better, else PlayError. Look at `Reply.stop` for the rest.
    """
    for _ in range(MALFORMED_TRIES):
        reply = await _persist(model, request)
        on_usage(model.name, reply.tokens)
        if reply.stop != "malformed":
            break
    return reply


async def _persist(model: Model, request: Request) -> Reply:
    endpoint = _endpoints.setdefault(asyncio.get_running_loop(), {}).setdefault(model.endpoint, _Endpoint())
    started = monotonic()
    troubles: list[ErrorKind] = []
    while True:
        await endpoint.wait_until_open()
        try:
            reply = await model.complete(request)
        except TransientError as error:
            troubles.append(error.trouble)
            _give_up_if_hopeless(error, endpoint, troubles, monotonic() - started)
            await asyncio.sleep(_plan_wait(error, endpoint, len(troubles)))
        else:
            endpoint.answered()
            return reply


def _give_up_if_hopeless(error: TransientError, endpoint: _Endpoint, troubles: list[ErrorKind], spent: float) -> None:
    if (error.retry_after or 0) > LONGEST_RETRY_AFTER:
        raise FatalError(f"{error}\n  It asks for a wait of {error.retry_after:.0f} s. Resume after that.") from None
    policy, tries = RETRY_POLICY[error.trouble], troubles.count(error.trouble)
    down = endpoint.seems_down(policy) and tries >= FEWEST_TRIES
    if down or tries >= policy.most_tries or spent > CALL_DEADLINE:
        message = f"{error} (gave up after {len(troubles)} tries)"
        if down and error.trouble == "limited":
            raise FatalError(f"{message}\n  The limit let no request through. Resume later.") from None
        raise PlayError(message) from None


def _plan_wait(error: TransientError, endpoint: _Endpoint, tries: int) -> float:
    """Seconds for this call to wait. Closes the endpoint to the others too, if it asked for that."""
    backoff = min(FIRST_WAIT * 2.0 ** min(tries - 1, 20), RETRY_POLICY[error.trouble].longest_wait)
    shared = error.retry_after or (backoff if error.trouble == "limited" and backoff >= SHARED_FROM else 0)
    endpoint.closed_until = max(endpoint.closed_until, monotonic() + shared)
    return backoff * _jitter.uniform(0.5, 1)
