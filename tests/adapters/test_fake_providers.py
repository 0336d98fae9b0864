"""The fakes refuse what the SDKs' own types refuse. If they did not, the conformance suite would prove little."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from support.fakes import FakeProvider

HELLO = [{"role": "user", "content": "Hello."}]
CLAUDE = {"max_tokens": 9, "messages": HELLO}
GOOD = {
    "/v1/messages": {"model": "m", **CLAUDE},
    "/model/m/invoke": {"anthropic_version": "bedrock-2023-05-31", **CLAUDE},
    "/model/m/converse": {"messages": [{"role": "user", "content": [{"text": "Hello."}]}]},
    "/v1/chat/completions": {"model": "m", "messages": HELLO},
    "/v1/responses": {"model": "m", "input": HELLO},
}
MESSAGES, INVOKE, CONVERSE, CHAT, RESPONSES = GOOD


def said(**block):
    return [{"role": "user", "content": [block]}]


def post(fake, path, body):
    headers = {"Content-Type": "application/json", "anthropic-version": "2026-10-21"}
    return urlopen(Request(fake.url + path, json.dumps(body).encode(), headers))


@pytest.mark.parametrize(
    ("path", "change", "named"),
    [
        (MESSAGES, {"temperature": 0}, "temperature"),
        (MESSAGES, {"workspace_id": "w"}, "header"),
        (MESSAGES, {"max_tokens": True}, "body.max_tokens"),
        (MESSAGES, {"output_config": {"effort": "huge"}}, "output_config.effort"),
        (MESSAGES, {"thinking": {"type": "adaptive", "display": "updates"}}, "thinking.display"),
        (MESSAGES, {"messages": said(type="text", text="Hi.", colour="red")}, "colour"),
        (MESSAGES, {"messages": said(type="smell")}, "messages.0.content.0"),
        (INVOKE, {"model": "m"}, "model"),
        (INVOKE, {"tools": [{"name": "look"}]}, "input_schema"),
        (CONVERSE, {"inferenceConfig": {"maxTokens": "9"}}, "maxTokens"),
        (CHAT, {"max_output_tokens": 9}, "max_output_tokens"),
        (CHAT, {"messages": [{"role": "user", "content": "Hi.", "reasoning": "Hm."}]}, "reasoning"),
        (CHAT, {"tools": [{"type": "function", "function": {"name": "look", "strict": "no"}}]}, "function.strict"),
        (RESPONSES, {"store": "false"}, "body.store"),
        (RESPONSES, {"include": ["reasoning"]}, "include.0"),
        (RESPONSES, {"tools": [{"type": "function", "name": "look", "parameters": {}}]}, "strict"),
    ],
)
def test_a_body_that_does_not_fit_the_sdks_types_is_refused(path, change, named):
    with FakeProvider() as fake:
        post(fake, path, GOOD[path]).close()
        with pytest.raises(HTTPError, match="400"):
            post(fake, path, GOOD[path] | change)
        assert named in fake.refused.pop()
