"""What the bundled weights must do. The tables share a few shapes, since each is compiled."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from metatsi_jax import estimate, impute
from metatsi_jax.models.city import programs, windows
from metatsi_jax.models.city.model import CityModel
from metatsi_jax.tables.episodes.weather import Weather
from metatsi_jax.tables.simulation import simulate_city
from tests.filling.tables import bias, error, hourly_counts, thinned

HOURS = pd.date_range("2021-01-01", periods=3 * 365 * 24, freq="h")
RANDOM = np.random.default_rng(0)
TEMPERATURE = pd.Series(Weather.simulated(RANDOM, 3 * 365, 24).temperature, HOURS)
COLD = (TEMPERATURE.quantile(0.7) - TEMPERATURE.rolling(12, 1).mean()).clip(lower=0)
HEATING = (2 + 4 * COLD) * (0.5 + (HOURS.hour // 12)) * RANDOM.gamma(30, 1 / 30, len(HOURS))


def lost(truth, stretch):
    seen = truth.copy()
    seen.loc[stretch] = np.nan
    return seen


def coldest(days):
    end = COLD["2021-07":"2023-06"].rolling(24 * days).mean().idxmax()
    return slice(end - pd.Timedelta(days=days), end)


def test_a_lost_winter_follows_the_other_winters():
    seen = lost(HEATING, coldest(150))
    assert abs(bias(impute(seen), HEATING, seen)) < 0.2


@pytest.mark.parametrize("cadence", ["h", "D"])
def test_a_lost_cold_spell_follows_the_temperature(cadence):
    seen = lost(HEATING, coldest(20))
    filled = impute(seen, covariates=TEMPERATURE.resample(cadence).mean())
    assert abs(bias(filled, HEATING, seen)) < 0.07
    assert error(filled, HEATING, seen) < 0.9 * error(impute(seen), HEATING, seen)


def test_useless_covariates_cost_nothing():
    seen = thinned(lost(HEATING, coldest(60)), 0.1)
    useless = pd.DataFrame(np.stack(Weather.simulated(np.random.default_rng(1), 3 * 365, 24)[1::2], 1), HOURS)
    assert error(impute(seen, covariates=useless), HEATING, seen) < 1.02 * error(impute(seen), HEATING, seen)


def test_intervals_are_wider_in_a_long_gap_and_still_hold():
    seen = thinned(lost(HEATING, coldest(60)), 0.01)
    result = estimate(seen)
    width, inside = (result.upper - result.lower) / result.value, HEATING.between(result.lower, result.upper)
    assert (
        width[coldest(60)].mean()
        > 1.3 * width[seen.isna() & (COLD > 5)].drop(width[coldest(60)].index, errors="ignore").mean()
    )
    assert inside[coldest(60)].mean() > 0.8


@pytest.mark.parametrize("fortnight", ["2021-01-11", "2021-07-05"])
def test_a_short_count_gives_the_years_total(fortnight):
    hours, random = HOURS[: 364 * 24], np.random.default_rng(2)
    season = np.exp(
        -0.7 * np.cos(2 * np.pi * hours.day_of_year / 365) + 0.2 * random.normal(size=364).repeat(24)
    )
    rates = np.outer(season * (1.2 - np.cos(2 * np.pi * hours.hour / 24)), [40, 20, 60, 90])
    truth = pd.DataFrame(random.poisson(rates).astype(float), hours)
    seen = truth.copy()
    seen[0] = truth[0][fortnight:][: 14 * 24]
    assert abs(bias(impute(seen, extend=True), truth, seen)) < 0.08


@pytest.mark.parametrize("period", ["D", "W", "MS"])
def test_days_weeks_and_months_follow_the_year(period):
    truth = HEATING.resample(period).mean()
    seen = lost(truth, coldest(240))
    assert error(impute(seen), truth, seen) < 0.7 * error(seen.interpolate(), truth, seen)


def test_bursts_add_up():
    truth = simulate_city(np.random.default_rng(3), 4, 364, 24, "bursts").to_frame()
    seen = thinned(truth, 0.3)
    assert abs(bias(impute(seen), truth, seen)) < 0.04


def test_rare_short_bursts_add_up_though_most_fall_wholly_inside_a_gap():
    rng = np.random.default_rng(0)
    heights = rng.gamma(4, 1, (364 * 24, 4)) * (rng.random((364 * 24, 4)) < 0.03)
    truth, third = pd.DataFrame(heights, HOURS[: len(heights)]), rng.integers(3, size=heights.shape)
    filled = sum(impute(truth.mask(third == each)).where(third == each, 0) for each in range(3))
    assert filled.sum(axis=None) == pytest.approx(heights.sum(), rel=0.06)


def test_rare_gaps_in_smooth_minutes_are_filled_as_well_as_by_a_line():
    steps = np.random.default_rng(4).normal(size=(2 * 1440, 4))
    minutes = pd.date_range("2024-01-01", periods=len(steps), freq="min")
    truth = pd.DataFrame(
        steps.cumsum(0) + 300 - 200 * np.cos(np.arange(len(steps)) / 229)[:, None], minutes
    ).round()
    seen = thinned(truth, 0.03)
    assert error(impute(seen), truth, seen) < 1.1 * error(
        seen.interpolate(limit_direction="both"), truth, seen
    )


def test_every_second_hour_beats_a_straight_line():
    truth = hourly_counts()
    seen = truth.iloc[::2].reindex(truth.index)
    assert error(impute(truth.iloc[::2], at=truth.index), truth, seen) < error(
        seen.interpolate(), truth, seen
    )


def test_only_windows_with_gaps_are_run(monkeypatch):
    tiles, padded_tile = [], windows.padded_tile
    monkeypatch.setattr(windows, "padded_tile", lambda *inputs: tiles.append(1) or padded_tile(*inputs))
    assert impute(lost(HEATING, slice("2023-12-31", None))).notna().all()
    assert len(tiles) == 1


def test_like_tables_and_other_requests_compile_nothing_new():
    seen = thinned(hourly_counts())
    impute(seen)
    program = programs.compiled.cache_info().misses
    estimate(seen.iloc[24:, 1:], level=0.6, statistic="median")
    impute(seen.iloc[:-30] * 2, holidays=["2024-01-03"])
    assert programs.compiled.cache_info().misses == program


def test_a_long_lived_process_lets_go_of_old_compiled_shapes():
    first = weakref.ref(programs.compiled(CityModel(steps=1), 1, 8, 1, 24, "cpu"))
    for days in range(2, 40):
        programs.compiled(CityModel(steps=1), 1, 8, days, 24, "cpu")
    gc.collect()
    assert first() is None
