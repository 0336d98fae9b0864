"""The user's own Python agent or caller, from a class or a factory, sync or async."""

import asyncio
import functools
import hashlib
import inspect
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from sandtable_engine.concurrency import OwnThread
from sandtable_engine.containment import Overdue, blocking_limit
from sandtable_engine.errors import FatalError, PlayError
from sandtable_engine.loading import users_traceback
from sandtable_engine.models import as_chat
from sandtable_engine.own_code import code_hash
from sandtable_engine.players.frameworks import adapt_framework, where_defined
from sandtable_engine.players.player import AgentPlayer, CallerOnly, CallerPlayer, Player
from sandtable_engine.trial import CallerBrief, TrialHandle
from sandtable_spec import SandtableError

Factory = Callable[..., Any]
"""A class, or a function that returns an object. It takes one argument or none."""
AgentFactory = Factory

_SECONDS_TO_CLOSE = 30


@dataclass(frozen=True)
class _Interface:
    """What one side's object must look like, in the words of our error messages."""

    noun: str
    argument: str
    """What it is built with."""
    method: str
    """What is called for each of its turns."""
    parameter: str

    @property
    def description(self) -> str:
        return (
            f"{self.noun.capitalize()} is a class with `__init__(self, {self.argument})` and "
            f"`{self.method}(self, {self.parameter}) -> str`, or a function that makes one."
        )

    def fits(self, candidate: object) -> bool:
        return callable(getattr(candidate, self.method, None))


_AGENT = _Interface("an agent", argument="trial", method="reply", parameter="message")
_CALLER = _Interface("a caller", argument="brief", method="speak", parameter="heard")


def python_agent(
    factory: AgentFactory | object, name: str | None = None, *, file: Path | None = None, timeout: float | None = None
) -> AgentPlayer:
    """A player for an agent class, a function that builds an agent from the trial's handle, or a framework's agent.

    `timeout` limits each reply. `file`, by default the one that defines the agent, is hashed with what it imports.
    """
    if adapted := adapt_framework(factory):
        if file is None:
            found_as, file = where_defined(factory)
            name = name or found_as
        player = python_agent(adapted.build, name or adapted.name, timeout=timeout)
        return replace(player, identity=_fingerprint(file), review=adapted.review)
    definition = _Definition(cast(Factory, factory), _AGENT, name, timeout)

    def build(trial: TrialHandle) -> _PythonAgent:
        return _PythonAgent(definition, trial, thread_name=f"agent {trial.session_id}")

    return Player(definition.name, build, _fingerprint(file or definition.file), takes_history=definition.takes_history)


def python_caller(factory: Factory, *, timeout: float | None = None) -> CallerPlayer:
    """A player for a caller class, or for a function that builds a caller from its brief."""
    definition = _Definition(factory, _CALLER, None, timeout)

    def build(brief: CallerBrief) -> _PythonCaller:
        return _PythonCaller(definition, brief, thread_name="caller")

    identity = _fingerprint(definition.file)
    return CallerOnly(definition.name, build, identity, may_read_scripts=True, takes_history=definition.takes_history)


def is_agent_class(candidate: object) -> bool:
    """Whether this is a class with a `reply` method."""
    return inspect.isclass(candidate) and _AGENT.fits(candidate)


class _Definition:
    """A user's class or factory, checked once for the whole run. Raises SandtableError if it cannot play its side."""

    def __init__(self, factory: Factory, interface: _Interface, name: str | None, timeout: float | None) -> None:
        unwrapped = factory.func if isinstance(factory, functools.partial) else factory
        self.name = name or str(getattr(unwrapped, "__name__", type(unwrapped).__name__))
        self.interface = interface
        self.timeout = timeout
        self._check(factory, unwrapped)
        self.make = self._with_one_argument(factory)
        self.is_async = inspect.iscoroutinefunction(getattr(unwrapped, interface.method, unwrapped))
        self.file = _file_of(unwrapped)
        # What a function makes is known only once a trial starts.
        self.takes_history = not inspect.isclass(unwrapped) or hasattr(unwrapped, "load_history")

    def _check(self, factory: object, unwrapped: object) -> None:
        interface = self.interface
        if not callable(factory) and hasattr(factory, interface.method):
            raise SandtableError(
                f"Give the class {type(factory).__name__}, not an instance of it: "
                f"each trial needs {interface.noun} of its own."
            )
        if not callable(factory):
            why = "it is neither a class nor a function"
        elif inspect.isclass(unwrapped) and not interface.fits(unwrapped):
            why = f"it has no `{interface.method}` method"
        else:
            return
        raise SandtableError(f"{self.name} is not {interface.noun}: {why}. {interface.description}")

    def _with_one_argument(self, factory: Factory) -> Factory:
        signature = inspect.signature(factory)
        if _accepts(signature, None):
            return factory
        if _accepts(signature):
            return lambda _: factory()
        raise SandtableError(
            f"{self.name} is built with the {self.interface.argument} alone, but it takes {signature}. "
            f"{self.interface.description}"
        )


def _accepts(signature: inspect.Signature, *arguments: object) -> bool:
    try:
        signature.bind(*arguments)
    except TypeError:
        return False
    return True


def _file_of(definition: Any) -> Path | None:
    try:
        return Path(inspect.getfile(definition))
    except (TypeError, OSError):  # typed at a prompt or in a notebook
        return None


def _fingerprint(file: Path | None) -> dict[str, str]:
    if file is None or not file.is_file():
        return {}
    # The same file checked out on Windows is the same player.
    source = file.read_bytes().replace(b"\r\n", b"\n")
    return {"file": hashlib.sha256(source).hexdigest(), "code": code_hash(file)}


class _Instance:
    """One trial's object. All its sync code runs on one thread, so it may block and hold thread-bound resources."""

    def __init__(self, definition: _Definition, argument: TrialHandle | CallerBrief, thread_name: str) -> None:
        self._definition = definition
        self._argument = argument
        self._thread_name = thread_name
        self._thread = None if definition.is_async else OwnThread(thread_name)
        self._object: Any = None

    async def astart(self) -> None:
        if self._object is not None:
            return
        definition = self._definition
        interface = definition.interface
        made = await self._invoke("start", definition.timeout, definition.make, self._argument)
        if isinstance(self._argument, TrialHandle) and not interface.fits(made):
            made = await _in_trial(made, self._argument)
        if not interface.fits(made):
            raise PlayError(
                f"its factory returned {reprlib.repr(made)}, which has no `{interface.method}` method. "
                f"{interface.description}"
            )
        self._object = made
        if self._thread is None and not inspect.iscoroutinefunction(getattr(made, interface.method)):
            self._thread = OwnThread(self._thread_name)  # an async factory made a sync object
        if self._argument.history:
            await self._load_history()

    async def _load_history(self) -> None:
        load = getattr(self._object, "load_history", None)
        if not callable(load):
            raise FatalError("it has no `load_history` method, so it cannot be given the stored turns.")
        if isinstance(self._argument, TrialHandle):
            history: list[Any] = as_chat(self._argument.history)
        else:
            history = list(self._argument.history)
        await self._invoke("load its history", self._definition.timeout, load, history)

    async def aclose(self) -> None:
        close = getattr(self._object, "aclose", None) or getattr(self._object, "close", None)
        if self._thread and self._thread.busy:
            # It is stuck in a turn. A sync `close` runs if that ever returns.
            self._thread.retire(None if inspect.iscoroutinefunction(close) else close)
            return
        try:
            if callable(close):
                await self._invoke("close", _SECONDS_TO_CLOSE, close)
        finally:
            if self._thread:
                self._thread.retire()

    async def _take_turn(self, heard: str | None) -> str:
        await self.astart()
        method = self._definition.interface.method
        said = await self._invoke(method, self._definition.timeout, getattr(self._object, method), heard)
        if not isinstance(said, str):
            raise PlayError(f"`{method}` must return text, but it returned {reprlib.repr(said)}.")
        return said

    async def _invoke(self, verb: str, seconds: float | None, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            async with asyncio.timeout(seconds) as limit:
                with blocking_limit(seconds, limit):
                    return await self._call(function, *arguments)
        except Overdue as error:
            raise PlayError(
                f"it did not {verb} within {seconds:g} s, and blocked every other trial meanwhile. "
                f"Await slow work, or write its methods with a plain `def`.\n{users_traceback(error)}"
            ) from None
        except TimeoutError:
            if not limit.expired():
                raise
            raise PlayError(f"it did not {verb} within {seconds:g} s.") from None

    async def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._thread is None or inspect.iscoroutinefunction(function):
            outcome = function(*arguments)
        else:
            outcome = await self._thread.run(function, *arguments)
        if inspect.isawaitable(outcome):
            return await outcome
        return outcome


async def _in_trial(made: object, trial: TrialHandle) -> object:
    """What a factory made, as an agent for this trial if it is a framework's."""
    adapted = adapt_framework(made)
    if adapted is None:
        return made
    try:
        await adapted.review(trial.tools)
    except SandtableError as error:
        raise FatalError(str(error)) from None
    return await adapted.build(trial)


class _PythonAgent(_Instance):
    async def reply(self, message: str) -> str:
        return await self._take_turn(message)


class _PythonCaller(_Instance):
    async def speak(self, heard: str | None) -> str:
        return await self._take_turn(heard)
