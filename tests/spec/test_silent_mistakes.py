"""Mistakes that would otherwise show only in a paid run, or never."""

import pytest

from sandtable_spec import InputError, load_domain
from support.bike_domain import write_bikes

CALLED = "called: [reserve_bike]"
EVENT = "update: bikes, key: B2, set: { flat_tyre: true }"
GET = "ops:\n      - { get: bikes, key: $bike_id }"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("clock:", "greeting: Open until ${now+2x}.\nclock:"), "bad offset"),
        ((CALLED, "reply_excludes: [$today+2h]"), "bad offset"),
        (("row('bikes', args.bike_id)", "row('bikes')"), "wrong number of arguments"),
        (("flat_tyre: true", "id: B7"), "would change the row's key"),
    ],
)
def test_mistake_is_an_error(tmp_path, edit, cause):
    with pytest.raises(InputError) as raised:
        load_domain(write_bikes(tmp_path, edit))
    assert [cause in problem.message for problem in raised.value.problems] == [True]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ((CALLED, "not_called: [{ tool: reserve_bike, args: { plan: pluss } }]"), "not in the enum"),
        ((CALLED, "not_called: [{ tool: reserve_bike, args: { plan: { $in: [plus, gold] } } }]"), "not in the enum"),
        (("'rentals-\\d+'", "'/rentals-\\d+/i'"), "slashes"),
        ((EVENT, "create: bikes, values: { id: B2 }"), "has already"),
        ((").rate <= 40", ").rates <= 40"), 'names the field "rates"'),
        ((GET, "handler: tools.py:get_bike"), "cannot be called"),
    ],
)
def test_doubtful_line_is_a_warning(tmp_path, edit, cause):
    (tmp_path / "tools.py").write_text("def get_bike(world, bike): ...")
    assert [cause in warning.message for warning in load_domain(write_bikes(tmp_path, edit)).warnings] == [True]


def test_phrase_may_be_a_whole_clock_value(tmp_path):
    assert load_domain(write_bikes(tmp_path, (CALLED, "reply_includes: [$today+2d]"))).warnings == []
