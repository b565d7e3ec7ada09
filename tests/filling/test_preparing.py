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
