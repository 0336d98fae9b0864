"""Many trials: planning, playing, storing, scoring and comparing them."""

from sandtable_engine.runs.attribution import attributed
from sandtable_engine.runs.comparing import compare
from sandtable_engine.runs.costs import priced_trial, repriced
from sandtable_engine.runs.estimating import estimate
from sandtable_engine.runs.executor import Executor, LocalExecutor
from sandtable_engine.runs.following import Follower, find_live_run
from sandtable_engine.runs.gates import check_gates, regression_gate
from sandtable_engine.runs.manifests import default_folder, left_out, manifest, slug, with_trials
from sandtable_engine.runs.merging import merge
from sandtable_engine.runs.part_played import StartingPoint
from sandtable_engine.runs.plan import Plan, RunConfig, TrialKey
from sandtable_engine.runs.recording import Ledger
from sandtable_engine.runs.regrading import Regraded, RegradeRefused, regrade
from sandtable_engine.runs.runner import RunStopped, play
from sandtable_engine.runs.scores import score
from sandtable_engine.runs.start_from import StartFrom
from sandtable_engine.runs.storage.folder import RunFolder, load_run
from sandtable_engine.runs.storage.turn_journal import TurnLine
from sandtable_spec.progress import Progress
from sandtable_spec.results import paired_difference, wilson

__all__ = [
    "Executor",
    "Follower",
    "Ledger",
    "LocalExecutor",
    "Plan",
    "Progress",
    "RegradeRefused",
    "Regraded",
    "RunConfig",
    "RunFolder",
    "RunStopped",
    "StartFrom",
    "StartingPoint",
    "TrialKey",
    "TurnLine",
    "attributed",
    "check_gates",
    "compare",
    "default_folder",
    "estimate",
    "find_live_run",
    "left_out",
    "load_run",
    "manifest",
    "merge",
    "paired_difference",
    "play",
    "priced_trial",
    "regrade",
    "regression_gate",
    "repriced",
    "score",
    "slug",
    "wilson",
    "with_trials",
]
