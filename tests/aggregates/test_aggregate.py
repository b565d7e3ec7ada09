import numpy as np
import pandas as pd
import pytest

from metatsi_jax import aggregate, impute
from metatsi_jax.aggregates import aggregate_many

ORACLES = {
    "sum": pd.Series.sum,
    "mean": pd.Series.mean,
    "minimum": pd.Series.min,
    "max": pd.Series.max,
    "median": pd.Series.median,
    "p99.8": lambda series: series.quantile(0.998),
    "highest_hour_3_total": lambda series: series.resample("h").sum().nlargest(3).iloc[-1],
    "highest_day_2_max": lambda series: series.resample("D").max().nlargest(2).iloc[-1],
    "hours_over_-0.5": lambda series: (series.resample("h").mean() > -0.5).sum(),
    "days_over_2_total": lambda series: (series.resample("D").sum() > 2).sum(),
}


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Kolkata"])
def test_each_statistic_of_a_complete_table_is_that_of_pandas(zone):
    times = pd.date_range("2024-10-24", "2024-11-04", freq="15min", tz=zone)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(times), 2)), times)
    results = aggregate_many(table.sample(frac=1, random_state=0), [*ORACLES, *ORACLES.values()], "month")
    for name, oracle in ORACLES.items():
        expected = table.resample("MS").agg(oracle)
        for part in (results[name].value, results[name].lower, results[name].upper, results[oracle].value):
            np.testing.assert_allclose(part, expected, atol=1e-9, err_msg=name)


def test_peaks_are_not_flattened_and_their_intervals_hold(truth):
    coverages = []
    for rng in map(np.random.default_rng, range(5)):
        table = pd.DataFrame(rng.gamma(4, 25, truth.shape), truth.index)
        seen = table.mask(rng.random(table.shape) < 0.6)
        result, true = aggregate(seen, "p90"), table.resample("D").quantile(0.9)
        assert impute(seen).resample("D").quantile(0.9).mean(axis=None) < 0.9 * true.mean(axis=None)
        assert result.value.mean(axis=None) == pytest.approx(true.mean(axis=None), rel=0.04)
        coverages.append(((result.lower <= true) & (true <= result.upper)).mean(axis=None))
    assert min(coverages) > 0.8 and 0.85 < np.mean(coverages) < 0.96


def test_a_function_sees_each_periods_draws(frame):
    result = aggregate(
        frame["sensor_1"], lambda series: series.between_time("07:00", "09:00").sum(), model="profile"
    )
    assert list(np.flatnonzero(result.lower < result.upper)) == [4, 5, 8]
    with pytest.raises(TypeError, match="one number"):
        aggregate(frame, pd.Series.cumsum, model="profile")


def test_a_period_with_too_few_hours_has_no_nth_highest(frame):
    assert aggregate(frame, "highest_hour_25", model="profile").value.isna().all(axis=None)


def test_a_direction_has_no_named_statistic_and_a_category_no_sum(frame):
    kinds = {"sensor_0": "direction", "sensor_1": "category"}
    results = aggregate_many(frame % 5, ["total", "max"], kinds=kinds, model="profile")
    assert [list(each.value.isna().all().iloc[:3]) for each in results.values()] == [
        [True, True, False],
        [True, False, False],
    ]


def test_a_statistic_does_not_depend_on_what_else_is_asked(frame):
    together = aggregate_many(frame, ["p98", "total"], model="profile")["total"]
    pd.testing.assert_frame_equal(together.upper, aggregate(frame, "total", model="profile").upper)


def test_columns_may_share_a_name(frame):
    twice = aggregate(frame.rename(columns={"sensor_1": "sensor_0"}), "max", model="profile")
    np.testing.assert_array_equal(twice.upper, aggregate(frame, "max", model="profile").upper)


@pytest.mark.parametrize(
    ("how", "period", "cadence", "message"),
    [
        ("p101", "day", "h", "is not one of total, mean"),
        ("days_over_5", "hour", "h", "at least one day"),
        ("hours_over_5", "month", "D", "at most one hour apart"),
        ("highest_hour_30", "year", "15min", "highest_hour_30_total to add them up"),
    ],
)
def test_a_statistic_that_the_table_cannot_give_is_refused(frame, how, period, cadence, message):
    with pytest.raises(ValueError, match=message):
        aggregate(frame.set_axis(pd.date_range("2024-01-01", periods=len(frame), freq=cadence)), how, period)


def test_a_minimum_stays_at_a_steady_base_load():
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=24 * 91, freq="h")
    truth = pd.Series(170 + rng.normal(0, 2, len(times)) + 300 * rng.gamma(0.5, size=len(times)), times)
    result = aggregate(truth.mask(rng.random(len(times)) < 0.5), "min", "month", model="profile")
    np.testing.assert_allclose(result.value.iloc[:, 0], truth.resample("MS").min(), rtol=0.05)
