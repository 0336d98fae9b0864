"""Writing the airline domain into the user's folder."""

import json
import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

from sandtable_adapters.taubench.tables import read_tables
from sandtable_adapters.taubench.tasks import bare_task, read_source, whole_task
from sandtable_engine.trial import CompiledDomain
from sandtable_spec import SandtableError
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.files import dump_yaml, read_text, write_text

# sandtable.yaml is written last, so that an import that is cut short leaves no domain.
_SHIPPED = ("tools.py", "tools.yaml", "rules.yaml", "sandtable.yaml")


@dataclass(frozen=True)
class Imported:
    """The domain that an import wrote."""

    domain: Domain
    unquoted_rules: list[str]
    """Rules whose quote is not in this policy, which may therefore say something else."""


def import_tau_bench(
    results: str | os.PathLike[str], data: str | os.PathLike[str], out: str | os.PathLike[str]
) -> Imported:
    """Build the airline domain in `out`, from a file of τ-bench's results and the folder of its three tables.

    No file is ever overwritten, and nothing is written unless the inputs make a domain.
    """
    source = read_source(Path(results))
    folder = Path(out)
    files = {f"data/{name}.json": _row_by_row(rows) for name, rows in read_tables(Path(data)).items()}
    if (licence := Path(data, "LICENSE")).is_file():
        files["data/LICENSE"] = read_text(licence)
    files["policy.md"] = source.policy
    files["tasks.yaml"] = dump_yaml([bare_task(task_id, task) for task_id, task in source.tasks.items()])
    airline = resources.files("sandtable_adapters.taubench") / "airline"
    files |= {name: (airline / name).read_text("utf-8") for name in _SHIPPED}
    if taken := [name for name in reversed(files) if os.path.lexists(folder / name)]:
        raise SandtableError(f"{folder / taken[0]} already exists.\n  Import into another folder, or move that one.")

    # A task's reference is worked out by running it, which needs a domain to run it in.
    with TemporaryDirectory() as scratch:
        for name, text in files.items():
            write_text(Path(scratch, name), text)
        compiled = CompiledDomain(load_domain(scratch))
        tasks = [whole_task(compiled, task_id, task) for task_id, task in source.tasks.items()]
    files["tasks.yaml"] = dump_yaml(tasks, compact=True)
    for name, text in files.items():
        write_text(folder / name, text)

    domain = load_domain(folder)
    quotes = {rule.id: rule.source.quote or "" for rule in domain.invariants if rule.source}
    return Imported(domain, [rule for rule, quote in quotes.items() if quote not in domain.policy])


def _row_by_row(rows: dict[str, dict[str, object]]) -> str:
    """JSON with a line for each row, which grep and diff can work with."""
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items()) + "\n}\n"
