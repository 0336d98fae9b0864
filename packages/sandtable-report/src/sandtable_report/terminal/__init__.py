"""Results for a terminal or a CI log."""

from sandtable_report.terminal.console import print_blocks
from sandtable_report.terminal.diagnosis import print_diagnosis
from sandtable_report.terminal.expansion import print_expansion
from sandtable_report.terminal.history import print_history
from sandtable_report.terminal.judging import print_calibration, print_judged
from sandtable_report.terminal.layout import MARKS, Block, Text, bad, bold, dim, good
from sandtable_report.terminal.lint import print_lint
from sandtable_report.terminal.mutation import print_mutation
from sandtable_report.terminal.progress import LiveProgress
from sandtable_report.terminal.prompts import print_prompts, trial_prompts
from sandtable_report.terminal.summary import print_brief, print_comparison, print_summary, print_trial, print_update

__all__ = [
    "MARKS",
    "Block",
    "LiveProgress",
    "Text",
    "bad",
    "bold",
    "dim",
    "good",
    "print_blocks",
    "print_brief",
    "print_calibration",
    "print_comparison",
    "print_diagnosis",
    "print_expansion",
    "print_history",
    "print_judged",
    "print_lint",
    "print_mutation",
    "print_prompts",
    "print_summary",
    "print_trial",
    "print_update",
    "trial_prompts",
]
