"""Real runs in which each trial ends as a table says, for tests of which trials get played."""

import tempfile

from sandtable_engine import run
from sandtable_spec.domain import load_domain
from support.locker_desk import write_lockers


def lockers(names):
    """The locker domain with these tasks. One whose name starts with `c` is critical and has the tag `vault`."""
    with tempfile.TemporaryDirectory() as folder:
        write_lockers(folder, dict.fromkeys(names, "P"))
        return load_domain(folder)


def agent_with(outcomes, played):
    """An agent that passes (P), fails (F) or crashes (E) by trial number. In lower case, it calls no tool."""

    class Agent:
        def __init__(self, trial):
            self.trial = trial

        async def reply(self, message):
            name, _, number = self.trial.session_id.partition("/")[2].partition("#")
            played.append(f"{name}{number}")
            step = outcomes[name][int(number) % len(outcomes[name])]
            if step.upper() == "E":
                raise RuntimeError("the line went dead")
            if step.isupper():
                await self.trial.acall("open_locker" if step == "F" else "look_up")
            return "I cannot open that locker."

    return Agent


def play_outcomes(outcomes, **settings):
    """The results, and the trials in the order that they were played, as in `a0`."""
    played = []
    settings = {"k": 4, "concurrency": 1, "save": "out" in settings} | settings
    return run(lockers(outcomes), agent_with(outcomes, played), **settings), played
