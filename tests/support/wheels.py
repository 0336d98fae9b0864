"""The five wheels, as their pyproject.toml files describe them."""

import tomllib

from support.needs import ROOT

WHEELS = ("spec", "engine", "adapters", "report", "cli")


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def wheel_folder(wheel):
    return ROOT / "packages" / f"sandtable-{wheel}"
