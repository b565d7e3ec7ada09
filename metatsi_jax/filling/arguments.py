"""Checks what a caller passes in, and turns it into arrays."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from metatsi_jax.filling.holidays import public_holidays
from metatsi_jax.filling.options import Bounds, Duration, Holidays
from metatsi_jax.tables.grid import clock_seconds

_NUMBER_KINDS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


def as_frame(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise TypeError(f"expected a pandas DataFrame or Series indexed by time, not {type(table).__name__}")
    if not isinstance(table.index, pd.DatetimeIndex):
        raise TypeError("the rows need timestamps as their index: see `set_index` and `pandas.to_datetime`")
    if table.index.hasnans:
        raise ValueError(f"row {np.argmax(table.index.isna())} has no timestamp")
    return table.to_frame() if isinstance(table, pd.Series) else table


def readings(frame: pd.DataFrame) -> Float[np.ndarray, "rows n"]:
    """The table's numbers, with NaN in the gaps. This may be a view: do not write to it."""
    for place in np.flatnonzero([dtype.kind not in "fiu" for dtype in frame.dtypes]):
        column = frame.iloc[:, place]
        if pd.api.types.infer_dtype(column.dropna()) not in _NUMBER_KINDS:
            raise TypeError(
                f"the column {column.name!r} does not hold numbers; keep one numeric column per sensor"
            )
    values = (
        frame.astype(float).to_numpy()
        if (frame.dtypes == np.float64).all()
        else frame.to_numpy(float, na_value=np.nan)
    )
    if np.isinf(values).any():
        row, place = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"the sensor {frame.columns[place]!r} is infinite at {frame.index[row]}; make that a gap (NaN)"
        )
    return values


def wanted_times(at: Iterable[Any], index: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The times asked for. Those without a zone are on the table's clock."""
    times = pd.DatetimeIndex([at] if isinstance(at, str | datetime.date | np.datetime64) else at)
    if times.hasnans:
        raise ValueError("`at` holds a missing timestamp")
    if times.tz is not None and index.tz is None:
        raise ValueError("`at` has a time zone but the table has none")
    if times.tz is not None or index.tz is None:
        return times
    # Of an hour that the clock repeats, a time means the first pass unless it is itself a repeat.
    zoned = times.tz_localize(index.tz, ambiguous=~times.duplicated(), nonexistent="NaT")
    if zoned.hasnans:
        raise ValueError(f"`at` holds {times[zoned.isna()][0]}, which the clock skips in {index.tz}")
    return zoned


def limits(bounds: Bounds, sensors: pd.Index) -> Float[np.ndarray, "2 n"]:
    """Each sensor's lowest and highest fill."""
    if isinstance(bounds, Mapping):
        if unknown := [name for name in bounds if name not in sensors]:
            raise ValueError(f"`bounds` names sensors that the table lacks: {unknown}")
        ranges: Any = [bounds.get(name, (None, None)) for name in sensors]
    else:
        ranges = [(None, None) if bounds is None else bounds] * len(sensors)
    try:
        ends = np.array(ranges, float).reshape(len(sensors), 2)
    except (TypeError, ValueError):
        raise ValueError(
            "`bounds` is (lowest, highest), or such pairs by sensor; None leaves an end open"
        ) from None
    ends = np.where(np.isnan(ends), [-np.inf, np.inf], ends).T
    if (ends[0] > ends[1]).any():
        raise ValueError("`bounds` has a lowest value above its highest")
    return ends


def gap_seconds(max_gap: Duration) -> float:
    if max_gap is None:
        return np.inf
    unitless = (
        not isinstance(max_gap, str | datetime.timedelta | np.timedelta64) or str(max_gap).strip().isdecimal()
    )
    seconds = np.nan if unitless else pd.to_timedelta(max_gap, errors="coerce").total_seconds()
    if not seconds >= 0:
        raise ValueError(f"`max_gap` is a length of time such as '6h' or '2D', not {max_gap!r}")
    return seconds


def holiday_seconds(holidays: Holidays, index: pd.DatetimeIndex) -> Float[np.ndarray, " days"]:
    """Dates, or the public holidays of a code such as "NZ" or "DE-BY", in clock seconds."""
    if holidays is None:
        return np.zeros(0)
    if isinstance(holidays, str) and holidays[:1].isalpha():
        holidays = public_holidays(holidays, range(index.min().year, index.max().year + 1))
    days = [holidays] if isinstance(holidays, str | datetime.date) else holidays
    try:
        dates = [datetime.datetime.fromisoformat(day) if isinstance(day, str) else day for day in days]
    except ValueError as error:
        raise ValueError(f"write holidays as year-month-day: {error}") from None
    return clock_seconds(pd.DatetimeIndex([pd.Timestamp(day).tz_localize(None) for day in dates]))
