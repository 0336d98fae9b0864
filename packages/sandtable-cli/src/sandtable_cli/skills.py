"""Copying the skills for coding agents to where a user's coding agent looks for them."""

from pathlib import Path

from sandtable_spec import SandtableError
from sandtable_spec.files import atomic_write
from sandtable_spec.installation import bundled

_SKILLS = bundled(__file__, "plugin/skills")


class SkillsCopy:
    """The skills as they would be in a folder. A file that is there with other words is replaced only by force."""

    def __init__(self, folder: Path, *, force: bool) -> None:
        if folder.is_file():
            raise SandtableError(f"--skills takes a folder, such as .agents/skills, and {folder} is a file.")
        self._contents = {folder / file.relative_to(_SKILLS): file.read_bytes() for file in _SKILLS.rglob("*.md")}
        for path, content in self._contents.items():
            if not force and path.is_file() and path.read_bytes().splitlines() != content.splitlines():
                raise SandtableError(f"{path} differs from this version's.\n  Replace it with --force.")
        count = sum(path.name == "SKILL.md" for path in self._contents)
        self.summary = f"{count} skills in {folder}"

    def write(self) -> None:
        for path, content in self._contents.items():
            with atomic_write(path) as file:
                file.write(content)
