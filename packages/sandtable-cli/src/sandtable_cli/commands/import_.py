"""`sandtable import`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sandtable_cli.output.console import notice, say


def command(
    source: Annotated[Literal["tau-bench"], Argument(metavar="tau-bench", help="What to import.")],
    results: Annotated[Path, Argument(metavar="RESULTS", help="τ-bench's results: the policy and tasks are in them.")],
    data: Annotated[Path, Option("--data", help="The folder with flights, reservations and users, .json or .json.gz.")],
    out: Annotated[Path, Option("-o", "--out", help="The folder to write the domain to.")],
) -> None:
    """Build the airline domain from τ-bench's files.

    Example: sandtable import tau-bench gpt-4o-airline.json --data airline/data -o airline-domain
    """
    from sandtable_adapters.taubench import import_tau_bench
    from sandtable_spec.text import plural

    imported = import_tau_bench(results, data, out)
    domain = imported.domain
    if imported.unquoted_rules:
        notice(f"⚠ This policy lacks the words that these rules rest on: {', '.join(imported.unquoted_rules)}")
        notice(f"  Check them in {out / 'rules.yaml'}.")
    counts = {"tool": len(domain.tools), "soft rule": len(domain.invariants), "task": len(domain.tasks)}
    say(f"Wrote {domain.name} to {out}: {', '.join(plural(count, noun) for noun, count in counts.items())}.")
    say(f"Grade its recordings: {shlex.join(['sandtable', 'grade', str(results), '-d', str(out)])}")
