"""Finding what other packages add to sandtable."""

import os
import sys
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path


def installed_plugins(group: str) -> EntryPoints:
    """The entry points of a group.

    Finding them reads a file of every installed package, and under pytest each task is a run that asks. So they are
    found again only when a folder on the path has changed, as it does when something is installed.
    """
    folders = tuple((folder, folder.stat().st_mtime) for folder in map(Path, sys.path) if os.access(folder, os.R_OK))
    return _found(group, folders)


@lru_cache(maxsize=16)
def _found(group: str, _folders: tuple[tuple[Path, float], ...]) -> EntryPoints:
    return entry_points(group=group)
