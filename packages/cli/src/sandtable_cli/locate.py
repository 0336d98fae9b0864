"""Finding the domain that a command line names."""

from pathlib import Path

from sandtable_spec.domain import Domain, load_domain

from sandtable_cli.console import notice

# A link to the repository's examples in a checkout, and a copy of them in the wheel.
BUNDLED_EXAMPLES = Path(__file__).parent / "examples"


def locate(path: Path) -> Path:
    """`examples/…` means the bundled copy wherever the current folder has none of its own."""
    if path.parts[:1] == ("examples",) and not path.exists():
        bundled = BUNDLED_EXAMPLES.joinpath(*path.parts[1:]).resolve()
        if bundled.exists():
            notice(f"Using the bundled {path}: {bundled}")
            return bundled
    return path


def open_domain(path: Path) -> Domain:
    return load_domain(locate(path))
