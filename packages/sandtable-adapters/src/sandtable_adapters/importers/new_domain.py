"""A domain that an importer creates, and what every such domain's folder has in common."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sandtable_adapters.importers.domain_files import DomainFiles, write_together
from sandtable_spec.domain import DOMAIN_FILE, Domain
from sandtable_spec.files import comment, map_lines, note_lines
from sandtable_spec.schemas import shipped_schema
from sandtable_spec.text import plural

SCHEMA_FILE = "sandtable.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema=./{SCHEMA_FILE}"
POLICY_PLACEHOLDER = "TODO: write the procedure that the agent must follow, or add it with `sandtable init --sop`."
FIRST_CLOCK = "2027-03-08T09:00"
"""Any fixed minute would do. It is the day of the made-up rows."""
MOST_TOOLS_PER_REQUEST = 128
"""OpenAI's limit. Agents choose badly among that many in any case."""


@dataclass
class NewDomain:
    """A domain that is ready to be written."""

    file: Path
    """Where its main file goes."""
    contents: dict[Path, bytes]
    """Every file, with the main one last, so that it never names a file that is not there."""
    summary: str
    """One line on where it comes from and what it holds."""
    left_out: list[str] = field(default_factory=list)
    """The parts of the source that could not be imported, each with its reason."""
    not_included: int = 0
    """How many more parts were left out because the user did not ask for them."""
    advice: list[str] = field(default_factory=list)
    """What its user must know before the first run."""
    copied_from: Path | None = None
    """The main file of the example that it is a copy of."""

    def files(self) -> DomainFiles:
        """The domain's files before they are written. An example's other files are read from the example's folder."""
        return DomainFiles(self.copied_from or self.file, self.contents[self.file].decode())

    def write(self) -> None:
        """Write every file, replacing any that is there, or else write none."""
        write_together(self.contents)


def draft_header(name: str, title: str) -> dict[str, str]:
    """The first keys of a drafted domain. `title` is what the source calls itself."""
    return {
        "name": name or "draft",
        "description": f"You help callers on behalf of the business behind {title}.",
        "policy": POLICY_PLACEHOLDER,
        "clock": FIRST_CLOCK,
    }


def draft_text(
    data: dict[str, Any], source: str, left_out: list[str], fewer_tools: str = "Keep those that your tasks need."
) -> str:
    """A drafted domain's file, with notes for its reviewer. `fewer_tools` says what to do if there are too many."""
    notes = {"description": ["Say whom the agent works for. The agent and the caller both see this."]}
    notes["clock"] = ["The minute at which each trial starts. Set it to suit the dates in your rows."]
    if len(data.get("tools", ())) > MOST_TOOLS_PER_REQUEST:
        notes["tools"] = [f"{plural(len(data['tools']), 'tool')} are more than some models accept. {fewer_tools}"]
    lines = [SCHEMA_LINE, *comment(f"Drafted from {source}. `sandtable review` lists what is still to be checked.")]
    for key, value in data.items():
        if key in ("name", "world", "tools", "tasks"):
            lines.append("")
        lines += [*note_lines(notes.get(key, ())), *map_lines({key: value})]
    if left_out:
        lines += ["", "# Left out of this draft:"]
        for part in left_out:
            lines += comment(f"- {part}")
    return "\n".join(lines) + "\n"


def drafted_domain(source: Path | str, domain: Domain, text: str, file: Path, left_out: list[str]) -> NewDomain:
    """A domain drafted from `source`, as one YAML file with the schema for editors beside it."""
    tables = domain.world.tables.values()
    rows = sum(len(table.rows) for table in tables)
    counts = f"{plural(len(tables), 'table')}, {plural(rows, 'row')}, {plural(len(domain.tools), 'tool')}"
    contents = {file.with_name(SCHEMA_FILE): shipped_schema("domain").read_bytes(), file: text.encode()}
    return NewDomain(file, contents, f"{source}: {counts} in {file}", left_out)


def domain_from_example(example: Path, file: Path) -> NewDomain:
    """A copy of an example's folder, with its main file at `file`. A voice platform's export has no main file."""
    folder = example.resolve()
    main_file = folder / DOMAIN_FILE
    contents = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in relative.parts)
        if path.is_file() and path != main_file and not is_hidden:
            contents[file.parent / relative] = path.read_bytes()
    if main_file.exists():
        contents[file] = main_file.read_bytes()
    summary = f"the {example.name} example: {plural(len(contents), 'file')} in {file.parent}"
    return NewDomain(file, contents, summary, copied_from=main_file)


def is_placeholder(policy: str) -> bool:
    """Whether a policy is still to be written: it is empty, or one line that starts with TODO."""
    text = policy.strip()
    return not text or (text.startswith("TODO") and "\n" not in text)


def domain_file(path: Path) -> Path:
    """The main file of a domain that is named by its folder or by that file."""
    if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        return path
    return path / DOMAIN_FILE
