"""The loopback server, in a thread of its own."""

import asyncio
import inspect
import itertools
import json
import re
import threading
import time
from dataclasses import replace

from aiohttp import web

from support.fakes import anthropic_wire, chat_wire, converse_wire, gemini_wire, responses_wire
from support.fakes.exchange import Answer, Asked, Failure, Refused, require
from support.fakes.sdk_types import request_types

KEY = "sk-dummy-0123456789"
GOOGLE_TOKEN = "ya29.dummy-0123456789"
AWS_KEY_ID = "AKIADUMMY0123456789"
AWS_SECRET = "dummy-aws-secret-0123456789"

MODELS = {
    "messages": "claude:claude-opus-5-5",
    "invoke": "claude:claude-opus-5-5",  # with --provider bedrock
    "converse": "bedrock:eu.amazon.nova-pro-v1:0",
    "chat": "openai:gpt-4o",
    "responses": "openai:gpt-6-luna",
    "litellm": "litellm:openai/gpt-4o",
}
"""A spec that reaches each wire."""

_ON_VERTEX = "/v1/projects/{project}/locations/{location}/publishers"
_WIRES = {
    "messages": ("/v1/messages", anthropic_wire),
    "invoke": ("/model/{model}/invoke", anthropic_wire),
    "converse": ("/model/{model}/converse", converse_wire),
    "chat": ("/v1/chat/completions", chat_wire),
    "responses": ("/v1/responses", responses_wire),
    "gemini": ("/models/{model}:generateContent", gemini_wire),
    "vertex": (_ON_VERTEX + "/anthropic/models/{model}:rawPredict", anthropic_wire),
}
_OTHER_PATHS = {
    "chat.azure": "/openai/deployments/{model}/chat/completions",
    "responses.azure": "/openai/responses",
    "responses.azure-v1": "/openai/v1/responses",
    "gemini.vertex": _ON_VERTEX + "/google/models/{model}:generateContent",
}


class FakeProvider:
    def __init__(self, script=lambda asked: "Hello."):
        self.script = script
        self.requests = []
        """Each `Asked` that reached the script."""
        self.refused = []
        """Why a request was refused, or how the script broke. Any left at the end fail the test."""
        self._call_numbers = itertools.count(1)

    def __enter__(self):
        request_types()  # imports the SDKs now, so that the first answer is as quick as the rest
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        assert not self.refused, self.refused[:3]

    @property
    def environment(self):
        """Points every provider here, with dummy keys."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": self.openai_url,
            "OPENAI_API_KEY": KEY,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.url,
            "AWS_ACCESS_KEY_ID": AWS_KEY_ID,
            "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
            "AWS_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def set_environment(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        for name, (path, _) in _WIRES.items():
            app.router.add_post(path, self._handle, name=name)
        for name, path in _OTHER_PATHS.items():
            app.router.add_post(path, self._handle, name=name)
        app.router.add_post("/token", _google_token)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.openai_url = f"{self.url}/v1"

    async def _handle(self, request):
        name = request.match_info.route.name.partition(".")[0]
        asked = Asked(name, request.path_qs, request.headers, {}, time=time.monotonic())
        wire = _WIRES[asked.wire][1]
        try:
            await _read(request, asked)
            if asked.wire == "chat" and "tools" in asked.body and asked.model.startswith("gpt-6"):
                return _failure(asked, Failure("invalid", message=chat_wire.NEEDS_RESPONSES))
            wire.read(asked)
            self.requests.append(asked)
            answer = self.script(asked)
            if inspect.isawaitable(answer):
                answer = await answer
        except Exception as error:
            self.refused.append(f"{asked.wire}: {error!r}")
            return _failure(asked, Failure("invalid", message=str(error) if isinstance(error, Refused) else None))
        if isinstance(answer, web.StreamResponse):
            return answer
        if isinstance(answer, Failure):
            return _failure(asked, answer)
        if isinstance(answer, str):
            answer = Answer(answer)
        elif not isinstance(answer, Answer):
            answer = Answer(json.dumps(answer))
        calls = [replace(c, id=f"call_{next(self._call_numbers)}") if c.id is None else c for c in answer.calls]
        return web.json_response(wire.write(asked, replace(answer, calls=calls)))


async def _google_token(request):
    return web.json_response({"access_token": GOOGLE_TOKEN, "expires_in": 3600})


async def _read(request, asked):
    require(request.content_type == "application/json", "The content type must be JSON")
    data = await request.read()
    asked.body = json.loads(data.decode(), parse_constant=lambda word: require(False, f"{word} is not JSON"))
    json.dumps(asked.body, ensure_ascii=False).encode()  # raises on a lone surrogate
    asked.model = request.match_info.get("model") or asked.body["model"]
    if request.headers.get("Authorization", "").startswith("AWS4"):
        _check_signature(request, data)


def _check_signature(request, data):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    service = "bedrock-mantle" if request.path == "/v1/messages" else "bedrock"
    pattern = rf"/\d{{8}}/([^/]+)/{service}/aws4_request, SignedHeaders=(\S+), Signature=(\w+)"
    region, names, sent = re.search(pattern, request.headers["Authorization"]).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    signed = AWSRequest("POST", f"http://{request.host}{request.raw_path}", headers=headers, data=data)
    signed.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(AWS_KEY_ID, AWS_SECRET), service, region)
    expected = signer.signature(signer.string_to_sign(signed, signer.canonical_request(signed)), signed)
    require(sent == expected, "The request signature we calculated does not match")


def _failure(asked, failure):
    on_aws = asked.wire in ("invoke", "converse")
    wire = converse_wire if on_aws else _WIRES[asked.wire][1]
    status, kind, message = wire.FAILURES[failure.kind]
    headers = {"x-amzn-ErrorType": kind} if on_aws else {}
    if failure.retry_after is not None:
        headers["Retry-After"] = str(failure.retry_after)
    return web.json_response(wire.error(kind, failure.message or message), status=status, headers=headers)
