"""Which code and which prices made a board."""

import hashlib
import os
import subprocess
from pathlib import Path

from sandtable_spec import __version__
from sandtable_spec.boards import Build, PricesUsed
from sandtable_spec.start_folder import fixed

_PLACE_IN_A_CLONE = ("packages", "sandtable-engine", "src", "sandtable_engine", "leaderboard")


def this_build() -> Build:
    """The version of sandtable that is running, with its commit if it runs from a clone.

    An installed copy has no commit, even if it lies inside somebody's repository.
    """
    release = Build(version=__version__)
    here = Path(__file__).resolve().parent
    depth = len(_PLACE_IN_A_CLONE)
    if here.parts[-depth:] != _PLACE_IN_A_CLONE:
        return release
    clone = here.parents[depth - 1]
    if not (clone / ".git").exists():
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
    """The name and hash of a price file, as a board records them.

    A board gets published, so the name shows no folder above the current one, and not the home folder.
    """
    file = fixed(file)
    full = file.parent.resolve() / file.name
    here = fixed(".").resolve()
    home = Path.home().resolve()
    through_home = here in home.parents and home in full.parents
    shown = file.name
    if here in full.parents and not through_home:
        shown = full.relative_to(here).as_posix()
    return PricesUsed(file=shown, sha256=hashlib.sha256(file.read_bytes()).hexdigest())
