"""Finds the rows that a regular table lacks."""

import datetime

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from metatsi_jax.filling import arguments, spacing
from metatsi_jax.tables.closures import closed_on
from metatsi_jax.tables.grid import DAY, HOUR, MONTH, WEEK, Grid, cadence, clock_seconds, elapsed_seconds
from metatsi_jax.tables.reading.clock_changes import SUMMER_TIME_ZONES
from metatsi_jax.tables.reading.limits import check_cells

_STRAY_SHARE = 0.05
_STRAY_HOLE = 90 * DAY
_HOLE_SLACK = 0.6  # rows that are 1.6 steps apart have one absent row between them


def step_and_times(frame: pd.DataFrame) -> tuple[float | None, pd.DatetimeIndex]:
    """The table's step, and its sorted times: on the local clock if the rows follow that through a change."""
    times, values = frame.index.unique().sort_values(), arguments.readings(frame)
    clock = times.tz_localize(None).unique().sort_values()
    usual = cadence(clock_seconds(frame.index), values)
    if times.tz is not None:
        straight = cadence(elapsed_seconds(frame.index), values)
        if usual <= HOUR or _exact_spacings(times, straight) > _exact_spacings(clock, usual):
            return spacing.table_step(elapsed_seconds(times), straight), times
    return spacing.table_step(clock_seconds(clock), usual), clock


def _exact_spacings(times: pd.DatetimeIndex, step: float) -> int:
    return int(np.count_nonzero(np.diff(elapsed_seconds(times)) == step))


def absent_times(frame: pd.DataFrame) -> pd.DatetimeIndex:
    """The times that a regular table skips, except closed hours and the hour of a clock change."""
    if frame.empty:
        return frame.index[:0]
    zone, (step, times) = frame.index.tz, step_and_times(frame)
    if _is_by_month(clock := times.tz_localize(None)):
        absent = localised(_absent_months(clock, frame.shape[1]), zone)
        return absent.as_unit(frame.index.unit)
    if step is None:
        return frame.index[:0]
    spacings = (times[1:] - times[:-1]).total_seconds().to_numpy()
    steps = spacing.local_steps(spacings, step)
    holes = np.maximum(spacings / steps - _HOLE_SLACK, 0).astype(int)
    before, number = _places(times, holes, holes * steps, frame.shape[1])
    absent = times[before] + pd.to_timedelta(np.round(1e6 * number * steps[before]), "us")
    if absent.empty:
        return absent
    if zone is None:
        absent = absent[~is_skipped(absent, (holes * steps == HOUR)[before])]
    elif absent.tz is None:
        absent = localised(absent, zone).difference(frame.index)
    return absent[~is_closed(frame, absent)].as_unit(frame.index.unit)


def _is_by_month(clock: pd.DatetimeIndex) -> bool:
    """Whether the rows fall on about the same day of different months."""
    if len(clock) < 2 or np.diff(clock_seconds(clock)).min() < 3 * WEEK:
        return False
    return bool(min(np.ptp(clock.day), np.ptp(clock.days_in_month - clock.day)) <= 7)


def _absent_months(clock: pd.DatetimeIndex, sensors: int) -> pd.DatetimeIndex:
    months = np.diff(clock.year * 12 + clock.month)
    steps = spacing.local_steps(months.astype(float), np.gcd.reduce(months)).astype(int)
    holes = months // steps - 1
    before, number = _places(clock, holes, holes * steps * MONTH, sensors)
    later = pd.offsets.MonthEnd if clock.is_month_end.all() else lambda count: pd.DateOffset(months=count)
    return pd.DatetimeIndex(
        [clock[row] + later(int(count)) for row, count in zip(before, number * steps[before], strict=True)]
    )


def _places(
    times: pd.DatetimeIndex, holes: Int[np.ndarray, " rows-1"], seconds: np.ndarray, sensors: int
) -> tuple[Int[np.ndarray, " absent"], Int[np.ndarray, " absent"]]:
    """For each absent row, the row before its hole and its number in the hole, from 1.

    A few rows beyond a hole that is longer than all the rest would have years invented for them.
    """
    place = int(seconds.argmax())
    is_vast = seconds[place] > max((times[-1] - times[0]).total_seconds() / 2, _STRAY_HOLE)
    if is_vast and min(place + 1, len(holes) - place) < _STRAY_SHARE * len(times):
        raise ValueError(
            f"the rows jump from {times[place]} to {times[place + 1]}, which looks like a mistyped date. "
            "Mend or remove the stray rows"
        )
    check_cells(len(times) + int(holes.sum()), sensors, "Look for a mistyped date, or split the table.")
    before = np.repeat(np.arange(len(holes)), holes)
    return before, np.arange(len(before)) - (np.cumsum(holes) - holes)[before] + 1


def localised(clock: pd.DatetimeIndex, zone: datetime.tzinfo | None) -> pd.DatetimeIndex:
    """A time that the clock skips moves forward, and one that it repeats is the first of the two."""
    return clock.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")


def is_skipped(times: pd.DatetimeIndex, lone_hour: Bool[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
    """The times, within holes of just one hour, that some zone's clock jumps over."""
    skipped = np.zeros(len(times), bool)
    for zone in SUMMER_TIME_ZONES if lone_hour.any() else ():
        skipped[lone_hour] |= times[lone_hour].tz_localize(zone, ambiguous=True, nonexistent="NaT").isna()
    return skipped


def is_closed(frame: pd.DataFrame, times: pd.DatetimeIndex) -> Bool[np.ndarray, " rows"]:
    seconds, values = clock_seconds(frame.index), arguments.readings(frame)
    grid = Grid.covering(seconds, cadence(seconds, values))
    return closed_on(grid, grid.recorded(seconds, values))[grid.cells(clock_seconds(times))]
