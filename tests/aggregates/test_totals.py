import numpy as np
import pandas as pd
import pytest

from metatsi_jax import LeftEmptyWarning, impute, totals
from metatsi_jax.aggregates import aggregate_many

FREE = {"model": "profile"}


def test_totals_add_up_the_fill_with_absent_rows_included(frame):
    result = totals(frame.dropna(how="all"))
    np.testing.assert_allclose(result.total, impute(frame).resample("D").sum(), rtol=1e-6)
    np.testing.assert_allclose(result.filled_share, frame.isna().resample("D").mean())
    assert ((result.lower < result.upper) == (result.filled_share > 0)).all(axis=None)
    assert (result.lower.to_numpy() >= frame.resample("D").sum().to_numpy() - 1e-6).all()


def test_a_period_with_a_gap_left_empty_has_no_total(frame):
    result = totals(frame, max_gap="12h", **FREE)
    assert np.argwhere(result.total.isna()).tolist() == [[4, 1], [5, 1]]


def test_a_partial_period_says_so(frame):
    np.testing.assert_allclose(totals(frame, "month", **FREE).span_share, 14 / 31)


def test_what_cannot_be_summed_is_refused(frame):
    with pytest.raises(ValueError, match="one of hour, day"):
        totals(frame, "fortnight")
    with pytest.raises(ValueError, match="more than one hour apart"):
        totals(frame[::6], "hour")
    with pytest.raises(ValueError, match="'slow' reports less often"):
        totals(frame.assign(slow=frame["sensor_3"][::4]))
    was_slow = frame["sensor_3"].where((frame.index.day > 10) | (frame.index.hour % 4 == 0))
    with pytest.raises(ValueError, match="'slow' reports less often"):
        totals(frame.assign(slow=was_slow))
    jitter = pd.to_timedelta(np.random.default_rng(0).uniform(0, 3600, len(frame)), "s")
    with pytest.raises(ValueError, match="regular steps"):
        totals(frame.set_axis(frame.index + jitter))


def test_an_interval_stays_within_the_bounds(frame):
    result = totals(frame.clip(upper=600), "hour", bounds=(0, 600), **FREE)
    assert result.upper.max(axis=None) == 600 and result.lower.min(axis=None) >= 0


def test_a_change_of_cadence_keeps_each_rows_own_length():
    times = pd.date_range("2024-01-01", periods=72, freq="h").append(
        pd.date_range("2024-01-04", periods=288, freq="15min")
    )
    flow = pd.Series(np.where(times.day < 4, 100.0, 300), times).drop(times[[20, 21, 200]])
    result = aggregate_many(flow, ["total", "mean", "p25"], "week", kinds="rate", model="linear")
    assert [each.value.iloc[0, 0] for each in result.values()] == pytest.approx(
        [72 * 400, 200, 100], rel=0.01
    )


def test_absent_months_are_filled_and_counted():
    months = pd.date_range("2021-01", "2023-12", freq="MS")
    gas = pd.Series(100 + np.random.default_rng(0).normal(size=36), months)
    result = totals(gas.drop(months[[12, 13]]), "year", model="linear")
    np.testing.assert_allclose(result.total.iloc[:, 0], gas.resample("YS").sum(), rtol=0.01)
    np.testing.assert_allclose(result.filled_share.iloc[:, 0], [0, 1 / 6, 0])
    np.testing.assert_allclose(result.span_share, 1)
    assert list((result.lower < result.upper).iloc[:, 0]) == [False, True, False]


@pytest.mark.parametrize("cadence", ["45min", "90min"])
def test_any_regular_cadence_is_summed(frame, cadence):
    table = frame.set_axis(pd.date_range("2024-01-01", periods=len(frame), freq=cadence))
    np.testing.assert_allclose(totals(table, **FREE).total, impute(table, **FREE).resample("D").sum())


def test_a_table_too_sparse_to_test_has_intervals(frame):
    sparse = frame.where(np.arange(len(frame))[:, None] == 45 * np.arange(8) + 7)
    result = totals(sparse)
    assert ((result.lower < result.total) & (result.total < result.upper)).all(axis=None)


def test_a_registers_total_is_its_use_and_exact_around_a_whole_gap(truth, frame):
    register = (truth.cumsum().shift(fill_value=0) + 1e6).where(frame.notna())
    result, used = totals(register, kinds="register", **FREE), truth.iloc[:-1].resample("D").sum()
    np.testing.assert_allclose(result.total.sum(), used.sum())
    for part in (result.lower, result.total, result.upper):
        np.testing.assert_allclose(part.iloc[2:, 0], used.iloc[2:, 0])
        np.testing.assert_allclose(part.iloc[8], used.iloc[8])
    assert (result.lower < result.upper).iloc[4:6, 1].all()


def test_a_register_has_no_total_next_to_a_gap_left_empty(truth, frame):
    register = truth.cumsum().where(frame.notna())
    result = totals(register, kinds="register", max_gap="12h", **FREE)
    assert list(np.flatnonzero(result.total.iloc[:, 1].isna())) == [3, 4, 5]


def test_closed_hours_count_as_nothing(truth):
    by_day = pd.Series(truth.index.hour.isin(range(7, 22)), truth.index)
    table = truth.assign(sensor_0=truth["sensor_0"].where(by_day), sensor_1=truth["sensor_0"].mask(by_day))
    table.iloc[34, 0] = np.nan
    with pytest.warns(LeftEmptyWarning):
        result = totals(table, **FREE)
    np.testing.assert_allclose(
        result.total.iloc[:, :2].sum(axis=1), truth["sensor_0"].resample("D").sum(), rtol=0.05
    )
    assert result.filled_share.to_numpy().sum() == pytest.approx(1 / 15)


def test_published_fills_are_added_up_but_narrow_no_interval(frame):
    published = impute(frame, **FREE).where(frame.isna()) + 1
    new, kept = (
        aggregate_many(frame, ["total"], fills=fills, **FREE)["total"] for fills in (None, published)
    )
    np.testing.assert_allclose(kept.value, frame.fillna(published).resample("D").sum())
    np.testing.assert_allclose(kept.lower, new.lower, rtol=0.01)


def test_a_short_counts_total_is_as_unsure_as_the_other_sensors_levels():
    rng, times = np.random.default_rng(0), pd.date_range("2023-01-01", periods=365, freq="D")
    seasons = 30 * rng.normal(size=40) * np.cos(2 * np.pi * np.arange(365) / 365)[:, None]
    truth = pd.DataFrame(200 + seasons + rng.normal(0, 5, (365, 40)), times)
    seen = truth.copy()
    seen.iloc[14:, :12] = np.nan
    result = totals(seen, "year", extend=True, model="average")
    assert truth.sum().between(result.lower.iloc[0], result.upper.iloc[0])[:12].mean() >= 0.75
