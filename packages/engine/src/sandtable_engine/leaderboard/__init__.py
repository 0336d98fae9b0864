"""Several agents on one domain, ranked. Results that still hold are reused, and none is overwritten unasked."""

from sandtable_engine.leaderboard.contest import Contest, Observer
from sandtable_engine.leaderboard.entrants import board_folder, enter, read_models
from sandtable_engine.leaderboard.provenance import prices_used, this_build

__all__ = ["Contest", "Observer", "board_folder", "enter", "prices_used", "read_models", "this_build"]
