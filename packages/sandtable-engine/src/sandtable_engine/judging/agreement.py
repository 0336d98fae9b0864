"""The arithmetic of calibration."""

import math
from collections import Counter

from sandtable_engine.runs.statistics import Z_95, wilson
from sandtable_spec.judging import Agreement, Corrected, Rate
from sandtable_spec.results import Interval

FEWEST_OF_EACH_LABEL = 10

Pairs = Counter[tuple[str | None, str | None]]
"""How often each (label, verdict) came up. Either may be None."""


def agreement(criterion: str | None, pairs: Pairs) -> Agreement:
    def count(verdict: str | None, labels: tuple[str | None, ...] = ("pass", "fail")) -> int:
        return sum(pairs[label, verdict] for label in labels)

    true_passes, true_fails = pairs["pass", "pass"], pairs["fail", "fail"]
    tpr = _rate(true_passes, true_passes + pairs["pass", "fail"])
    tnr = _rate(true_fails, true_fails + pairs["fail", "pass"])
    passed, failed = (count(verdict, ("pass", "fail", None)) for verdict in ("pass", "fail"))
    observed = _rate(passed, passed + failed)
    n, agreed = tpr.n + tnr.n, true_passes + true_fails
    by_chance = tpr.n * count("pass") + tnr.n * count("fail")  # over n²
    return Agreement(
        criterion=criterion,
        tpr=tpr,
        tnr=tnr,
        agreement=_rate(agreed, n),
        kappa=(agreed * n - by_chance) / (n * n - by_chance) if by_chance < n * n else None,
        observed=observed,
        corrected=_corrected(observed, tpr, tnr),
        not_applicable=count("not_applicable"),
        no_verdict=count(None),
        no_label=sum(number for (label, _), number in pairs.items() if label is None),
    )


def _rate(hits: int, n: int) -> Rate:
    return Rate(rate=hits / n if n else None, n=n, interval=wilson(hits, n))


def _corrected(observed: Rate, tpr: Rate, tnr: Rate) -> Corrected:
    """Rogan and Gladen's estimate, with Lang and Reiczigel's interval, which counts the doubt in all three rates."""
    if observed.rate is None or tpr.rate is None or tnr.rate is None or min(tpr.n, tnr.n) < FEWEST_OF_EACH_LABEL:
        needed = f"{FEWEST_OF_EACH_LABEL} labels of each kind"
        return Corrected(withheld=f"it needs {needed}, and has {tpr.n} pass and {tnr.n} fail")
    (seen, seen_variance) = _smoothed(observed.rate, observed.n, Z_95**2)
    (hit, hit_variance), (catch, catch_variance) = _smoothed(tpr.rate, tpr.n, 2), _smoothed(tnr.rate, tnr.n, 2)
    skill = hit + catch - 1
    # The formula divides by the skill, so near zero it would only magnify noise.
    if skill <= Z_95 * math.sqrt(hit_variance + catch_variance):
        return Corrected(withheld="these labels do not show that the judge beats chance")
    rate = _clipped((observed.rate + tnr.rate - 1) / (tpr.rate + tnr.rate - 1))
    true = (seen + catch - 1) / skill
    centre = true + 2 * Z_95**2 * (true * hit_variance - (1 - true) * catch_variance)
    half = Z_95 * math.sqrt(seen_variance + true**2 * hit_variance + (1 - true) ** 2 * catch_variance) / skill
    interval = Interval(low=min(_clipped(centre - half), rate), high=max(_clipped(centre + half), rate))
    return Corrected(rate=rate, interval=interval)


def _smoothed(rate: float, n: int, added: float) -> tuple[float, float]:
    """The rate with some outcomes added, half of each kind, and its variance. That keeps 10 of 10 from seeming sure."""
    smoothed = (rate * n + added / 2) / (n + added)
    return smoothed, smoothed * (1 - smoothed) / (n + added)


def _clipped(rate: float) -> float:
    return min(max(rate, 0.0), 1.0)
