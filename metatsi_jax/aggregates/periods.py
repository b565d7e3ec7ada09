"""A table's rows, grouped into periods of its own clock."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.spacing import row_hours

PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "year": "Y"}
_EVEN_LENGTHS = 1.2  # rows that differ by less, as months do, count alike in a mean


class Rows(NamedTuple):
    """Rows in order of time. `period`, `hour` and `day` are numbers that never fall."""

    times: pd.DatetimeIndex
    hours: Float[np.ndarray, " rows"]  # how long each row lasts
    weight: Float[np.ndarray, " rows"]  # in a mean or percentile
    period: Int[np.ndarray, " rows"]
    hour: Int[np.ndarray, " rows"]
    day: Int[np.ndarray, " rows"]

    @classmethod
    def of(cls, times: pd.DatetimeIndex, period: str) -> Self:
        clock, hours = times.tz_localize(None), row_hours(times)
        # The hour that the end of summer time repeats is two hours.
        offset = pd.Timedelta(0) if times.tz is None else clock - times.tz_convert(None)
        labels = clock.to_period(PERIODS[period]), clock.floor("h") - offset, clock.normalize()
        weight = hours if hours.max() > _EVEN_LENGTHS * hours.min() else np.ones(len(times))
        return cls(times, hours, weight, *(pd.factorize(each)[0] for each in labels))

    def take(self, rows: Bool[np.ndarray, " rows"] | Int[np.ndarray, " k"]) -> Self:
        return type(self)(*(each[rows] for each in self))  # type: ignore[arg-type]


def firsts(numbers: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " runs"]:
    """Where each run of equal numbers starts."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))


def nominal_hours(period: str) -> float:
    if period not in PERIODS:
        raise ValueError(f"`period` is one of {', '.join(PERIODS)}, not {period!r}")
    nominal = pd.Period("2024-01-01", PERIODS[period])
    return ((nominal + 1).start_time - nominal.start_time) / pd.Timedelta(hours=1)


def span_shares(rows: Rows, period: str) -> pd.Series:
    """By each period's start, the share of it that lies within the table's span."""
    clock = rows.times.tz_localize(None)
    periods = clock[firsts(rows.period)].to_period(PERIODS[period])
    starts, ends = periods.start_time, (periods + 1).start_time
    first, last = clock[0], clock[-1] + pd.Timedelta(hours=rows.hours[-1])
    inside = ends.where(ends < last, last) - starts.where(starts > first, first)
    return pd.Series(inside / (ends - starts), starts.rename(period))
