"""`label.html`. It is given no verdict, a rule's or a judge's, so none can sway whoever labels."""

import os
from collections.abc import Sequence
from pathlib import Path

from sandtable_report.html.page import data_block, json_line, write_page
from sandtable_spec.judging import Sampled, conversation_hash, evidence
from sandtable_spec.results import Results

LABEL_FILE = "label.html"


def write_label_page(results: Results, sample: Sequence[Sampled], file: str | os.PathLike[str]) -> None:
    """Replace `file` with a page for labelling these trials of the run."""
    run = [results.domain, results.agent, results.run_id]
    write_page(
        Path(file),
        "label",
        title=f"{results.domain} · labelling · sandtable",
        styles=("transcript", "label"),
        scripts=("dom", "theme", "transcript", "label"),
        data=[data_block("run", [json_line(run)]), data_block("sample", map(_line, sample))],
        domain=results.domain,
    )


def _line(sampled: Sampled) -> bytes:
    trial, criteria = sampled
    place = {"task": trial.task_id, "trial": trial.trial + 1, "conversation": conversation_hash(trial)}
    return json_line(place | {"criteria": list(criteria.items()), "events": evidence(trial)})
