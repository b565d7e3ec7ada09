import numpy as np
import pytest

from metatsi_jax.tables.corpus import City


@pytest.fixture(scope="session")
def city():
    """An hourly week in which each sensor mixes a daily and a half-daily wave, at its own level and scale."""
    rng = np.random.default_rng(0)
    turns = 2 * np.pi * np.arange(7 * 24) / 24
    waves = np.stack([np.sin(turns), np.cos(turns), 0.5 * np.sin(2 * turns)])
    mixtures = rng.normal([1, 0, 0], 0.8, (16, 3))
    return City("waves", rng.uniform(1, 3, (16, 1)) * (mixtures @ waves + 10), np.arange(7))


@pytest.fixture(scope="session")
def seen(city):
    kept = np.random.default_rng(1).random(city.values.shape) < 0.35
    return city.with_values(np.where(kept, city.values, np.nan))


@pytest.fixture(scope="session")
def relative_error(city, seen):
    """A fill's error in the gaps, over that of each sensor's mean."""
    gaps = np.isnan(seen.values)
    of_the_mean = np.abs(city.values - city.values.mean(1, keepdims=True))[gaps].mean()
    return lambda fill: np.abs(fill - city.values)[gaps].mean() / of_the_mean
