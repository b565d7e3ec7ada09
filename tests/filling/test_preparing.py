import numpy as np
import pandas as pd
import pytest

from metatsi_jax import drop_stuck, with_absent_rows
from metatsi_jax.filling.preparing import regular_times


def table(times: pd.DatetimeIndex) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).random((len(times), 2)), times, ["a", "b"])


@pytest.mark.parametrize("step", ["10s", "7min", "15min", "45min", "1h", "6h", "1D", "2D", "7D"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_absent_rows_come_back_empty(step, zone):
    whole = table(pd.date_range("2024-04-01", periods=200, freq=step, tz=zone, name="when"))
    absent = whole.index[[5, 40, 41, 42, 150]]
    expected = whole.copy()
    expected.loc[absent] = np.nan
    pd.testing.assert_frame_equal(with_absent_rows(whole.drop(absent)[::-1]), expected, check_freq=False)


def test_closed_hours_and_days_get_no_rows():
    times = pd.date_range("2024-01-01", periods=28 * 24, freq="h")
    open_hours = table(times[(times.hour >= 7) & (times.hour < 20) & (times.day_of_week < 5)])
    assert with_absent_rows(open_hours.drop(open_hours.index[20:50])).index.equals(open_hours.index)
    assert set(regular_times(open_hours, "1h")) == set(open_hours.index)


@pytest.mark.parametrize("start", ["2024-03-25", "2024-10-21"])
@pytest.mark.parametrize("as_written", [True, False])
def test_a_clock_change_adds_and_loses_no_hour(start, as_written):
    times = pd.date_range(start, periods=14 * 24, freq="h", tz="Europe/Berlin")
    whole = table(times.tz_localize(None) if as_written else times)
    result = with_absent_rows(whole.iloc[np.arange(len(whole)) != 30])
    assert result.index.equals(whole.index)
    np.testing.assert_array_equal(result[31:], whole[31:])


def test_irregular_and_slower_rows_are_left_alone():
    offsets = np.random.default_rng(0).exponential(900, 500).cumsum()
    irregular = table(pd.Timestamp("2024-01-01") + pd.to_timedelta(offsets, "s"))
    hourly, quarterly = (
        pd.date_range(start, periods=400, freq=step)
        for start, step in (("2024", "h"), ("2024-01-17 16:00", "15min"))
    )
    for frame in (irregular, table(hourly.append(quarterly))):
        assert with_absent_rows(frame) is frame


def test_a_mistyped_year_is_refused():
    times = pd.date_range("2024-01-01", periods=500, freq="h").append(pd.DatetimeIndex(["2042-01-05"]))
    with pytest.raises(ValueError, match=r"to 2042-01-05.*mistyped"):
        with_absent_rows(table(times))


def test_only_stuck_runs_are_dropped():
    frame = table(pd.date_range("2024-01-01", periods=14 * 24, freq="h"))
    frame.iloc[100:200, 1] = 0.0
    assert drop_stuck(frame).isna().equals(frame == 0)
    assert drop_stuck(frame["b"]).isna().sum() == 100


@pytest.mark.parametrize("every", ["15", "soon", "MS", "0h", "-1h"])
def test_a_grid_needs_a_step(every):
    with pytest.raises(ValueError, match="a step such as"):
        regular_times(table(pd.date_range("2024", periods=48, freq="h")), every)


@pytest.mark.parametrize("step", ["100ms", "45min", "90min", "5h", "14D", "MS", "ME", "QS", "QE", "YS"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_any_regular_cadence_gets_its_absent_rows(step, zone):
    whole = table(pd.date_range("2001-03-20", periods=200, freq=step, tz=zone))
    assert with_absent_rows(whole.drop(whole.index[[5, 40, 41, 150]])).index.equals(whole.index)


@pytest.mark.parametrize("steps", [("1h", "15min"), ("15min", "1h"), ("10min", "15min"), ("1D", "1h")])
@pytest.mark.parametrize("rows", [(168, 672), (672, 40)])
def test_each_cadence_of_a_table_gets_its_own_absent_rows(steps, rows):
    first = pd.date_range(end="2024-02-01", periods=rows[0], freq=steps[0])
    whole = table(first[:-1].append(pd.date_range("2024-02-01", periods=rows[1], freq=steps[1])))
    absent = whole.index[[30, 31, 60, 66, 72, 80, 90, 100, -10, -9, -20]]
    assert with_absent_rows(whole.drop(absent)).index.equals(whole.index)


@pytest.mark.parametrize("start", ["2018-11-01", "2018-11-04 01:00", "2018-02-15"])
def test_a_daily_grid_crosses_a_clock_change_at_midnight(start):
    frame = table(pd.date_range(start, periods=168, freq="h", tz="America/Sao_Paulo"))
    assert list(regular_times(frame, "1D").date) == sorted(set(frame.index.date))
    assert regular_times(frame, "1h").equals(frame.index)


def test_a_grid_has_no_hour_that_the_tables_clock_skips():
    frame = table(pd.date_range("2024-03-29", periods=96, freq="h", tz="Europe/Berlin").tz_localize(None))
    assert regular_times(frame, "1h").equals(frame.index)
