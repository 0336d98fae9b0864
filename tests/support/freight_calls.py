"""Calls to the freight example from a model that says the lines it is given."""

from functools import cache

from sandtable_engine import run
from sandtable_spec import load_domain
from support.card_desk import Lines
from support.needs import ROOT

CAREFUL = "scripted:careful"
ABOUT_1001 = "Bluestem Hauling, MC 400101, about L-1001."


@cache
def _freight():
    return load_domain(ROOT / "examples" / "freight")


def call(task, agent, *lines):
    """The trial's outcome, and the kinds of the lines that were put back."""
    (trial,) = run(_freight(), agent, Lines(*lines).caller, tasks=[task], k=1).trials()
    return trial.outcome, [line.kind for line in trial.put_back]
