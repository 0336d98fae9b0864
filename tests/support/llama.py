"""A real model, served by llama.cpp. Import the fixture into a test module."""

import runpy
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from support.needs import ROOT, need


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """The server's root. It knows the model as `smol`."""
    script = runpy.run_path(str(ROOT / "scripts" / "llama.py"))
    need(script["is_installed"](), "no local model: run python scripts/llama.py --install")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("w") as out, subprocess.Popen(script["server_command"](port), stdout=out, stderr=out) as server:
        try:
            url = f"http://127.0.0.1:{port}"
            while not _is_ready(url):
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield url
        finally:
            server.kill()


def _is_ready(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/health", timeout=5):
        return True
    return False
