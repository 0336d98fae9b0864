import re
from datetime import datetime, timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sandtable_spec.domain import Param
from sandtable_spec.language import (
    MISSING,
    EvaluationError,
    NotationError,
    as_number,
    as_text,
    compile_clause,
    compile_expression,
    compile_pattern,
    compile_template,
    equal,
    mentions_clock,
    parse_clock,
    read_field,
    resolve_text,
    resolve_values,
)

CLOCK = datetime(2027, 3, 8, 9, 0)
PARAMS = {
    "rate": Param(type="number"),
    "q": Param(type="string"),
    "x-ref": Param(type="string"),
    "items": Param(type="array"),
    "extra": Param(type="object"),
}
SCALARS = st.none() | st.booleans() | st.integers(-9, 9) | st.floats(-9, 9) | st.text("01.ab", max_size=3)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=6
)


def glued(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (40, 40.0, True),
        (40, 40.01, False),
        (True, 1, False),
        ([False], [0], False),
        (True, "true", False),
        (100101, "100101", True),
        (123, "00123", False),
        (40, "40.0", False),
        ({"a": 1, "b": [2.0]}, {"b": ["2"], "a": 1}, True),
        ([1, 2], [2, 1], False),
        ({}, [], False),
        (None, MISSING, False),
    ],
)
def test_equality(left, right, same):
    assert equal(left, right) is equal(right, left) is same


def test_values_as_text_and_as_numbers():
    assert [as_text(each) for each in (40.0, 1e-7, True, {"a": [1.0]})] == ["40", "0.0000001", "true", '{"a":[1]}']
    assert [as_number(each) for each in (" 2.50 ", "1e3", "007")] == [2.5, 1000, 7]
    assert {as_number(each) for each in (True, "NaN", "1e999", "1_0", "", "9" * 5000, None)} == {None}


def test_a_field_of_that_very_name_wins_over_a_nested_one():
    assert read_field({"a.b": 1, "a": {"b": 2}}, "a.b") == 1
    assert read_field({"a": [{"b": 2}]}, "a.0.b") == 2
    assert read_field({"a": [1]}, "a.1") is MISSING


def test_clock_values():
    data = {"a": ["$today+2d", "$now-90m", "$now+3h", "$today's", "on $today"]}
    assert resolve_values(data, CLOCK) == {"a": ["2027-03-10", "2027-03-08T07:30", "2027-03-08T12:00", *data["a"][3:]]}
    assert resolve_values(data, None) == data
    assert resolve_text("by ${today-8d}, ${name}", CLOCK) == "by 2027-02-28, ${name}"
    assert (mentions_clock(data), mentions_clock(data["a"][3:])) == (True, False)
    assert abs(parse_clock("now") - datetime.now()) < timedelta(minutes=2)


@pytest.mark.parametrize("text", ["$today+2h", "$now+2w", "$now+", "$today + 2d", "$now+1.5h", "$today+999999999d"])
def test_a_bad_offset_is_an_error(text):
    with pytest.raises(NotationError, match="offset"):
        compile_template(text, {})


@given(st.integers(-(10**8), 10**8))
def test_offsets_are_wall_clock_arithmetic(minutes):
    assert parse_clock(resolve_values(f"$now{minutes:+}m", CLOCK)) - CLOCK == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("$rate", 40),
        ("${rate}", "40"),
        ("$${rate}.00 by ${today+1d}", "$40.00 by 2027-03-09"),
        ("$items.0.sku", "$today"),
        ("$x-ref", "R"),
        ("$items.5.sku", MISSING),
        ("$q", MISSING),
        ("${q}", MISSING),
        ("Note: ${q}", "Note: "),
        ({"a": "$q", "b": ["$q", "$rate", None]}, {"b": [40, None]}),
        *[(plain, plain) for plain in ("$5", "$/hr", "$rate.00", "$", "${5}", "$rate each", "costs $rate")],
    ],
)
def test_references(template, filled):
    args = {"rate": 40, "x-ref": "R", "items": [{"sku": "$today"}]}
    assert compile_template(template, PARAMS)(args, CLOCK) == filled


def test_a_param_named_today_wins():
    assert compile_template(["$today", "${today}"], {"today": PARAMS["q"]})({"today": "x"}, CLOCK) == ["x", "x"]


def test_a_template_gives_a_fresh_value_each_time():
    fill = compile_template({"tags": []}, PARAMS)
    fill({}, None)["tags"].append(1)
    assert fill({}, None) == {"tags": []}


class Refused(Exception):
    """The manual says that this text is an error."""


def expected_moment(base, offset):
    minutes_in = {"d": 24 * 60}
    if base == "now":
        minutes_in |= {"h": 60, "m": 1}
    shift = timedelta()
    if offset:
        count = offset[:-1]
        unit = offset[-1]
        if not re.fullmatch(r"[+-][0-9]+", count) or unit not in minutes_in:
            raise Refused
        shift = timedelta(minutes=int(count) * minutes_in[unit])
    return (CLOCK + shift).strftime("%Y-%m-%d" if base == "today" else "%Y-%m-%dT%H:%M")


def expected_value(name):
    """What a name after `$` stands for when `rate` is 1 and `items` is [2], or None if it is plain text."""
    known = {"rate": 1, "items": [2], "items.0": 2}
    if name in known:
        return known[name]
    if moment := re.fullmatch(r"(today|now)(\s*[+-].*|)", name, re.DOTALL):
        return expected_moment(*moment.groups())
    if name.startswith("rate.") or not re.fullmatch(r"[a-z]\w*(\.[\w-]+)*", name):
        return None
    if position := re.fullmatch(r"items\.([0-9]+)(\..*)?", name):
        return 2 if int(position[1]) == 0 and not position[2] else MISSING
    raise Refused


def expected_filling(text):
    """The manual's "References" and "The clock", written again for these two arguments alone."""
    if text.startswith("$") and (whole := expected_value(text[1:])) is not None:
        return whole

    def fill(placeholder):
        if placeholder[1] == "$":
            return "$"
        value = expected_value(placeholder[1])
        if value is None:
            return placeholder[0]
        return "" if value is MISSING else str(value)

    filled = re.sub(r"\$\{([^{}]*)\}", fill, text)
    if not filled and text.count("${") == 1:
        return MISSING
    return filled


NAME_PIECES = (".", "rate", "items", "0", "today", "now", "+", "-", "2", "d", " ", "é", "\n")
# Pieces at random seldom spell a reference, so most names start as one does.
REFERENCE_NAMES = st.builds(
    str.__add__,
    st.sampled_from(["rate", "items", "today", "now", "typo", ""]),
    st.sampled_from(["", ".0", ".1", ".0.a", ".a", "+2d", "-90m", "+3h", " + 2d"]) | glued(*NAME_PIECES),
)
TEXT_PIECES = REFERENCE_NAMES.map(lambda name: "${" + name + "}") | glued("$", "${", "}", *NAME_PIECES)


@pytest.mark.slow
@settings(max_examples=500)
@example("${items.1}")
@given(REFERENCE_NAMES.map(lambda name: "$" + name) | st.lists(TEXT_PIECES, max_size=3).map("".join))
def test_any_text_is_filled_or_refused_as_the_manual_says(text):
    try:
        expected = expected_filling(text)
    except Refused:
        with pytest.raises(NotationError) as refusal:
            compile_template(text, PARAMS)
        assert "$" in refusal.value.message and refusal.value.fix
    else:
        assert compile_template(text, PARAMS)({"rate": 1, "items": [2]}, CLOCK) == expected


@pytest.mark.parametrize(
    ("condition", "passing", "failing"),
    [
        (7, ["7", 7.0], ["07", MISSING]),
        (None, [None, MISSING], [0, ""]),
        ({"a": 1}, [{"a": 1}], [{"a": 1, "b": 2}]),
        ({"$eq": True}, [True], [1]),
        ({"$ne": "a"}, ["b", MISSING], ["a"]),
        ({"$in": [1, "b"]}, ["1", "b"], [True, MISSING]),
        ({"$nin": [1]}, [2, MISSING], [1.0]),
        ({"$gt": 9}, [10, "10"], [9, None, MISSING, True]),
        ({"$gt": "9"}, [10, "10", "$1,000"], ["8.5", "lots"]),
        ({"$gte": "$today"}, ["2027-03-08", "2027-03-08T00:00"], ["2027-03-07"]),
        ({"$lt": 5}, [4.5], [5, None, MISSING]),
        ({"$gte": 1, "$lte": 5}, [1, 5], [0, 6]),
        ({"$exists": True}, [0, "", False], [None, MISSING]),
        ({"$exists": False}, [None, MISSING], [0]),
        ({"$contains": "ELL"}, ["Hello", ["ELL"]], ["help", ["Hello"], MISSING]),
        ({"$contains": {"n": {"$gt": 1}}}, [[{"n": 0}, {"n": 2, "m": 0}]], [[{"n": 1}, 2], "n"]),
        ({"$contains": {"$gt": 1}}, [[0, 2]], [[1]]),
        ({"$regex": r"^B\d+$"}, ["B12"], ["b12", "B12\n", MISSING]),
    ],
)
def test_each_operator_passes_and_fails(condition, passing, failing):
    matcher = compile_clause({"f": condition}).bind({}, CLOCK)
    for value in passing + failing:
        row = {} if value is MISSING else {"f": value}
        expected = any(value is each for each in passing)
        assert matcher.matches(row) is expected, value
        assert [(field, actual) for field, _, actual in matcher.failures(row)] == ([] if expected else [("f", value)])


def test_connectives():
    matcher = compile_clause({"$or": [{"a": 1}, {"$and": [{"b": 1}, {"c": 1}]}], "$not": {"d": 1}}).bind()
    rows = [{"a": 1}, {"b": 1, "c": 1}, {"b": 1}, {"a": 1, "d": 1}]
    assert [matcher.matches(row) for row in rows] == [True, True, False, False]
    assert matcher.failures(rows[3]) == [("$not", {"d": 1}, {"d": 1})]
    assert matcher.equalities == []


@pytest.mark.parametrize(
    "clause",
    [
        {"f": "$q"},
        {"f": {"$regex": "$q"}},
        {"f": {"$in": ["$q"]}},
        {"f": {"$contains": {"g": "$q"}}},
        {"$not": {"f": "$q"}},
    ],
)
def test_a_condition_whose_argument_was_left_out_is_dropped(clause):
    assert compile_clause(clause, PARAMS).bind({}, None).matches({})


def test_a_dropped_branch_does_not_make_an_or_match_everything():
    matcher = compile_clause({"$or": [{"a": "$q"}, {"b": "$rate"}]}, PARAMS).bind({"rate": 1}, None)
    assert (matcher.matches({"b": 1}), matcher.matches({"b": 2})) == (True, False)


def test_an_argument_is_only_ever_data():
    args = {"extra": {"$ne": 1}, "q": "$today"}
    matcher = compile_clause({"a": "$extra", "b": "$q"}, PARAMS).bind(args, CLOCK)
    assert not matcher.matches({"a": 2, "b": "$today"})
    assert matcher.matches({"a": {"$ne": 1}, "b": "$today"})
    assert matcher.equalities == [("a", {"$ne": 1}), ("b", "$today")]
    inside = compile_clause({"a": {"$contains": "$extra"}}, PARAMS).bind({"extra": {"n": {"$ne": 1}}}, None)
    assert not inside.matches({"a": [{"n": 2}]})


def test_a_malformed_pattern_from_an_argument_just_does_not_match():
    assert not compile_clause({"f": {"$regex": "$q"}}, PARAMS).bind({"q": "("}, None).matches({"f": "("})


KEYS = st.sampled_from(["a", "a.b", "$or", "$and", "$not", "$eq", "$in", "$gt", "$exists", "$contains", "$regex"])
NOTATION = st.recursive(
    SCALARS | st.just("$q"), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5
)


@pytest.mark.slow
@given(st.dictionaries(KEYS, NOTATION, max_size=2), VALUES, VALUES)
def test_any_clause_is_refused_or_explains_itself(clause, argument, value):
    try:
        compiled = compile_clause(clause, PARAMS)
    except NotationError as error:
        assert error.fix
        return
    matcher, row = compiled.bind({"q": argument}, CLOCK), {"a": value}
    assert matcher.matches(row) == (not matcher.failures(row))
    assert not matcher.matches(row) or all(equal(read_field(row, name), each) for name, each in matcher.equalities)


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"\d+", "12 ٣", ["12"]),
        (r"[^\W\d]+", "ab1é", ["ab"]),
        (r"\bBK\b", "éBK BKs", ["BK"]),
        (r"a.c", "a\rc abc", ["abc"]),
        (r"a[^]c|x[]", "a\nc x", ["a\nc"]),
        (r"(?<q>['x])\w\k<q>", "'a' 'bx", ["'a'"]),
        (r"(a)?b\1", "b", ["b"]),
        (r"(?<=\$)\d{2,}?", "$123", ["12"]),
        (r"\u{1F6B2}\cJ\x41", "🚲\nA", ["🚲\nA"]),
        (r"[\w-.]+", "a-b.c!", ["a-b.c"]),
        (r"a{e<=1}|b{,2}", "a{e<=1} bb", ["a{e<=1}"]),
        (r"(?i:bk)-\p{Lu}", "Bk-É", ["Bk-É"]),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(pattern, text, found):
    assert compile_pattern(pattern).find_all(text) == found


@given(
    glued("a", "b", ".", "*", "+", "?", "(", ")", "|", "[ab]", "[^a]", "{2}", "^", r"\w"), st.text("ab-", max_size=6)
)
def test_patterns_agree_with_python_where_the_two_dialects_do(pattern, text):
    try:
        compiled = compile_pattern(pattern)
    except NotationError:
        return
    assert compiled.search(text) == bool(re.search(pattern.replace("^", "(?:^)").replace("[(?:^)", "[^"), text))


@given(glued(*"\\[](){}?<>-^$kupxc019,=!*a", "(?", "\\k<a>", "\\u{", "\\p{"))
def test_any_pattern_compiles_or_is_a_clear_error(pattern):
    try:
        assert all(each in "a-1{" for each in compile_pattern(pattern).find_all("a-1{"))
    except NotationError as error:
        assert "not a usable pattern" in error.message


NAMES = {
    "args": {"items": [{"n": 2}, {"n": 3}], "id": 7, "flag": True},
    "calls": [{"tool": "look", "ok": True}],
    "row": lambda table, key: {"paid": 40.5, "code": "7", "tags": ["7"]} if key == 7 else None,
}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("args.items | sum(attribute='n') * 1.5", 7.5),
        ("3 / 2 + 2 ** 3 % 5", 4.5),
        ("row('t', args.id).code == args.id and args.id in row('t', 7).tags", True),
        ("args.flag == 1", False),
        ("args.values is defined or args.note is defined", False),
        ("args.note | default('x') ~ args.get('other', 'y')", "xy"),
        ("calls | selectattr('tool', 'eq', 'pay')", []),
        ("args.items | map(attribute='n') | join('-')", "2-3"),
        ("calls[0].tool.startswith('lo') and 'id' in args.keys() and 'x' not in args", True),
        ("row('t', 8) is none and 1 < args.id <= 7", True),
    ],
)
def test_expressions(text, value):
    assert compile_expression(text)(NAMES) == value


@pytest.mark.parametrize(
    "text",
    [
        *("args.note", "args.note != 1", "not args.note", "args.note not in [1]", "row('t', 8).paid > 1", "1 / 0"),
        *("args.id < 'x'", "row('t', args.note)", "row['__globals__'].x", "args.items | map('center', 9)", "'x' * 2"),
        *("calls | selectattr('typo', 'eq', 1)", "[args.note] == [1]", "args.note if args.flag"),
    ],
)
def test_an_expression_with_no_value_is_an_error_and_not_an_answer(text):
    with pytest.raises(EvaluationError):
        compile_expression(text)(NAMES)


@pytest.mark.parametrize(
    "text", ["args.items.append(1)", "row.__globals__", "1 }} x", "", "(" * 1500 + "1" + ")" * 1500]
)
def test_an_expression_that_could_never_work_does_not_compile(text):
    with pytest.raises(NotationError):
        compile_expression(text)
