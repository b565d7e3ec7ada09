"""Variations of a city, and faults of its sensors, for the city model to learn from."""

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.simulation import log_uniform

Table = Float[np.ndarray, "n t"]


def reshaped(rng: np.random.Generator, city: City) -> City:
    """Another plausible city: busier, quieter, skewed, upside down, backwards or in another time zone."""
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
    """The readings of faulty sensors, and the values that a fill should then aim at.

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
    readings = truth.copy()
    for sensor in afflicted(0.08):  # a few wild readings
        places = rng.integers(steps, size=1 + steps // 300)
        readings[sensor, places] += np.fmax.reduce(np.abs(truth[sensor])) * log_uniform(rng, 0.7, 8)
    for sensor in afflicted(0.08):  # dead at zero, or frozen, for less time than screening needs to be sure
        start = rng.integers(steps)
        run = (step >= start) & (step < start + max(log_uniform(rng, 0.3, 3) * slots, 4))
        run &= ~np.isnan(truth[sensor])
        readings[sensor, run] = rng.choice([0, truth[sensor, start]])
        truth[sensor, run] = np.nan
    return readings, truth
