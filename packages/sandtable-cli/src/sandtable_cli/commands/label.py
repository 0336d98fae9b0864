"""`sandtable label`."""

import shlex
from typing import Annotated

from typer import Option

from sandtable_cli import options
from sandtable_cli.output.console import say


def command(
    results: options.ResultsArgument,
    domain: options.DomainOption,
    size: Annotated[int, Option("-n", min=1, metavar="N", help="How many conversations to draw.")] = 30,
    seed: Annotated[int, Option("--seed", help="Another seed draws another sample.")] = 0,
    out: options.PageOut = None,
) -> None:
    """Write a page on which you judge a random sample of conversations yourself.

    The page, label.html, hides the judge's verdicts. It saves a file of labels, which `calibrate` reads.

    Example: sandtable label runs/careless -d examples/freight -n 30
    """
    from sandtable_cli.locate import open_domain
    from sandtable_cli.output.files import place_page
    from sandtable_cli.output.judge import NO_CRITERIA
    from sandtable_engine.judging import sample
    from sandtable_engine.runs import load_run
    from sandtable_report.html import LABEL_FILE, drawn_before, labels_file_name, write_label_page
    from sandtable_spec import SandtableError
    from sandtable_spec.text import plural

    run = load_run(results)
    opened = open_domain(domain)
    drawn = sample(run, opened, size, seed)
    if not drawn:
        cause = NO_CRITERIA if run.graded else "No trial was graded."
        raise SandtableError(f"There is nothing to label. {cause}")
    file = place_page(LABEL_FILE, run, results, out)
    if earlier := drawn_before(run, file, seed):
        drawn = sample(run, opened, size, seed, first=earlier)
    write_label_page(run, drawn, file, seed)
    questions = plural(sum(len(each.criteria) for each in drawn), "question")
    say(f"Drew {len(drawn)} of {plural(run.graded, 'graded trial')} with seed {seed}: {questions} to answer.")
    say(f"Wrote {file}")
    calibrate = shlex.join(["sandtable", "calibrate", str(results), "--labels", labels_file_name(run)])
    say(f"Open it, label, save, and run: {calibrate}")
