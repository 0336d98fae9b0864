"""Play an agent against a sandtable domain and grade it."""

from sandtable_engine.api import arun, run
from sandtable_engine.errors import AgentFailure, FatalError, PlayError, ToolError
from sandtable_engine.grading.conversation import Conversation
from sandtable_engine.judging import ajudge, calibrate, judge
from sandtable_engine.runs import RunStopped, StartFrom, check_gates, load_run, regrade
from sandtable_engine.trial import STOP, Agent, Caller, CallerBrief, ToolResult, TrialHandle
from sandtable_engine.world import World
from sandtable_spec.domain import load_domain

__all__ = [
    "STOP",
    "Agent",
    "AgentFailure",
    "Caller",
    "CallerBrief",
    "Conversation",
    "FatalError",
    "PlayError",
    "RunStopped",
    "StartFrom",
    "ToolError",
    "ToolResult",
    "TrialHandle",
    "World",
    "ajudge",
    "arun",
    "calibrate",
    "check_gates",
    "judge",
    "load_domain",
    "load_run",
    "regrade",
    "run",
]
