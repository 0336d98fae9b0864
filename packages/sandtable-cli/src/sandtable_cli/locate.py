"""Finding the domain that a command line names."""

from pathlib import Path

from sandtable_cli.console import notice
from sandtable_spec.domain import Domain, load_domain
from sandtable_spec.installation import bundled

BUNDLED_EXAMPLES = bundled(__file__, "examples")


def locate(path: Path) -> Path:
    """`examples/…` means the bundled copy wherever the current folder has none of its own."""
    if path.parts[:1] == ("examples",) and not path.exists():
        copy = BUNDLED_EXAMPLES.joinpath(*path.parts[1:]).resolve()
        if copy.exists():
            notice(f"Using the bundled {path}: {copy}")
            return copy
    return path


def open_domain(path: Path) -> Domain:
    return load_domain(locate(path))
