"""`run --serve`: an agent whose every trial has its world served."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from sandtable_adapters.server.app import WorldApp
from sandtable_adapters.server.guard import LOOPBACK, Guard
from sandtable_adapters.server.listener import Listener
from sandtable_adapters.server.sessions import Session, Sessions
from sandtable_engine.errors import PlayError
from sandtable_engine.players import AgentPlayer
from sandtable_engine.trial import Agent, CompiledDomain, TrialHandle
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain


def served(
    agent: AgentPlayer, domain: Domain, port: int = 4010, on_start: Callable[[str], None] | None = None
) -> AgentPlayer:
    """The same agent, with `trial.world` set. The server starts with the run's check; `on_start` gets its URL."""
    if not 0 <= port <= 65535:
        raise SandtableError(f"There is no port {port}. Give one up to 65535, or 0 for any that is free.")
    host = _Host(agent, domain, port, on_start)
    return replace(agent, build=host.build, check=host.check, close=host.close)


class _Host:
    """The server that a run's trials share. It starts on first use."""

    def __init__(self, agent: AgentPlayer, domain: Domain, port: int, on_start: Callable[[str], None] | None) -> None:
        self._agent = agent
        self._domain = domain
        self._port = port
        self._on_start = on_start
        self._sessions = Sessions()
        self._listener: Listener | None = None

    def _url(self) -> str:
        if self._listener is None:
            compiled = CompiledDomain(self._domain)
            compiled.close()  # it only describes the tools: each call goes to its trial
            app = WorldApp(compiled, self._sessions, Guard(admits_session_urls=True))
            self._listener = Listener(LOOPBACK, self._port)
            self._listener.start(app)
            if self._on_start:
                self._on_start(self._listener.url)
        return self._listener.url

    async def check(self) -> None:
        self._url()
        await self._agent.check()

    def build(self, trial: TrialHandle) -> Agent:
        url = self._url()
        session = self._sessions.open(trial.episode)
        trial.world = session.addresses(url)
        try:
            return _InSession(self._agent.build(trial), self._sessions, session)
        except BaseException:
            self._sessions.close(session)
            raise

    async def close(self) -> None:
        listener = self._listener
        self._listener = None
        try:
            await self._agent.close()
        finally:
            if listener:
                await asyncio.to_thread(listener.stop)


class _InSession:
    """An agent whose session closes when it does."""

    def __init__(self, agent: Agent, sessions: Sessions, session: Session) -> None:
        self._agent = agent
        self._sessions = sessions
        self._session = session

    async def astart(self) -> None:
        if start := getattr(self._agent, "astart", None):
            await start()

    async def reply(self, message: str) -> str:
        reply = await self._agent.reply(message)
        episode = self._session.episode
        unchecked = self._session.unread or self._session.doubt
        if unchecked and episode.ended:  # what an agent raises after the end is passed over
            episode.crash = episode.crash or unchecked
        elif unchecked:
            raise PlayError(unchecked)
        return reply

    async def aclose(self) -> None:
        try:
            if close := getattr(self._agent, "aclose", None):
                await close()
        finally:
            self._sessions.close(self._session)
