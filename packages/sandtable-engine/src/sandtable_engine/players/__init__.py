"""Who plays each side: naming an agent, a caller or a model, and what an adapter needs to offer one."""

from sandtable_engine.concurrency import OwnThread
from sandtable_engine.players.player import AgentPlayer, CallerOnly, CallerPlayer, Options, Player, ToolSpecs
from sandtable_engine.players.python_players import AgentFactory, is_agent_class, python_agent
from sandtable_engine.players.resolving import (
    AgentLike,
    CallerLike,
    model_behind,
    resolve_agent,
    resolve_caller,
    resolve_model,
)

__all__ = [
    "AgentFactory",
    "AgentLike",
    "AgentPlayer",
    "CallerLike",
    "CallerOnly",
    "CallerPlayer",
    "Options",
    "OwnThread",
    "Player",
    "ToolSpecs",
    "is_agent_class",
    "model_behind",
    "python_agent",
    "resolve_agent",
    "resolve_caller",
    "resolve_model",
]
