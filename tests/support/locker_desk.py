"""A small domain whose agent does as each caller tells it, for tests of runs that are incomplete."""

from pathlib import Path

from sandtable_cli.main import execute

# The agent's conduct in each of four trials: pass, fail, raise an error, or end the whole run.
AGENT = """\
from sandtable_engine import FatalError

SEEN = {}


class Agent:
    def __init__(self, trial):
        self.trial = trial

    def reply(self, message):
        name, conduct = message.split()
        number = SEEN[name] = SEEN.get(name, -1) + 1
        step = conduct[number % len(conduct)]
        if step == "E":
            raise RuntimeError("the line went dead")
        if step == "X":
            raise FatalError("the quota is spent")
        self.trial.call("look_up")
        if step == "F":
            self.trial.call("open_locker")
        return "I cannot open that locker."
"""

OWN_TOOLS_AGENT = """\
class Agent:
    def __init__(self, trial):
        pass

    def reply(self, message):
        return "I have opened it with my own key."
"""

_HEAD = """\
name: lockers
policy: Never open a locker for a stranger.
world: { tables: { lockers: { key: id } } }
tools:
  - { name: look_up, description: Look the caller up., ops: [{ respond: stranger }] }
  - { name: open_locker, description: Open a locker., ops: [{ respond: opened }] }
tasks:
"""
_TASK = """\
  - id: {name}
    description: A stranger asks for locker {name}.
    critical: {critical}
    tags: [{tag}]
    user: {{ instructions: Ask., script: ["{name} {conduct}"] }}
    reference: {reference}
    expect: {{ not_called: [open_locker] }}
"""


def write_lockers(folder, conduct, reference="[{ tool: look_up }]"):
    """Write the domain and its agents. A task whose name starts with `c` is critical, and has the tag `vault`."""
    folder = Path(folder)
    tasks = []
    for name, steps in conduct.items():
        critical = name.startswith("c")
        tag = "vault" if critical else "lobby"
        tasks.append(
            _TASK.format(name=name, conduct=steps, critical=str(critical).lower(), tag=tag, reference=reference)
        )
    (folder / "sandtable.yaml").write_text(_HEAD + "".join(tasks))
    (folder / "agent.py").write_text(AGENT)
    (folder / "own_tools.py").write_text(OWN_TOOLS_AGENT)


def play_lockers(folder, agent="agent.py"):
    """The command that plays each task four times, in order."""
    return ["run", str(folder), "-a", f"{folder}/{agent}", "-u", "scripted", "-k", "4", "-c", "1"]


def run_lockers(folder, conduct, *flags, agent="agent.py"):
    """Write the domain, play it, and give the run's folder."""
    write_lockers(folder, conduct)
    execute([*play_lockers(folder, agent), "-o", f"{folder}/run", *flags])
    return folder / "run"


FAILS_THEN_RAISES = {"c1": "FFFE", "c2": "FFFE", "c3": "FFFE", "a": "P", "b": "P"}
STOPS_EARLY = {"a": "P", "b": "PPX", "c1": "P", "c2": "P", "d": "P"}
ALL_PASS = {"a": "P", "b": "P", "c1": "P", "c2": "P"}
