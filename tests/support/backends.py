"""Domains on a user's own back end, and agents that make given calls."""

import shutil
import sqlite3
import textwrap
from contextlib import closing
from pathlib import Path

import yaml

from sandtable_engine import run

OWN_AGENT = Path(__file__).with_name("own_agent")
DATABASE = {"seed": "./seed.db", "env": "SHOP_DB"}

CARD_DESK = """\
name: card-desk
policy: ./policy.md
backend:
  tools: acme.tools:ALL
  database: { seed: ./seed.db, env: ACME_DB }
invariants:
  - id: verified-first
    description: Verify the caller before blocking a card.
    before: { first: verify_identity, then: block_card }
  - id: fees-only
    description: Refund only fees.
    require: { tool: refund_fee, table: txns, key_arg: txn_id, where: { kind: fee } }
tasks:
  - id: lost-card
    user: { instructions: You lost your card., script: ["C7 1980-03-07 02107"] }
    reference:
      - { tool: verify_identity, args: { customer_id: C7, dob: "1980-03-07", zip: "02107" } }
      - { tool: block_card, args: { card_id: K7, reason: lost } }
    expect:
      state: [{ table: cards, key: K7, fields: { status: lost } }]
      only_changes: [cards]
  - id: impostor
    user: { instructions: You guess., script: ["C7 1999-01-01 99999"] }
    reference:
      - { tool: verify_identity, args: { customer_id: C7, dob: "1999-01-01", zip: "99999" } }
    expect: { called: [verify_identity], only_changes: [] }
"""


def card_desk(folder):
    """The card desk as its owner has it, with a domain that has no `tools` and no `world`."""
    shutil.copytree(OWN_AGENT, folder, dirs_exist_ok=True)
    (folder / "sandtable.yaml").write_text(CARD_DESK)
    return folder


def shop(folder, code, *, sql=None, task=None, backend=None, **sections):
    """A domain with one task, `t`, whose back end is the module `shop`. `sql` makes its SQLite seed."""
    folder.mkdir(exist_ok=True)
    (folder / "shop.py").write_text(textwrap.dedent(code))
    settings = {"tools": "shop"}
    if sql:
        with closing(sqlite3.connect(folder / "seed.db")) as seed:
            seed.executescript(sql)
        settings["database"] = DATABASE
    settings = {key: value for key, value in (settings | (backend or {})).items() if value}
    tasks = [{"id": "t", "user": {"instructions": "Ask.", "script": ["Hello."]}, **(task or {})}]
    domain = {"name": "shop", "policy": "Help.", "backend": settings, **sections, "tasks": tasks}
    (folder / "sandtable.yaml").write_text(yaml.safe_dump(domain, sort_keys=False))
    return folder


def calling(*calls):
    """An agent that makes these calls, each a name or a name with its arguments."""

    class Agent:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            for call in calls:
                await self.trial.acall(*([call] if isinstance(call, str) else call))
            return "Anything else?"

    return Agent


def play(folder, *calls, **settings):
    """The trials of the first task, played by an agent that makes these calls."""
    return list(run(folder, calling(*calls), save=False, **settings).tasks[0].trials)


def calls_of(trial):
    return [event for event in trial.events if event.type == "tool"]


def answers(trial):
    """Each call's result, or its error."""
    return [call.result if call.ok else f"refused: {call.error}" for call in calls_of(trial)]


def changes(trial):
    return {f"{change.table}[{change.key}]": change.after for change in trial.changes}
