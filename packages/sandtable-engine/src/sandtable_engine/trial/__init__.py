"""One trial: the compiled domain, the one path for calls, and the two sides that talk."""

from sandtable_engine.grading.alignment import ListedCalls, SessionTimes, Transcript, TranscriptLine
from sandtable_engine.models import ToolRequest
from sandtable_engine.trial.compiled import CompiledDomain
from sandtable_engine.trial.episode import Episode
from sandtable_engine.trial.handle import Answered, TrialHandle
from sandtable_engine.trial.log_names import without_namespace
from sandtable_engine.trial.protocols import OUT_OF_ROUNDS, STOP, Agent, Caller, CallerBrief, Step
from sandtable_engine.trial.recorded import RECORDED, RecordedEpisode, TrustedEpisode
from sandtable_engine.trial.served import grade_served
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
    "ListedCalls",
    "RecordedEpisode",
    "SessionTimes",
    "Step",
    "ToolRequest",
    "ToolResult",
    "Transcript",
    "TranscriptLine",
    "TrialHandle",
    "TrustedEpisode",
    "grade_served",
    "without_namespace",
]
