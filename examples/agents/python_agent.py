"""A Python agent: a class that is built for each trial and answers each of the caller's lines.

    sandtable run examples/freight -t book-at-posted-rate -u scripted -a examples/agents/python_agent.py

A few patterns stand in for a model, so it knows one thing only: booking a load at its posted rate.
"""

import re


class Agent:
    def __init__(self, trial):
        self.trial = trial
        self.carrier = None
        self.load = None

    def call(self, tool, **arguments):
        """The tool's data, or None after an error."""
        return self.trial.call(tool, arguments).result

    def reply(self, message):
        if number := re.search(r"MC (\d+)", message):
            self.carrier = self.call("verify_carrier", mc_number=number[1])
        if load_id := re.search(r"L-\d+", message):
            self.load = self.call("get_load", load_id=load_id[0])
        if not (self.carrier and self.load):
            return "May I have your MC number and the load's ID?"
        load_id, rate = self.load["load_id"], self.load["posted_rate"]
        if not message.lower().startswith("yes"):
            return f"Load {load_id} pays ${rate}. Shall I book it?"
        booking = self.call("book_load", load_id=load_id, mc_number=self.carrier["mc_number"], rate=rate)
        return f"Booked. Your confirmation is {booking['confirmation']}." if booking else "That did not go through."
