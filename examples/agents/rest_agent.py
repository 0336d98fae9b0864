"""An agent that calls the business's REST API itself. Only the base URL differs from production.

sandtable run examples/freight -t book-at-posted-rate -u scripted -a examples/agents/rest_agent.py --serve
"""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from python_agent import Agent

ROUTES = {
    "verify_carrier": ("GET", "/carriers/{mc_number}"),
    "get_load": ("GET", "/loads/{load_id}"),
    "book_load": ("POST", "/bookings"),
}


class RestAgent(Agent):
    def __init__(self, trial):
        super().__init__(trial)
        if trial.world is None:
            raise RuntimeError("This agent needs --serve.")
        self.base_url = trial.world["url"]

    def call(self, tool, **arguments):
        method, path = ROUTES[tool]
        body = json.dumps(arguments).encode() if method == "POST" else None
        request = Request(self.base_url + path.format(**arguments), body, {"Content-Type": "application/json"})
        try:
            with urlopen(request) as response:
                return json.load(response)
        except HTTPError:
            return None
