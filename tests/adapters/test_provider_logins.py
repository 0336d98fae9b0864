"""Credentials that come from a login or a file, and not from a key in the environment."""

import hashlib
import json
import re
from pathlib import Path

import pytest

from support.fakes.server import AWS_KEY_ID, AWS_SECRET, GOOGLE_TOKEN
from support.litellm_routes import ROUTES, use_service_account
from support.provider_runs import run_shop

SESSION = "arn:aws:iam::000000000000:user/tests"
on_vertex = pytest.mark.parametrize("route", ["vertex-gemini", "vertex-claude"])


@pytest.fixture
def login_cache(routed, monkeypatch, tmp_path):
    """The file in which `aws login` keeps the token of the profile `work`, which is the only way in."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    (tmp_path / "config").write_text(f"[profile work]\nlogin_session = {SESSION}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))
    return tmp_path / f"{hashlib.sha256(SESSION.encode()).hexdigest()}.json"


@pytest.mark.parametrize("wire", ["invoke", "converse", ROUTES["bedrock-nova"]])
def test_a_profile_from_aws_login_signs_the_requests(cli, fake, login_cache, wire):
    access = {
        "accessKeyId": AWS_KEY_ID,
        "secretAccessKey": AWS_SECRET,
        "sessionToken": "dummy-session",
        "accountId": "000000000000",
        "expiresAt": "2999-01-01T00:00:00Z",
    }
    login_cache.write_text(json.dumps({"accessToken": access, "refreshToken": "r", "dpopKey": "k", "clientId": "c"}))
    ran = run_shop(cli, "--aws-profile", "work", agent=wire)
    assert ran.code == 0, ran.shown
    assert fake.requests[0].headers["X-Amz-Security-Token"] == "dummy-session"


@pytest.mark.parametrize("wire", ["invoke", "converse", ROUTES["bedrock-nova"]])
def test_a_profile_that_is_logged_out_stops_the_run_and_says_to_log_in(cli, fake, login_cache, wire):
    ran = run_shop(cli, "--aws-profile", "work", "-k", 3, agent=wire)
    assert ran.code == 2 and "aws login" in ran.shown
    assert not fake.requests and re.search("cannot start|stopped early", ran.shown)


@on_vertex
def test_a_google_service_account_gets_its_token(cli, routed, route):
    ran = run_shop(cli, agent=ROUTES[route])
    assert ran.code == 0, ran.shown
    assert routed.requests[0].headers["Authorization"] == f"Bearer {GOOGLE_TOKEN}"


@on_vertex
@pytest.mark.parametrize("trouble", ["no-file", "not-json", "token-refused"])
def test_unusable_google_credentials_stop_the_run_with_the_fix(
    cli, routed, monkeypatch, tmp_path, caplog, route, trouble
):
    if trouble == "no-file":
        Path(tmp_path, "account.json").unlink()
    elif trouble == "not-json":
        Path(tmp_path, "account.json").write_text("{")
    else:
        use_service_account(monkeypatch, tmp_path, f"{routed.url}/no-token")
    ran = run_shop(cli, "-k", 3, agent=ROUTES[route])
    assert ran.code == 2 and "gcloud auth application-default login" in ran.shown
    assert "Traceback" not in ran.shown + caplog.text and "The run stopped early" in ran.shown
