"""`mutate` breaks a `limit` whose bound is a date."""

import pytest

from sandtable_engine.audit import mutate
from sandtable_spec.domain import parse_domain
from support.domains import shop


@pytest.mark.parametrize(("operator", "bound"), [("gte", "2027-03-01"), ("lte", "2027-04-01")])
def test_mutate_steps_past_a_date(operator, bound):
    params = {"order_id": {"type": "string"}, "day": {"type": "string", "format": "date"}}
    collect = {"name": "collect", "params": params, "ops": [{"create": "refunds", "values": {"day": "$day"}}]}
    limit = {"tool": "collect", "arg": "day", operator: {"table": "orders", "key_arg": "order_id", "field": "ready"}}
    task = {
        "given": {"rows": {"orders": [{"id": "A1", "ready": bound}]}},
        "reference": [{"tool": "collect", "args": {"order_id": "A1", "day": "2027-03-10"}}],
        "expect": {"called": ["collect"]},
    }
    domain = parse_domain(shop(rule={"limit": limit}, task=task, more_tools=[collect]))
    assert mutate(domain).untripped_rules == []
