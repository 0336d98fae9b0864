"""The parts of reading an answer that all formats share."""

from collections.abc import Mapping, Sequence
from typing import Any

from sandtable_adapters.models.formats.base import Json
from sandtable_engine.markup import spoken
from sandtable_engine.models import Reply, Stop
from sandtable_engine.trial import ToolRequest
from sandtable_spec.results import Tokens
from sandtable_spec.unparsed_calls import TURN_ON_THE_PARSER, looks_like_tool_call

# The providers' words do not clash, so one table serves them all. Any other reason is a plain end.
STOPS: Mapping[str | None, Stop] = {
    "length": "cut_off",
    "max_output_tokens": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "refused",
    "content_filtered": "refused",
    "guardrail_intervened": "refused",
    "refusal": "refused",
    "model_context_window_exceeded": "context_overflow",
    "malformed_model_output": "malformed",
    "malformed_tool_use": "malformed",
    "schema_enforcement_failed": "malformed",
}


def reply_of(
    texts: Sequence[str], calls: Sequence[ToolRequest], turn: Json, reason: str | None, used: Json, detail: Any = None
) -> Reply:
    """A reply, from the parts that a format has read. `used` holds the fields of Tokens, each possibly None."""
    stop = STOPS.get(reason, "end")
    counts = {name: max(int(count or 0), 0) for name, count in used.items()}
    # Gateways write zeros for what they did not count. Only a request that was turned away can really have used none.
    lacks_input = not (counts["input"] or counts["cache_read"] or counts["cache_write"])
    lacks_output = not counts["output"] and bool(any(texts) or calls)
    unreported = (lacks_input or lacks_output) and stop not in ("refused", "context_overflow")
    tokens = Tokens.of_one_call(cut_off=int(stop == "cut_off"), unreported=int(unreported), **counts)
    if stop not in ("end", "cut_off"):
        return Reply("", (), tokens, stop, detail=str(detail or reason))
    text = "\n\n".join(filter(None, map(spoken, texts)))
    if not text and not calls and any(map(looks_like_tool_call, texts)):  # gpt-oss's is not speech, so nobody sees it
        return Reply("", (), tokens, stop, detail=f"A tool call came back as text. {TURN_ON_THE_PARSER}", raw=turn)
    return Reply(text, calls, tokens, stop, raw=turn)


def openai_usage(total_input: int | None, details: Json | None, output: int | None) -> Json:
    """The fields of Tokens, from OpenAI's counts, whose input includes the cached tokens."""
    details = details or {}
    read = details.get("cached_tokens") or 0
    written = details.get("cache_write_tokens") or details.get("cache_creation_tokens") or 0  # the latter is LiteLLM's
    return {"input": (total_input or 0) - read - written, "output": output, "cache_read": read, "cache_write": written}
