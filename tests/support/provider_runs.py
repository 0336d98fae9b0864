"""Running the command against the fake providers."""

import asyncio
import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from aiohttp import web

from sandtable_engine.models import ask, retry
from sandtable_engine.players import Options, resolve_model
from support.domains import shop, write_domain
from support.fakes import MODELS, Call, FakeProvider

LOOK = Call("get_order", {"order_id": "A1"})


@pytest.fixture
def fake(monkeypatch):
    with FakeProvider() as provider:
        provider.set_environment(monkeypatch)
        yield provider


@pytest.fixture
def impatient(monkeypatch):
    """Give up on an endpoint as soon as the fewest tries are spent."""
    for kind, policy in retry.RETRY_POLICY.items():
        monkeypatch.setitem(retry.RETRY_POLICY, kind, replace(policy, seconds=0, seconds_at_first=0))


@dataclass
class Ran:
    code: int
    shown: str
    results: dict

    @property
    def trials(self):
        return [trial for task in self.results.get("tasks", ()) for trial in task["trials"]]

    @property
    def trial(self):
        return self.trials[0]

    def events(self, kind):
        return [event for event in self.trial["events"] if event["type"] == kind]

    @property
    def everything(self):
        """All that was shown or written."""
        return self.shown + "".join(file.read_text() for file in Path("out").rglob("*") if file.is_file())


def run_shop(cli, *flags, agent="noop", user="scripted", domain=None, html=False):
    """`agent` and `user` are specs, or keys of MODELS."""
    folder = write_domain("shop", domain or shop())
    players = ["-a", MODELS.get(agent, agent), "-u", MODELS.get(user, user)]
    arguments = ["run", folder, *players, "-o", "out"]
    if "invoke" in (agent, user):
        arguments += ["--provider", "bedrock"]
    if not html:
        arguments.append("--no-html")
    finished = cli(*arguments, *flags)
    stored = Path("out/results.json")
    results = json.loads(stored.read_text()) if stored.exists() else {}
    return Ran(finished.code, " ".join((finished.out + finished.err).split()), results)


def error(status, message, **fields):
    """A script that answers every request with this error."""
    return lambda asked: web.json_response({"error": {"message": message, **fields}}, status=status)


def chat_answer(usage=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": None, **message}, "finish_reason": "stop"}
    usage = usage or {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}
    return web.json_response(
        {"id": "c", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    )


def chat_look(**reasoning):
    function = {"name": LOOK.name, "arguments": LOOK.arguments_text}
    return chat_answer(tool_calls=[{"id": "c1", "type": "function", "function": function}], **reasoning)


def answer_of(spec, request, asking=ask):
    """A model's answer to one request. `spec` may be a key of MODELS."""
    options = Options(provider="bedrock" if spec == "invoke" else None)
    model = resolve_model(MODELS.get(spec, spec), options, role="drafter")

    async def once():
        try:
            return await asking(model, request, lambda *_: None)
        finally:
            await model.aclose()

    return asyncio.run(once())
