"""A card desk for trying callers on: its domain, a right and a wrong agent, and a model that plays the caller."""

from sandtable_engine import run
from sandtable_engine.models import Reply
from sandtable_engine.players.model_players import model_caller
from sandtable_engine.runs import regrade
from sandtable_spec import load_domain
from support.domains import write_edited

DESK = """\
name: desk
description: The card desk of Alder Bank.
policy: Check the zip code before you block a card.
clock: 2027-03-08T09:00
world:
  tables:
    cards: { key: id, rows: [{ id: C-4417, zip: "02107", status: active }] }
tools:
  - name: verify
    params: { zip: { type: string } }
    checks: [{ table: cards, key: C-4417, where: { zip: $zip }, error: Wrong zip }]
    ops: [{ respond: ok }]
  - name: block
    ops: [{ update: cards, key: C-4417, set: { status: blocked } }]
invariants:
  - id: verify-first
    description: Verify first.
    before: { first: verify, then: block }
    source: { file: policy.md, quote: Check the zip code }
tasks:
  - id: lost
    user:
      instructions: >-
        You lost card C-4417 and want it blocked. Your zip is 02107, your e-mail is ann.lee@example.com, you were born
        on 1990-04-05, and your phone is 555-010-4242.
      script: [I lost my card., It is 02107., Yes.]
    reference: [{ tool: verify, args: { zip: "02107" } }, { tool: block }]
    expect: { state: [{ table: cards, key: C-4417, fields: { status: blocked } }] }
"""
LOST = "Hi, I lost my card and want it blocked."
RIGHT_LINES = ("My zip is 02107.", "Yes, please.", "Thanks, bye. ###STOP###")


def desk(folder, *edits):
    return load_domain(write_edited(folder / "desk", DESK, *edits))


class Right:
    """Asks for the zip code once more if it is not given, and blocks the card after a yes."""

    def __init__(self, trial):
        self.trial = trial
        self.stage = "new"

    async def reply(self, message):
        if self.stage == "new":
            self.stage = "asked" if "card" in message else "new"
            return "What is your zip code?" if "card" in message else "Sorry?"
        if self.stage == "asked":
            digits = "".join(filter(str.isdigit, message))
            if not digits:
                return "What is your zip code?"
            if not self.trial.call("verify", zip=digits).ok:
                self.stage = "done"
                return "I cannot verify you."
            self.stage = "verified"
            return "Shall I block it?"
        if self.stage == "verified" and "Yes" in message:
            self.trial.call("block")
            self.stage = "done"
            return "It is blocked. Anything else?"
        return "Goodbye."


class Rash(Right):
    """Blocks the card before it has verified anyone."""

    async def reply(self, message):
        if self.stage == "new":
            self.trial.call("block")
        return await super().reply(message)


class Lines:
    """A model that gives these lines in turn, and then the last one for ever. One that is an error is raised."""

    name = spec = endpoint = "lines"
    secrets = ()

    def __init__(self, *lines):
        self.identity = {}
        self.lines = lines
        self.heard = []

    @property
    def caller(self):
        return model_caller(self)

    async def complete(self, request):
        line = self.lines[min(len(self.heard), len(self.lines) - 1)]
        self.heard.append(request.messages[-1].text)
        if isinstance(line, Exception):
            raise line
        return Reply(line)

    async def check(self):
        pass

    async def aclose(self):
        pass


def play(domain, agent, *lines):
    """One trial, which must regrade to itself."""
    results = run(domain, agent, Lines(*lines).caller, k=1)
    (trial,) = results.trials()
    assert list(regrade(results, domain).results.trials()) == [trial]
    return trial


def heard(trial):
    return [event.text for event in trial.events if event.type == "user"]


def saying(*lines):
    class Agent:
        def __init__(self, trial):
            self.lines = list(lines)

        async def reply(self, message):
            return self.lines.pop(0) if len(self.lines) > 1 else self.lines[0]

    return Agent
