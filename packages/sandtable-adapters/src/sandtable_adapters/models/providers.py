"""From a name and options to a model. Nothing here imports an SDK until the model is first used."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from sandtable_adapters.models.address import OPENAI_URL, Address
from sandtable_adapters.models.formats.base import Format
from sandtable_adapters.models.formats.chat import Chat
from sandtable_adapters.models.formats.claude_chat import ClaudeChat
from sandtable_adapters.models.formats.converse import Converse
from sandtable_adapters.models.formats.messages import API_VERSION, Messages
from sandtable_adapters.models.formats.responses import Responses
from sandtable_adapters.models.formats.updates import needs_updates
from sandtable_adapters.models.regions import aws_region, claude_on_bedrock
from sandtable_adapters.models.remote import RemoteModel, Transport
from sandtable_engine.errors import FatalError
from sandtable_engine.models import EFFORTS, Model, ModelOptions
from sandtable_spec import SandtableError
from sandtable_spec.settings import setting

DEFAULT_CLAUDE = {
    "agent": "claude-opus-5-5",
    "caller": "claude-sonnet-5-5",
    "judge": "claude-sonnet-5-5",
    "drafter": "claude-opus-5-5",
}
# Everything else on OpenAI's own host reasons, and so does better, or only works, through Responses.
_CHAT_MODELS = re.compile(r"(ft:)?(gpt-[34]|gpt-audio|chatgpt-)|.*(chat|search-api)")
# The routes on which LiteLLM hands Claude its `thinking` setting unchanged.
_CLAUDE_ROUTES = ("anthropic/", "bedrock/", "claude-", "vertex_ai/")
_LITELLM_TRANSPORT = "through_litellm:LiteLlmTransport"


def claude(name: str, options: ModelOptions) -> Model:
    """Claude, on Anthropic's API or on Bedrock."""
    name = name or DEFAULT_CLAUDE[options.role]
    provider = _one_of("provider", options.provider or os.environ.get("SANDTABLE_PROVIDER"), ("anthropic", "bedrock"))
    usual_effort = "low" if options.role == "caller" else "medium"
    effort = _one_of("effort", options.effort or usual_effort, EFFORTS)
    updates = needs_updates(name, options.role)
    messages = Messages(name, effort=effort, effort_was_asked_for=effort != usual_effort, asks_for_updates=updates)
    identity = {"provider": provider, "effort": effort}
    if provider == "bedrock":
        if _one_of("Bedrock client", os.environ.get("SANDTABLE_BEDROCK_CLIENT"), ("classic", "mantle")) == "mantle":
            on_mantle = replace(messages, model=f"anthropic.{name}" if name.startswith("claude-") else name)
            url = os.environ.get("ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
            return _on_aws(f"claude:{name}", on_mantle, options, identity | {"client": "mantle"}, url)
        bedrock_id = claude_on_bedrock(name, aws_region(options))
        on_bedrock = replace(messages, model=bedrock_id, bedrock_version=API_VERSION)
        return _on_aws(f"claude:{name}", on_bedrock, options, identity, os.environ.get("ANTHROPIC_BEDROCK_BASE_URL"))
    address = Address.choose(options, os.environ.get("ANTHROPIC_BASE_URL"), "ANTHROPIC_API_KEY")
    connect = _lazy_transport("sdk:connect_anthropic", address)
    return _model(f"claude:{name}", messages, address, options, connect, "anthropic", identity)


def bedrock(name: str, options: ModelOptions) -> Model:
    """Any model on Bedrock, through Converse."""
    _require(name, "bedrock:eu.amazon.nova-pro-v1:0")
    caches = "anthropic.claude" in name or "amazon.nova" in name
    api_format = Converse(name, caches=caches, asks_for_updates=needs_updates(name, options.role))
    return _on_aws(f"bedrock:{name}", api_format, options, {}, None)


def openai(name: str, options: ModelOptions) -> Model:
    """OpenAI, or any server that speaks its API."""
    _require(name, "openai:gpt-6-luna")
    address = Address.choose(options, _openai_url(options), "OPENAI_API_KEY")
    # Another server is asked through Chat, which they all speak, until it says that the model needs Responses.
    api_format: Format = Chat(name)
    if address.base in (None, OPENAI_URL) and not _CHAT_MODELS.match(name):
        api_format = Responses(name)
    connect = _lazy_transport("sdk:connect_openai", address)
    return _model(f"openai:{name}", api_format, address, options, connect, "openai", {})


def litellm(name: str, options: ModelOptions) -> Model:
    """Whatever LiteLLM reaches."""
    _require(name, "litellm:gemini/gemini-pro-latest")
    if re.match(r"openai/|gpt-|o\d", name):
        address = Address.choose(options, _openai_url(options), "OPENAI_API_KEY")
    else:
        address = Address.choose(options, None, None)
    identity = {}
    if not name.startswith("bedrock"):
        connect = _lazy_transport(_LITELLM_TRANSPORT, name, address, {})
    elif region := aws_region(options):
        identity["region"] = region
        aws_settings = {"aws_region_name": region, "aws_profile_name": options.aws_profile}
        connect = _lazy_transport(_LITELLM_TRANSPORT, name, address, aws_settings)
    else:
        connect = _no_region  # LiteLLM would pick one
    is_openai = bool(re.match(r"(openai|azure)/|gpt-|o\d", name))
    kind = ClaudeChat if name.startswith(_CLAUDE_ROUTES) and needs_updates(name, options.role) else Chat
    chat = kind(name, limit_name="max_tokens", may_use_responses=False, says_not_strict=is_openai)
    model = _model(f"litellm:{name}", chat, address, options, connect, "litellm", identity)
    model.endpoint = address.public or name.partition("/")[0]
    if not (address.key_variable or address.is_own):
        model.key_hint = "Check the variable that LiteLLM reads this provider's key from."
    return model


def _on_aws(spec: str, api_format: Format, options: ModelOptions, identity: dict[str, str], url: str | None) -> Model:
    address = Address.choose(options, url, "AWS_BEARER_TOKEN_BEDROCK")
    region = aws_region(options)
    if region is None:
        return _model(spec, api_format, address, options, _no_region, "boto3", identity)
    is_mantle = identity.get("client") == "mantle"
    connect = _lazy_transport("aws:AwsTransport", address, region, options.aws_profile, is_mantle)
    model = _model(spec, api_format, address, options, connect, "boto3", identity | {"region": region})
    if not address.is_own:
        model.key_hint = f"Check the AWS credentials, and that they may use this model in {region}."
    return model


def _model(
    spec: str,
    api_format: Format,
    address: Address,
    options: ModelOptions,
    connect: Callable[[], Transport],
    extra: str,
    identity: dict[str, str],
) -> RemoteModel:
    if address.public:
        identity = identity | {"endpoint": address.public}
    return RemoteModel(
        name=api_format.model,
        spec=spec,
        endpoint=address.public or identity.get("region") or extra,
        identity=identity,
        format=api_format,
        address=address,
        connect=connect,
        extra=extra,
        timeout=options.timeout,
    )


def _lazy_transport(factory: str, *arguments: Any) -> Callable[[], Transport]:
    """A function that imports `module:name` from `transports`, and calls it with the arguments."""
    return lambda: resolve_name(f"sandtable_adapters.models.transports.{factory}")(*arguments)


def _no_region() -> Transport:
    fix = f"Give {setting('region')}, set AWS_REGION, or put a region in the AWS profile."
    raise FatalError(f"has no AWS region.\n  {fix}")


def _openai_url(options: ModelOptions) -> str | None:
    return options.openai_base_url or os.environ.get("OPENAI_BASE_URL")


def _require(name: str, example: str) -> None:
    if not name.strip():
        raise SandtableError(f"Name a model after the colon, as in {example}.")


def _one_of(what: str, value: str | None, choices: tuple[str, ...]) -> str:
    """The choice that `value` names, or the first if it is empty."""
    chosen = (value or choices[0]).strip().lower()
    if chosen not in choices:
        raise SandtableError(f'There is no {what} "{value}".\n  Choose one of: {", ".join(choices)}.')
    return chosen
