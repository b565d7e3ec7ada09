"""Turns what a file hides into gaps: absent rows and stuck runs. Also lays regular times over a table."""

import datetime

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from metatsi_jax.filling import arguments, spacing
from metatsi_jax.filling.frames import Table, needs_integers
from metatsi_jax.filling.rows import sensor_blocks
from metatsi_jax.tables import screening
from metatsi_jax.tables.closures import closed_on
from metatsi_jax.tables.grid import DAY, HOUR, MONTH, WEEK, Grid, cadence, clock_seconds, elapsed_seconds
from metatsi_jax.tables.reading.clock_changes import SUMMER_TIME_ZONES
from metatsi_jax.tables.reading.limits import check_cells

_STRAY_SHARE = 0.05
_STRAY_HOLE = 90 * DAY
_HOLE_SLACK = 0.6  # rows that are 1.6 steps apart have one absent row between them


def with_absent_rows(table: Table) -> Table:
    """Adds an empty row at each step that a regular table skips, so that `impute` fills it.

    The steps may be of any length, months included, and may change along the table. No rows are added for
    hours that no sensor ever records, or for the hour that summer time skips.

    Args:
        table: A DataFrame or Series indexed by time.

    Returns:
        The table in order of time with its new rows, or the table itself if it is irregular or lacks none.
    """
    frame = arguments.as_frame(table)
    absent = _absent_times(frame)
    if absent.empty:
        return table
    times = frame.index.append(absent).rename(frame.index.name)
    order = np.argsort(times, kind="stable")
    return open_to_gaps(table).reset_index(drop=True).reindex(order).set_axis(times[order])


def drop_stuck(table: Table) -> Table:
    """Makes gaps of the runs in which a sensor repeats one value for three days or more.

    Runs that are a habit of the sensor, such as a rain gauge's dry spells, are kept.

    Args:
        table: A DataFrame or Series indexed by time.
    """
    frame = arguments.as_frame(table)
    if frame.empty:
        return table
    seconds, values = clock_seconds(frame.index), arguments.readings(frame)
    grid = Grid.covering(seconds, cadence(seconds, values))
    stuck, cells = np.zeros(values.shape, bool), grid.cells(seconds)
    for block in sensor_blocks(values.shape[1]):
        runs = screening.stuck_readings(grid.place(seconds, values[:, block]), grid.step / HOUR)
        stuck[:, block] = runs[:, cells].T
    return open_to_gaps(table).mask(stuck.reshape(table.shape)) if stuck.any() else table


def open_to_gaps(table: Table) -> Table:
    """The table with dtypes in which a new gap changes no reading."""
    if isinstance(table, pd.Series):
        return table.convert_dtypes() if needs_integers(table) else table
    table = table.copy(deep=False)
    for place in np.flatnonzero([dtype.kind in "iu" for dtype in table.dtypes]):
        table.isetitem(place, open_to_gaps(table.iloc[:, place]).array)
    return table


def regular_times(frame: pd.DataFrame, every: str) -> pd.DatetimeIndex:
    """Times for `at=` over the table's span, counted from midnight, without its closed hours."""
    try:
        step = pd.Timedelta(pd.tseries.frequencies.to_offset(every).nanos)
    except ValueError:
        step = pd.Timedelta(0)
    if step < pd.Timedelta(seconds=1):
        raise ValueError(f"`grid` is a step such as 15min, 1h or 1D, not {every!r}")
    zone, clock = frame.index.tz, frame.index.tz_localize(None)
    check_cells((clock.max() - clock.min()) // step, frame.shape[1], "Choose a coarser grid.")
    # Steps of up to an hour run straight through a clock change. Longer ones follow the clock.
    if step.total_seconds() <= HOUR:
        midnight = _localised(clock.sort_values()[:1].normalize(), zone)[0]
        times = pd.date_range(midnight, frame.index.max(), freq=step)
        times = times[times > frame.index.min() - step]
    else:
        times = pd.date_range(clock.min().normalize(), clock.max(), freq=step)
        times = _localised(times[times > clock.min() - step], zone)
    if zone is None and (row_step(frame) or np.inf) <= HOUR:
        hours, read = times.floor("h"), clock.floor("h").unique()
        hour = pd.Timedelta(hours=1)
        times = times[
            ~_is_skipped(times, ~hours.isin(read) & hours.isin(read + hour) & hours.isin(read - hour))
        ]
    return times[~_is_closed(frame, times)].rename(frame.index.name)


def row_step(frame: pd.DataFrame) -> float | None:
    """The seconds between the rows of a regular table. Where they change, it is a step that all share."""
    return _step(frame)[0]


def _step(frame: pd.DataFrame) -> tuple[float | None, pd.DatetimeIndex]:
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
    return np.count_nonzero(np.diff(elapsed_seconds(times)) == step)


def _absent_times(frame: pd.DataFrame) -> pd.DatetimeIndex:
    if frame.empty:
        return frame.index[:0]
    zone, (step, times) = frame.index.tz, _step(frame)
    if _is_by_month(clock := times.tz_localize(None)):
        absent = _localised(_absent_months(clock, frame.shape[1]), zone)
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
        absent = absent[~_is_skipped(absent, (holes * steps == HOUR)[before])]
    elif absent.tz is None:
        absent = _localised(absent, zone).difference(frame.index)
    return absent[~_is_closed(frame, absent)].as_unit(frame.index.unit)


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


def _localised(clock: pd.DatetimeIndex, zone: datetime.tzinfo | None) -> pd.DatetimeIndex:
    """A time that the clock skips moves forward, and one that it repeats is the first of the two."""
    return clock.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")


def _is_skipped(times: pd.DatetimeIndex, lone_hour: Bool[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
    """The times, within holes of just one hour, that some zone's clock jumps over."""
    skipped = np.zeros(len(times), bool)
    for zone in SUMMER_TIME_ZONES if lone_hour.any() else ():
        skipped[lone_hour] |= times[lone_hour].tz_localize(zone, ambiguous=True, nonexistent="NaT").isna()
    return skipped


def _is_closed(frame: pd.DataFrame, times: pd.DatetimeIndex) -> Bool[np.ndarray, " rows"]:
    seconds, values = clock_seconds(frame.index), arguments.readings(frame)
    grid = Grid.covering(seconds, cadence(seconds, values))
    return closed_on(grid, grid.recorded(seconds, values))[grid.cells(clock_seconds(times))]
