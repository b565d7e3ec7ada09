"""Variations of a city, and faults of its sensors, for the city model to learn from."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.simulation import log_uniform

Table = Float[np.ndarray, "n t"]


def pick(rng: np.random.Generator, odds: Sequence[float]) -> int:
    """An index, drawn in proportion to the odds."""
    return int(rng.choice(len(odds), p=np.divide(odds, np.sum(odds))))


def crop(rng: np.random.Generator, city: City, sensors: int, days: int) -> City:
    """Sensors from one stretch of the columns, since those are often neighbours on the ground."""
    sensors, days = min(sensors, city.sensors), min(days, city.days)
    span = min(city.sensors, int(sensors * log_uniform(rng, 1, 6)))
    chosen = rng.integers(city.sensors - span + 1) + rng.choice(span, sensors, replace=False)
    return city.crop(chosen, int(rng.integers(city.days - days + 1)), days)


def reshaped(rng: np.random.Generator, city: City) -> City:
    """Another plausible city: busier, quieter, coarser, skewed, upside down, backwards or shifted in time."""
    values, weekday = city.values, city.weekday
    change = rng.random() if np.nan_to_num(values).min() >= 0 else 1
    if change < 0.12:
        values = values + rng.uniform(0.3, 1) * values[rng.permutation(city.sensors)]
    elif change < 0.2:
        rate = np.nan_to_num(values) / (np.nan_to_num(values).mean() + 1e-9) * log_uniform(rng, 0.1, 6)
        values = np.where(np.isnan(values), np.nan, rng.poisson(rate))
    elif change < 0.3:
        values = values ** rng.uniform(0.6, 1.5)
    elif change < 0.36:
        values = np.fmax.reduce(values, 1, keepdims=True) * rng.uniform(1, 1.3) - values
    elif change < 0.42:
        values = values + np.nan_to_num(values).mean(1, keepdims=True) * rng.uniform(-2, 2)
    elif change < 0.47:  # some sensors are nearly idle
        level = np.nan_to_num(values).mean(1, keepdims=True)
        idle = level + (values - level) * log_uniform(rng, 0.01, 0.3, level.shape)
        values = np.where(rng.random(level.shape) < 0.3, idle.round(0 if level.mean() > 30 else 2), values)
    elif change < 0.5:  # coarse readings, which often repeat
        unit = np.nan_to_num(values).std(1, keepdims=True) * log_uniform(rng, 0.05, 1) + 1e-9
        values = (values / unit).round() * unit
    if rng.random() < 0.12:
        values, weekday = values[:, ::-1], weekday[::-1]
    if rng.random() < 0.25:
        values = np.roll(values, round(rng.normal(0, rng.choice([1, 6])) * city.slots / 24), 1)
    return City(city.name, values, weekday)


def opening_hours(rng: np.random.Generator, city: City) -> Bool[np.ndarray, " t"]:
    """The steps that a table covers: some close at night or at weekends, or start and end within a day."""
    active = np.ones((city.days, city.slots), bool)
    if city.slots >= 24 and rng.random() < 0.12:
        hour = np.arange(city.slots) * 24 / city.slots
        active &= (hour >= rng.uniform(4.5, 8.5)) & (hour < rng.choice([17, 20, 23, 24]))
    if city.days >= 5 and rng.random() < 0.04:
        active[city.weekday >= 5] = False
    if rng.random() < 0.15:
        active[0, : rng.integers(city.slots)] = False
        active[-1, rng.integers(city.slots // 2, city.slots) + 1 :] = False
    return active.ravel()


def faults(
    rng: np.random.Generator, truth: Table, hidden: Bool[np.ndarray, "n t"], slots: int, recalibrations: float
) -> tuple[Table, Table]:
    """The readings of disturbed and faulty sensors, and the values that a fill should then aim at.

    `recalibrations` is the chance that some sensors change their gain, at a step that is not `hidden`.
    """
    sensors, steps = truth.shape
    step = np.arange(steps)

    def afflicted(chance: float) -> np.ndarray:
        return (
            np.flatnonzero(rng.random(sensors) < 0.25 + 0.5 / sensors) if rng.random() < chance else step[:0]
        )

    truth = truth.copy()
    for sensor in afflicted(recalibrations):
        truth[sensor, np.argmax(rng.random(steps) * ~hidden[sensor]) :] *= log_uniform(rng, 0.5, 2)
    usual = truth.copy()
    for sensor in afflicted(0.06):  # an event: a surge that rises and falls
        length = max(log_uniform(rng, 0.05, 0.5) * slots, 3)
        surge = np.maximum(1 - ((step - rng.integers(steps)) / length) ** 2, 0) ** 2
        truth[sensor] += surge * np.fmax.reduce(np.abs(truth[sensor])) * log_uniform(rng, 0.5, 10)
    for sensor in afflicted(0.12):  # closed, full or frozen, for less time than screening needs to be sure
        start = rng.integers(steps)
        run = (step >= start) & (step < start + max(log_uniform(rng, 0.3, 2.9) * slots, 4))
        truth[sensor, run & ~np.isnan(truth[sensor])] = rng.choice([0, truth[sensor, start]])
    # A disturbance can be told only from a reading on either side of the gap.
    disturbed = np.abs(truth - usual) > 0
    told = np.logical_and(
        *(
            np.roll(disturbed & ~hidden, side, 1) | np.roll(disturbed & ~hidden, 2 * side, 1)
            for side in (-1, 1)
        )
    )
    truth[disturbed & hidden & ~told] = np.nan
    readings = truth.copy()
    for sensor in afflicted(0.06):  # a few wild readings
        places = rng.integers(steps, size=1 + steps // 300)
        readings[sensor, places] += np.fmax.reduce(np.abs(truth[sensor])) * log_uniform(rng, 0.7, 8)
    return readings, truth
