"""What the bundled city model does on the tables that trip imputers up."""

import numpy as np
import pandas as pd
import pytest

from metatsi_jax import estimate, impute
from metatsi_jax.tables.simulation import simulate_city
from tests.filling.tables import bias, error, hourly_counts, thinned

TRUTH = hourly_counts()
SEEN = thinned(TRUTH)
SEASON = hourly_counts(days=84)


def plain_error():
    return error(impute(SEEN), TRUTH, SEEN)


def test_it_is_far_ahead_of_a_straight_line():
    assert plain_error() < 0.3 * error(SEEN.interpolate(limit_direction="both"), TRUTH, SEEN)


def test_each_sensor_may_have_its_own_unit():
    units = np.array([1e9, 1e-6, 1, 1, 3, 1, 1, 1])
    np.testing.assert_allclose(impute(SEEN * units) / units, impute(SEEN), rtol=0.01, atol=0.2)


def test_signed_quantities_keep_their_sign():
    assert error(impute(SEEN - 1000), TRUTH - 1000, SEEN) < 1.2 * plain_error()


@pytest.mark.parametrize("wild", [2000, 65535, -9999])
def test_one_wild_reading_does_not_spoil_its_sensor(wild):
    seen = SEEN.copy()
    seen.loc[SEEN.s0.dropna().index[50], "s0"] = wild
    assert error(impute(seen).s0, TRUTH.s0, SEEN.s0) < 1.25 * error(impute(SEEN).s0, TRUTH.s0, SEEN.s0)


def test_a_constant_sensor_stays_constant():
    np.testing.assert_allclose(impute(SEEN.assign(s0=SEEN.s0 * 0 + 42)).s0, 42)


@pytest.mark.parametrize("cycle", [[21, 24, 22, 26], [26, 21], [21, 21, 26]])
def test_a_short_steady_series_does_not_overshoot(cycle):
    series = pd.Series(np.resize(cycle, 44), TRUTH.index[:44], float)
    series.iloc[11:26] = np.nan
    assert impute(series).between(18.5, 28.5).all()


def test_jittered_timestamps_cost_little():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-60, 60, len(SEEN)), "s")
    assert error(impute(SEEN.set_axis(SEEN.index + jitter)), TRUTH, SEEN) < 1.05 * plain_error()


def test_sensors_may_have_other_cadences_and_spans():
    seen = TRUTH.copy()
    seen.iloc[np.arange(len(seen)) % 3 > 0, 0] = seen.iloc[: 24 * 9, 1] = np.nan
    assert error(impute(seen), TRUTH, seen) < 1.3 * plain_error()


@pytest.mark.parametrize("start", ["2022-03-16 00:00", "2022-10-19 00:00"])
def test_a_lone_series_keeps_its_rush_hour_across_a_clock_change(start):
    truth = hourly_counts(days=13, start=start, zone="Europe/Berlin").s0
    lost = truth.index.normalize() == truth.index.normalize().unique()[12]
    filled = impute(truth.mask(lost))
    assert isinstance(filled, pd.Series) and filled.name == "s0" and filled.index.equals(truth.index)
    assert filled[lost].idxmax().hour == 8


def test_low_counts_add_up_where_their_medians_would_not():
    truth = hourly_counts(level=0.4, days=84)
    seen = thinned(truth)
    assert abs(bias(impute(seen), truth, seen)) < 0.05
    assert bias(impute(seen, statistic="median"), truth, seen) < -0.2


def test_rare_gaps_in_smooth_data_are_filled_as_well_as_by_a_straight_line():
    truth = simulate_city(np.random.default_rng(0), 8, 14, 24, "parking").to_frame()
    seen = thinned(truth, 0.03)
    assert error(impute(seen), truth, seen) < 1.1 * error(
        seen.interpolate(limit_direction="both"), truth, seen
    )


def test_intervals_widen_inside_a_long_gap():
    truth = simulate_city(np.random.default_rng(0), 8, 14, 24, "air").to_frame()
    seen = truth.copy()
    seen.iloc[100:124] = np.nan
    long, short = (
        estimate(table)
        for table in (seen, truth.mask(seen.isna() & (truth.index == truth.index[112])[:, None]))
    )
    assert (long.upper - long.lower).iloc[112].mean() > 1.5 * (short.upper - short.lower).iloc[112].mean()


def test_a_recalibrated_sensor_is_filled_at_its_new_level():
    truth = SEASON.copy()
    truth.loc["2024-02-19":, "s0"] *= 1.5
    seen = truth.copy()
    seen.loc["2024-02-26":"2024-03-10", "s0"] = np.nan
    assert abs(bias(impute(seen), truth, seen)) < 0.07


@pytest.mark.parametrize("value", [0.0, 333.0])
def test_a_dead_run_comes_back_unchanged_but_informs_no_fill(value):
    seen = SEASON.copy()
    seen.loc["2024-01-15":"2024-01-28", "s0"] = value
    seen.loc["2024-01-29":"2024-02-11", "s0"] = np.nan
    result = estimate(seen)
    assert abs(bias(result.value, SEASON, seen)) < 0.05
    assert (result.value.loc["2024-01-15":"2024-01-28", "s0"] == value).all()
    assert result.findings.stuck_sensors == ["s0"]


def test_a_named_holiday_has_no_rush_hour():
    seen = SEASON.copy()
    seen.loc["2024-01-24"] = np.nan
    rush = [impute(seen, holidays=days).loc["2024-01-24 08:00"].sum() for days in (None, ["2024-01-24"])]
    assert rush[1] < 0.25 * rush[0]


def test_tiles_leave_no_seam_when_the_regime_changes_at_their_edge():
    truth = hourly_counts(days=156)  # two windows of 84 days, which share days 72 to 83
    truth.iloc[24 * 81 :] = (0.4 * truth.iloc[24 * 81 :]).round()
    seen = thinned(truth)
    tiled, around = impute(seen), slice(24 * 36, 24 * 120)
    whole = impute(seen.iloc[around])
    for first in range(66, 90, 3):
        days = truth.index[24 * first : 24 * (first + 3)]
        assert error(tiled.loc[days], truth.loc[days], seen.loc[days]) < 1.1 * error(
            whole.loc[days], truth.loc[days], seen.loc[days]
        )


def test_a_gap_longer_than_a_tile_follows_the_sensors_own_pattern_and_its_neighbours():
    truth = hourly_counts(days=300)
    truth["s0"] += 300 * (truth.index.hour == 21)
    seen = truth.copy()
    seen.iloc[24 * 40 : 24 * 280, 0] = np.nan
    filled, gap = impute(seen).s0, seen.s0.isna()
    assert error(filled, truth.s0, seen.s0) < 0.1 * truth.s0.mean()
    daily = pd.DataFrame({"fill": filled[gap], "truth": truth.s0[gap]}).resample("D").sum()
    assert (
        daily.groupby(daily.index.day_of_week).transform(lambda days: days - days.mean()).corr().iloc[0, 1]
        > 0.9
    )
