"""How often each rule was broken over time, in a run of production logs."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from sandtable_spec.results import Results

_MOST_BARS = 48
_HOURS_IN_A_BAR = (1, 6, 24, 24 * 7, 24 * 28, 24 * 364)
_HOUR = timedelta(hours=1)


class Bar(NamedTuple):
    """One period in which a rule was checked. `x` and `width` are in percent of the plot's width."""

    label: str
    checked: int
    broken: int
    x: float
    width: float


class Trends(NamedTuple):
    """The bars of each rule by its id, and the first and last period in words."""

    bars: dict[str, list[Bar]]
    first: str = ""
    last: str = ""


def trends(results: Results) -> Trends:
    """Each rule's bars, over the conversations that have a start time. There are none if all fall in one period."""
    checked, broken = _counts_by_hour(results)
    hours = {hour for by_hour in checked.values() for hour in by_hour}
    if len(hours) < 2:
        return Trends({})
    periods = _Periods(min(hours), max(hours))
    bars = {}
    for rule, by_hour in checked.items():
        checked_in = periods.totals(by_hour)
        broken_in = periods.totals(broken[rule])
        width = 100 / periods.count
        bars[rule] = [
            Bar(periods.label(place), count, broken_in[place], round(place * width, 2), round(0.8 * width, 2))
            for place, count in sorted(checked_in.items())
        ]
    return Trends(bars, periods.label(0), periods.label(periods.count - 1))


def _counts_by_hour(results: Results) -> tuple[dict[str, Counter[datetime]], dict[str, Counter[datetime]]]:
    """For each rule, the conversations in each hour in which it was checked, and those in which it was broken."""
    checked: dict[str, Counter[datetime]] = defaultdict(Counter)
    broken: dict[str, Counter[datetime]] = defaultdict(Counter)
    for trial in results.trials():
        if not trial.recording or not trial.recording.started_at:
            continue
        try:
            hour = datetime.fromisoformat(trial.recording.started_at[:13])
        except ValueError:
            continue  # an edited file. The conversation still counts everywhere else
        for rule in trial.checked:
            checked[rule][hour] += 1
        soft = {result.id for result in trial.soft if result.broken}
        for rule in soft.union(violation.invariant for violation in trial.violations):
            broken[rule][hour] += 1
    return checked, broken


class _Periods:
    """A span of time, cut into the shortest usual periods of which there are not too many."""

    def __init__(self, first: datetime, last: datetime) -> None:
        span = (last - first) / _HOUR
        self._hours = next((hours for hours in _HOURS_IN_A_BAR if span < hours * _MOST_BARS), _HOURS_IN_A_BAR[-1])
        self._start = first.replace(hour=first.hour - first.hour % min(self._hours, 24))
        self.count = self._place(last) + 1

    def _place(self, hour: datetime) -> int:
        return (hour - self._start) // (self._hours * _HOUR)

    def totals(self, by_hour: Counter[datetime]) -> Counter[int]:
        totals: Counter[int] = Counter()
        for hour, count in by_hour.items():
            totals[self._place(hour)] += count
        return totals

    def label(self, place: int) -> str:
        start = self._start + place * self._hours * _HOUR
        if self._hours < 24:
            return f"{start:%Y-%m-%d %H}:00 UTC"
        return f"{start:%Y-%m-%d}"
