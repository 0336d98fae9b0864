"""The replies that one trial has paid for, kept so that it can be played again without paying for them twice.

A stopped trial goes on by being played from its start. Each request that is exactly what it was before gets the reply
that it got before, so both sides and the world come back to where they were. A request that differs goes to the model.
"""

import asyncio
import marshal
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from sandtable_engine.errors import PlayError
from sandtable_engine.models.messages import Reply, Request, ToolOutputs, ToolRequest
from sandtable_engine.models.model import TransientError
from sandtable_spec.results import Tokens

Answer = TypeVar("Answer")


class StoredReply(NamedTuple):
    """A model's reply, in a form that can be written down."""

    request: int
    """A checksum of all that the model was sent."""
    seconds: float
    json: str

    def restored(self) -> Reply | None:
        """The reply with no tokens, since those are counted already. None if it cannot be read back."""
        try:
            text, calls, stop, detail, raw = from_json(self.json)
            return Reply(text, [ToolRequest(*call) for call in calls], Tokens(), stop, detail, raw)
        except (ValueError, TypeError):
            return None


class ReplyLog:
    """One trial's model calls: the replies that it may use again, and those that it has newly paid for."""

    def __init__(self, earlier: Iterable[StoredReply], add_time: Callable[[float], None]) -> None:
        self.unsaved: list[StoredReply] = []
        self.calls_under_way = 0
        self.stopping = False
        """The run is ending, so no more requests are sent."""
        self.met_outage = False
        """A call failed for a reason that has nothing to do with what was said."""
        self._has_paid = False
        self._add_time = add_time
        self._seconds_held_back = 0.0
        self._earlier: dict[int, deque[StoredReply]] = defaultdict(deque)
        for stored in earlier:
            self._earlier[stored.request].append(stored)

    def replay(self, request: Request) -> Reply | None:
        """The reply that this very request got before, if it got one."""
        if not self._earlier:
            return None
        replies = self._earlier[_checksum(request)]
        if not replies:
            return None
        stored = replies.popleft()
        self._add_time(stored.seconds)
        return stored.restored()

    async def send(self, request: Request, complete: Callable[[], Awaitable[Reply]]) -> Reply:
        """Get a new reply from `complete`, and keep it."""
        started = time.perf_counter()
        self._seconds_held_back = 0
        try:
            reply = await complete()
        except PlayError as error:
            self._note_failure(error.__context__)
            raise
        self._has_paid = True
        self._keep(request, reply, time.perf_counter() - started - self._seconds_held_back)
        return reply

    def held_back(self, seconds: float) -> None:
        """Take a wait for the run's own pace out of the trial's times, since the model did not cause it."""
        self._seconds_held_back += seconds
        self._add_time(-seconds)

    async def try_once(self, send: Callable[[], Awaitable[Answer]]) -> Answer:
        """Make one try, unless the run is ending: it would be paid for, and its answer might come too late."""
        if self.stopping:
            await asyncio.Event().wait()  # until it is cancelled
        self.calls_under_way += 1
        try:
            return await send()
        finally:
            self.calls_under_way -= 1

    def _note_failure(self, last_try: BaseException | None) -> None:
        if isinstance(last_try, TransientError):
            # A request that breaks the server on one resume after another may be the cause itself.
            self.met_outage = self._has_paid or last_try.kind in ("limited", "unavailable")

    def _keep(self, request: Request, reply: Reply, seconds: float) -> None:
        try:
            marshal.dumps(reply.raw)  # the quickest way to refuse an SDK's objects, which JSON would turn into dicts
            calls = [tuple(call) for call in reply.calls]
            json = to_json((reply.text, calls, reply.stop, reply.detail, reply.raw)).decode()
        except ValueError:
            return
        self.unsaved.append(StoredReply(_checksum(request), seconds, json))


current_reply_log: ContextVar[ReplyLog | None] = ContextVar("current_reply_log", default=None)
"""That of the trial being played. `ask` uses it, so a player has nothing to pass on."""


def _checksum(request: Request) -> int:
    """A checksum of the request so far. Each message is read once, however often the request is sent."""
    if _checksum in request.kept:
        checksum, messages_read = request.kept[_checksum]
    else:
        checksum = zlib.crc32(request.system.encode("utf-8", "replace"))
        messages_read = 0
    for message in request.messages[messages_read:]:
        if isinstance(message, ToolOutputs):
            text = "\0".join([output.content for output in message.outputs])
        else:
            text = message.text
        checksum = zlib.crc32(f"\0{text}".encode("utf-8", "replace"), checksum)
    request.kept[_checksum] = (checksum, len(request.messages))
    return int(checksum)
