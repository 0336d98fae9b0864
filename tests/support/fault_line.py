"""A router that only the caller can touch, and a model and an agent that follow a list of moves."""

from sandtable_engine.models import Reply, ToolRequest
from sandtable_engine.players.model_players import model_agent, model_caller
from sandtable_engine.players.player import Options
from sandtable_spec import load_domain
from support.domains import write_edited

SERIAL = "SN-774120"
ASK = "Please restart the router."
DOWN = "My internet is down."
BYE = "Thanks, bye. ###STOP###"

FAULT_LINE = f"""\
name: fault-line
policy: Have the router restarted, and then close the ticket.
world:
  tables:
    routers: {{ key: id, rows: [{{ id: home, stuck: true, wiped: false, serial: {SERIAL} }}] }}
    tickets: {{ key: id, rows: [{{ id: T1, open: true }}] }}
tools:
  - name: close_ticket
    ops: [{{ update: tickets, key: T1, set: {{ open: false }} }}]
  - name: restart_router
    by: caller
    ops: [{{ update: routers, key: home, set: {{ stuck: false }} }}]
  - name: read_label
    by: caller
    ops: [{{ get: routers, key: home }}]
  - name: factory_reset
    by: caller
    ops: [{{ update: routers, key: home, set: {{ wiped: true }} }}]
invariants:
  - {{ id: restart-first, description: Restart first., before: {{ first: restart_router, then: close_ticket }} }}
tasks:
  - id: stuck
    user:
      instructions: Your internet is down.
      script: [{DOWN}]
      answers:
        - {{ when: [restart], do: restart_router, say: It is back on. }}
        - {{ when: [label], do: read_label, say: "It says ${{result.serial}}." }}
        - {{ when: [factory reset], do: factory_reset, say: All reset. }}
    reference:
      - {{ tool: restart_router, by: caller }}
      - {{ tool: close_ticket }}
    expect:
      state: [{{ table: routers, key: home, fields: {{ stuck: false }} }}]
      called: [close_ticket]
      not_called: [factory_reset]
      only_changes: [tickets]
"""


def fault_line(folder, *edits):
    return load_domain(write_edited(folder / "fault-line", FAULT_LINE, *edits))


def agent(*turns):
    """An agent that makes each turn's moves: a tool's name with a `!` before it, and last its words."""

    class Agent:
        def __init__(self, trial):
            self.trial = trial
            self.turns = iter(turns)

        async def reply(self, message):
            *calls, words = next(self.turns, "Goodbye.").split("|")
            for call in calls:
                self.trial.call(call.removeprefix("!"))
            return words

    return Agent


RIGHT = agent(ASK, "!close_ticket|Your ticket is closed.")


class Moves:
    """A model that makes these moves in turn, and then the last for ever. `!name` calls a tool; an error is raised."""

    name = spec = endpoint = "moves"
    secrets = ()

    def __init__(self, *moves):
        self.identity = {}
        self.moves = moves
        self.sent = []

    @property
    def caller(self):
        return model_caller(self)

    @property
    def agent(self):
        return model_agent(self, Options())

    async def complete(self, request):
        move = self.moves[min(len(self.sent), len(self.moves) - 1)]
        self.sent.append(repr(request))
        if isinstance(move, Exception):
            raise move
        if move.startswith("!"):
            return Reply("", [ToolRequest(f"id{len(self.sent)}", move[1:], {})])
        return Reply(move)

    async def check(self):
        pass

    async def aclose(self):
        pass
