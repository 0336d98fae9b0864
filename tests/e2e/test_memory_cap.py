"""The program itself, with its memory capped. tests/spec/test_files.py does the same for patterns and files."""

import subprocess
import sys
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat

import pytest
from aiohttp import web

from support.domains import shop, write_domain
from support.fakes import MODELS
from support.process import PROGRAM

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")]
each_encoding = pytest.mark.parametrize("encoding", ["identity", "gzip"])


def capped(folder, *arguments):
    # 1 GiB of data. Address space is left alone, since each thread reserves far more of it than it uses.
    limits = f"ulimit -d {2**20} && ulimit -t 60"
    command = ["/bin/sh", "-c", f'{limits} && exec "$@"', "sh", *PROGRAM, *map(str, arguments)]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 2 and "Traceback" not in finished.stderr, finished.stderr
    return " ".join((finished.stdout + finished.stderr).split())


def endless(encoding):
    """Spaces, a MiB at a time; or, under gzip, 64 MiB in each chunk of 64 KiB."""
    if encoding == "identity":
        return repeat(b" " * 2**20)
    packer = zlib.compressobj(wbits=31)
    first, others = (packer.compress(b" " * 2**26) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return chain([first], repeat(others))


def run_against(agent, folder):
    return capped(folder, "run", write_domain(folder / "shop", shop()), "-a", agent, "-u", "scripted")


@each_encoding
@pytest.mark.parametrize("wire", ["messages", "chat", "converse", "litellm"])
def test_a_models_endless_answer_is_refused(tmp_path, fake, encoding, wire):
    async def body():
        for chunk in endless(encoding):
            yield chunk

    headers = {"Content-Type": "application/json", "Content-Encoding": encoding}
    fake.script = lambda asked: web.Response(body=body(), headers=headers)
    assert "more than 16 MiB" in run_against(MODELS[wire], tmp_path)


@each_encoding
def test_an_http_agents_endless_answer_is_refused(tmp_path, encoding):
    class Agent(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(200)
            self.send_header("Content-Encoding", encoding)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.writelines(endless(encoding))

    with ThreadingHTTPServer(("127.0.0.1", 0), Agent) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert "limit of 8 MiB" in run_against(f"http://127.0.0.1:{server.server_port}/", tmp_path)
        server.shutdown()


@pytest.mark.parametrize(("start", "end"), [('{"domain": "d", "tasks": [], "extra": ', "}"), ("", "")])
@pytest.mark.parametrize("levels", [500, 10_000])
def test_results_that_nest_too_deeply_are_refused(tmp_path, start, end, levels):
    (tmp_path / "results.json").write_text(start + "[" * levels + "]" * levels + end)
    assert "results.json: " in capped(tmp_path, "report", ".")
