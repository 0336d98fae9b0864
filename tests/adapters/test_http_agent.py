"""The step protocol, against an agent on loopback."""

import html
import json
import re
import socket
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote_plus

import pytest

from sandtable_engine.redaction import public_url
from sandtable_engine.runs import load_run
from support.served import write_shop


class Server(ThreadingHTTPServer):
    request_queue_size = 256


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        step = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.steps.append(step)
        self.server.seen = self
        answer = self.server.script(step)
        if answer is None:
            self.close_connection = True
            return
        status, body = answer if isinstance(answer, tuple) else (200, json.dumps(answer).encode())
        head = f"HTTP/1.1 {status} X\r\nLocation: /elsewhere\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write(head.encode() + body)


@pytest.fixture
def agent():
    with Server(("127.0.0.1", 0), Handler) as server:
        server.steps, server.url = [], f"http://127.0.0.1:{server.server_port}/step"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def play(cli, tmp_path, agent):
    def run(script, *flags, edits=(), url=agent.url):
        agent.script, shop = script, write_shop(tmp_path, *edits)
        return cli("run", shop, "-a", url, "-u", "scripted", "-t", "refund", "-o", "out", *flags)

    return run


DONE = {"reply": "Done.", "tool_calls": []}
LOOK = {"name": "get_order", "arguments": {"id": "A1"}}
REFUND = {"name": "refund", "arguments": {"id": "A1", "amount": 45}}


def only_trial():
    (trial,) = load_run("out").trials()
    return trial


def test_each_step_carries_the_line_or_the_results(play, agent):
    calls = [
        {"id": 7, "name": "get_order", "arguments": {"id": "Z9"}},
        {"id": "b", "name": "list_notes"},
        {"id": "c", "name": "refund", "arguments": '{"id": "A1", "amount": 45}'},
    ]
    usage = {"m": {"input": 10, "cacheRead": 5}}
    context = ("  - id: refund\n", "  - id: refund\n    given: { context: { line: 2 } }\n")
    play(
        lambda step: {"usage": usage} | ({"tool_calls": calls, "reply": None} if "message" in step else DONE),
        "--serve",
        "--port=0",
        edits=[context],
    )
    first, second = agent.steps
    assert first["session_id"] == f"{load_run('out').run_id}/refund#0"
    assert (first["message"], first["context"], first["now"]) == ("Refund A1", {"line": 2}, "2027-03-08T09:00")
    assert set(first) == {"session_id", "system", "tools", "message", "context", "now", "world"}
    assert (set(first) ^ set(second), set(first["world"])) == ({"message", "tool_results"}, {"url", "mcp", "webhook"})
    assert set(second["tool_results"][0]) == {"id", "ok", "error"}
    assert second["tool_results"][1] == {"id": "b", "ok": True, "result": []}
    assert "HIDDEN" not in json.dumps(agent.steps)
    used = only_trial().usage.agent["m"]
    assert (len(only_trial().events), used.calls, used.input, used.cache_read) == (5, 2, 20, 10)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((503, b"busy"), "HTTP 503: busy"),
        ((307, b""), "redirects are not followed"),
        ((200, b"<html>"), "is not JSON: <html>"),
        ((200, b"[" * 100_000), "is not JSON"),
        ((200, b" " * (2**23 + 1)), "limit of 8 MiB"),
        ({"text": "Hi"}, '{"text": "Hi"}'),
        ({"reply": 3}, '{"reply": 3}'),
        ({"reply": "Hi", "tool_calls": {"name": "refund"}}, "is neither"),
        ({"tool_calls": []}, "is neither"),
        ({"tool_calls": ["refund"]}, "has a tool call that is not"),
        ({"reply": "Hi", "usage": {"m": {"input": -1}}}, 'usage for "m"'),
        (None, "broke off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_skips_the_trial_shows_what_came_and_is_not_asked_for_again(play, agent, answer, said):
    assert play(lambda step: answer, "--no-html").code == 2
    assert (only_trial().outcome, said in only_trial().error, len(agent.steps)) == ("skipped", True, 1)


@pytest.mark.parametrize("reply", ["Done.", ""])
def test_calls_beside_a_reply_are_checked_and_not_run(play, agent, reply):
    play(lambda step: {"reply": reply, "tool_calls": [REFUND]})
    trial = only_trial()
    assert ([each.invariant for each in trial.violations], trial.changes, len(agent.steps)) == (["look-first"], [], 1)
    assert 'Send "tool_calls" alone' in trial.events[-1].error


def test_a_look_up_in_the_same_answer_has_not_been_seen(play):
    play(lambda step: {"tool_calls": [LOOK, REFUND]} if "message" in step else DONE)
    assert [each.invariant for each in only_trial().violations] == ["look-first"]


def test_nor_has_one_whose_result_the_round_limit_kept_back(play):
    answers = iter([{"tool_calls": [LOOK]}, {"tool_calls": [REFUND]}])
    play(lambda step: next(answers), "--max-tool-rounds", "1", edits=[("[Refund A1]", "[Refund A1, Well]")])
    assert [each.invariant for each in only_trial().violations] == ["look-first"]


def test_a_silent_agent_times_out(play):
    over = threading.Event()
    play(lambda step: over.wait(30) and None, "--timeout", "0.3")
    over.set()
    assert "timed out after 0.3 s" in only_trial().error


def test_a_providers_own_usage_is_passed_over(play):
    play(lambda step: {"reply": "Hi", "usage": {"prompt_tokens": 3, "prompt_tokens_details": {"cached_tokens": 0}}})
    assert (only_trial().error, only_trial().usage.agent) == (None, {})


def test_calls_with_no_word_of_their_tokens_have_an_unknown_cost(play):
    play(lambda step: {"reply": "Hi", "usage": {"claude-opus-5-5": {"calls": 2}}})
    assert (only_trial().usage.agent["claude-opus-5-5"].calls > 0, only_trial().usage.cost_usd) == (True, None)


def test_no_cap_on_connections_holds_trials_back(play):
    together = threading.Barrier(120, timeout=30)
    assert play(lambda step: {"reply": str(together.wait())}, "-k", "120", "-c", "120").code == 0


def test_secrets_reach_the_agent_and_nothing_that_is_written(play, agent):
    url = agent.url.replace("//", "//me:pass-secret@") + "?key=query-secret"
    echo = (401, b"x" * 950 + b" pass-secret query-secret Bearer head-secret head-secret")
    finished = play(lambda step: echo, "--header", "X-Key: Bearer head-secret", "--agent-version", "7", url=url)
    assert (agent.seen.headers["X-Key"], agent.seen.path) == ("Bearer head-secret", "/step?key=query-secret")
    assert agent.seen.headers["Authorization"].startswith("Basic ")
    assert "-secret" not in finished.out + finished.err + Path("out/results.json").read_text()
    assert "version was 7" in play(None, "--resume", "--agent-version", "8", url=url).err
    malformed = play(None, "--header", "head-secret")
    assert (malformed.code, "head-secret" in malformed.err) == (2, False)


def test_an_agent_that_is_not_running_stops_the_run_before_it_starts(play):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        finished = play(None, url=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert (finished.code, "Is the agent running" in finished.err, Path("out").exists()) == (2, True, False)


def everything_written(finished):
    files = [path.read_text(errors="replace") for path in Path("out").rglob("*") if path.is_file()]
    return "\n".join([finished.out, finished.err, *files])


@pytest.mark.parametrize(
    "path", ["/hooks/9f3aZQ81xk/step", "/bot77:9f3aZQ81xk/step", "/step;auth=9f3aZQ81xk", "/token/zzyzx", "/sk-zzyzx"]
)
def test_a_token_in_the_path_reaches_the_agent_and_nothing_that_is_written(play, agent, path):
    url = agent.url.removesuffix("/step") + path
    finished = play(lambda step: (404, f"Cannot POST {path}".encode()), "--junit", "out/junit.xml", url=url)
    assert agent.seen.path == path
    assert "[hidden" in load_run("out").agent
    assert not re.search("9f3aZQ81xk|zzyzx", everything_written(finished))


def test_agents_that_differ_only_in_a_hidden_token_are_not_taken_for_one(play, agent):
    play(lambda step: {"reply": "Hi"}, url=agent.url + "/9f3aZQ81xk")
    assert "the agent was" in play(None, "--resume", url=agent.url + "/7b2cYP90wj").err


def test_a_run_that_stored_its_whole_path_resumes(play, agent):
    url = agent.url + "/9f3aZQ81xk"
    play(lambda step: {"reply": "Hi"}, url=url)
    stored = Path("out/results.json")
    stored.write_text(stored.read_text().replace(load_run("out").agent, url))
    assert play(lambda step: {"reply": "Hi"}, "--resume", "-k", "2", url=url).code == 0
    assert len(agent.steps) == 2


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/api/v1beta/support-agent/", "/deployments/gpt-4o/12"])
def test_a_plain_route_is_shown(path):
    assert public_url(f"http://localhost{path}") == f"http://localhost{path}"


ECHOES = {
    "json": json.dumps,
    "json twice": lambda value: json.dumps(json.dumps(value)),
    "json of latin-1": lambda value: json.dumps(value.encode().decode("latin-1")),
    "json in capitals": lambda value: re.sub(r"[^0-9a-z]", lambda found: f"\\u{ord(found[0]):04X}", value),
    "python bytes": lambda value: repr(value.encode()),
    "url": quote_plus,
    "html": lambda value: html.escape(value).encode("ascii", "xmlcharrefreplace").decode(),
    "base64": lambda value: b64encode(value.encode()).decode(),
}


@pytest.mark.parametrize("echo", ECHOES.values(), ids=ECHOES)
def test_a_header_is_hidden_however_the_server_echoes_it(play, echo):
    value = 'zzyzx"é/ <\\😀qwop'
    play(lambda step: (401, f"Got {echo(value)} today".encode()), "--header", f"X-Key: {value}", "--no-html")
    assert re.search(r"Got [b'\"\\]*\[hidden\][='\"\\]* today", only_trial().error)


@pytest.mark.parametrize("header", ["Cookie: a=1; id=zzyzxqwop", "Authorization: Basic bWU6enp5enhxd29w"])
@pytest.mark.parametrize("answer", [(401, b"No zzyzxqwop here"), {"reply": "I was sent zzyzxqwop"}])
def test_a_part_of_a_credential_is_hidden_in_errors_and_replies(play, header, answer):
    finished = play(lambda step: answer, "--header", header)
    assert "[hidden]" in everything_written(finished)
    assert "zzyzx" not in everything_written(finished)


def test_board_reuses_its_results_by_version_or_else_with_a_warning(cli, tmp_path, agent):
    agent.script = lambda step: DONE
    shop = write_shop(tmp_path)

    def board(*flags, **entry):
        models = [{"label": "Ours", "agent": agent.url, **entry}]
        Path("models.json").write_text(json.dumps({"user": "scripted", "k": 1, "models": models}))
        return cli("leaderboard", shop, "-m", "models.json", "-t", "refund", *flags).err

    assert "no version" not in board()
    assert "has no version, so there is no telling" in board()
    board("--no-resume", version=7)
    assert "Ours: reused" in board(version="7") and "no version" not in board(version=7)
    assert "the agent's version was 7, and is now 8" in board(version=8)


@pytest.mark.parametrize(("answer", "code"), [(DONE | {"history_loaded": True}, 0), (DONE, 2)])
def test_an_agent_that_starts_part_way_must_say_that_it_loaded_the_history(play, agent, answer, code):
    edits = [("script: [", "script: [Hello., ")]
    play(lambda step: DONE, edits=edits)
    del agent.steps[:]
    done = play(lambda step: answer, "--from", "out", "--turn", "2", "-o", "part", edits=edits)
    assert done.code == code
    assert ('did not answer with "history_loaded": true' in done.err) == bool(code)
    assert agent.steps[0]["history"] == [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "Done."},
    ]
    assert not any("history" in step for step in agent.steps[1:])
