"""The agents behind `--agent scripted:clinic-naive` and `--agent scripted:clinic-careful`.

Neither uses a model. Each works only from what the caller says, the clock and what the tools return.
"""

from clinic_careful import Careful
from clinic_naive import Naive

AGENTS = {"clinic-naive": Naive, "clinic-careful": Careful}
