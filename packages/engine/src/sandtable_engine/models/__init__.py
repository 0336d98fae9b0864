"""The one interface to models, and the one layer that retries. Providers plug in from outside the engine."""

from sandtable_engine.models.asking import OnUsage, ask
from sandtable_engine.models.messages import (
    AssistantText,
    Message,
    Reply,
    Request,
    Stop,
    ToolOutput,
    ToolOutputs,
    UserText,
    spoken,
)
from sandtable_engine.models.model import EFFORTS, Model, ModelOptions, Role, TransientError, Trouble
from sandtable_engine.models.structured import ask_json, most_tokens
from sandtable_engine.models.urls import public_url, url_secrets

__all__ = [
    "EFFORTS",
    "AssistantText",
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
    "TransientError",
    "Trouble",
    "UserText",
    "ask",
    "ask_json",
    "most_tokens",
    "public_url",
    "spoken",
    "url_secrets",
]
