"""Copies the repository's prices into the sdist and the wheel."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundlePrices(BuildHookInterface):
    def initialize(self, version, build_data):
        if version != "editable" and not Path(self.root, "PKG-INFO").exists():  # an sdist has its copy already
            source = "src/" if self.target_name == "sdist" else ""
            build_data["force_include"]["../../prices"] = f"{source}sandtable_adapters/bundled/prices"
