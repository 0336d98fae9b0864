"""`sandtable regrade`."""

import typer

from sandtable_cli import options
from sandtable_cli.output.console import say, say_some

_MOST_LISTED = 50


def command(
    results: options.ResultsArgument,
    domain: options.DomainOption,
    out: options.Out = None,
    no_html: options.NoHtml = False,
) -> None:
    """Grade stored conversations under today's rules, with no model.

    The results are replaced unless -o is given.

    Example: sandtable regrade runs/careless -d examples/freight
    """
    from sandtable_cli.locate import open_domain
    from sandtable_cli.output.files import revising
    from sandtable_engine.runs import regrade
    from sandtable_report.terminal import print_summary
    from sandtable_spec.results import score_in_words
    from sandtable_spec.text import plural

    loaded = open_domain(domain)
    with revising(results, out, html=not no_html) as (stored, save):
        regraded = regrade(stored, loaded)
        paths = save(regraded.results)
    print_summary(regraded.results, None, paths)
    say(f"\n{plural(len(regraded.changed), 'verdict')} changed.")
    changes = [f"{each.task_id}, trial {each.trial + 1}: {each.before} → {each.after}" for each in regraded.changed]
    say_some(changes, _MOST_LISTED)
    before = score_in_words(stored.score, stored.bounds)
    after = score_in_words(regraded.results.score, regraded.results.bounds)
    say(f"pass^{stored.k}: {before} → {after}")
    if regraded.dropped_verdicts:
        say(f"Dropped {plural(regraded.dropped_verdicts, 'judged verdict')} whose criterion changed or is gone.")
    if any(change.after == "skipped" for change in regraded.changed):
        raise typer.Exit(2)
