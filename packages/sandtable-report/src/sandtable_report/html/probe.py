"""A careless agent's run, as evidence that the checks catch a broken rule."""

from sandtable_spec import SandtableError
from sandtable_spec.results import Results, RuleCoverage


def check_probe(results: Results, probe: Results) -> None:
    """Raise SandtableError if `probe` can show nothing about the checks that `results` were held to."""
    if probe.domain != results.domain:
        raise SandtableError(
            f'The probe is a run of "{probe.domain}", but these results are of "{results.domain}". '
            "Give a careless agent's run of the same domain."
        )
    if (probe.run_id, probe.started_at, probe.agent) == (results.run_id, results.started_at, results.agent):
        raise SandtableError(
            "The probe is the very run that the report is about. Give a run of another agent, one that is careless."
        )
    if not probe.graded:
        raise SandtableError(
            "The probe has no graded trial, so it shows nothing about the rules. "
            "Finish that run, or give another run of a careless agent."
        )
    if probe.cannot_meet_gates:
        raise SandtableError(
            "The probe's agent called none of the domain's tools, so the checks never saw it act. "
            "Give a run of a careless agent that calls them."
        )


def probed_rules(results: Results, probe: Results) -> dict[str, RuleCoverage]:
    """How the probe fared on each rule of `results`, by id. A rule that has been reworded since is another rule."""
    wordings = {(rule.id, rule.description) for rule in results.coverage.rules}
    return {rule.id: rule for rule in probe.coverage.rules if (rule.id, rule.description) in wordings}
