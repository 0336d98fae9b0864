"""LiteLLM's own code for each provider, pointed at the fake."""

import json
import socket
from functools import cache
from pathlib import Path
from uuid import uuid4

import pytest

from support.fakes import KEY

ROUTES = {
    "anthropic": "litellm:anthropic/claude-opus-5-5",
    "azure": "litellm:azure/gpt-6-luna",
    "bedrock-claude": "litellm:bedrock/eu.anthropic.claude-opus-5-5",
    "bedrock-nova": "litellm:bedrock/eu.amazon.nova-pro-v1:0",
    "cerebras": "litellm:cerebras/gpt-oss-120b",
    "deepseek": "litellm:deepseek/deepseek-reasoner",
    "gemini": "litellm:gemini/gemini-pro-latest",
    "groq": "litellm:groq/openai/gpt-oss-120b",
    "openrouter": "litellm:openrouter/google/gemini-3.1-pro-preview",
    "vertex-claude": "litellm:vertex_ai/claude-opus-5-5",
    "vertex-gemini": "litellm:vertex_ai/gemini-3.1-pro-preview",
}


@cache
def private_key():
    """A throwaway RSA key in PEM, for a service account to sign with."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    encoding = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(*encoding).decode()


def use_service_account(monkeypatch, folder, token_uri):
    account = {
        "type": "service_account",
        "project_id": "kettle-shop",
        "client_email": "tests@kettle-shop.example",
        "private_key": private_key(),
        "token_uri": token_uri,
    }
    file = Path(folder, "account.json")
    file.write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    monkeypatch.setenv(
        "VERTEXAI_PROJECT", f"shop-{uuid4().hex[:8]}"
    )  # LiteLLM keeps each project's token for the process


def _loopback_only(host, *arguments, look_up=socket.getaddrinfo, **options):
    """Should a new LiteLLM ignore one of these settings, the test must fail and not reach the provider."""
    assert host in ("127.0.0.1", "localhost"), f"LiteLLM tried to reach {host}"
    return look_up(host, *arguments, **options)


@pytest.fixture
def routed(fake, monkeypatch, tmp_path):
    """The fake, with every one of ROUTES leading to it."""
    for provider in ("ANTHROPIC", "AZURE", "GEMINI", "VERTEXAI"):
        monkeypatch.setenv(f"{provider}_API_BASE", fake.url)
    for provider in ("CEREBRAS", "DEEPSEEK", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_BASE", fake.openai_url)
    for provider in ("AZURE", "CEREBRAS", "DEEPSEEK", "GEMINI", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    monkeypatch.setenv("AWS_BEDROCK_RUNTIME_ENDPOINT", fake.url)
    use_service_account(monkeypatch, tmp_path, f"{fake.url}/token")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", _loopback_only)
    return fake
