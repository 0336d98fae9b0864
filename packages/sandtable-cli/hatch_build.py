"""Copies the repository's examples into the sdist and the wheel. A symlink would not survive a Windows checkout."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What examples are written in. Bytecode, results and reports are left behind by running them.
SOURCES = (".db", ".md", ".py", ".txt", ".yaml")


class BundleExamples(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        if version == "editable" or (root / "PKG-INFO").exists():  # an sdist has its copy already
            return
        examples = root.parents[1] / "examples"
        if not examples.is_dir():
            raise FileNotFoundError(f"{examples} is missing. Build from a whole clone, or from the sdist.")
        copy = Path("src" if self.target_name == "sdist" else "", "sandtable_cli", "bundled", "examples")
        for file in examples.rglob("*"):
            name = file.relative_to(examples)
            if file.suffix in SOURCES and not any(part.startswith(".") for part in name.parts):
                build_data["force_include"][str(file)] = str(copy / name)
