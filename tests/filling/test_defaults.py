"""What the readings themselves settle, whatever a model says. Most models here answer nonsense."""

import multiprocessing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax import LeftEmptyWarning, drop_stuck, estimate, impute, with_absent_rows
from tests.filling.tables import hourly_counts, thinned

TRUTH = hourly_counts(days=42)
HOUR, DAY = TRUTH.index.hour.to_numpy(), np.arange(len(TRUTH)) // 24


def nonsense(values):
    return np.where(np.isnan(values), 777.0, values)


def rain(seed=0):
    rng, wet = np.random.default_rng(seed), np.zeros(len(TRUTH))
    for start in rng.choice(len(wet) - 8, 6):
        wet[start : start + 8] = rng.gamma(0.8, 2, 8).round(1)
    return wet


@pytest.mark.parametrize("level", [0, 150])
@pytest.mark.parametrize("hours", [24, 168])
def test_a_gap_inside_a_constant_run_follows_it_and_a_gap_beside_it_does_not(level, hours):
    seen = TRUTH.copy()
    seen.iloc[500 : 500 + hours, 0] = level
    seen.iloc[[499, 505, 510, 511], 0] = np.nan
    assert list(impute(seen, model=nonsense).s0.iloc[[499, 505, 510, 511]]) == [777, level, level, level]


def test_a_gap_inside_an_event_follows_it():
    seen = TRUTH.copy()
    seen.iloc[500:507, 0] = [9000, 20_000, 50_000, np.nan, 51_000, 30_000, 9000]
    assert impute(seen, model=nonsense).s0.iloc[503] == 50_500


def test_a_run_is_set_aside_with_its_dates_only_if_the_neighbours_contradict_it():
    run = (DAY >= 10) & (DAY < 17)
    seen = TRUTH.assign(s0=TRUTH.s0.mask(run, 0))
    (found,) = estimate(seen, model=nonsense).findings.set_aside
    assert found == ("s0", *TRUTH.index[run][[0, -1]], "dead", 168)
    for believed in (seen.s0, TRUTH.mul(~run, axis=0)):
        assert estimate(believed, model=nonsense).findings.set_aside == []


def test_a_peak_that_the_neighbours_share_is_believed_but_a_shared_error_code_is_not():
    peak, code = TRUTH.copy(), TRUTH.copy()
    peak.iloc[300] *= 60
    code.iloc[300] = 65_535
    assert estimate(peak, model=nonsense).findings.set_aside == []
    assert [each.reason for each in estimate(code, model=nonsense).findings.set_aside] == ["spike"] * 8


@settings(max_examples=20)
@given(seed=st.integers(0, 999))
def test_a_rain_gauges_dry_spells_and_storms_are_believed(seed):
    seen = thinned(TRUTH.assign(s0=rain(seed)), 0.1)
    assert estimate(seen, model=nonsense).findings.set_aside == []
    assert drop_stuck(seen) is seen


@pytest.mark.parametrize("ceiling", [1, 100])
def test_a_ceiling_holds_unless_bounds_replace_it(ceiling):
    seen = thinned(TRUTH.assign(s0=TRUTH.s0.clip(upper=100) // (100 // ceiling)), 0.1)
    result = estimate(seen, model=nonsense)
    assert result.upper.s0.max() == ceiling and result.value.s1.max() == 777
    assert result.findings.detected["s0"].startswith(f"a ceiling of {ceiling}")
    assert impute(seen, model=nonsense, bounds={"s0": (0, 200)}).s0.max() == 200


@settings(max_examples=20)
@given(level=st.floats(0.3, 3), seed=st.integers(0, 999))
def test_low_counts_have_no_night_and_no_ceiling(level, seed):
    seen = thinned(hourly_counts(level, days=42), seed=seed)
    assert estimate(seen, model=nonsense).findings.detected == {}


def test_a_percentage_that_was_full_once_is_not_filled_above_100():
    seen = thinned(TRUTH.assign(s0=(TRUTH.s0 / 10).mask((DAY == 3) & (HOUR > 8), 100)), 0.1)
    assert impute(seen, model=nonsense).s0.max() == 100


def test_a_solar_panel_makes_nothing_at_night_but_a_lost_day_is_not_dark():
    night = (HOUR < 8) | (HOUR > 15)
    seen = TRUTH.assign(s0=TRUTH.s0.mask(night, 0).mask((DAY >= 10) & (DAY < 30)))
    filled = impute(seen, model=nonsense).s0
    assert (filled[night] == 0).all() and (filled[~night & seen.s0.isna()] == 777).all()


@pytest.mark.parametrize("closed", [(HOUR < 7) | (HOUR > 21), (HOUR < 17) | (HOUR > 19), DAY % 7 >= 5])
def test_hours_that_one_sensor_never_records_stay_empty(closed):
    seen = thinned(TRUTH.assign(s0=TRUTH.s0.mask(closed), s1=TRUTH.s1.where(closed)), 0.05)
    with pytest.warns(LeftEmptyWarning, match="'s0', 's1'"):
        result = estimate(seen, model=nonsense)
    expected = pd.DataFrame({"s0": closed, "s1": ~closed}, TRUTH.index)
    assert result.value[["s0", "s1"]].isna().equals(expected) and result.findings.closed.equals(expected)
    assert impute(seen, at=seen.index, model=nonsense).notna().all(axis=None)


@settings(max_examples=30)
@given(
    pace=st.sampled_from([1, 2, 3, 6, 8, 12, 24, 168]), hidden=st.floats(0, 0.97), seed=st.integers(0, 999)
)
def test_a_sparse_or_slower_sensor_is_never_closed(pace, hidden, seed):
    slower = thinned(TRUTH.s0, hidden if pace == 1 else hidden / 3, seed).where(
        np.arange(len(TRUTH)) % pace == 0
    )
    assert impute(TRUTH.assign(s0=slower), model=nonsense).notna().all(axis=None)


def test_more_than_90_days_at_either_end_stay_empty_unless_asked_for():
    seen = hourly_counts(days=200, sensors=3)
    seen.iloc[: 24 * 91, 0] = seen.iloc[-24 * 91 :, 1] = seen.iloc[: 24 * 90, 2] = np.nan
    with pytest.warns(LeftEmptyWarning, match="extend=True"):
        result = estimate(seen, model=nonsense)
    assert list(result.value.isna().sum()) == [24 * 91, 24 * 91, 0]
    assert result.findings.left_empty[0] == (
        "s0",
        *seen.index[[0, 24 * 91 - 1]],
        "before first reading",
        24 * 91,
    )
    for options in ({"extend": True}, {"at": seen.index}):
        assert impute(seen, model=nonsense, **options).notna().all(axis=None)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_whole_numbers_that_a_float_would_change_come_back_exactly(dtype):
    table = TRUTH.assign(s0=pd.array([2**60 + each for each in range(len(TRUTH))], dtype))
    seen = with_absent_rows(table.drop(table.index[5]))
    for filled in (impute(seen, model="linear"), impute(seen, at=seen.index[::-1], model="linear")[::-1]):
        assert filled.s0.drop(table.index[5]).tolist() == table.s0.drop(table.index[5]).tolist()
        assert abs(int(filled.s0.iloc[5]) - 2**60) < 1000
    assert impute(table, model="linear").s0.equals(table.s0)


@pytest.mark.parametrize("lost", [slice(144, 168), slice(168, 264)])
def test_sums_are_filled_at_the_level_of_their_own_cadence_and_samples_at_one_level(lost):
    quarters = pd.date_range("2024-01-08", periods=4 * 168, freq="15min")
    times = TRUTH.index[:168].append(quarters)
    truth = pd.DataFrame({"count": np.repeat([400.0, 100], [168, 672]), "speed": 80.0}, times)
    seen = truth.copy()
    seen.iloc[lost] = np.nan
    np.testing.assert_allclose(impute(seen, model="linear"), truth, rtol=1e-5)


def test_readings_less_than_a_second_apart_each_get_a_step_of_their_own():
    seen = thinned(TRUTH.s0).set_axis(pd.date_range("2024", periods=len(TRUTH), freq="100ms"))
    np.testing.assert_allclose(impute(seen, model="linear"), seen.interpolate(limit_direction="both"), 1e-5)


def _fill_in_child(errors):
    try:
        impute(thinned(TRUTH), model=nonsense)
    except RuntimeError as error:
        errors.put(str(error))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_what_to_do():
    impute(thinned(TRUTH), model=nonsense)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=_fill_in_child, args=(errors := context.Queue(),))
    child.start()
    assert "spawn" in errors.get(timeout=120)
    child.join()


@settings(max_examples=20)
@given(hidden=st.floats(0.7, 0.97), seed=st.integers(0, 999), days=st.integers(5, 21))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sparse_counts_beside_a_shared_night_are_plain_and_open(hidden, seed, days):
    seen = thinned(hourly_counts(90, days, sensors=64).clip(upper=360), hidden, seed)
    seen[seen.index.hour < 6] = np.nan
    findings = estimate(seen, model=nonsense).findings
    assert findings.left_empty == [] and findings.kinds == {}
