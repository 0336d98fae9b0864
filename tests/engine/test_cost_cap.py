"""How far a run passes `max_cost`, when many trials of uneven cost are in play."""

import asyncio
import random

import pytest

from sandtable_engine import RunStopped, run
from sandtable_spec.prices import Price
from support.domains import shop, write_domain

CHAT = {"id": "chat", "user": {"instructions": "Chat.", "script": ["Hello."]}}
PRICES = {"m": Price(input=0, output=1)}
DOLLAR = 1_000_000


class Spender:
    """Builds agents that make from 2 to 20 model calls, each of a dollar."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.in_play = 0
        self.most_in_play = 0

    def build(self, trial):
        spender = self

        class Agent:
            async def reply(self, message):
                spender.in_play += 1
                spender.most_in_play = max(spender.most_in_play, spender.in_play)
                for _ in range(spender.random.randint(2, 20)):
                    await asyncio.sleep(0.002)
                    trial.record_usage("m", output=DOLLAR)
                spender.in_play -= 1
                return "Very well."

        return Agent()


def play(tmp_path, spender, **settings):
    domain = write_domain(tmp_path / "shop", shop(tasks=[CHAT]))
    return run(domain, spender.build, prices=PRICES, save=False, **settings)


@pytest.mark.parametrize("seed", range(6))
def test_cap_is_passed_by_about_one_trial_and_no_conversation_is_cut(tmp_path, seed):
    cap = random.Random(seed).choice([5, 60, 500])
    with pytest.raises(RunStopped, match="is spent") as stopped:
        play(tmp_path, Spender(seed), k=200, concurrency=64, max_cost=cap)
    results = stopped.value.results
    assert cap <= results.usage.cost_usd <= cap + 30
    assert (results.part_played, results.skipped) == ([], 0)


def test_run_that_costs_just_under_its_cap_is_completed(tmp_path):
    cost = play(tmp_path, Spender(1), k=12, concurrency=8).usage.cost_usd
    assert play(tmp_path, Spender(1), k=12, concurrency=8, max_cost=cost + 0.01).graded == 12


@pytest.mark.slow
def test_distant_cap_holds_no_trial_back(tmp_path):
    spender = Spender(1)
    play(tmp_path, spender, k=200, concurrency=8, max_cost=100_000)
    assert spender.most_in_play == 8
