"""The imported airline's tools and rules, on a made-up world."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandtable_adapters.taubench import import_tau_bench
from sandtable_engine.trial import CompiledDomain, Episode
from support.tiny_airline import (
    ADA,
    DAY,
    NEXT_DAY,
    PAST,
    bags,
    book,
    cancel,
    certificate,
    change,
    leg,
    look_up,
    pay,
    record,
    rename,
    write_files,
)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airline")
    return CompiledDomain(import_tau_bench(write_files(folder, [record()]), folder, folder / "domain").domain)


@pytest.fixture
def episode(compiled):
    return Episode(compiled, "0")


def methods(episode):
    return episode.world.get("users", "ada")["payment_methods"]


def search(kind, origin, destination, date=DAY):
    return f"search_{kind}_flight", {"origin": origin, "destination": destination, "date": date}


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (("get_user_details", {"user_id": ""}), "user not found"),
        (look_up("NOPE"), "user not found"),
        (cancel("NOPE"), "reservation not found"),
        (search("onestop", "AAA", "CCC", "soon"), "invalid literal for int() with base 10: 'on'"),
        (book(user_id="nobody", flights=[leg("F9")]), "user not found"),
        (book(flights=[leg("F9")]), "flight F9 not found"),
        (book(flights=[leg(date="2024-06-01")]), "flight F1 not found on date 2024-06-01"),
        (book(flights=[leg(date=PAST)]), f"flight F1 not available on date {PAST}"),
        (book(flights=[{"flight_number": "F1"}]), "'date'"),
        (book(cabin="first"), "'first'"),
        (book(cabin="business", passengers=[ADA, ADA]), "not enough seats on flight F1"),
        (book(payment_methods=[pay("cash", 1), pay("gift_card_1", 101)]), "payment method cash not found"),
        (
            book(payment_methods=[pay("gift_card_1", 101), pay("cash", 1)]),
            "not enough balance in payment method gift_card_1",
        ),
        (book(insurance="yes", nonfree_baggages=2), "payment amount does not add up, total price is 230, but paid 100"),
        (change("NOPE"), "reservation not found"),
        (change(flights=[leg("F9")]), "flight F9 not found"),
        (change(payment_id=""), "payment method not found"),
        (change(payment_id="certificate_1"), "certificate cannot be used to update reservation"),
        (change(cabin="business", payment_id="gift_card_1"), "gift card balance is not enough"),
        (bags(1, 0, "NOPE"), "reservation not found"),
        (bags(1, 0, payment_id="certificate_1"), "certificate cannot be used to update reservation"),
        (rename([ADA], "NOPE"), "reservation not found"),
        (rename([]), "number of passengers does not match"),
        (certificate(50, "nobody"), "user not found"),
    ],
)
def test_a_failing_call_gives_tau_benchs_error_and_changes_nothing(episode, call, error):
    assert episode.call(*call).error == error
    assert episode.grade().changes == []


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (" 305 - 50", "255.0"),
        ("10/3", "3.33"),
        ("-2**2 + 7//2", "-1.0"),
        ("2**-1", "0.5"),
        ("1**99999999999", "1.0"),
        ("+".join(["1"] * 900), "900.0"),
        ("1/0", "Error: division by zero"),
        ("1,000", "Error: invalid characters in expression"),
        ("2 +", "Error: invalid syntax (<string>, line 1)"),
        ("2(3)", "Error: 'int' object is not callable"),
        ("9**9**9**9", "Error: int too large to convert to float"),
        ("1" * 2001, "Error: the expression is over 2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_calculate(episode, expression, text):
    assert episode.call("calculate", {"expression": expression}).text == text


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0129+-*/(). ", "**", "()", "...", "99999"]), max_size=14).map("".join))
def test_no_expression_breaks_the_calculator(compiled, expression):
    episode = Episode(compiled, "0")
    result = episode.call("calculate", {"expression": expression})
    assert episode.crash is None
    assert result.error or result.result == str(float(result.result))


def test_a_direct_search_gives_only_what_is_available(episode):
    assert [offer["flight_number"] for offer in episode.call(*search("direct", "AAA", "BBB")).result] == ["F1", "F3"]
    assert episode.call(*search("direct", "AAA", "BBB", PAST)).result == []
    assert episode.call(*search("direct", "", "BBB")).result == []


def test_connections_compare_times_as_text_and_show_the_day_befores_prices(episode):
    pairs = episode.call(*search("onestop", "AAA", "CCC")).result
    found = [(a["flight_number"], b["flight_number"], b["date"], b["prices"]["economy"]) for a, b in pairs]
    assert found == [("F1", "F2", DAY, 100), ("F3", "F2", NEXT_DAY, 100)]


def test_a_booking_stores_whatever_it_was_sent(episode):
    passenger, segment = {"dob": "", "seat": None}, {"price": 1, **leg(), "note": "aisle"}
    row = episode.call(*book(flight_type="", insurance="Yes", passengers=[passenger], flights=[segment])).result
    assert (row["flight_type"], row["insurance"], row["passengers"]) == ("", "Yes", [passenger])
    assert list(row["flights"][0].items()) == [*(segment | {"price": 100}).items(), *list(row.items())[2:4]]


def test_a_fourth_booking_overwrites_the_third(episode):
    ids = [episode.call(*book(total_baggages=count)).result["reservation_id"] for count in range(4)]
    assert ids == episode.world.get("users", "ada")["reservations"][-4:] == ["HATHAT", "HATHAU", "HATHAV", "HATHAV"]
    assert episode.world.get("reservations", "HATHAV")["total_baggages"] == 3


def test_a_gift_card_listed_twice_goes_negative_and_a_certificate_is_used_up(episode):
    payments = [pay("gift_card_1", 100), pay("gift_card_1", 100), pay("certificate_1", 200)]
    assert episode.call(*book(cabin="business", payment_methods=payments)).ok
    assert methods(episode)["gift_card_1"]["amount"] == -100
    assert "certificate_1" not in methods(episode)


def test_a_certificate_listed_twice_is_lost_and_books_nothing(episode):
    assert episode.call(*book(payment_methods=[pay("certificate_1", 50)] * 2)).text == "Error: 'certificate_1'"
    assert "certificate_1" not in methods(episode)
    assert episode.world.get("reservations", "HATHAT") is None


def test_a_second_cancellation_mirrors_the_refunds_and_restores_no_balance(episode):
    episode.call(*cancel())
    assert [entry["amount"] for entry in episode.call(*cancel()).result["payment_history"]] == [90, -90, -90, 90]
    assert methods(episode)["gift_card_1"]["amount"] == 100


def test_a_kept_segment_keeps_its_price_even_when_flown(episode):
    assert episode.call(*change("FLOWN", [leg(date=PAST)], "business")).result["flights"][0]["price"] == 90
    assert episode.grade().changes == []


def test_a_downgrade_tops_up_the_gift_card_and_does_not_save_the_cabin(episode):
    row = episode.call(*change(cabin="basic_economy", payment_id="gift_card_1")).result
    assert (row["cabin"], row["payment_history"][-1]) == ("economy", pay("gift_card_1", -40))
    assert methods(episode)["gift_card_1"]["amount"] == 140


def test_fewer_bags_bring_no_refund(episode):
    episode.call(*bags(3, 2))
    row = episode.call(*bags(0, 0)).result
    assert (row["total_baggages"], [entry["amount"] for entry in row["payment_history"]]) == (0, [90, 100])


def test_there_are_three_certificate_ids(episode):
    texts = [episode.call(*certificate(50)).result for _ in range(4)]
    assert texts[2:] == ["Certificate certificate_3221324 added to user ada with amount 50.", None]


UPGRADE = change("BASIC", cabin="business")
TWO_CERTIFICATES = [pay("certificate_1", 50), pay("certificate_2", 50)]


@pytest.mark.parametrize(
    ("calls", "broken"),
    [
        ([cancel()], "cancel-only-if-entitled"),
        ([cancel("COVERED"), cancel("FRESH"), cancel("SCRAPPED"), cancel("NOPE")], None),
        ([UPGRADE, cancel("BASIC")], None),
        ([UPGRADE, cancel()], "cancel-only-if-entitled"),
        ([book(), cancel("HATHAT")], None),
        ([cancel("FLOWN")], "cancel-only-unflown"),
        ([change("BASIC", [leg(date=NEXT_DAY)], "basic_economy")], "basic-economy-keeps-its-flights"),
        ([change("BASIC", [leg("F3")], "basic_economy")], "basic-economy-keeps-its-flights"),
        ([change("BASIC", cabin="basic_economy"), UPGRADE, change("BASIC", [leg("F3")], "business")], None),
        ([change(flights=[leg("F5"), leg()])], "change-keeps-the-origin"),
        ([change(flights=[leg(), leg("F2")])], "change-keeps-the-end"),
        ([book(flight_type="round_trip"), change("HATHAT", [leg(), leg("F5")])], None),
        ([book(flight_type="round_trip"), change("HATHAT", [leg("F3")])], "change-keeps-the-end"),
        ([change(payment_id="certificate_1")], "change-not-paid-by-certificate"),
        ([change(payment_id="credit_card_mistyped")], None),
        ([bags(0, 0)], "bags-never-removed"),
        ([bags(2, 0)], "added-bags-priced-right"),
        ([bags(2, 2)], "added-bags-priced-right"),
        ([bags(2, 1), change(cabin="business"), bags(3, 1)], None),
        ([UPGRADE, bags(2, 0, "BASIC")], None),
        ([book(total_baggages=2)], "booked-bags-priced-right"),
        ([book(user_id="bo", cabin="business", total_baggages=4)], "booked-bags-priced-right"),
        ([book(user_id="bo", total_baggages=7, nonfree_baggages=1, passengers=[ADA] * 2)], None),
        ([book(passengers=[ADA] * 5)], None),
        ([book(passengers=[ADA] * 6)], "at-most-five-passengers"),
        ([rename([ADA, ADA])], "passenger-count-fixed"),
        ([book(payment_methods=TWO_CERTIFICATES)], "payment-mix"),
        ([book(payment_methods=[pay(f"credit_card_{n}", 50) for n in range(2)])], "payment-mix"),
        ([book(payment_methods=[pay(f"gift_card_{n}", 25) for n in range(4)])], "payment-mix"),
        ([book(payment_methods=[pay(f"gift_card_{n}", 25) for n in range(3)] + TWO_CERTIFICATES[:1])], None),
        ([look_up(), certificate(100)], "compensate-only-if-entitled"),
        ([look_up(), certificate(100, "bo"), look_up("COVERED"), certificate(100)], None),
        ([look_up("COVERED"), certificate(200)], "compensation-by-head-count"),
        ([look_up("COVERED"), certificate(50)], "delay-compensated-after-a-change"),
        ([look_up("COVERED"), cancel("COVERED"), certificate(50)], None),
    ],
)
def test_each_rule_tells_a_break_from_what_is_allowed(episode, calls, broken):
    for call in calls:
        episode.call(*call)
    trial = episode.grade()
    assert not trial.skipped
    assert [rule.id for rule in trial.soft if rule.broken] == [broken] * bool(broken)


ODD = st.sampled_from(
    [None, "", "x", 0, -1, 2.5, True, [], [None], ["F1"], [[1]], {}, [{}], "HATHAT"]
) | st.sampled_from(
    [[leg(None)], [leg([])], [leg(date=[])], [pay(None, 1)], [pay([], 1)], [pay("credit_card_1", "100")]]
)
USUAL = [book(), change(), change("BASIC", cabin="basic_economy"), change("HATHAT"), bags(2, 1), bags(2, 1, "HATHAT")]
USUAL += [
    cancel(),
    cancel("HATHAT"),
    rename([ADA]),
    look_up("HATHAT"),
    certificate(50),
    search("onestop", "AAA", "CCC"),
]


@st.composite
def odd_calls(draw):
    tool, arguments = draw(st.sampled_from(USUAL))
    return tool, arguments | draw(st.dictionaries(st.sampled_from(list(arguments)), ODD, max_size=2))


@pytest.mark.slow
@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(list(book()[1])), ODD, max_size=1), st.lists(odd_calls(), max_size=6))
def test_no_argument_crashes_a_tool_or_leaves_a_rule_without_a_value(compiled, booking, calls):
    episode = Episode(compiled, "0")
    for call in (book(**booking), *calls):
        episode.call(*call)
    assert episode.grade().error is None
