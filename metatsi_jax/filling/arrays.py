"""`impute_array`: the same fill for an array without timestamps."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from jaxtyping import ArrayLike, Float

from metatsi_jax.filling import arguments
from metatsi_jax.filling.api import impute
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.tables.grid import DAY, MOST_SLOTS, cadence_sample
from metatsi_jax.tables.scaling import masked_moments

_A_MONDAY = pd.Timestamp("2024-01-01")
_STEPS_WITHOUT_A_RHYTHM = 24
_WEAKEST_RHYTHM = 0.1  # the rise of the autocorrelation, from its lowest point to the period
_NEARLY_BEST = 0.7  # a day's rise is at least this share of a week's
_PERIODS_COMPARED = 8


@takes_fill_options
def impute_array(
    values: Float[ArrayLike, "time sensor"],
    steps_per_day: int | None = None,
    first_weekday: int = 0,
    **options: Unpack[FillOptions],
) -> Float[np.ndarray, "time sensor"]:
    """Fills the gaps of an array, as `impute` does for a table.

    Sensors are named by their column numbers, and `covariates` have one row for each row of `values`.

    Args:
        values: The readings by time and sensor, or one series, with NaN in the gaps.
        steps_per_day: The rows in a day, with the first row at midnight. Without it, the period is taken
            from the readings' own rhythm, and no hours are closed.
        first_weekday: The weekday of the first row, from 0 for Monday to 6.

    Returns:
        A NumPy array of the same shape.
    """
    array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)  # type: ignore[union-attr]
    if array.ndim not in (1, 2):
        raise ValueError(
            f"expected an array of [time, sensor], not one of shape {array.shape}. If these are windows of "
            "one series, join them in order of time: short windows cost much accuracy"
        )
    if first_weekday not in range(7):
        raise ValueError(f"`first_weekday` runs from 0 for Monday to 6, not {first_weekday!r}")
    if steps_per_day is not None and steps_per_day not in range(1, DAY + 1):
        raise ValueError(f"`steps_per_day` is a whole number from 1 to {DAY:,}, not {steps_per_day!r}")
    if options["holidays"] is not None:
        raise ValueError("an array has no dates for `holidays`; give `impute` a table with timestamps")
    if options["max_gap"] is not None and steps_per_day is None:
        raise ValueError("`max_gap` is a length of time, so it needs `steps_per_day`")

    frame = pd.DataFrame(array)
    step = DAY / (steps_per_day or _period(arguments.readings(frame)))
    microseconds = np.round(1e6 * (first_weekday * DAY + step * np.arange(len(frame)))).astype("m8[us]")
    frame.index = pd.DatetimeIndex(_A_MONDAY.to_datetime64().astype("M8[us]") + microseconds)
    options["covariates"] = _on_the_same_rows(options["covariates"], frame.index)
    filled = impute(frame, at=None if steps_per_day else frame.index, **options)
    return filled.to_numpy(copy=True).reshape(array.shape)


def _on_the_same_rows(covariates: Any, index: pd.DatetimeIndex) -> pd.DataFrame | None:
    if covariates is None:
        return None
    if np.ndim(covariates) not in (1, 2) or len(covariates) != len(index):
        raise ValueError(f"`covariates` need one row for each of the {len(index):,} rows of `values`")
    return pd.DataFrame(np.asarray(covariates), index)


def _period(values: Float[np.ndarray, "time sensor"]) -> int:
    """The shortest lag at which the readings clearly repeat."""
    longest = min(len(values) // 3, MOST_SLOTS)
    if longest < 4 or not values.size:
        return _STEPS_WITHOUT_A_RHYTHM
    sample = values.T[cadence_sample(values.shape[1])]
    _, mean, variance = masked_moments(sample)
    standardised = np.nan_to_num((sample - mean[:, None]) / np.sqrt(variance + 1e-300)[:, None])
    products, pairs = (
        np.fft.irfft((np.abs(np.fft.rfft(part, 2 * len(values))) ** 2).sum(0))[: 2 * len(values) // 3]
        for part in (standardised, ~np.isnan(sample))
    )
    correlation = products / np.maximum(pairs, 1) / max(products[0] / max(pairs[0], 1), 1e-300)
    rise = (correlation - np.minimum.accumulate(correlation))[: longest + 1]
    if rise.max() < _WEAKEST_RHYTHM:
        return _STEPS_WITHOUT_A_RHYTHM
    # That lag lies on the slope up to the peak, whose multiples then fix it to the step.
    first = int(np.argmax(rise >= _NEARLY_BEST * rise.max()))
    lags = np.arange(first, min(int(1.4 * first), longest) + 1)
    multiples = np.arange(1, min((len(correlation) - 1) // lags[-1], _PERIODS_COMPARED) + 1)
    return int(lags[correlation[lags[:, None] * multiples].sum(1).argmax()])
