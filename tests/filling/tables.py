"""Tables for the front door's tests. Most share one tile shape, which is compiled once."""

import numpy as np
import pandas as pd


def hourly_counts(level=200.0, days=14, sensors=8, start="2024-01-01", zone=None):
    """Poisson counts with a rush hour on working days, and busier and quieter days."""
    rng = np.random.default_rng(0)
    times = pd.date_range(start, periods=24 * days, freq="h", tz=zone)
    hour = times.hour.to_numpy()
    shape = (
        0.15 + np.exp(-((hour - 15) ** 2) / 24) + 2 * (times.day_of_week < 5) * np.exp(-((hour - 8) ** 2) / 2)
    )
    busy = np.repeat(rng.uniform(0.85, 1.15, days), 24)
    rates = level * (shape * busy)[:, None] * rng.uniform(0.5, 1.5, sensors)
    return pd.DataFrame(rng.poisson(rates).astype(float), times, [f"s{each}" for each in range(sensors)])


def thinned(truth, hidden=0.5, seed=1):
    return truth.mask(np.random.default_rng(seed).random(truth.shape) < hidden)


def error(filled, truth, seen):
    return np.abs(filled.to_numpy() - truth.to_numpy())[seen.isna().to_numpy()].mean()


def bias(filled, truth, seen):
    gaps = seen.isna().to_numpy()
    return filled.to_numpy()[gaps].sum() / truth.to_numpy()[gaps].sum() - 1
