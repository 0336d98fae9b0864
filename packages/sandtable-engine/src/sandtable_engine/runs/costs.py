"""Putting a price on usage."""

from sandtable_spec.prices import Prices, cost
from sandtable_spec.results import Results, Side, Tokens, Trial, Trials, Usage, total_cost

SIDES: tuple[Side, ...] = ("agent", "user")
Costs = dict[Side, dict[str, float | None]]


def _total(costs: Costs) -> float | None:
    return total_cost(usd for by_model in costs.values() for usd in by_model.values())


def priced(usage: Usage, prices: Prices) -> Usage:
    """The usage with its costs at these prices."""
    costs: Costs = {}
    for side in SIDES:
        if used := getattr(usage, side):
            costs[side] = {model: cost(tokens, model, prices) for model, tokens in used.items()}
    return usage.replace(costs=costs, cost_usd=_total(costs))


def priced_trial(trial: Trial, prices: Prices) -> Trial:
    """The trial with its costs, and those of its earlier attempts, at these prices."""
    restarts = [restart.replace(usage=priced(restart.usage, prices)) for restart in trial.restarts]
    return trial.replace(usage=priced(trial.usage, prices), restarts=restarts)


def repriced(results: Results, prices: Prices) -> Results:
    """The results with each trial at these prices. `score` then brings the totals up to date."""
    tasks = []
    for task in results.tasks:
        trials = Trials(priced_trial(trial, prices) for trial in task.trials)
        tasks.append(task.replace(trials=trials))
    part_played = [priced_trial(trial, prices) for trial in results.part_played]
    rechecks = [priced_trial(trial, prices) for trial in results.rechecks]
    return results.replace(tasks=tasks, part_played=part_played, rechecks=rechecks)


class UsageTotal:
    """A running sum of usage that is already priced."""

    def __init__(self) -> None:
        self._tokens: dict[Side, dict[str, Tokens]] = {side: {} for side in SIDES}
        self._costs: Costs = {}

    def add(self, usage: Usage) -> None:
        for side in SIDES:
            for model, tokens in getattr(usage, side).items():
                earlier = self._tokens[side].get(model) or Tokens()
                self._tokens[side][model] = Tokens.total([earlier, tokens])
                costs = self._costs.setdefault(side, {})
                usd = usage.costs.get(side, {}).get(model)
                costs[model] = total_cost([costs.get(model, 0), usd])

    @property
    def cost_usd(self) -> float | None:
        return _total(self._costs)

    def usage(self) -> Usage:
        return Usage(agent=self._tokens["agent"], user=self._tokens["user"], costs=self._costs, cost_usd=self.cost_usd)
