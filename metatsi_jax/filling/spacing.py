"""The steps between a table's rows, which may change along the table."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.tables.grid import DAY, FINEST_STEP, HOUR, MONTH, cadence, clock_seconds, elapsed_seconds

ROWS_FOR_A_CADENCE = 16  # so many spacings seldom share a longer step by chance
_REGULAR_SHARE = 0.9
_JITTER = 0.2  # of a step


def table_step(seconds: Float[np.ndarray, " rows"], usual: float) -> float | None:
    """The seconds between the rows of a regular table whose readings have the cadence `usual`."""
    spacings = np.diff(np.unique(seconds))
    if not len(spacings):
        return None
    if (steps := _in_steps(spacings, usual)) is not None:
        return usual * int(np.gcd.reduce(steps[steps > 0]))
    commonest = float(pd.Series(spacings.round(6)).mode()[0])
    return commonest if commonest > usual / 2 and _in_steps(spacings, commonest) is not None else None


def local_steps(spacings: Float[np.ndarray, " k"], step: float) -> Float[np.ndarray, " k"]:
    """The cadence that each spacing belongs to: that of the regular stretch around it, or else `step`."""
    whole = _in_steps(spacings, step)
    unit = step if whole is not None and whole.all() else FINEST_STEP
    counts = np.round(spacings / unit).astype(int)
    windows = len(counts) - ROWS_FOR_A_CADENCE + 1
    if windows < 1 or not np.ptp(counts):
        return np.full(len(counts), step)
    shifted = [slice(first, first + windows) for first in range(ROWS_FOR_A_CADENCE)]
    common = counts[shifted[0]].copy()
    for window in shifted:
        np.gcd(common, counts[window], out=common)
    common *= 2 * sum(counts[window] == common for window in shifted) >= ROWS_FOR_A_CADENCE
    own = np.zeros_like(counts)
    for window in shifted:
        np.maximum(own[window], common, out=own[window])
    found = pd.Series(np.where(own > 0, own, np.nan))
    before, after = found.ffill().to_numpy(), found.bfill().to_numpy()
    return np.select([counts % before == 0, counts % after == 0], [before * unit, after * unit], step).round(
        6
    )


def row_hours(index: pd.DatetimeIndex) -> Float[np.ndarray, " rows"]:
    """The hours that each row stands for: until the next row, but no longer than the cadence there."""
    times, places = np.unique(elapsed_seconds(index), return_inverse=True)
    usual = cadence(clock_seconds(index), np.zeros((len(index), 1)))
    if usual == MONTH:
        return index.days_in_month.to_numpy() * (DAY / HOUR)
    spacings = np.diff(times)
    if not len(spacings):
        return np.full(len(index), usual / HOUR)
    step = table_step(times, usual)
    steps = local_steps(spacings, step) if step else np.full(len(spacings), np.median(spacings))
    # Irregular rows last until the next one, unless that is as far off as a lost reading would put it.
    longest = 1.5 * steps if step else 10 * steps
    return np.r_[np.where(spacings < longest, spacings, steps), steps[-1]][places] / HOUR


def _in_steps(spacings: Float[np.ndarray, " k"], step: float) -> Int[np.ndarray, " k"] | None:
    """The spacings as whole steps, with 0 for the few that are none. None if those are not few."""
    steps = np.round(spacings / step).astype(int)
    whole = (np.abs(spacings / step - steps) < _JITTER) & (steps > 0)
    return steps * whole if whole.mean() >= _REGULAR_SHARE else None
