"""Spikes and constant runs that are worth showing to the model, from each sensor's own habits."""

import numpy as np
from jaxtyping import Float, Int

from metatsi_jax.tables.neighbours import median_of_readings
from metatsi_jax.tables.runs import Readings, Runs
from metatsi_jax.tables.screening import Fault, as_faults

_FEWEST_READINGS = 24
_DAYS_FOR_A_PROFILE = 3
_SPIKE_OVER_HABIT = 2.0  # a spike is this many times as far out as the sensor's ordinary extremes
_ORDINARY_EXTREMES = (2, 0.005)  # those come after this many readings, and this share more
_FEWEST_REPEATS = 4
_RUN_SURPRISE = 20  # in nats
_RUN_HOURS = 3


def day_types(weekday: Int[np.ndarray, " d"]) -> Int[np.ndarray, " d"]:
    """Working days, Saturdays and Sundays, merged until each type has a few days."""
    for types in (np.maximum(weekday - 4, 0), (weekday > 4) * 1):
        if np.bincount(types).min() >= _DAYS_FOR_A_PROFILE:
            return types
    return np.zeros_like(weekday)


def spikes(sensor: int, by_day: Float[np.ndarray, "d p"], types: Int[np.ndarray, " d"]) -> list[Fault]:
    """Readings that leave both the daily profile and the readings next to them, as the sensor seldom does."""
    profiles = np.stack([median_of_readings(by_day[types == each]) for each in range(types.max() + 1)])
    readings = Readings.of(
        (by_day - profiles[types] if len(types) >= _DAYS_FOR_A_PROFILE else by_day).ravel()
    )
    if len(readings.steps) < _FEWEST_READINGS:
        return []
    padded = np.pad(readings.values, 2, "reflect")
    around = np.stack([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]])
    departures = np.abs(readings.values - (around.sum(0) - around.max(0) - around.min(0)) / 2)
    # Busy hours depart further. A cap keeps the spikes themselves out of each hour's scale.
    hours = readings.steps % by_day.shape[1] * 24 // by_day.shape[1]
    rank = len(departures) - 1 - int(_ORDINARY_EXTREMES[0] + _ORDINARY_EXTREMES[1] * len(departures))
    capped = np.minimum(departures, np.partition(departures, rank)[rank])
    scale = np.bincount(hours, capped) / np.maximum(np.bincount(hours), 1) + capped.mean()
    sizes = departures / np.maximum(scale[hours], 1e-300)
    found = Runs.of(sizes > _SPIKE_OVER_HABIT * np.partition(sizes, rank)[rank])
    return as_faults(sensor, readings, found, "spike")


def constant_runs(
    sensor: int, by_day: Float[np.ndarray, "d p"], types: Int[np.ndarray, " d"], step_hours: float
) -> list[Fault]:
    """Runs of one value at hours at which the sensor seldom repeats itself."""
    readings = Readings.of(by_day.ravel())
    repeats = readings.values[1:] == readings.values[:-1]
    runs = Runs.repeating(readings.values)
    runs = runs.where((runs.lengths > _FEWEST_REPEATS) & (runs.hours(readings, step_hours) >= _RUN_HOURS))
    if not len(runs.first):
        return []
    day, slot = np.divmod(readings.steps[1:], by_day.shape[1])
    hours = types[day] * 24 + slot * 24 // by_day.shape[1]
    chances, repeated = np.bincount(hours), np.bincount(hours, repeats)
    surprising = np.zeros(len(runs.first), bool)
    for run, (first, last) in enumerate(zip(*runs, strict=True)):
        own = np.bincount(hours[first:last], minlength=len(chances))
        # Steps within an hour go together, so an hour counts as three of them at most.
        surprise = -own @ np.log((repeated - own + 1) / (chances - own + 1)) * min(3 * step_hours, 1)
        surprising[run] = surprise > _RUN_SURPRISE
    return as_faults(sensor, readings, runs.where(surprising))
