"""`label.html`. It is given no verdict, a rule's or a judge's, so none can sway whoever labels."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sandtable_report.html.page import data_block, json_line, read_data_block, write_page
from sandtable_spec.judging import Sampled, conversation_hash, evidence
from sandtable_spec.results import Results
from sandtable_spec.start_folder import fixed

LABEL_FILE = "label.html"


def write_label_page(results: Results, sample: Sequence[Sampled], file: str | os.PathLike[str], seed: int = 0) -> None:
    """Replace `file` with a page for labelling these trials of the run, which were drawn with `seed`."""
    file_name = labels_file_name(results)
    write_page(
        Path(file),
        "label",
        title=f"{results.domain} · {results.agent} · labelling run {results.run_id}",
        styles=("transcript", "label"),
        scripts=("dom", "theme", "transcript", "answers", "label"),
        data=[
            data_block("run", [json_line(_run_name(results))]),
            data_block("drawing", [json_line({"seed": seed, "fileName": file_name})]),
            data_block("sample", map(_line, sample)),
        ],
        domain=results.domain,
        agent=results.agent,
        run_id=results.run_id,
        file_name=file_name,
    )


def labels_file_name(results: Results) -> str:
    """The name under which the page saves this run's labels."""
    return "-".join(["labels", *re.findall(r"\w+", results.run_id, re.ASCII)]) + ".yaml"


def drawn_before(results: Results, file: Path, seed: int) -> list[tuple[str, int]]:
    """The task and the number, from 0, of each trial in the page at `file`, if it is of this run and this seed."""
    try:
        page = fixed(file).read_bytes()
        drawings = read_data_block(page, "drawing")
        # Version 0.1 did not store the seed, so its page is taken to have the default one.
        is_same_seed = seed == (drawings[0]["seed"] if drawings else 0)
        if is_same_seed and read_data_block(page, "run") == [_run_name(results)]:
            return [(line["task"], line["trial"] - 1) for line in read_data_block(page, "sample")]
    except (OSError, ValueError):
        pass  # There is no page yet, or a damaged one, which is about to be replaced.
    return []


def _run_name(results: Results) -> list[str]:
    return [results.domain, results.agent, results.run_id]


def _line(sampled: Sampled) -> bytes:
    trial, criteria = sampled
    place = {"task": trial.task_id, "trial": trial.trial + 1, "conversation": conversation_hash(trial)}
    return json_line(place | {"criteria": list(criteria.items()), "events": evidence(trial)})
