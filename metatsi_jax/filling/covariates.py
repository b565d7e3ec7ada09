"""Puts weather and other covariates on a table's grid, whatever their own cadence, zone and span."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.filling import arguments
from metatsi_jax.filling.options import Covariates
from metatsi_jax.tables.grid import DAY, HOUR, MONTH, WEEK, Grid, clock_seconds

_BRIDGED_SECONDS = 3 * HOUR  # weather changes little in this time, so a straight line may cross it
_SAME_CADENCE = 1.25  # spacings within this factor of each other count as equal


def on_grid(covariates: Covariates, grid: Grid, index: pd.DatetimeIndex) -> Float[np.ndarray, "c t"] | None:
    """The covariates that have values in the span of the table with this index. Long gaps stay NaN."""
    if covariates is None:
        return None
    try:
        frame = arguments.as_frame(covariates)
        frame = frame.apply(lambda column: column.astype(float) if column.dtype.kind == "b" else column)
        values = arguments.readings(frame)
    except (TypeError, ValueError) as error:
        raise type(error)(f"`covariates`: {error}") from None
    if index.tz is None and str(frame.index.tz) == "UTC":
        raise ValueError(
            "the covariates are in UTC but the table has no time zone; convert them to the table's local time"
        )
    placed = [
        _placed(pd.Series(column, frame.index).dropna().sort_index(), grid, index)
        for column in values.T
        if not np.isnan(column).all()
    ]
    if useful := [column for column in placed if not np.isnan(column).all()]:
        return np.stack(useful)
    raise ValueError(f"the covariates have no values in the table's span, {index.min()} to {index.max()}")


def _placed(series: pd.Series, grid: Grid, index: pd.DatetimeIndex) -> Float[np.ndarray, " t"]:
    times, values = series.index, series.to_numpy()
    spacings = np.diff(np.unique(clock_seconds(times)))
    spacing = np.median(spacings) if len(spacings) else DAY if times.is_normalized else grid.step
    are_dates = spacing * _SAME_CADENCE > DAY
    if times.tz is not None and index.tz is not None and not (are_dates and times.is_normalized):
        times = times.tz_convert(index.tz)
    seconds = _period_starts(times, spacing) if are_dates else clock_seconds(times)
    edges = _step_edges(grid, index)
    if spacing * _SAME_CADENCE < grid.step:
        means = pd.Series(values).groupby(np.searchsorted(edges, seconds, "right") - 1).mean()
        return means.reindex(range(grid.steps)).to_numpy()
    merged = pd.Series(values).groupby(seconds).mean()
    seconds, values = merged.index.to_numpy(), merged.to_numpy()
    if are_dates:
        return _held(seconds, values, spacing, (edges[1:] + edges[:-1]) / 2)
    return _interpolated(seconds, values, spacing, edges[:-1])


def _period_starts(times: pd.DatetimeIndex, spacing: float) -> Float[np.ndarray, " rows"]:
    """Midnight of each date, or the first of its month where the values are monthly."""
    days = times.tz_localize(None).normalize()
    return clock_seconds(days.to_period("M").start_time if spacing >= 4 * WEEK else days)


def _step_edges(grid: Grid, index: pd.DatetimeIndex) -> Float[np.ndarray, " t+1"]:
    """A step stands for the time until the next one: whole days or months, if it is that long."""
    edges = grid.origin + grid.step * np.arange(grid.steps + 1)
    if grid.step % MONTH:
        return edges // DAY * DAY if grid.step >= DAY else edges
    months, first = int(grid.step // MONTH), index[[index.argmin()]].tz_localize(None)
    # A quarter or year that is stamped with its last day starts that many months earlier.
    start = first.to_period("M")[0] - (months - 1) * int(first.is_month_end[0])
    start -= months * int(grid.cells(clock_seconds(first))[0])
    return clock_seconds(pd.period_range(start, periods=months * grid.steps + 1)[::months].start_time)


def _held(starts: np.ndarray, values: np.ndarray, spacing: float, at: np.ndarray) -> Float[np.ndarray, " t"]:
    """Each value lasts for its whole period."""
    lengths = np.diff(starts, append=np.inf)
    ends = starts + np.where(lengths < _SAME_CADENCE * spacing, lengths, spacing)
    latest = np.searchsorted(starts, at, "right") - 1
    return np.where((latest >= 0) & (at < ends[latest]), values[latest], np.nan)


def _interpolated(
    seconds: np.ndarray, values: np.ndarray, spacing: float, at: np.ndarray
) -> Float[np.ndarray, " t"]:
    """A straight line across short spacings. Beside a long gap, a value reaches half a spacing into it."""
    edges, padded = np.r_[-np.inf, seconds, np.inf], np.r_[np.nan, values, np.nan]
    after = np.searchsorted(edges, at)
    nearest = after - (at - edges[after - 1] < edges[after] - at)
    bridged = edges[after] - edges[after - 1] <= max(_SAME_CADENCE * spacing, _BRIDGED_SECONDS)
    beside = np.where(np.abs(edges[nearest] - at) <= spacing / 2, padded[nearest], np.nan)
    return np.where(bridged, np.interp(at, seconds, values), beside)
