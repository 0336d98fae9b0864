"""The one layer that retries. The SDKs' own retries are off."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from weakref import WeakKeyDictionary

from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.models.messages import Reply, Request
from sandtable_engine.models.model import ErrorKind, Model, TransientError
from sandtable_engine.models.pace import Window, current_pace
from sandtable_engine.models.reply_log import Answer, current_reply_log
from sandtable_spec.results import Tokens

OnUsage = Callable[[str, Tokens], None]


@dataclass(frozen=True)
class RetryPolicy:
    """The limits on retrying after one kind of error."""

    seconds_at_first: float
    """How long an endpoint may fail every request, if it has never answered."""
    seconds: float
    """The same once it has answered. This is longer, because giving up then wastes conversations that are paid for."""
    longest_wait: float
    """The most seconds between two tries."""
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

    def close_for(self, seconds: float) -> None:
        self.closed_until = max(self.closed_until, monotonic() + seconds)

    def answered(self) -> None:
        self.failing_since = None
        self.has_answered = True

    def seconds_failing(self) -> float:
        """How long there have been only failures."""
        if self.failing_since is None:
            return 0
        return monotonic() - self.failing_since

    def seems_down(self, policy: RetryPolicy) -> bool:
        """Note a failure, and say whether there has been nothing else for too long."""
        if self.failing_since is None:
            self.failing_since = monotonic()
        allowed = policy.seconds if self.has_answered else policy.seconds_at_first
        return self.seconds_failing() >= allowed


# By event loop, so that a later run in the same process starts afresh.
_endpoints: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, _Endpoint]] = WeakKeyDictionary()


async def ask(model: Model, request: Request, on_usage: OnUsage) -> Reply:
    """Send a request, retrying where that may help, and return the model's reply.

    `on_usage(model.name, tokens)` is called for every answer, discarded ones too. A trial that is resumed gets
    the answers that it has paid for already, and those are not counted again.
    Raises FatalError if no other trial could do better, else PlayError. Look at `Reply.stop` for the rest.
    """
    for _ in range(MALFORMED_TRIES):
        reply = await _answer(model, request, on_usage)
        if reply.stop != "malformed":
            break
    return reply


async def _answer(model: Model, request: Request, on_usage: OnUsage) -> Reply:
    log = current_reply_log.get()
    complete = partial(with_retries, model.endpoint, partial(model.complete, request))
    if log is None:
        reply = await complete()
    elif earlier := log.replay(request):
        return earlier
    else:
        reply = await log.send(request, complete)
    on_usage(model.name, reply.tokens)
    return reply


async def with_retries(address: str, send: Callable[[], Awaitable[Answer]]) -> Answer:
    """Call `send` until it raises no TransientError, at a pace that the endpoint at `address` bears."""
    endpoints = _endpoints.setdefault(asyncio.get_running_loop(), {})
    endpoint = endpoints.setdefault(address, _Endpoint())
    if log := current_reply_log.get():
        send = partial(log.try_once, send)
    if pace := current_pace.get():
        send = partial(_within_window, pace.windows[address], endpoint, send)
    started = monotonic()
    failures: list[ErrorKind] = []
    while True:
        await endpoint.wait_until_open()
        try:
            answer = await send()
        except TransientError as error:
            failures.append(error.kind)
            _give_up_if_hopeless(error, endpoint, failures, monotonic() - started)
            await asyncio.sleep(_plan_wait(error, endpoint, len(failures)))
        else:
            endpoint.answered()
            return answer


async def _within_window(window: Window, endpoint: _Endpoint, send: Callable[[], Awaitable[Answer]]) -> Answer:
    asked_at = monotonic()
    sent = await window.enter()
    while endpoint.closed_until > monotonic():  # it closed while this request waited for a place
        window.leave()
        await endpoint.wait_until_open()
        sent = await window.enter()
    if log := current_reply_log.get():
        log.held_back(sent.at - asked_at)
    try:
        answer = await send()
    except TransientError as error:
        if error.kind == "timeout":
            window.timed_out(sent)
        elif error.kind in ("limited", "unavailable"):
            window.turned_away(sent, error.retry_after)
        raise
    else:
        window.answered(sent)
        return answer
    finally:
        window.leave()


def _give_up_if_hopeless(error: TransientError, endpoint: _Endpoint, failures: list[ErrorKind], elapsed: float) -> None:
    if error.retry_after and error.retry_after > LONGEST_RETRY_AFTER:
        raise FatalError(f"{error}\n  It asks for a wait of {error.retry_after:.0f} s. Resume after that.") from None
    policy = RETRY_POLICY[error.kind]
    tries = failures.count(error.kind)
    is_down = endpoint.seems_down(policy) and tries >= FEWEST_TRIES
    if is_down or tries >= policy.most_tries or elapsed > CALL_DEADLINE:
        message = f"{error} (gave up after {len(failures)} tries)"
        if is_down and error.kind == "limited":
            raise FatalError(f"{message}\n  The limit let no request through. Resume later.") from None
        raise PlayError(message) from None


def _plan_wait(error: TransientError, endpoint: _Endpoint, tries: int) -> float:
    """Seconds for this call to wait. Closes the endpoint to the others too, if it asked for that."""
    doublings = min(tries - 1, 20)
    backoff = min(FIRST_WAIT * 2.0**doublings, RETRY_POLICY[error.kind].longest_wait)
    if error.retry_after:
        endpoint.close_for(error.retry_after)
    elif error.kind == "limited":
        # While the endpoint answers others, holding them up for one unlucky request would leave it idle.
        shared = min(backoff, endpoint.seconds_failing())
        if shared >= SHARED_FROM:
            endpoint.close_for(shared)
    return backoff * _jitter.uniform(0.5, 1)
