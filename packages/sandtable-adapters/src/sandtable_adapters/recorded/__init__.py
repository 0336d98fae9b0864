"""Reading and grading conversations that were recorded elsewhere."""

from sandtable_adapters.recorded.conversation import (
    AgentLine,
    Answer,
    BadRecord,
    CallerLine,
    Conversation,
    RecordedCall,
)
from sandtable_adapters.recorded.grading import Graded, Reward, grade
from sandtable_adapters.recorded.messages import read_messages
from sandtable_adapters.recorded.reading import Unread, read_conversation, read_conversations

__all__ = [
    "AgentLine",
    "Answer",
    "BadRecord",
    "CallerLine",
    "Conversation",
    "Graded",
    "RecordedCall",
    "Reward",
    "Unread",
    "grade",
    "read_conversation",
    "read_conversations",
    "read_messages",
]
