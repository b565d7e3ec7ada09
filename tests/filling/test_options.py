"""The shared options, and what they hand to a model."""

import inspect

import numpy as np
import pandas as pd
import pytest

from metatsi_jax import FillOptions, estimate, impute, impute_array
from metatsi_jax.filling import arguments
from metatsi_jax.filling.archive import impute_archive
from metatsi_jax.filling.weights import Trained
from metatsi_jax.models.interface import GroupResult
from metatsi_jax.sklearn import MetaTSIImputer
from tests.filling.tables import error, hourly_counts, thinned

TRUTH = hourly_counts(zone="America/New_York")
SEEN = thinned(TRUTH)
HOURS = np.arange(len(TRUTH))


class Recorder:
    """Keeps its task, and answers only where it is asked to."""

    name = "recorder"

    def impute(self, params, task, request, advance):
        self.task = task
        yield GroupResult(np.arange(task.city.sensors), np.where(task.wanted, 1.0, np.nan)[None])


def task_of(table, **options):
    recorder = Recorder()
    impute(table, model=Trained(recorder, None), **options)
    return recorder.task


def on_grid(values, start="2024-01-01", step="h", zone="America/New_York", table=SEEN):
    times = pd.date_range(start, periods=len(values), freq=step, tz=zone)
    return task_of(table, covariates=pd.Series(values, times)).covariates[0]


@pytest.mark.parametrize(
    "function", [impute, estimate, impute_array, impute_archive, MetaTSIImputer.__init__]
)
def test_help_shows_every_option(function):
    for name in FillOptions.__annotations__:
        assert name in inspect.signature(function).parameters and f"    {name}: " in function.__doc__


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match=r"impute.*'max_gaps'"):
        impute(SEEN, max_gaps="1h")


def test_the_model_is_asked_for_just_the_cells_that_are_read():
    seen = TRUTH.copy()
    seen.iloc[10:12, 0] = seen.iloc[50:70, 1] = np.nan
    assert np.argwhere(task_of(seen, max_gap="6h").wanted).tolist() == [[0, 10], [0, 11]]
    jittered = SEEN.set_axis(SEEN.index + pd.to_timedelta(HOURS * 37 % 200, "s"))
    assert impute(jittered, model=Trained(Recorder(), None)).notna().all(axis=None)


@pytest.mark.parametrize(("step", "year"), [("h", 365.24), ("D", 365.24), ("W", 52.18), ("MS", 12)])
def test_the_model_learns_the_length_of_a_year(step, year):
    table = SEEN[:60].set_axis(pd.date_range("2001", periods=60, freq=step))
    assert task_of(table, extend=True).year == pytest.approx(year, abs=0.01)


def test_finer_covariates_are_averaged_and_coarser_ones_interpolated():
    np.testing.assert_allclose(on_grid(np.arange(4 * 336), step="15min"), 4 * HOURS + 1.5)
    np.testing.assert_allclose(on_grid(np.arange(0, 400, 6), step="6h"), HOURS)


def test_covariates_follow_the_tables_zone_and_span():
    np.testing.assert_allclose(on_grid(np.arange(999), "2023-12-31", zone="UTC"), HOURS + 29)


@pytest.mark.parametrize(("start", "zone"), [("2024-01-01", "UTC"), ("2024-01-01 09:00", None)])
def test_a_daily_covariate_belongs_to_its_whole_day(start, zone):
    days = np.where(np.arange(14) == 5, np.nan, np.arange(14))
    np.testing.assert_array_equal(on_grid(days, start, "D", zone), np.repeat(days, 24))


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_a_monthly_row_gets_the_mean_of_its_own_month(step):
    table = SEEN[:24].set_axis(pd.date_range("2021", periods=24, freq=step))
    months = pd.date_range("2021", "2022-12-31").month
    np.testing.assert_allclose(on_grid(months, "2021", "D", None, table), table.index.month)


def test_only_short_gaps_in_covariates_are_bridged():
    long = (HOURS >= 100) & (HOURS < 130)
    values = np.where(long | (HOURS == 50), np.nan, HOURS)
    np.testing.assert_array_equal(on_grid(values), np.where(long, np.nan, HOURS))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"covariates": np.ones(336)}, "`covariates`: expected a pandas"),
        ({"covariates": TRUTH.tz_localize(None).assign(sky="grey")}, "`covariates`: the column 'sky'"),
        ({"covariates": TRUTH.shift(99, "D")}, "no values in the table's span"),
        ({"covariates": TRUTH.tz_convert("UTC")}, "in UTC but the table has no time zone"),
        ({"kinds": {"s9": "rate"}}, "s9"),
        ({"kinds": "meter"}, "not 'meter'"),
        ({"kinds": ["s0"]}, "a mapping such as"),
        ({"holidays": "GB"}, "Easter Monday.*GB-ENG, GB-NIR, GB-SCT, GB-WLS"),
        ({"holidays": "DE-XX"}, "DE-BY"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        impute(SEEN.tz_localize(None), model="linear", **options)


def test_a_region_may_be_written_in_any_case():
    bavaria, germany = (set(arguments.holiday_seconds(code, TRUTH.index)) for code in ("de-by", "DE"))
    assert bavaria > germany


def test_an_array_fills_as_its_table_does():
    table = SEEN[48:]
    filled = impute_array(table.to_numpy(), 24, first_weekday=2, model="profile")
    np.testing.assert_array_equal(filled, impute(table, model="profile"))
    assert impute_array(table.s0.to_numpy(), 24, model="profile").shape == (len(table),)


@pytest.mark.parametrize("period", [7, 24, 100, 288])
def test_an_arrays_period_is_found(period):
    rng, slots = np.random.default_rng(0), []

    def model(values, weekday):
        slots.append(values.shape[1] / len(weekday))
        return np.nan_to_num(values)

    wave = np.sin(2 * np.pi * np.arange(12 * period) / period)[:, None] + rng.normal(0, 0.3, (12 * period, 6))
    impute_array(np.where(rng.random(wave.shape) < 0.3, np.nan, wave), model=model)
    assert slots == [period]


def test_an_array_without_a_clock_beats_a_straight_line():
    filled = pd.DataFrame(impute_array(SEEN.to_numpy()))
    assert error(filled, TRUTH, SEEN) < 0.4 * error(SEEN.interpolate(limit_direction="both"), TRUTH, SEEN)


def test_windows_are_refused_with_advice():
    with pytest.raises(ValueError, match="join them"):
        impute_array(np.ones((5, 48, 3)))
