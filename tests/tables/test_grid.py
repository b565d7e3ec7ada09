import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.tables.grid import Grid, cadence, clock_seconds


def grid_of(times, values=None):
    seconds = clock_seconds(times)
    return Grid.covering(
        seconds, cadence(seconds, np.ones((len(times), 1)) if values is None else values)
    ), seconds


@given(
    step=st.sampled_from([10, 60, 300, 900, 3600, 86_400, 604_800]),
    offset=st.floats(0, 1),
    jitter=st.floats(0, 0.04),
    kept=st.floats(0.3, 1),
    seed=st.integers(0, 99),
)
def test_shifted_jittered_and_absent_rows_keep_their_cadence_and_spacing(step, offset, jitter, kept, seed):
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(rng.random(300) < kept)
    places = rows + offset + rng.uniform(-jitter, jitter, len(rows))
    grid, seconds = grid_of(pd.Timestamp("2024-03-01") + pd.to_timedelta((places * step).round(), "s"))
    assert grid.step == step
    np.testing.assert_array_equal(np.diff(grid.cells(seconds)), np.diff(rows))


def test_sparse_readings_on_full_rows_keep_the_rows_cadence():
    values = np.where(np.random.default_rng(0).random((2000, 10)) < 0.01, 1, np.nan)
    assert grid_of(pd.date_range("2024-01-01", periods=2000, freq="5min"), values)[0].step == 300


def test_sensors_with_their_own_stamps_share_one_step():
    times = pd.date_range("2024-01-01", periods=200, freq="15min").repeat(3) + pd.to_timedelta(
        np.tile([0, 7, 21], 200), "s"
    )
    assert grid_of(times, np.tile(np.where(np.eye(3), 1, np.nan), (200, 1)))[0].step == 900


@pytest.mark.parametrize(("frequency", "step"), [("7min", 360), ("MS", 2_629_746)])
def test_a_cadence_that_does_not_divide_a_day_gives_each_row_its_own_cell(frequency, step):
    grid, seconds = grid_of(pd.date_range("2001-01-01", periods=200, freq=frequency))
    assert grid.step == step and len(set(grid.cells(seconds))) == 200


def test_slots_follow_the_local_clock_and_a_doubled_hour_is_averaged():
    times = pd.date_range("2022-10-29", "2022-10-31 23:00", freq="h", tz="Europe/Berlin")
    grid, seconds = grid_of(times)
    np.testing.assert_array_equal(grid.cells(seconds) % 24, times.hour)
    assert grid.place(seconds, np.arange(73.0)[:, None])[0, 26] == 26.5


def test_a_holiday_counts_as_a_sunday():
    grid, seconds = grid_of(pd.date_range("2024-01-01", periods=72, freq="h"))
    assert list(grid.weekdays([seconds[30]])) == [0, 6, 2]


def test_a_mistyped_year_is_refused_with_its_date():
    grid, seconds = grid_of(
        pd.date_range("2024-01-01", periods=99, freq="min").append(pd.DatetimeIndex(["2124-01-01"]))
    )
    with pytest.raises(ValueError, match=r"2124-01-01.*mistyped"):
        grid.place(seconds, np.ones((100, 1)))
