"""The free steps of `init`, which create a domain: from an API description, or from an example."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sandtable_adapters.importers.layout import SCHEMA_FILE
from sandtable_adapters.importers.openapi import draft_from_openapi
from sandtable_cli.locate import BUNDLED_EXAMPLES
from sandtable_spec import InputError, SandtableError
from sandtable_spec.domain import DOMAIN_FILE, parse_domain
from sandtable_spec.schemas import shipped_schema
from sandtable_spec.text import plural, shorten


@dataclass
class Start:
    """A new domain that is not written yet."""

    contents: dict[Path, bytes]
    """With the main file last, so that it never names a file that is not there."""
    summary: list[str]
    readable_at: Path
    """The main file as far as other files go: an example's are still in the example's folder."""
    text: str


def from_openapi(document: Path, include: Sequence[str], file: Path, *, force: bool) -> Start:
    _refuse_overwriting([file], force)
    draft = draft_from_openapi(document, include)
    try:
        domain = parse_domain(draft.data, file.parent)
    except InputError as error:
        faults = "".join(f"\n  {problem.message}" for problem in error.problems)
        raise SandtableError(
            f"{document} gives no valid draft:{faults}\nLeave those paths out with --include."
        ) from None
    tables = domain.world.tables.values()
    counts = [plural(len(tables), "table"), plural(sum(len(table.rows) for table in tables), "row")]
    summary = [f"{document}: {', '.join(counts)}, {plural(len(domain.tools), 'tool')} in {file}"]
    if draft.not_included:
        summary.append(
            f"  Left out: {plural(draft.not_included, 'operation')} that no --include matches, listed in the file"
        )
    summary += [f"  Left out: {shorten(each, 300)}" for each in draft.left_out]
    contents = {file.with_name(SCHEMA_FILE): shipped_schema("domain").read_bytes(), file: draft.text.encode()}
    return Start(contents, summary, file, draft.text)


def from_example(name: str, file: Path, *, force: bool) -> Start:
    folder = (BUNDLED_EXAMPLES / name).resolve()
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    wanted = [path for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)]
    contents = {file.parent / path: (folder / path).read_bytes() for path in wanted if path != Path(DOMAIN_FILE)}
    contents[file] = (folder / DOMAIN_FILE).read_bytes()
    _refuse_overwriting(list(reversed(contents)), force)
    summary = [f"the {name} example: {plural(len(contents), 'file')} in {file.parent}"]
    return Start(contents, summary, folder / DOMAIN_FILE, contents[file].decode())


def _refuse_overwriting(paths: list[Path], force: bool) -> None:
    if not force and (existing := next((path for path in paths if path.exists()), None)):
        raise SandtableError(
            f"{existing} already exists.\n  Choose another folder with -o, or replace it with --force."
        )
