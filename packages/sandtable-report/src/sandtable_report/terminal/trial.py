"""One conversation, in colour."""

from sandtable_report.terminal.console import print_lines
from sandtable_report.terminal.layout import Span
from sandtable_spec.results import Results, Trial
from sandtable_spec.transcript import transcript


def print_trial(trial: Trial, results: Results | None = None) -> None:
    """Print a conversation with its calls and failed checks. `results` adds the policy's words for a broken rule."""
    print_lines(Span(*line) for line in transcript(trial, results))
