"""Simulated weather, and the ways in which a city's sensors answer to it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.signal import lfilter

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.simulation import log_uniform

Series = Float[np.ndarray, " t"]


class Weather(NamedTuple):
    temperature: Series  # in degrees Celsius
    rain: Series
    sunshine: Series
    pressure: Series  # nothing answers to it

    @classmethod
    def simulated(cls, rng: np.random.Generator, days: int, slots: int) -> "Weather":
        day = rng.uniform(0, 365) + np.arange(days * slots) / slots
        summer, noon = (
            np.cos(2 * np.pi * day / 365.2425),
            -np.cos(2 * np.pi * (np.arange(days * slots) + 0.5) / slots),
        )

        def wander(memory_days: float) -> Series:
            return _smoothed(rng.standard_normal(len(day)), memory_days * slots) * np.sqrt(
                1 + 2 * memory_days * slots
            )

        cloud = 0.7 * wander(1.5) + 0.7 * wander(0.2)
        temperature = rng.normal(12, 4) + rng.uniform(3, 13) * np.cos(2 * np.pi * (day - 25) / 365.2425)
        temperature += rng.uniform(2, 4) * wander(4) + wander(30) + rng.uniform(2, 5) * noon * (slots > 1)
        height = np.maximum(rng.uniform(0.1, 0.5) * summer + (noon if slots > 1 else 0.6), 0)
        return cls(
            temperature, np.maximum(cloud - 1, 0) ** 2, height / (1 + np.exp(1.5 * cloud - 1)), wander(3)
        )

    def as_published(self, rng: np.random.Generator, slots: int) -> Float[np.ndarray, "c t"]:
        """Some of it, measured elsewhere in town, and perhaps only by the day."""
        table = np.stack(self)[rng.permutation(len(self))[: rng.integers(1, len(self) + 3)]]
        table = table + log_uniform(rng, 0.02, 0.3) * table.std(1, keepdims=True) * rng.standard_normal(
            table.shape
        ) * (table != 0)
        return table.reshape(len(table), -1, slots).mean(2).repeat(slots, 1) if rng.random() < 0.3 else table


def under_weather(rng: np.random.Generator, city: City, weather: Weather) -> City:
    """The city as if its sensors measured heating, cooling, life outdoors or solar power."""
    each, kind = (
        (city.sensors, 1),
        rng.choice(["heating", "cooling", "outdoors", "solar"], p=[0.35, 0.1, 0.45, 0.1]),
    )
    felt = _smoothed(weather.temperature, float(log_uniform(rng, 0.1, 2)) * city.slots)
    if kind == "solar":
        busy = np.abs(city.values) / (np.nanmean(np.abs(city.values)) + 1e-9)
        return city.with_values(weather.sunshine * (busy + 1) ** 0.2 * log_uniform(rng, 1, 100, each))
    if kind == "outdoors":
        warmth = np.tanh((felt - felt.mean()) / 12) * log_uniform(rng, 0.1, 1.5) * rng.choice([1, 1, 1, -1])
        wet = np.sqrt(_smoothed(weather.rain, city.slots / 12).clip(0)) * rng.uniform(0, 0.8)
        gain = np.exp((warmth - wet) * rng.normal(1, 0.3, each))
    else:
        limit = np.quantile(felt, rng.uniform(0.55, 0.9) if kind == "heating" else 0.5) + rng.normal(
            0, 1.5, each
        )
        demand = np.maximum((limit - felt) * (1 if kind == "heating" else -1), 0)
        gain = log_uniform(rng, 0.01, 2) * log_uniform(rng, 0.3, 3, each) + demand / (demand.mean() + 0.1)
    return city.with_values(city.values * gain)


def _smoothed(series: Series, memory_steps: float) -> Series:
    keep = memory_steps / (1 + memory_steps)
    return lfilter([1 - keep], [1, -keep], series - series.mean()) + series.mean()
