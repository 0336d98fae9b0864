"""The replies that one trial has paid for, kept so that it can be played again without paying for them twice.

A stopped trial goes on by being played from its start. Each request that is exactly what it was before gets the reply
that it got before, so both sides and the world come back to where they were. A request that differs goes to the model.
"""

import asyncio
import hashlib
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pydantic import ConfigDict, JsonValue, TypeAdapter

from sandtable_engine.errors import PlayError
from sandtable_engine.models.messages import Reply, Request, Stop, ToolOutputs, ToolRequest
from sandtable_engine.models.model import TransientError
from sandtable_spec.results import Tokens

_ReplyFields = tuple[str, list[tuple[str, str, JsonValue]], Stop, str, JsonValue]


@cache
def _reply_json() -> TypeAdapter[_ReplyFields]:
    return TypeAdapter(_ReplyFields, config=ConfigDict(ser_json_inf_nan="constants"))


class StoredReply(NamedTuple):
    """A model's reply, in a form that can be written down."""

    request: str
    """A hash of all that the model was sent."""
    seconds: float
    json: str

    def restored(self) -> Reply | None:
        """The reply with no tokens, since those are counted already. None if it cannot be read back."""
        try:
            text, calls, stop, detail, raw = _reply_json().validate_json(self.json)
        except ValueError:
            return None
        return Reply(text, [ToolRequest(*call) for call in calls], Tokens(), stop, detail, raw)


class ReplyLog:
    """One trial's model calls: the replies that it may use again, and those that it has newly paid for."""

    def __init__(self, earlier: Iterable[StoredReply], on_replay: Callable[[float], None]) -> None:
        self.unsaved: list[StoredReply] = []
        self.calls_under_way = 0
        self.stopping = False
        """The run is ending, so no more requests are sent."""
        self.met_outage = False
        """A call failed for a reason that has nothing to do with what was said."""
        self._has_paid = False
        self._on_replay = on_replay
        self._earlier: dict[str, deque[StoredReply]] = defaultdict(deque)
        for stored in earlier:
            self._earlier[stored.request].append(stored)

    def replay(self, request: Request) -> Reply | None:
        """The reply that this very request got before, if it got one."""
        if not self._earlier:
            return None
        replies = self._earlier[_hash_of(request)]
        if not replies:
            return None
        stored = replies.popleft()
        self._on_replay(stored.seconds)
        return stored.restored()

    async def send(self, request: Request, complete: Callable[[], Awaitable[Reply]]) -> Reply:
        """Get a new reply from `complete`, and keep it."""
        if self.stopping:
            await asyncio.Event().wait()  # until it is cancelled
        started = time.perf_counter()
        self.calls_under_way += 1
        try:
            reply = await complete()
        except PlayError as error:
            self._note_failure(error.__context__)
            raise
        finally:
            self.calls_under_way -= 1
        self._has_paid = True
        self._keep(request, reply, round(time.perf_counter() - started, 4))
        return reply

    def _note_failure(self, last_try: BaseException | None) -> None:
        if isinstance(last_try, TransientError):
            # A request that breaks the server on one resume after another may be the cause itself.
            self.met_outage = self._has_paid or last_try.kind in ("limited", "unavailable")

    def _keep(self, request: Request, reply: Reply, seconds: float) -> None:
        adapter = _reply_json()
        try:
            fields = adapter.validate_python((reply.text, reply.calls, reply.stop, reply.detail, reply.raw))
            json = adapter.dump_json(fields).decode()
        except ValueError:
            return  # an adapter's `raw` that is not plain JSON would not come back as it was
        self.unsaved.append(StoredReply(_hash_of(request), seconds, json))


current_reply_log: ContextVar[ReplyLog | None] = ContextVar("current_reply_log", default=None)
"""That of the trial being played. `ask` uses it, so a player has nothing to pass on."""


@dataclass(slots=True)
class _RunningHash:
    state: Any
    messages: int = 0


def _hash_of(request: Request) -> str:
    """A hash of the request so far. Each message is read once, however often the request is sent."""
    running = request.kept.get(_RunningHash)
    if running is None:
        running = _RunningHash(hashlib.sha256(request.system.encode(errors="replace")))
        request.kept[_RunningHash] = running
    for message in request.messages[running.messages :]:
        if isinstance(message, ToolOutputs):
            text = "\0".join(output.content for output in message.outputs)
        else:
            text = message.text
        running.state.update(f"\0{text}".encode(errors="replace"))
    running.messages = len(request.messages)
    return str(running.state.hexdigest()[:16])
