"""Gap patterns for hourly tables of a year or more. A few sensors lose readings, and real gaps stay."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from metatsi_jax.tables import gaps

_DAY = 24
_SEASON = 120 * _DAY
_SHORT_COUNT = 14 * _DAY
# The share of a sensor's time that is hidden, and the shortest and longest stretch in hours.
_STRETCHES = {
    "hours": (0.01, (1, 3)),
    "weeks": (0.2, (3 * _DAY, 21 * _DAY)),
    "alone": (0.2, (7 * _DAY, 56 * _DAY)),
}


def choose_targets(rng: np.random.Generator, truth: pd.DataFrame, most: int) -> list[int]:
    """Some of the better recorded half of the sensors, and no more than a third of them all."""
    recorded = truth.notna().mean().to_numpy()
    candidates = rng.permutation(np.flatnonzero(recorded >= np.median(recorded)))
    return candidates[: np.clip(len(recorded) // 3, 1, most)].tolist()


def long_gaps(
    rng: np.random.Generator, truth: pd.DataFrame, targets: list[int], scenario: str
) -> Bool[np.ndarray, "t n"]:
    hidden = np.zeros(truth.shape, bool)
    for target in targets:
        hidden[:, target] = _one_sensor(rng, truth.iloc[:, target], scenario)
    return hidden


def _one_sensor(rng: np.random.Generator, series: pd.Series, scenario: str) -> Bool[np.ndarray, " t"]:
    hours = np.arange(len(series))
    if scenario in _STRETCHES:
        return gaps.outages(rng, (1, len(series)), *_STRETCHES[scenario])[0]
    if scenario == "tail":  # its last 1 to 30 days
        return hours > np.flatnonzero(series.notna())[-1] - rng.integers(_DAY, 30 * _DAY)
    if scenario == "months":  # one stretch of 1 to 4 months
        length = int(rng.integers(_SEASON // 4, _SEASON))
        end = rng.choice(_well_recorded_ends(series, length))
    elif scenario == "season":  # its highest or its lowest four months
        length, ends = _SEASON, _well_recorded_ends(series, _SEASON)
        end = ends[np.argmax(rng.choice([-1, 1]) * series.rolling(length, 1).mean().to_numpy()[ends])]
    elif scenario == "short_count":  # all but two weeks
        length, end = _SHORT_COUNT, rng.choice(_well_recorded_ends(series, _SHORT_COUNT))
    else:
        raise ValueError(f"unknown long gap pattern {scenario!r}")
    return ((end - length < hours) & (hours <= end)) ^ (scenario == "short_count")


def _well_recorded_ends(series: pd.Series, length: int) -> Int[np.ndarray, " k"]:
    """The last hours of the stretches of this length that have nearly as many readings as any."""
    counts = series.notna().rolling(length).sum()
    return np.flatnonzero(counts >= 0.9 * counts.max())
