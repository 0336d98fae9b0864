"""The user's own Python agent, from a class or a factory, sync or async."""

import asyncio
import functools
import hashlib
import inspect
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sandtable_engine.errors import PlayError
from sandtable_engine.players.own_thread import OwnThread
from sandtable_engine.players.player import AgentPlayer, Player
from sandtable_engine.trial.handle import TrialHandle
from sandtable_spec import SandtableError

AgentFactory = Callable[..., Any]

_SHAPE = (
    "An agent is a class with `__init__(self, trial)` and `reply(self, message) -> str`, or a function that makes one."
)
_SECONDS_TO_CLOSE = 30


def python_agent(
    factory: AgentFactory, name: str | None = None, *, file: Path | None = None, timeout: float | None = None
) -> AgentPlayer:
    """`timeout` limits each reply. `file`, by default the one that defines the agent, is hashed for a resume."""
    inner = factory.func if isinstance(factory, functools.partial) else factory
    name = name or str(getattr(inner, "__name__", type(inner).__name__))
    if not callable(factory) and hasattr(factory, "reply"):
        kind = type(factory).__name__
        raise SandtableError(f"Give the class {kind}, not an instance of it: each trial needs an agent of its own.")
    if not callable(factory) or (inspect.isclass(inner) and not is_agent_class(inner)):
        why = "it has no `reply` method" if callable(factory) else "it is neither a class nor a function"
        raise SandtableError(f"{name} is not an agent: {why}. {_SHAPE}")
    make = _taking_the_handle(factory, name)
    is_async = inspect.iscoroutinefunction(getattr(inner, "reply", inner))
    return Player(name, lambda trial: _Hosted(make, trial, is_async, timeout), _fingerprint(file or _file_of(inner)))


def is_agent_class(candidate: object) -> bool:
    return inspect.isclass(candidate) and callable(getattr(candidate, "reply", None))


def _taking_the_handle(factory: AgentFactory, name: str) -> AgentFactory:
    signature = inspect.signature(factory)

    def takes(*arguments: None) -> bool:
        try:
            signature.bind(*arguments)
        except TypeError:
            return False
        return True

    if takes(None):
        return factory
    if takes():
        return lambda trial: factory()
    raise SandtableError(f"{name} is built with the trial alone, but it takes {signature}. {_SHAPE}")


def _file_of(definition: Any) -> Path | None:
    try:
        return Path(inspect.getfile(definition))
    except (TypeError, OSError):  # typed at a prompt or in a notebook
        return None


def _fingerprint(file: Path | None) -> dict[str, str]:
    if file is None or not file.is_file():
        return {}
    # The same file checked out on Windows is the same agent.
    return {"file": hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()}


class _Hosted:
    """One trial's agent. All its sync code runs on one thread, so it may block and hold thread-bound resources."""

    def __init__(self, make: AgentFactory, trial: TrialHandle, is_async: bool, timeout: float | None) -> None:
        self._make = make
        self._trial = trial
        self._timeout = timeout
        self._thread = None if is_async else OwnThread(f"agent {trial.session_id}")
        self._agent: Any = None

    async def astart(self) -> None:
        if self._agent is None:
            agent = await self._invoke("start", self._timeout, self._make, self._trial)
            if not callable(getattr(agent, "reply", None)):
                raise PlayError(f"its factory returned {reprlib.repr(agent)}, which has no `reply` method. {_SHAPE}")
            self._agent = agent
            if self._thread is None and not inspect.iscoroutinefunction(agent.reply):
                self._thread = OwnThread(f"agent {self._trial.session_id}")  # an async factory made a sync agent

    async def reply(self, message: str) -> str:
        await self.astart()
        reply = await self._invoke("reply", self._timeout, self._agent.reply, message)
        if not isinstance(reply, str):
            raise PlayError(f"`reply` must return text, but it returned {reprlib.repr(reply)}.")
        return reply

    async def aclose(self) -> None:
        close = getattr(self._agent, "aclose", None) or getattr(self._agent, "close", None)
        if self._thread and self._thread.busy:
            self._thread.retire(None if inspect.iscoroutinefunction(close) else close)
            return
        try:
            if callable(close):
                await self._invoke("close", _SECONDS_TO_CLOSE, close)
        finally:
            if self._thread:
                self._thread.retire()

    async def _invoke(self, doing: str, seconds: float | None, function: AgentFactory, *arguments: Any) -> Any:
        try:
            async with asyncio.timeout(seconds) as limit:
                if self._thread is None or inspect.iscoroutinefunction(function):
                    outcome = function(*arguments)
                else:
                    outcome = await self._thread.run(function, *arguments)
                return await outcome if inspect.isawaitable(outcome) else outcome
        except TimeoutError:
            if not limit.expired():
                raise
            raise PlayError(f"it did not {doing} within {seconds:g} s.") from None
