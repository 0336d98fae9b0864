"""One trial: the compiled domain, the one path for calls, and the two sides that talk."""

from sandtable_engine.grading.alignment import TranscriptLine
from sandtable_engine.models import ToolRequest
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import Answered, TrialHandle
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS, STOP, Agent, Caller, CallerBrief, Step
from sandtable_engine.trial.recorded import RECORDED, RecordedEpisode, TrustedEpisode
from sandtable_engine.trial.served import replay_with_transcript, say_line
from sandtable_engine.world.source import ToolResult

__all__ = [
    "OUT_OF_ROUNDS",
    "RECORDED",
    "STOP",
    "Agent",
    "Answered",
    "Caller",
    "CallerBrief",
    "CompiledDomain",
    "Episode",
    "RecordedEpisode",
    "Step",
    "ToolRequest",
    "ToolResult",
    "TranscriptLine",
    "TrialHandle",
    "TrustedEpisode",
    "replay_with_transcript",
    "say_line",
]
