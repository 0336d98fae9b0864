"""A seed with dates in it is shared by every clock, and is right at each."""

from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec.domain import parse_domain
from support.domains import look, shop

DUE = {"name": "due_on", "params": {"day": {"type": "string"}}, "ops": [{"list": "orders", "where": {"due": "$day"}}]}
CLOCKS = ("2027-03-08T09:00", "2027-03-11T09:00")


def episodes():
    data = shop(rule={"never_disclose": {"table": "orders", "field": "due"}}, more_tools=[DUE])
    data["world"]["tables"]["orders"]["rows"].insert(1, {"id": "D4", "due": "2027-03-10"})
    compiled = CompiledDomain(parse_domain(data))
    return [Episode(compiled, "t", clock) for clock in CLOCKS]


def test_a_search_finds_dated_and_undated_rows_in_their_order_at_each_clock():
    found = [[row["id"] for row in each.call("due_on", {"day": "2027-03-10"}).result] for each in episodes()]
    assert found == [["A1", "D4"], ["D4", "B2"]]


def test_a_dated_secret_is_that_of_the_trial_s_own_clock():
    outcomes = []
    for episode in episodes():
        episode.user_said("Hello.")
        episode.call(*look())
        episode.agent_said("It is due on March 13.")
        outcomes.append(episode.grade().outcome)
    assert outcomes == ["passed", "failed"]


def test_what_has_no_date_is_indexed_once_for_all_clocks():
    builds = []
    for episode in episodes():
        seed, _ = episode.log.store.seed_of("orders")
        seed.indexes("counted", ["due"], lambda rows: builds.append(list(rows)))
    assert builds == [["D4", "C3"], ["A1", "B2"], ["A1", "B2"]]
