"""Whether stored trials may stand in for planned ones."""

from sandtable_engine.runs.fingerprints import changed_inputs
from sandtable_engine.runs.plan import other_tasks, setup_differences
from sandtable_spec.boards import RunRecord
from sandtable_spec.results import Results
from sandtable_spec.text import plural

USUAL_EFFORT = "medium"
_IN_THE_RECORD = ("effort", "provider", "region")


def mismatches(
    stored: Results, record: RunRecord | None, planned: Results, wanted: RunRecord, *, whole: bool = True
) -> list[str]:
    """Every reason why stored trials cannot stand in for planned ones; none if they can.

    Unless `whole`, trials may be missing or have crashed.
    Grading and prices are no reason, since both are brought up to date without a model.
    """
    if record:
        reasons = _against_record(record, wanted)
    else:
        reasons = ["they have no run.json, which says how they were made"]
    if stored.k != planned.k:
        reasons.append(f"they are for k={stored.k}, not k={planned.k}")
    if record and record.agent and stored.agent == planned.agent and record.agent != planned.agent:
        reasons.append(f"their run.json names the agent {record.agent}, not {planned.agent}")
    reasons += setup_differences(_without_recorded_keys(stored), _without_recorded_keys(planned))
    reasons += _against_inputs(stored, planned)
    if whole:
        outcomes = [outcome for task in stored.tasks for outcome in task.trials.outcomes]
        if crashed := outcomes.count("skipped"):
            reasons.append(f"{plural(crashed, 'trial')} of theirs crashed")
        if missing := sum(max(stored.k - len(task.trials), 0) for task in stored.tasks):
            reasons.append(f"they lack {plural(missing, 'trial')}")
    return reasons


def with_code_hashes(stored: Results, planned: Results) -> Results:
    """Reused results with today's hash of each side's code. Those of 0.1.0 have none, so no edit would be noticed."""
    players = dict(stored.setup.players)
    for side, identity in planned.setup.players.items():
        if "code" in identity:
            players[side] = {**players.get(side, {}), "code": identity["code"]}
    return stored.replace(setup=stored.setup.replace(players=players))


def is_retry_of(run: Results, earlier: Results) -> bool:
    """Whether two runs have the same tasks, k and caller. The agent may have been mended in between."""
    same_names = (run.domain, run.k, run.user) == (earlier.domain, earlier.k, earlier.user)
    return same_names and not other_tasks(earlier, run)


def _against_record(record: RunRecord, wanted: RunRecord) -> list[str]:
    reasons = []
    effort = record.effort or USUAL_EFFORT
    if wanted.effort and effort != wanted.effort:
        reasons.append(f"they ran at effort {effort}, not {wanted.effort}")
    for name, where in (("provider", "on"), ("region", "in")):
        then = getattr(record, name)
        now = getattr(wanted, name)
        if now and not then:
            reasons.append(f"their run.json has no {name}, so they may not have run {where} {now}")
        elif now and then != now:
            reasons.append(f"they ran {where} {then}, not {now}")
    return reasons


def _against_inputs(stored: Results, planned: Results) -> list[str]:
    tasks = other_tasks(stored, planned)
    # Results of sandtable-ai have no hash for each part.
    parts = changed_inputs((task for task in stored.tasks if task.input_parts), planned)
    if parts:
        return [*tasks, f"their inputs differ: {', '.join(parts)}"]
    if not tasks and stored.inputs != planned.inputs:
        return ["their inputs differ from today's"]
    return tasks


def _without_recorded_keys(results: Results) -> Results:
    """The results without the settings that `run.json` holds, so that no difference is reported twice."""
    players = {
        side: {name: value for name, value in identity.items() if name not in _IN_THE_RECORD}
        for side, identity in results.setup.players.items()
    }
    return results.replace(setup=results.setup.replace(players=players))
