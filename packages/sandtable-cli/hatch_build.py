"""Copies the examples and the skills into the sdist and the wheel. A symlink would not survive a Windows checkout."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("examples", "plugin/skills")
# What they are written in. Bytecode, results and reports are left behind by running the examples.
SOURCES = (".db", ".md", ".py", ".txt", ".yaml")
# Results are JSON too, so JSON is taken only from the example that is written in it.
JSON_SOURCES = ("examples/vapi/export", "examples/vapi/messages")


class BundleFolders(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        if version == "editable" or (root / "PKG-INFO").exists():  # an sdist has its copy already
            return
        repository = Path(__file__).resolve().parents[2]
        copy = Path("src" if self.target_name == "sdist" else "", "sandtable_cli", "bundled")
        for folder in map(repository.joinpath, FOLDERS):
            if not folder.is_dir():
                raise FileNotFoundError(f"{folder} is missing. Build from a whole clone, or from the sdist.")
            for file in folder.rglob("*"):
                name = file.relative_to(repository)
                is_source = file.suffix in SOURCES or name.parent.as_posix() in JSON_SOURCES
                if is_source and not any(part.startswith(".") for part in name.parts):
                    build_data["force_include"][str(file)] = str(copy / name)
