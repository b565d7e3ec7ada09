"""Turns what a file hides into gaps: absent rows and stuck runs. Also lays regular times over a table."""

import numpy as np
import pandas as pd

from metatsi_jax.filling import absent, arguments
from metatsi_jax.filling.frames import Table, needs_integers
from metatsi_jax.filling.rows import sensor_blocks
from metatsi_jax.tables import screening
from metatsi_jax.tables.grid import HOUR, Grid, cadence, clock_seconds
from metatsi_jax.tables.reading.limits import check_cells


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
    added = absent.absent_times(frame)
    if added.empty:
        return table
    times = frame.index.append(added).rename(frame.index.name)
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
        midnight = absent.localised(clock.sort_values()[:1].normalize(), zone)[0]
        times = pd.date_range(midnight, frame.index.max(), freq=step)
        times = times[times > frame.index.min() - step]
    else:
        times = pd.date_range(clock.min().normalize(), clock.max(), freq=step)
        times = absent.localised(times[times > clock.min() - step], zone)
    if zone is None and (row_step(frame) or np.inf) <= HOUR:
        hours, read = times.floor("h"), clock.floor("h").unique()
        hour = pd.Timedelta(hours=1)
        lone_hour = ~hours.isin(read) & hours.isin(read + hour) & hours.isin(read - hour)
        times = times[~absent.is_skipped(times, lone_hour)]
    return times[~absent.is_closed(frame, times)].rename(frame.index.name)


def row_step(frame: pd.DataFrame) -> float | None:
    """The seconds between the rows of a regular table. Where they change, it is a step that all share."""
    return absent.step_and_times(frame)[0]
