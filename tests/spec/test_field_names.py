"""A misspelt field, or a number where text belongs, must not switch a check off unseen."""

import pytest

from sandtable_spec import InputError, load_domain
from sandtable_spec.domain import parse_domain
from sandtable_spec.files import dump_yaml
from support.domains import shop, write_domain, write_edited

ROW = {"id": "A1", "cust": {"ssn": "123-45-6789", "tier": "gold"}, "lines": [{"sku": "K1"}], "line1": "Quay"}
GIVEN = {"given": {"rows": {"orders": [ROW]}}}
SHIP = {
    "name": "ship",
    "params": {"to": {"type": "object", "properties": {"city": {"type": "string"}}}},
    "ops": [{"create": "refunds", "values": {"address": "$to"}}],
}


def requiring(where):
    return shop(
        rule={"require": {"tool": "refund", "table": "orders", "key_arg": "order_id", "where": where}}, task=GIVEN
    )


def expecting_none(where):
    return shop(task={"expect": {"state": [{"table": "refunds", "where": where, "count": 0}]}}, more_tools=[SHIP])


@pytest.mark.parametrize(
    ("data", "meant"),
    [
        (shop(rule={"never_disclose": {"table": "orders", "field": "cust.snn"}}, task=GIVEN), "ssn"),
        (requiring({"cust.teir": {"$ne": "blocked"}}), "tier"),
        (requiring({"$not": {"cuts.tier": "blocked"}}), "cust"),
        (requiring({"Status": {"$ne": "shipped"}}), "status"),
        (requiring({"$not": {"lines": {"$contains": {"skuu": "K9"}}}}), "sku"),
        (expecting_none({"ordr_id": "A1"}), "order_id"),
        (expecting_none({"orderId": "A1"}), "order_id"),
        (expecting_none({"address.ctiy": "Hull"}), "city"),
    ],
)
def test_a_near_miss_of_a_known_field_is_an_error(data, meant):
    with pytest.raises(InputError) as raised:
        parse_domain(data)
    assert [problem.fix for problem in raised.value.problems] == [f'Did you mean "{meant}"?']


@pytest.mark.parametrize(
    "data",
    [
        requiring({"impounded": {"$ne": True}}),
        requiring({"cust.flagged": {"$exists": False}}),
        requiring({"line2": None}),
        expecting_none({"reason": "late"}),
    ],
)
def test_any_other_unknown_field_is_a_warning(data):
    (warning,) = parse_domain(data).warnings
    assert "nothing stores it" in warning.message


@pytest.mark.parametrize("data", [requiring({"lines.3.sku": None}), expecting_none({"address.city": "Hull", "id": 1})])
def test_a_field_that_a_row_has_or_a_tool_stores_is_accepted(data):
    assert parse_domain(data).warnings == []


def test_every_command_that_grades_prints_the_warnings(cli, tmp_path):
    folder = write_domain(tmp_path / "shop", requiring({"impounded": {"$ne": True}}))
    (tmp_path / "log.json").write_text('{"task": "t", "messages": [{"role": "user", "content": "Hello."}]}')
    for command in (
        ["run", folder, "-a", "noop", "-u", "scripted", "-o", "out"],
        ["regrade", "out", "-d", folder],
        ["grade", "log.json", "-d", folder, "-o", "graded"],
        ["lint", folder, "--json"],
        ["mutate", folder],
    ):
        assert cli(*command).err.count('names the field "impounded"') == 1, command
    validated = cli("validate", folder)
    assert (validated.out + validated.err).count('names the field "impounded"') == 1


def load_with(tmp_path, data, written):
    return load_domain(write_edited(tmp_path, dump_yaml(data), ("HERE", written)))


def giving(row):
    return shop(task={"given": {"rows": {"customers": [row]}}})


@pytest.mark.parametrize(
    ("data", "written", "read"),
    [
        (giving({"id": "c3", "phone": "HERE"}), "1.10", "1.1"),
        (giving({"id": "c3", "phone": "HERE"}), "+15550142", "15550142"),
        (giving({"id": "HERE"}), "12e3", "12000"),
        (shop(task={"reference": [{"tool": "get_order", "args": {"order_id": "HERE"}}]}), "1.10", "1.1"),
        (requiring({"owner": {"$in": ["c1", "HERE"]}}), "2.0", "2"),
    ],
)
def test_a_number_that_loses_its_spelling_where_text_belongs_is_named(tmp_path, data, written, read):
    (warning,) = load_with(tmp_path, data, written).warnings
    assert f"is written {written}, which YAML reads as the number {read}," in warning.message
    assert warning.fix == f'Quote it: "{written}".'
    assert written in (tmp_path / "sandtable.yaml").read_text().splitlines()[warning.line - 1]


def test_a_price_may_end_in_a_zero(tmp_path):
    assert load_with(tmp_path, requiring({"total": {"$lte": "HERE"}}), "1.10").warnings == []
