"""The one interface to models, and the one layer that retries. Providers plug in from outside the engine."""

from sandtable_engine.models.chat_history import as_chat
from sandtable_engine.models.messages import (
    AssistantText,
    Message,
    Reply,
    Request,
    Stop,
    ToolOutput,
    ToolOutputs,
    ToolRequest,
    UserText,
)
from sandtable_engine.models.model import EFFORTS, ErrorKind, Model, ModelOptions, Role, TransientError
from sandtable_engine.models.pace import current_pace
from sandtable_engine.models.retry import OnUsage, ask, with_retries
from sandtable_engine.models.structured import ask_json, most_tokens
from sandtable_engine.redaction import public_url, url_secrets

__all__ = [
    "EFFORTS",
    "AssistantText",
    "ErrorKind",
    "Message",
    "Model",
    "ModelOptions",
    "OnUsage",
    "Reply",
    "Request",
    "Role",
    "Stop",
    "ToolOutput",
    "ToolOutputs",
    "ToolRequest",
    "TransientError",
    "UserText",
    "as_chat",
    "ask",
    "ask_json",
    "current_pace",
    "most_tokens",
    "public_url",
    "url_secrets",
    "with_retries",
]
