"""Turns what a file hides into gaps: absent rows and stuck runs. Also lays regular times over a table."""

import numpy as np
import pandas as pd
from jaxtyping import Bool

from metatsi_jax.filling import arguments
from metatsi_jax.filling.api import Table
from metatsi_jax.tables import screening
from metatsi_jax.tables.grid import DAY, WEEK, Grid, cadence, clock_seconds
from metatsi_jax.tables.reading.clock_changes import SUMMER_TIME_ZONES
from metatsi_jax.tables.reading.limits import check_cells

SENSORS_AT_ONCE = 64
_HOUR = 3600
_SLOWER_ROWS = 12  # this many equal holes in a row are a slower cadence
_REGULAR_SHARE = 0.9
_STRAY_SHARE = 0.05


def with_absent_rows(table: Table) -> Table:
    """A regular table, sorted, with an empty row at each step that it skips. Others come back as they are.

    No rows are added for hours that no sensor ever records, or for the hour that summer time skips.
    """
    frame = arguments.as_frame(table)
    absent = _absent_times(frame)
    if absent.empty:
        return table
    times = frame.index.append(absent).rename(frame.index.name)
    order = np.argsort(times, kind="stable")
    return table.reset_index(drop=True).reindex(order).set_axis(times[order])


def drop_stuck(table: Table) -> Table:
    """The table with gaps in place of the runs in which a sensor repeats one value for days."""
    frame = arguments.as_frame(table)
    seconds, values = clock_seconds(frame.index), arguments.readings(frame)
    grid = Grid.covering(seconds, cadence(seconds, values))
    stuck, cells = np.zeros(values.shape, bool), grid.cells(seconds)
    for block in sensor_blocks(values.shape[1]):
        runs = screening.stuck_readings(grid.place(seconds, values[:, block]), grid.step / _HOUR)
        stuck[:, block] = runs[:, cells].T
    return table.mask(stuck.reshape(table.shape)) if stuck.any() else table


def regular_times(frame: pd.DataFrame, every: str) -> pd.DatetimeIndex:
    """Times for `at=` over the table's span, counted from midnight, without its closed hours."""
    try:
        step = pd.Timedelta(pd.tseries.frequencies.to_offset(every).nanos)
    except ValueError:
        step = pd.Timedelta(0)
    if step < pd.Timedelta(seconds=1):
        raise ValueError(f"`grid` is a step such as 15min, 1h or 1D, not {every!r}")
    first, last = frame.index.min(), frame.index.max()
    check_cells((last - first) // step, frame.shape[1], "Choose a coarser grid.")
    times = pd.date_range(first.normalize(), last, freq=every, name=frame.index.name)
    times = times[times > first - step]
    return times[~_is_closed(frame, times)]


def sensor_blocks(sensors: int) -> list[slice]:
    """Slices that keep temporary arrays small."""
    return [slice(first, first + SENSORS_AT_ONCE) for first in range(0, sensors, SENSORS_AT_ONCE)]


def row_step(frame: pd.DataFrame) -> int | None:
    """The seconds between the rows of a regular table."""
    seconds = clock_seconds(frame.index)
    usual, spacings = cadence(seconds, arguments.readings(frame)), np.diff(np.unique(seconds))
    if not len(spacings):
        return None
    commonest = int(pd.Series(spacings).mode()[0])
    if commonest > usual / 2 and np.mean(spacings % commonest == 0) >= _REGULAR_SHARE:
        return commonest
    steps = np.round(spacings / usual).astype(int)  # clocks that wander a little, and months
    whole = (np.abs(spacings / usual - steps) < 0.2) & (steps > 0)
    return usual * int(np.gcd.reduce(steps[whole])) if whole.mean() >= _REGULAR_SHARE else None


def _absent_times(frame: pd.DataFrame) -> pd.DatetimeIndex:
    step = row_step(frame) if frame.size else None
    if step is None or step > WEEK:
        return frame.index[:0]
    # Steps of up to an hour run straight through a clock change. Longer ones follow the clock.
    zone = frame.index.tz
    times = (frame.index if step <= _HOUR else frame.index.tz_localize(None)).unique().sort_values()
    spacings = (times[1:] - times[:-1]).total_seconds().to_numpy()
    holes = np.maximum(spacings / step - 0.6, 0).astype(int)
    _refuse_stray_dates(times, holes, step)
    stretch = np.cumsum(np.r_[0, np.diff(holes) != 0])
    holes[(np.bincount(stretch)[stretch] >= _SLOWER_ROWS) & (holes * step < DAY)] = 0
    check_cells(
        len(times) + int(holes.sum()), frame.shape[1], "Look for a mistyped date, or split the table."
    )

    within = np.arange(holes.sum()) - np.repeat(np.cumsum(holes) - holes, holes)
    absent = times[:-1].repeat(holes) + pd.to_timedelta((within + 1) * step, "s")
    if absent.empty:
        return absent
    if zone is None and step <= _HOUR:
        absent = absent[~_is_skipped(absent, np.repeat(holes * step == _HOUR, holes))]
    elif absent.tz is None:
        absent = absent.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return absent[~_is_closed(frame, absent)].as_unit(frame.index.unit)


def _refuse_stray_dates(times: pd.DatetimeIndex, holes: np.ndarray, step: int) -> None:
    """A few rows beyond a hole that is longer than all the rest would have years invented for them."""
    place = int(holes.argmax())
    is_vast = holes[place] * step > max((len(times) + holes.sum()) * step / 2, 90 * DAY)
    if is_vast and min(place + 1, len(holes) - place) < _STRAY_SHARE * len(times):
        raise ValueError(
            f"the rows jump from {times[place]} to {times[place + 1]}, which looks like a mistyped date. "
            "Mend or remove the stray rows"
        )


def _is_skipped(times: pd.DatetimeIndex, lone_hour: Bool[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
    """The times, within holes of just one hour, that some zone's clock jumps over."""
    skipped = np.zeros(len(times), bool)
    for zone in SUMMER_TIME_ZONES if lone_hour.any() else ():
        skipped[lone_hour] |= times[lone_hour].tz_localize(zone, ambiguous=True, nonexistent="NaT").isna()
    return skipped


def _is_closed(frame: pd.DataFrame, times: pd.DatetimeIndex) -> Bool[np.ndarray, " rows"]:
    seconds, values = clock_seconds(frame.index), arguments.readings(frame)
    grid = Grid.covering(seconds, cadence(seconds, values))
    recorded = np.zeros(grid.steps, bool)
    recorded[grid.cells(seconds[~np.isnan(values).all(1)])] = True
    if not (grid.has_calendar and recorded.any()):
        return np.zeros(len(times), bool)
    return screening.closed_steps(recorded, grid.weekdays())[grid.cells(clock_seconds(times))]
