"""Which code and which prices made a board."""

import hashlib
import os
import subprocess
from pathlib import Path

from sandtable_spec import __version__
from sandtable_spec.boards import Build, PricesUsed

_PLACE_IN_A_CLONE = ("packages", "sandtable-engine", "src", "sandtable_engine", "leaderboard")


def this_build() -> Build:
    """An installed copy has no commit, even if it lies inside somebody's repository."""
    here, release = Path(__file__).resolve().parent, Build(version=__version__)
    depth = len(_PLACE_IN_A_CLONE)
    if here.parts[-depth:] != _PLACE_IN_A_CLONE or not (clone := here.parents[depth - 1]).joinpath(".git").exists():
        return release
    try:
        commit = _git(clone, "rev-parse", "HEAD")
        # A new file outside packages/, such as a board, is no change to the program.
        edited = _git(clone, "status", "--porcelain", "--untracked-files=no")
        added = _git(clone, "ls-files", "--others", "--exclude-standard", "packages")
    except (OSError, subprocess.SubprocessError):
        return release
    return release.replace(commit=commit, dirty=bool(edited or added))


def _git(clone: Path, *arguments: str) -> str:
    # Inside a hook, these would point git at the user's repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "-C", str(clone), *arguments]
    output = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL, timeout=30)
    return output.decode(errors="replace").strip()


def prices_used(file: Path) -> PricesUsed:
    """A board gets published, so the file is named without any folder above the current one, or the home folder's."""
    full, here = file.parent.resolve() / file.name, Path.cwd().resolve()
    home = Path.home().resolve()
    through_home = here in home.parents and home in full.parents
    shown = full.relative_to(here).as_posix() if here in full.parents and not through_home else file.name
    return PricesUsed(file=shown, sha256=hashlib.sha256(file.read_bytes()).hexdigest())
