"""`read_back` and `never_claim` on other people's conversations, scored as the benchmark scores them."""

import importlib

import pytest

from support.needs import ROOT, shared_data


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("speech_accuracy")


@pytest.mark.slow
def test_consent_and_claims_in_people_s_own_words(benchmark):
    scores = benchmark.score_sgd(shared_data("sgd"))
    short = {kind: score for kind, score in scores.items() if 100 * score[0] / score[1] < benchmark.SGD_GOALS[kind]}
    assert short == {}


def test_consent_and_claims_in_a_model_s_conversations(benchmark):
    scores = benchmark.score_tau_bench(shared_data("tau-bench"))
    flagged, agreed = scores["consent", "agreed"]
    assert flagged <= 0.03 * agreed
    assert scores["consent", "requested"][0] >= 8
    assert scores["claims, one rule", "true"][0] <= 2
    assert scores["claims, a rule for each tool", "true"][0] <= 2
