"""Who plays each side: naming an agent, a caller or a model, and what an adapter needs to offer one."""

from sandtable_engine.players.hosting import AgentFactory, is_agent_class, python_agent
from sandtable_engine.players.options import Options
from sandtable_engine.players.own_thread import OwnThread
from sandtable_engine.players.player import AgentPlayer, CallerPlayer, Player
from sandtable_engine.players.resolving import CallerOnly, resolve_agent, resolve_caller, resolve_model

__all__ = [
    "AgentFactory",
    "AgentPlayer",
    "CallerOnly",
    "CallerPlayer",
    "Options",
    "OwnThread",
    "Player",
    "is_agent_class",
    "python_agent",
    "resolve_agent",
    "resolve_caller",
    "resolve_model",
]
