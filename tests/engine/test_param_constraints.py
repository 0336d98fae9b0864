import subprocess
import sys

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_spec import InputError, load_domain
from sandtable_spec.domain import parse_domain
from support.domains import episode_of, shop, write_domain

RUNAWAY = {"type": "string", "pattern": "^(a|a)+$"}
RUNAWAY_TEXT = "a" * 60 + "!"


def shop_with(param, **more):
    return shop(more_tools=[{"name": "echo", "params": {"x": param}, "ops": [{"respond": "$x"}]}], **more)


def send(param, value):
    return episode_of(shop_with(param)).call("echo", {"x": value})


@pytest.mark.parametrize(
    ("param", "good", "bad", "expected"),
    [
        ({"type": "number", "minimum": 0}, 0, -0.5, "at least 0, not -0.5"),
        ({"type": "integer", "maximum": 2000}, "2,000", "2,100", "at most 2000, not 2100"),
        ({"type": "string", "minLength": 2}, 12, "é", "at least 2 characters long"),
        ({"type": "string", "maxLength": 1}, "🙂", "ab", 'at most 1 character long, not "ab"'),
        ({"type": "array", "minItems": 1}, "[1]", [], "an array of at least 1 item, not []"),
        ({"type": "array", "maxItems": 0}, [], [1], "an array of at most 0 items"),
        ({"type": "string", "pattern": r"^\d{4}$"}, 1234, "1234\n", r"text that matches the pattern ^\d{4}$"),
        ({"type": "string", "pattern": "b"}, "abc", "ac", "text that matches the pattern b"),
        ({"type": "number", "minimum": 1, "nullable": True}, None, 0, "at least 1"),
    ],
)
def test_a_constraint_is_checked_after_coercion(param, good, bad, expected):
    assert send(param, good).ok
    refused = send(param, bad)
    assert refused.status == 400
    assert f'argument "x" must be {expected}' in refused.error


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", ["2028-02-29"], ["2027-02-29", "20270308", "2027-3-8", "2027-03-08T09:00", "2027-03-08\n"]),
        ("date-time", ["2027-03-08T09:00", "2027-03-08t09:00:01.5z"], ["2027-03-08", "2027-03-08T25:00:00Z"]),
        ("time", ["09:00", "23:59:59+05:30"], ["9am", "09:60", "0900", "09:00+24:00"]),
        ("email", ["ida.o'lowe+a@mail.example.com"], ["ida", "ida@example", "a b@example.com", "a..b@example.com"]),
        ("uri", ["https://example.com/a?b#c", "urn:kettle:1"], ["example.com", "/page", "https://a b"]),
        ("uuid", ["123E4567-e89b-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000"]),
    ],
)
def test_formats_are_checked(name, good, bad):
    assert [text for text in good + bad if send({"type": "string", "format": name}, text).ok] == good


@pytest.mark.parametrize("param", [{"type": "string", "format": "datetime"}, {"type": "integer", "format": "int64"}])
def test_an_unknown_format_is_shown_and_warned_of_but_not_checked(param):
    domain = parse_domain(shop_with(param))
    assert "is not checked" in domain.warnings[0].message
    assert domain.tools[-1].input_schema()["properties"]["x"] == param
    assert send(param, 7).ok


def test_nested_constraints_are_shown_and_name_their_place():
    line = {"type": "object", "properties": {"count": {"type": "integer", "minimum": 1}}}
    param = {"type": "array", "maxItems": 3, "items": line}
    shown = parse_domain(shop_with(param)).tools[-1].input_schema()["properties"]["x"]
    assert shown["maxItems"] == 3
    assert shown["items"]["properties"] == line["properties"]
    assert '"x.1.count" must be at least 1, not 0' in send(param, [{"count": 1}, {"count": "0"}]).error


@given(st.lists(st.integers(-3, 8), max_size=4))
def test_a_call_is_accepted_exactly_when_it_fits_the_schema_shown(numbers):
    items = {"type": "integer", "minimum": 0, "maximum": 5}
    episode = episode_of(shop_with({"type": "array", "minItems": 1, "maxItems": 3, "items": items}))
    shown = jsonschema.Draft202012Validator(episode.compiled.tool_specs[-1]["input_schema"])
    assert episode.call("echo", {"x": numbers}).ok == shown.is_valid({"x": numbers})


def test_not_called_sees_a_value_that_a_constraint_refused():
    task = {"expect": {"not_called": [{"tool": "echo", "args": {"x": {"$gt": 100}}}]}}
    episode = episode_of(shop_with({"type": "number", "maximum": 500}, task=task))
    assert not episode.call("echo", {"x": 900}).ok
    assert episode.grade().outcome == "failed"


@pytest.mark.slow
def test_a_pattern_that_runs_out_of_time_skips_the_trial():
    episode = episode_of(shop_with(RUNAWAY, task={}))
    assert not episode.call("echo", {"x": RUNAWAY_TEXT}).ok
    trial = episode.grade()
    assert trial.skipped
    assert 'The argument "x" could not be checked' in trial.error


def test_text_that_is_too_long_is_not_searched():
    assert "at most 10 characters" in send(RUNAWAY | {"maxLength": 10}, RUNAWAY_TEXT).error


@pytest.mark.parametrize(
    ("param", "expected"),
    [
        ({"type": "string", "minimum": 1}, 'number or integer, but the type is string.\n  Did you mean "minLength"?'),
        ({"type": "array", "pattern": "a"}, 'Move it under "items"'),
        ({"type": "integer", "format": "date"}, "is only for the type string"),
        ({"type": "number", "minimum": 5, "maximum": 0}, "minimum is 5, but maximum is 0"),
        ({"type": "array", "items": {"type": "string", "minLength": 3, "maxLength": 2}}, "no value is allowed"),
        ({"type": "string", "pattern": "(", "default": "a"}, "is not a usable pattern"),
        ({"type": "string", "minLength": -1}, "minLength cannot be -1"),
        ({"type": "string", "min_length": 1}, 'Did you mean "minLength"?'),
        ({"type": "number", "minimum": "few", "default": 1}, "minimum must be a number"),
        ({"type": "number", "minimum": 1, "default": 0}, "default must be at least 1, but it is 0"),
        ({"type": "string", "format": "date", "default": "$now"}, "default must be a date"),
        ({"type": "array", "items": {"type": "integer", "maximum": 1}, "default": [1, 2]}, "default[1] must be at"),
        (RUNAWAY | {"default": RUNAWAY_TEXT}, "default cannot be checked"),
    ],
)
def test_a_constraint_that_makes_no_sense_is_refused_with_its_line(tmp_path, param, expected):
    with pytest.raises(InputError) as refusal:
        load_domain(write_domain(tmp_path, shop_with(param)))
    (problem,) = refusal.value.problems
    assert expected in str(problem)
    assert problem.line


def test_a_default_from_the_clock_meets_its_format():
    param = {"type": "string", "format": "date", "pattern": "^2027", "default": "$today"}
    assert send(param, None).result == "2027-03-08"


def test_an_enum_value_that_breaks_a_constraint_is_warned_of():
    (warning,) = parse_domain(shop_with({"type": "integer", "enum": [1, 9], "maximum": 5})).warnings
    assert "enum[1] must be at most 5" in warning.message


@pytest.mark.slow
def test_jsonschema_is_not_imported_for_a_domain_without_constraints(tmp_path):
    code = """
import sys
from sandtable_engine.trial import CompiledDomain, Episode
from sandtable_spec import load_domain
assert Episode(CompiledDomain(load_domain(sys.argv[1])), "refund").call("echo", {}).result == 1
assert "jsonschema" not in sys.modules
"""
    folder = write_domain(tmp_path, shop_with({"type": "integer", "default": 1}))
    subprocess.run([sys.executable, "-c", code, folder], check=True)
