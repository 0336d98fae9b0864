"""Finding and loading the files that a command line names."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from sandtable_cli.output.console import notice
from sandtable_spec import Problem, SandtableError
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.installation import bundled

if TYPE_CHECKING:
    from sandtable_spec.prices import Prices

BUNDLED_EXAMPLES = bundled(__file__, "examples")
_MOST_WARNINGS = 20


def locate(path: Path) -> Path:
    """The file that a typed path means: `examples/…` is the bundled copy if the current folder has none of its own."""
    if path.parts[:1] == ("examples",) and not path.exists():
        copy = BUNDLED_EXAMPLES.joinpath(*path.parts[1:]).resolve()
        if copy.exists():
            notice(f"Using the bundled {path}: {copy}")
            return copy
    return path


def open_domain(path: Path) -> Domain:
    """Load the domain at a typed path, and print its warnings: any of them may mean that a rule cannot fire."""
    domain = load_domain(locate(path))
    print_warnings(domain.warnings, f": sandtable validate {path}")
    return domain


def print_warnings(warnings: list[Problem], where_to_see_all: str = "") -> None:
    """Print the first few of a domain's warnings."""
    for warning in warnings[:_MOST_WARNINGS]:
        notice(f"⚠ {warning}")
    if len(warnings) > _MOST_WARNINGS:
        notice(f"⚠ … and {len(warnings) - _MOST_WARNINGS} more{where_to_see_all}")


def refuse_overwriting(paths: Iterable[Path], *, force: bool) -> None:
    """Raise SandtableError if one of a new domain's files is there already, unless `--force` was given."""
    existing = [path for path in paths if path.exists()]
    if existing and not force:
        fix = "Choose another folder with -o, or replace it with --force."
        raise SandtableError(f"{existing[0]} already exists.\n  {fix}")


def all_prices(file: Path | None = None) -> "Prices":
    """The built-in prices, overridden by those in the file of `--prices`."""
    from sandtable_adapters.prices import prices_with
    from sandtable_spec.prices import load_prices

    if file is None:
        return prices_with({})
    return prices_with(load_prices(locate(file)))
