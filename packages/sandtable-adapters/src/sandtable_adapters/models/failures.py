"""What a provider's error means for the trial. One table serves all, since gateways pass on each other's errors."""

import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from sandtable_adapters.models.json_bytes import decode
from sandtable_engine.errors import AgentFailure, FatalError, PlayError
from sandtable_engine.models import Stop, TransientError
from sandtable_spec import SandtableError

_OVERFLOW = re.compile(
    r"context[ _]?(length|window|size|limit)|(prompt|input)[ _](is )?too[ _]long|too many input tokens"
    r"|input token count .{0,30}exceeds|maximum (prompt|model) length"
)
_FILTERED = re.compile(r"content[ _]?(filter|policy|management policy)|invalid_prompt|(bio|cyber|misalignment)_policy")
_MODERATED = re.compile(r"requires moderation|was flagged")
_MALFORMED = re.compile(
    r"malformed_(function_call|response)|invalid sequence as part of tooluse|tool_use_failed"
    r"|(failed to parse|error parsing) tool call"
)
_RATE_LIMIT = re.compile(r"rate[ _]limit|tokens per minute")
_TOKEN_LIMIT = re.compile(
    r"(max_?(completion_|output_?)?tokens|maximum tokens).{0,80}"
    r"(too (large|high)|exceeds|less than|at most|maximum allowed)"
)
_SPENT = re.compile(
    r"insufficient_quota|spend_limit_reached|billing_(error|hard_limit)|credit balance|api usage limits"
    r"|servicequotaexceeded|tokens per day"
)
_BAD_KEY = re.compile(r"api[ _]key[ _](not valid|invalid)|(invalid|incorrect)[ _]api[ _]key")
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model identifier is invalid|not a valid model|model .{0,100}not found"
    r"|on-demand throughput|provider not provided"
)


class KeyRefused(FatalError):
    """An error that is about the key: it is missing or wrong, lacks a workspace, or has no credit."""


class Rejection(Exception):
    """An error that the endpoint answered with."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str]) -> None:
        self.status = status
        self.message = _message_in(body)
        """The part of the body that is meant for people."""
        self.error_text = f"{headers.get('x-amzn-errortype', '')} {body[:4000]}".lower()
        """The error's type and body in lower case, to be searched."""
        self.retry_after = _retry_after(headers)

    @property
    def is_about_the_request(self) -> bool:
        return self.status in (400, 403, 404, 422)

    @property
    def is_about_the_token_limit(self) -> bool:
        """Whether we asked for a longer answer than this model can give."""
        return self.is_about_the_request and bool(_TOKEN_LIMIT.search(self.error_text))

    def stop(self) -> Stop | None:
        """The error as an outcome that is the model's own, if it is one."""
        if self.status == 413 and not _RATE_LIMIT.search(self.error_text):
            return "context_overflow"
        if self.status in (400, 422, 424, 500) and _MALFORMED.search(self.error_text):
            return "malformed"
        if self.status in (400, 422, 500) and _OVERFLOW.search(self.error_text):
            return "context_overflow"
        if self.status == 403 and _MODERATED.search(self.error_text):
            return "refused"
        if self.status == 400 and _FILTERED.search(self.error_text):
            return "refused"
        return None

    def error(self, key_hint: str, model: str = "") -> PlayError:
        """The exception to raise. Its class says whether the run stops, the call is retried or the trial is skipped."""
        status = self.status
        answered = f"answered {status}: {self.message}"
        if status < 400:
            return FatalError(f"answered {status}, a redirect.\n  A key must not follow one. Give the final URL.")
        if status == 402 or _SPENT.search(self.error_text):
            return KeyRefused(f"{answered}\n  The quota or credit is spent. Resume when there is more.")
        if status == 400 and "anthropic-workspace-id" in self.error_text:
            return KeyRefused(f"{answered}\n  Set ANTHROPIC_WORKSPACE_ID to the id of one of this key's workspaces.")
        if status == 400 and "property keys should match pattern" in self.error_text:
            return FatalError(
                f"{answered}\n  Rename that param of the tool, in the characters that the pattern allows."
            )
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(self.error_text)):
            return KeyRefused(f"{answered}\n  {key_hint}")
        if status in (404, 405) or (status == 400 and _UNKNOWN_MODEL.search(self.error_text)):
            return FatalError(f"{answered}\n  {_name_hint(model)}")
        if status in (429, 529) and "request too large" not in self.error_text:  # no wait makes that one fit
            return TransientError(answered, "limited", self.retry_after)
        if status in (502, 503, 504):
            return TransientError(answered, "unavailable", self.retry_after)
        if status in (408, 409, 424) or status >= 500:
            return TransientError(answered, "failed", self.retry_after)
        return PlayError(answered)


def _name_hint(model: str) -> str:
    hint = "Check the model's name and the endpoint."
    if model:
        hint += f" The name that was sent is {model}."
    geography, _, claude = model.partition(".anthropic.")
    if claude and geography != "global":
        hint += f" If this region has no profile of its own for it, use global.anthropic.{claude}."
    return hint


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and then what it wraps. SDKs wrap whatever is raised beneath them."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        seen.append(cause)
        yield cause
        cause = cause.__cause__ or cause.__context__


def connection_failure(error: BaseException) -> Exception:
    """What to raise for an SDK's error that came with no answer."""
    chain = list(causes(error))
    for cause in chain:
        if isinstance(cause, Rejection | PlayError):  # our own, raised while reading the answer
            return cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FatalError(f"has a certificate that is not trusted: {cause}")
    reason = next((str(cause) for cause in reversed(chain) if str(cause)), type(error).__name__)
    return TransientError(f"could not be reached: {reason}", "unavailable")


def sorted_sdk_error(error: BaseException) -> SandtableError | None:
    """What an error means for the trial, if it came from the SDK through which a user's agent reaches its model."""
    for cause in causes(error):
        name = type(cause).__name__
        if name == "OpenAIError" and "api_key" in str(cause):
            return FatalError(f"it has no key for its model: {cause}")
        if name in ("APIConnectionError", "APITimeoutError"):
            return PlayError(f"its model's provider {connection_failure(cause)}")
        status = getattr(cause, "status_code", None)
        if not isinstance(status, int) or not hasattr(cause, "body"):
            continue
        rejection = Rejection(status, json.dumps(cause.body, default=str), {})
        if rejection.stop():
            return AgentFailure(f"its model's provider refused the request: {rejection.message}")
        meaning = rejection.error("Check the key that the agent uses.")
        kind = FatalError if isinstance(meaning, FatalError) else PlayError
        return kind(f"its model's provider {meaning}")
    return None


def _message_in(body: str) -> str:
    found: Any = body
    with suppress(ValueError):
        found = decode(body)
    passed_on = ""
    while isinstance(found, dict):
        metadata = found.get("metadata")
        if isinstance(metadata, dict) and isinstance(metadata.get("raw"), str):  # OpenRouter's place for the cause
            passed_on = f": {_message_in(metadata['raw'])}"
        found = next((found[key] for key in ("error", "message", "Message", "detail") if found.get(key)), body)
    return " ".join(f"{found}{passed_on}".split()) or "(no message)"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the endpoint asks us to wait. The header may hold a number or a date."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
