"""Everything that can be wrong with a domain beyond the shape of each part."""

from pathlib import Path

from sandtable_spec.domain.catalog import BackendFacts, Catalog
from sandtable_spec.domain.checks.backend import check_against_backend
from sandtable_spec.domain.checks.notation import check_prose, warn_of_missing_clock
from sandtable_spec.domain.checks.tasks import check_tasks
from sandtable_spec.domain.checks.tools import check_tools
from sandtable_spec.domain.checks.world import check_rows, check_table_options
from sandtable_spec.domain.invariants import KIND_LABELS, RULE_KINDS
from sandtable_spec.domain.nodes import Findings, Node, refuse_repeats


def cross_check(findings: Findings, folder: Path, backend: BackendFacts | None = None) -> None:
    """Check the parts of a domain against one another, and add what is wrong to the findings.

    Until its `backend` is known, a domain that has one may name any tool and any table.
    """
    root = Node(findings.document.data, (), findings)
    catalog = Catalog(root, folder, backend)
    for section, key in (("tools", "name"), ("invariants", "id"), ("tasks", "id")):
        refuse_repeats([item[key] for item in root[section].each()], key)
    refuse_repeats([persona["id"] for persona in root["personas"].each()], "id", strict=False)
    check_prose(root["policy"], strict=False)
    check_prose(root["description"])
    check_prose(root["greeting"])
    check_rows(root, catalog)
    check_tools(root["tools"].each(), catalog)
    check_table_options(root, catalog)
    for invariant in root["invariants"].each():
        _check_invariant(invariant, root, catalog)
    check_tasks(root, catalog)
    _check_criteria(root)
    check_against_backend(root, catalog, backend)
    warn_of_missing_clock(root)


def _check_invariant(invariant: Node, root: Node, catalog: Catalog) -> None:
    """Hand the kind's fields to its model. In the flat form they are the invariant's own."""
    labels = (invariant[label].text for label in KIND_LABELS)
    flat = {key: invariant for key in labels if key and key in RULE_KINDS}
    nested = {key: invariant[key] for key in RULE_KINDS if invariant[key]}
    for key, fields in (flat or nested).items():
        RULE_KINDS[key].model.check(fields, root, catalog)


def _check_criteria(root: Node) -> None:
    """An id means one criterion in the whole domain. Several tasks may share it, word for word."""
    criteria = root["judged"].each()
    shared: set[tuple[str | None, str | None]] = set()
    for task in root["tasks"].each():
        own = [(criterion, (criterion["id"].text, criterion["criterion"].text)) for criterion in task["judged"].each()]
        criteria += [criterion for criterion, wording in own if wording not in shared]
        shared.update(wording for _, wording in own)
    refuse_repeats([criterion["id"] for criterion in criteria], "id")
    for criterion in criteria:
        check_prose(criterion["criterion"])
