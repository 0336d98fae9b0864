"""A strict stand-in for every model provider, on one loopback port.

    with FakeProvider(lambda asked: "Hello" if asked.tools else "A refund, please. ###STOP###") as fake:
        fake.set_environment(monkeypatch)
        cli("run", domain, "--agent", "claude", "--user", "openai:gpt-4o")
        assert fake.requests[0].system ...

The script gets an `Asked` and returns text, an `Answer` (calls, reasoning, a stop), a dict (said as JSON), a
`Failure`, or an aiohttp response. It may be async. A request that the real service would refuse gets that refusal,
and fails the test when the fake closes. Every body is also checked against the request types of the provider's SDK.
"""

from support.fakes.exchange import Answer, Asked, Call, Failure, Said, in_order
from support.fakes.server import KEY, MODELS, FakeProvider

__all__ = ["KEY", "MODELS", "Answer", "Asked", "Call", "Failure", "FakeProvider", "Said", "in_order"]
