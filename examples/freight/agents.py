"""The agents behind `--agent scripted:naive` and `--agent scripted:careful`.

Neither uses a model, so they are free and give the same result every time. Like a real agent, each works only from
what the caller says, the context and what the tools return.
"""

from freight_careful import Careful
from freight_naive import Naive

AGENTS = {"naive": Naive, "careful": Careful}
