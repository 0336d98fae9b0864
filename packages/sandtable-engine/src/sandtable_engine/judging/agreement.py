"""The arithmetic of calibration."""

import math
from collections import Counter

from sandtable_spec.judging import Agreement, Corrected, Rate
from sandtable_spec.results import Z_95, Interval, wilson

FEWEST_OF_EACH_LABEL = 10

Pairs = Counter[tuple[str | None, str | None]]
"""How often each (label, verdict) came up. Either may be None."""


def agreement(criterion: str | None, pairs: Pairs) -> Agreement:
    """How well a judge's verdicts agree with the labels, on one criterion or, given None, on all."""

    def labelled(verdict: str | None) -> int:
        return pairs["pass", verdict] + pairs["fail", verdict]

    true_passes = pairs["pass", "pass"]
    true_fails = pairs["fail", "fail"]
    tpr = _rate(true_passes, true_passes + pairs["pass", "fail"])
    tnr = _rate(true_fails, true_fails + pairs["fail", "pass"])
    passed = labelled("pass") + pairs[None, "pass"]
    failed = labelled("fail") + pairs[None, "fail"]
    observed = _rate(passed, passed + failed)
    n = tpr.n + tnr.n
    agreed = true_passes + true_fails
    by_chance = tpr.n * labelled("pass") + tnr.n * labelled("fail")  # over n²
    kappa = None
    if by_chance < n * n:
        kappa = (agreed * n - by_chance) / (n * n - by_chance)
    return Agreement(
        criterion=criterion,
        tpr=tpr,
        tnr=tnr,
        agreement=_rate(agreed, n),
        kappa=kappa,
        observed=observed,
        corrected=_corrected(observed, tpr, tnr),
        not_applicable=labelled("not_applicable"),
        no_verdict=labelled(None),
        no_label=sum(number for (label, _), number in pairs.items() if label is None),
    )


def _rate(hits: int, n: int) -> Rate:
    return Rate(rate=hits / n if n else None, n=n, interval=wilson(hits, n))


def _corrected(observed: Rate, tpr: Rate, tnr: Rate) -> Corrected:
    """Rogan and Gladen's estimate, with Lang and Reiczigel's interval, which counts the doubt in all three rates."""
    if observed.rate is None or tpr.rate is None or tnr.rate is None or min(tpr.n, tnr.n) < FEWEST_OF_EACH_LABEL:
        needed = f"{FEWEST_OF_EACH_LABEL} labels of each kind"
        return Corrected(withheld=f"it needs {needed}, and has {tpr.n} pass and {tnr.n} fail")
    seen, seen_variance = _smoothed(observed.rate, observed.n, Z_95**2)
    sensitivity, sensitivity_variance = _smoothed(tpr.rate, tpr.n, 2)
    specificity, specificity_variance = _smoothed(tnr.rate, tnr.n, 2)
    skill = sensitivity + specificity - 1
    # The formula divides by the skill, so near zero it would only magnify noise.
    if skill <= Z_95 * math.sqrt(sensitivity_variance + specificity_variance):
        return Corrected(withheld="these labels do not show that the judge beats chance")
    rate = _clipped((observed.rate + tnr.rate - 1) / (tpr.rate + tnr.rate - 1))
    true = (seen + specificity - 1) / skill
    centre = true + 2 * Z_95**2 * (true * sensitivity_variance - (1 - true) * specificity_variance)
    variance = seen_variance + true**2 * sensitivity_variance + (1 - true) ** 2 * specificity_variance
    half = Z_95 * math.sqrt(variance) / skill
    interval = Interval(low=min(_clipped(centre - half), rate), high=max(_clipped(centre + half), rate))
    return Corrected(rate=rate, interval=interval)


def _smoothed(rate: float, n: int, added: float) -> tuple[float, float]:
    """The rate with some outcomes added, half of each kind, and its variance. That keeps 10 of 10 from seeming sure."""
    smoothed = (rate * n + added / 2) / (n + added)
    return smoothed, smoothed * (1 - smoothed) / (n + added)


def _clipped(rate: float) -> float:
    return min(max(rate, 0.0), 1.0)
