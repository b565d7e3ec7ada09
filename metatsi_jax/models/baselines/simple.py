"""Fills that need no fitting. Readings come back unchanged, and a sensor with none stays empty."""

import numpy as np
from jaxtyping import Int
from scipy.ndimage import gaussian_filter1d

from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables.scaling import masked_moments

SATURDAY = 5


def average(values: Table) -> Table:
    """Each sensor's mean."""
    count, mean, _ = masked_moments(values)
    return np.where(np.isnan(values), np.where(count, mean, np.nan)[:, None], values)


def linear_interpolation(values: Table) -> Table:
    """A straight line across each gap, held level before the first reading and after the last."""
    filled, steps = np.array(values, float), np.arange(values.shape[1])
    for series in filled:
        gaps = np.isnan(series)
        if not gaps.all():
            series[gaps] = np.interp(steps[gaps], steps[~gaps], series[~gaps])
    return filled


def daily_profile(
    values: Table, weekday: Int[np.ndarray, " d"], hours: float = 0.4, residual_share: float = 0.0
) -> Table:
    """The sensor's usual value at that time on a working day or at the weekend.

    The profile is smoothed over about `hours`, and more widely where that finds no readings.
    `residual_share` of the interpolated departures from it is added.
    """
    days = values.reshape(len(values), len(weekday), -1)
    slots, weekend = days.shape[2], np.asarray(weekday) >= SATURDAY

    def smoothed(readings: np.ndarray, width: float, prior: np.ndarray, strength: float) -> np.ndarray:
        total, count = (
            gaussian_filter1d(part.sum(1, dtype=float), width * slots / 24, mode="wrap")
            for part in (np.nan_to_num(readings), ~np.isnan(readings))
        )
        return (total + strength * prior) / (count + strength)

    mean = average(values).mean(1, keepdims=True)
    any_day = smoothed(days, hours, smoothed(days, 4 * hours, mean, 1e-3), 1e-2)
    by_kind = np.stack([smoothed(days[:, weekend == kind], hours, any_day, 0.1) for kind in (False, True)], 1)
    usual = by_kind[:, weekend.astype(int)].reshape(values.shape)
    if residual_share:
        usual += residual_share * linear_interpolation(values - usual)
    return np.where(np.isnan(values), usual, values)
