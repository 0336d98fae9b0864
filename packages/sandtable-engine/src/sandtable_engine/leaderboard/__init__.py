"""Several agents on one domain, ranked. Results that still hold are reused, and none is overwritten unasked."""

from sandtable_engine.leaderboard.entries import board_folder, plan_entries, read_models
from sandtable_engine.leaderboard.provenance import prices_used, this_build
from sandtable_engine.leaderboard.run import LeaderboardRun, Observer

__all__ = ["LeaderboardRun", "Observer", "board_folder", "plan_entries", "prices_used", "read_models", "this_build"]
