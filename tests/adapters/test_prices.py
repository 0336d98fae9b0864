import json
import runpy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandtable_adapters.prices import builtin_prices
from sandtable_spec import InputError
from sandtable_spec.prices import Price, cost, load_prices
from sandtable_spec.results import Tokens
from support.needs import ROOT

MILLION_EACH = Tokens(input=10**6, output=10**6)


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-opus-5-5", 24),
        ("claude-sonnet-5-6", 12),
        ("eu.anthropic.claude-opus-5-5", 26.4),
        ("anthropic/claude-opus-5-5", 24),
        ("openai/gpt-6-luna", 0.6),
        ("somebody-elses", None),
    ],
)
def test_built_in_prices(model, usd):
    assert cost(MILLION_EACH, model, builtin_prices()) == pytest.approx(usd)


@pytest.mark.parametrize(("prompt", "usd"), [(100_000, 0.01), (100_001, 0.0500005), (600_000, 0.3)])
def test_built_in_prices_have_the_surcharge_for_a_long_prompt(prompt, usd):
    assert cost(Tokens.of_one_call(input=prompt), "claude-haiku-5-5", builtin_prices()) == pytest.approx(usd)


counts = st.integers(0, 300_000)
model_calls = st.builds(Tokens.of_one_call, input=counts, output=counts, cache_read=counts, cache_write=counts)


@given(st.lists(model_calls, max_size=6), st.sampled_from(["claude-haiku-5-5", "gpt-6-luna", "claude-opus-5-5"]))
def test_a_stored_sum_costs_what_its_model_calls_did(calls, model):
    total = Tokens.total([Tokens.total(calls[:3]), Tokens.total(calls[3:])])
    stored = Tokens.model_validate_json(total.model_dump_json())
    each = [cost(call, model, builtin_prices()) for call in calls]
    assert cost(stored, model, builtin_prices()) == pytest.approx(sum(each))


def test_unreported_usage_has_an_unknown_cost_unless_the_model_is_free():
    used = Tokens.total([MILLION_EACH, Tokens(calls=1, unreported=1)])
    assert [cost(used, "m", {"m": Price(input=0, output=rate)}) for rate in (1, 0)] == [None, 0]


def test_cached_tokens_with_no_price_of_their_own_cost_as_input():
    assert cost(Tokens(cache_read=10**6, cache_write=10**6), "m", {"m": Price(input=2, output=9)}) == 4


@pytest.mark.parametrize(
    "text",
    [
        '{"m": {"input": 1, "output": 2.5, "cacheRead": 0}}',
        '\ufeff{"source": "us",\r\n"prices": {"m": {"input": 1, "output": 2.5, "cacheRead": 0}}}',
        "m: {input: 1, output: 2.5, cacheRead: 0}",
    ],
)
def test_a_file_may_be_bare_or_described(tmp_path, text):
    file = tmp_path / ("p.json" if text.endswith("}}") else "p.yaml")
    file.write_text(text)
    assert load_prices(file) == {"m": Price(input=1, output=2.5, cache_read=0)}


@pytest.mark.parametrize(
    ("price", "named"),
    [
        ({"input": -1, "output": 1}, "input"),
        ({"input": True, "output": 1}, "input"),
        ({"input": 1}, "output"),
        ({"input": 1, "output": 1, "cachRead": 1}, "cacheRead"),
        ({"input": 1, "output": 1, "longPrompt": {"above": 5, "input": 2, "output": 2}}, "above"),
        ({"input": 1, "output": 1, "longPromt": {"above": 200_000, "input": 2, "output": 2}}, "longPrompt"),
    ],
)
def test_a_wrong_price_is_named_with_its_line(tmp_path, price, named):
    (tmp_path / "p.json").write_text(f'{{\n"m": {json.dumps(price)}\n}}')
    with pytest.raises(InputError, match=rf"(?s)p\.json:2: .*{named}"):
        load_prices(tmp_path / "p.json")


def test_the_script_rebuilds_every_shipped_file_with_a_date_and_a_source(tmp_path):
    runpy.run_path(str(ROOT / "scripts" / "rebuild_prices.py"))["main"](tmp_path)
    for shipped in (ROOT / "prices").glob("*.json"):
        notes = json.loads(shipped.read_text())
        assert notes["date"] and "LiteLLM" in notes["source"]
        for file in (shipped, tmp_path / shipped.name):
            prices = load_prices(file).values()
            assert len(prices) > 50 and all(price.input and price.output for price in prices)
