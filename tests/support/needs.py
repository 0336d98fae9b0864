"""What a test needs from the machine."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def need(condition, reason):
    """Skip for want of something installable, except in CI, which must have installed it."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_data(name):
    """A folder of other people's data, which the project does not ship."""
    folder = Path(os.environ.get("SANDTABLE_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    if not folder.is_dir():
        pytest.skip(f"no {name} data: set SANDTABLE_TEST_DATA to the folder that holds it")
    return folder
