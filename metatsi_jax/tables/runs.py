"""One sensor's runs of a repeated value and of wild values, judged by its own habits alone."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

_SURPRISE = 20  # in nats: a run that is less likely than this did not come about by chance
_LIKE_RUN = 4  # a run is like another that is up to this many times as long
_HABIT_RUNS = 3  # so many like runs make a habit, or
_HABIT_HOURS = 60 * 24  # one in so many hours, if that is more
_STUCK_HOURS = 72
_STUCK_READINGS = 12
_WILD_RANGES = 6
_FEWEST_FOR_A_RANGE = 10
_ABRUPT = 3  # a wild value is this many times as far out as the reading next to it


class Readings(NamedTuple):
    """A sensor's readings, without its gaps."""

    steps: Int[np.ndarray, " k"]
    values: Float[np.ndarray, " k"]

    @classmethod
    def of(cls, series: Float[np.ndarray, " t"]) -> "Readings":
        steps = np.flatnonzero(~np.isnan(series))
        return cls(steps, series[steps])


class Runs(NamedTuple):
    """Runs as places in a sensor's `Readings`, both inclusive."""

    first: Int[np.ndarray, " runs"]
    last: Int[np.ndarray, " runs"]

    @classmethod
    def of(cls, flags: Bool[np.ndarray, " k"]) -> "Runs":
        """The runs of True."""
        padded = np.zeros(len(flags) + 2, bool)
        padded[1:-1] = flags
        edges = np.flatnonzero(padded[1:] != padded[:-1])
        return cls(edges[::2], edges[1::2] - 1)

    @classmethod
    def repeating(cls, values: Float[np.ndarray, " k"]) -> "Runs":
        """The runs of two or more equal values."""
        repeats = cls.of(values[1:] == values[:-1])
        return cls(repeats.first, repeats.last + 1)

    @property
    def lengths(self) -> Int[np.ndarray, " runs"]:
        return self.last - self.first + 1

    def hours(self, readings: Readings, step_hours: float) -> Float[np.ndarray, " runs"]:
        return (readings.steps[self.last] - readings.steps[self.first] + 1) * step_hours

    def where(self, chosen: Bool[np.ndarray, " runs"]) -> "Runs":
        return Runs(self.first[chosen], self.last[chosen])

    def covers(self, readings: int) -> Bool[np.ndarray, " k"]:
        covered = np.zeros(readings, bool)
        for first, last in zip(*self, strict=True):
            covered[first : last + 1] = True
        return covered


_NO_RUNS = Runs(np.arange(0), np.arange(0))


def constant_runs(readings: Readings, step_hours: float) -> tuple[Runs, Bool[np.ndarray, " runs"]]:
    """The runs of one value that chance cannot explain, and which of them are unlike the sensor's habits."""
    values = readings.values
    if not ((values[2:] == values[1:-1]) & (values[2:] == values[:-2])).any():  # a pair is never a surprise
        return _NO_RUNS, np.zeros(0, bool)
    runs = Runs.repeating(values)
    lengths = runs.lengths
    repeating = ((lengths - 1).sum() - lengths + 2) / (len(values) - lengths + 2)  # outside each run
    surprising = (1 - lengths) * np.log(repeating) > _SURPRISE
    if not surprising.any():
        return _NO_RUNS, np.zeros(0, bool)
    runs, ordered = runs.where(surprising), np.sort(lengths)
    like_runs = len(ordered) - 1 - np.searchsorted(ordered, runs.lengths / _LIKE_RUN)
    unusual = like_runs < max(_HABIT_RUNS, len(values) * step_hours / _HABIT_HOURS)
    rest = values[~runs.where(unusual).covers(len(values))] if unusual.any() else values
    for run in np.flatnonzero(unusual):  # a rain gauge's zero is usual, however long it lasts
        unusual[run] = len(rest) >= _STUCK_READINGS and np.mean(rest == values[runs.first[run]]) < 0.5
    return runs, unusual


def is_stuck(
    runs: Runs, unusual: Bool[np.ndarray, " runs"], readings: Readings, step_hours: float
) -> Bool[np.ndarray, " runs"]:
    """The unusual ones of the `constant_runs` that last for days."""
    return unusual & (runs.lengths >= _STUCK_READINGS) & (runs.hours(readings, step_hours) >= _STUCK_HOURS)


def wild_runs(values: Float[np.ndarray, " k"]) -> tuple[Runs, Bool[np.ndarray, " runs"]]:
    """The runs that lie several ranges beyond nearly all other readings, and which start and end abruptly."""
    if len(values) < _FEWEST_FOR_A_RANGE:
        return _NO_RUNS, np.zeros(0, bool)
    ordered = np.sort(values)
    low, high = _central_range(ordered)
    if ordered[len(ordered) // 2] == low:  # a sensor that mostly rests is judged by its bursts
        high = _central_range(ordered[np.searchsorted(ordered, low, "right") - 1 :])[1]
    reach = _WILD_RANGES * (high - low)
    if not 0 < reach < max(ordered[-1] - high, low - ordered[0]):
        return _NO_RUNS, np.zeros(0, bool)
    beyond = np.pad(np.abs(values - np.clip(values, low, high)), 1)
    runs = Runs.of(beyond[1:-1] > reach)
    starts_abruptly = beyond[runs.first + 1] > _ABRUPT * beyond[runs.first]
    return runs, starts_abruptly & (beyond[runs.last + 1] > _ABRUPT * beyond[runs.last + 2])


def _central_range(ordered: Float[np.ndarray, " k"]) -> tuple[float, float]:
    """The range without the outermost 1% and one more reading at each end."""
    trimmed = min(1 + len(ordered) // 100, len(ordered) - 1)
    return ordered[trimmed], ordered[-1 - trimmed]
