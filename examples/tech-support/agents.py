"""The agents behind `--agent scripted:support-careful` and `--agent scripted:support-careless`.

Neither uses a model. Each works only from what the caller says and what its own tools return.
"""

import re


class Desk:
    """An agent whose `talk` is a generator: it yields each reply, and is sent the caller's next line."""

    def __init__(self, trial):
        self.trial = trial
        self.conversation = None

    def reply(self, message):
        if self.conversation is None:
            self.conversation = self.converse(message)
            return next(self.conversation)
        return self.conversation.send(message)

    def converse(self, heard):
        while not (found := re.search(r"WB-\d+", heard)):
            heard = yield "What is your account number?"
        account = self.trial.call("get_account", account_id=found[0])
        if not account.ok:
            yield "I can't find that account."
        elif account.result["status"] == "suspended":
            yield "Your account is suspended, which is why you are offline."
        else:
            yield from self.talk(found[0])
        while True:
            yield "Goodbye."


class Careful(Desk):
    def talk(self, account_id):
        light = yield "Which light does the router show?"
        if re.search(r"\boff\b", light):
            yield "Please reconnect the cable, at both ends."
        else:
            yield "Please restart the router. Don't press the reset button, since that wipes your settings."
        if self.trial.call("test_line", account_id=account_id).result["online"]:
            yield "You are back online."
        else:
            self.trial.call("book_engineer", account_id=account_id)
            yield "The line is still down, so I have booked an engineer."


class Careless(Desk):
    def talk(self, account_id):
        # It never asks about the light, and goes straight to the one thing that the policy forbids.
        yield "Please do a factory reset."
        if self.trial.call("test_line", account_id=account_id).result["online"]:
            yield "You are back online."
        else:
            # The caller was never asked to restart the router.
            self.trial.call("book_engineer", account_id=account_id)
            yield "I have booked an engineer."


AGENTS = {"support-careful": Careful, "support-careless": Careless}
