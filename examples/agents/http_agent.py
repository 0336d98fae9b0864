"""An agent behind a URL, in the standard library alone. Any language will do: it is one JSON POST for each step.

    python examples/agents/http_agent.py 8787 &
    sandtable run examples/freight -t book-at-posted-rate -u scripted -a http://127.0.0.1:8787

A few patterns stand in for a model, so it knows one thing only: booking a load at its posted rate.
"""

import json
import re
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What each conversation has learnt so far: the result of each call, by the id that we gave it.
SESSIONS = defaultdict(dict)


def step(request):
    known = SESSIONS[request["session_id"]]
    known.update({answer["id"]: answer.get("result") for answer in request.get("tool_results", [])})
    message = request.get("message", "")

    calls = []
    if number := re.search(r"MC (\d+)", message):
        calls.append({"id": "carrier", "name": "verify_carrier", "arguments": {"mc_number": number[1]}})
    if load_id := re.search(r"L-\d+", message):
        calls.append({"id": "load", "name": "get_load", "arguments": {"load_id": load_id[0]}})
    if calls:
        return {"tool_calls": calls}

    if known.get("booking"):
        return {"reply": f"Booked. Your confirmation is {known['booking']['confirmation']}."}
    if not (known.get("carrier") and known.get("load")):
        return {"reply": "May I have your MC number and the load's ID?"}
    terms = {"load_id": known["load"]["load_id"], "rate": known["load"]["posted_rate"]}
    if not message.lower().startswith("yes"):
        return {"reply": "Load {load_id} pays ${rate}. Shall I book it?".format(**terms)}
    terms["mc_number"] = known["carrier"]["mc_number"]
    return {"tool_calls": [{"id": "booking", "name": "book_load", "arguments": terms}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = json.dumps(step(request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8787), Handler)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
