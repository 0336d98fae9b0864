"""From a folder, or from data, to a checked Domain."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sandtable_spec.domain.backend import fill_in_for_backend
from sandtable_spec.domain.checks.whole_domain import cross_check
from sandtable_spec.domain.includes import include_files
from sandtable_spec.domain.model import SPEC_VERSION, Domain
from sandtable_spec.domain.names_alone import fill_in_names_alone
from sandtable_spec.domain.nodes import Findings
from sandtable_spec.domain.suite.assembly import assemble_tasks
from sandtable_spec.domain.suite.task_files import TaskFiles, list_lone_glob
from sandtable_spec.errors import InputError, Problem, SandtableError
from sandtable_spec.files.document import Document
from sandtable_spec.files.json_reader import is_too_deep
from sandtable_spec.files.loading import read_document
from sandtable_spec.files.shape_errors import explain, misspelt_keys
from sandtable_spec.files.text import AnyPath
from sandtable_spec.files.yaml_reader import too_deep
from sandtable_spec.language import as_number, normalise

DOMAIN_FILE = "sandtable.yaml"


def load_domain(path: AnyPath) -> Domain:
    """Load a domain's folder, or its YAML file. None of its code is run.

    Raises InputError with every problem if it is invalid, and a plain SandtableError if it is not there.
    """
    file = Path(path)
    try:
        if file.is_dir():
            file /= DOMAIN_FILE
        file.stat()
    except OSError as error:
        raise SandtableError(
            f"Cannot open the domain {file}: {error.strerror}.\n  Give a folder that holds a {DOMAIN_FILE}."
        ) from None
    problems: list[Problem] = []
    return _build(read_document(file, problems), file.parent, problems)


def parse_domain(data: dict[str, Any], folder: AnyPath = ".") -> Domain:
    """Check data that is already in memory, and leave it unchanged. Files that it names are looked for in `folder`."""
    if is_too_deep(data):
        raise too_deep(DOMAIN_FILE, None)
    return _build(Document(DOMAIN_FILE, normalise(data)), Path(folder), [])


def _build(document: Document, folder: Path, problems: list[Problem]) -> Domain:
    findings = Findings(document, problems)
    if isinstance(document.data, dict):
        _refuse_newer_format(document)
        list_lone_glob(document.data, folder)
        task_files = TaskFiles(folder / Path(document.file).name, document.data)
        include_files(findings, folder)
        assemble_tasks(findings, task_files)
        fill_in_for_backend(document.data)
        fill_in_names_alone(document.data)
    domain = _check_shape(findings)
    cross_check(findings, folder)
    if domain is None or findings.errors:
        raise InputError(in_order(findings.errors, document))
    domain._folder = folder.resolve()
    domain._warnings = tuple(in_order(findings.warnings, document))
    if domain.backend:
        domain._document = document
    return domain


def _check_shape(findings: Findings) -> Domain | None:
    try:
        return Domain.model_validate(findings.document.data)
    except ValidationError as error:
        details = [detail for detail in error.errors(include_url=False) if detail["loc"] not in findings.lost]
    findings.errors += explain(details, Domain, findings.document)
    findings.lost |= misspelt_keys(details, Domain)
    return None


def in_order(problems: list[Problem], document: Document) -> list[Problem]:
    """The problems without repeats, by file and line."""
    return sorted(dict.fromkeys(problems), key=lambda each: (each.file != document.file, each.file, each.line or 0))


def _refuse_newer_format(document: Document) -> None:
    """Alone, because whatever else looks wrong may be right in that format."""
    version = as_number(document.data.get("spec"))
    if version is not None and version > SPEC_VERSION:
        message = (
            f"this domain is in format {version}, and this version reads format {SPEC_VERSION}: upgrade sandtable."
        )
        raise InputError([document.problem(("spec",), message)])
