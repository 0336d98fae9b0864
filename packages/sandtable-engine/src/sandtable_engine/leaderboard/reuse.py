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
    """Every reason against it; none if they match. Unless `whole`, trials may be missing or have crashed.

    Grading and prices are no reason, since both are brought up to date without a model.
    """
    reasons = _against_record(record, wanted) if record else ["they have no run.json, which says how they were made"]
    if stored.k != planned.k:
        reasons.append(f"they are for k={stored.k}, not k={planned.k}")
    if record and record.agent and stored.agent == planned.agent != record.agent:
        reasons.append(f"their run.json names the agent {record.agent}, not {planned.agent}")
    reasons += setup_differences(_less_the_record(stored), _less_the_record(planned))
    reasons += _against_inputs(stored, planned)
    if whole:
        outcomes = [outcome for task in stored.tasks for outcome in task.trials.outcomes]
        if crashed := outcomes.count("skipped"):
            reasons.append(f"{plural(crashed, 'trial')} of theirs crashed")
        if missing := sum(max(stored.k - len(task.trials), 0) for task in stored.tasks):
            reasons.append(f"they lack {plural(missing, 'trial')}")
    return reasons


def same_round(stored: Results, planned: Results) -> bool:
    """The same tasks, k and caller: one is a retry of the other, though the agent may have been mended since."""
    same_names = (stored.domain, stored.k, stored.user) == (planned.domain, planned.k, planned.user)
    return same_names and not other_tasks(stored, planned)


def _against_record(record: RunRecord, wanted: RunRecord) -> list[str]:
    reasons = []
    if wanted.effort and (effort := record.effort or USUAL_EFFORT) != wanted.effort:
        reasons.append(f"they ran at effort {effort}, not {wanted.effort}")
    for name, where in (("provider", "on"), ("region", "in")):
        then, now = getattr(record, name), getattr(wanted, name)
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
    return tasks or ([] if stored.inputs == planned.inputs else ["their inputs differ from today's"])


def _less_the_record(results: Results) -> Results:
    players = {
        side: {name: value for name, value in identity.items() if name not in _IN_THE_RECORD}
        for side, identity in results.setup.players.items()
    }
    return results.replace(setup=results.setup.replace(players=players))
