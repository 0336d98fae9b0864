"""Lists that pair up by position may be reordered only together."""

import pytest

from sandtable_engine.audit import lint
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from support.domains import act, shop

LISTS = {"skus": {"type": "array"}, "counts": {"type": "array"}}
VALUES = {"skus": "$skus", "counts": "$counts"}
RIGHT = {"skus": ["a", "b"], "counts": [1, 2]}
UPDATE = {"update": "orders", "key": "A1", "set": VALUES}


def packing(op=UPDATE, **options):
    task = {"reference": [{"tool": "pack", "args": RIGHT}], "expect": {"matches_reference": True}}
    data = shop(task=task, more_tools=[{"name": "pack", "params": LISTS, "ops": [op]}])
    data["world"]["tables"]["orders"] |= options
    return data


@pytest.mark.parametrize(
    "data",
    [
        packing(aligned=[["skus", "counts"]]),
        packing(aligned=["skus", "counts"], unordered=["skus", "counts"]),
        packing({"create": "orders", "values": {"box": VALUES}}, aligned=["box.skus", "box.counts"]),
    ],
)
@pytest.mark.parametrize(
    ("skus", "counts", "passes"),
    [("ba", [2, 1], True), ("ba", [1, 2], False), ("ab", [2, 1], False), ("ba", [2], False)],
)
def test_only_reordering_both_passes(data, skus, counts, passes):
    assert act(data, ("pack", {"skus": list(skus), "counts": counts})).passed is passes


def test_reordering_one_list_is_seen_where_the_reference_changes_neither():
    data = packing(aligned=["skus", "counts"])
    data["tasks"][0]["given"] = {"rows": {"orders": [{"id": "A1", **RIGHT}]}}
    assert not act(data, ("pack", {"skus": ["b", "a"], "counts": [1, 2]})).passed
    assert not act(data, ("pack", {"skus": ["a", "b"], "counts": [2, 1]})).passed


@pytest.mark.parametrize(
    ("options", "warnings"),
    [
        ({"unordered": ["skus", "counts"]}, 1),
        ({"unordered": ["skus"]}, 1),
        ({"unordered": ["skus", "counts"], "aligned": ["skus", "counts"]}, 0),
        ({"aligned": [["skus"], ["counts"]]}, 0),
    ],
)
def test_lint_points_out_unordered_lists_that_are_always_as_long(options, warnings):
    findings = lint(parse_domain(packing(**options))).findings
    assert sum("aligned: [[skus, counts]]" in finding.fix for finding in findings) == warnings


def test_aligned_lists_are_fields_of_one_object():
    with pytest.raises(InputError, match="fields of one object"):
        parse_domain(packing(aligned=["skus", "box.counts"]))
