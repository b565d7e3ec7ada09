"""The contract of `impute` and `estimate`: types, options and refusals."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax import estimate, impute
from metatsi_jax.filling import LeftEmptyWarning
from tests.filling.tables import error, hourly_counts, thinned

TRUTH = hourly_counts()
SEEN = thinned(TRUTH)


@settings(max_examples=10)
@given(
    seed=st.integers(0, 999),
    hidden=st.floats(0.05, 0.95),
    unit=st.floats(1e-6, 1e9),
    shift=st.floats(-500, 0),
)
def test_readings_come_back_bit_for_bit_and_every_gap_is_filled(seed, hidden, unit, shift):
    seen = (thinned(TRUTH, hidden, seed) + shift) * unit
    before = seen.copy()
    filled = impute(seen)
    pd.testing.assert_frame_equal(seen, before, check_exact=True)
    pd.testing.assert_frame_equal(filled.where(seen.notna()), seen, check_exact=True)
    assert np.isfinite(filled).all(axis=None)
    assert (filled.loc[:, seen.min() >= 0] >= 0).all(axis=None)


def test_columns_keep_their_labels_and_any_dtype_that_holds_the_fills():
    seen = SEEN.astype({"s0": "float32", "s1": "Int64", "s2": "Float64", "s4": object}).assign(
        s3=TRUTH.s3.astype(int)
    )
    seen = seen.set_axis([*"aabcdef", 7], axis=1)
    filled = impute(seen)
    assert list(filled.columns) == list(seen.columns) and filled.notna().all(axis=None)
    assert list(map(str, filled.dtypes[:5])) == ["float32", "float64", "Float64", "int64", "float64"]


def test_the_order_of_rows_and_columns_does_not_matter():
    shuffled = SEEN.sample(frac=1, random_state=0).iloc[:, ::-1]
    np.testing.assert_allclose(impute(shuffled).reindex_like(SEEN), impute(SEEN), rtol=0.01, atol=0.2)


def test_a_sensor_without_readings_stays_empty_and_is_reported():
    with pytest.warns(LeftEmptyWarning, match="s3"):
        result = estimate(SEEN.assign(s3=np.nan))
    assert result.findings.empty_sensors == ["s3"]
    assert result.value.s3.isna().all() and not result.imputed.s3.any()
    assert result.value.drop(columns="s3").notna().all(axis=None)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("table", [TRUTH, SEEN.iloc[:0], SEEN.iloc[:, :0], SEEN * np.nan, SEEN.iloc[:1]])
def test_a_table_with_nothing_to_fill_comes_back_as_it_is(table):
    pd.testing.assert_frame_equal(impute(table), table)


def test_closed_hours_stay_empty_unless_asked_for():
    closed = TRUTH.index.hour < 5
    seen = SEEN.copy()
    seen[closed] = np.nan
    with pytest.warns(LeftEmptyWarning, match="70 rows"):
        result = estimate(seen)
    assert result.findings.closed_times.equals(seen.index[closed])
    assert result.value[closed].isna().all(axis=None) and result.value[~closed].notna().all(axis=None)
    assert impute(seen, at=seen.index).notna().all(axis=None)


def test_values_between_the_rows_beat_a_straight_line():
    seen = TRUTH.iloc[::3].reindex(TRUTH.index)
    filled = impute(TRUTH.iloc[::3], at=TRUTH.index)
    pd.testing.assert_frame_equal(filled.iloc[::3], TRUTH.iloc[::3], check_freq=False)
    assert error(filled, TRUTH, seen) < error(seen.interpolate(), TRUTH, seen)


def test_any_time_can_be_asked_for_in_any_zone():
    truth = hourly_counts(zone="Asia/Tokyo")
    at = (truth.index[[30, 30]] + pd.to_timedelta([0, 1151], "s")).tz_convert("UTC")
    filled = impute(truth, at=at)
    assert filled.index.equals(at) and (filled.iloc[0] == truth.iloc[30]).all()
    np.testing.assert_allclose(filled.iloc[1], truth.iloc[30] + 1151 / 3600 * truth.diff().iloc[31])


def test_gaps_beyond_max_gap_stay_empty():
    seen = TRUTH.copy()
    seen.iloc[:7, 0] = seen.iloc[100:106, 0] = seen.iloc[200:207, 0] = np.nan
    assert list(np.flatnonzero(impute(seen, max_gap="6h").s0.isna())) == [*range(7), *range(200, 207)]


def test_bounds_hold_the_fills_and_intervals_but_not_the_readings():
    result = estimate(SEEN, bounds={"s0": (100, 150), "s1": (None, 50)})
    for layer in (result.value, result.lower, result.upper):
        assert layer.s0[SEEN.s0.isna()].between(100, 150).all() and layer.s1[SEEN.s1.isna()].max() == 50
        pd.testing.assert_frame_equal(layer.where(SEEN.notna()), SEEN)
    assert impute(SEEN, bounds=(60, None))[SEEN.isna()].min(axis=None) == 60


def test_intervals_hold_the_fill_and_cover_their_level():
    widths = []
    for level in (0.5, 0.7, 0.9, 0.99):
        result = estimate(SEEN / 3.1, level)
        assert result.imputed.equals(SEEN.isna())
        assert ((result.lower <= result.value) & (result.value <= result.upper)).all(axis=None)
        inside = (result.lower <= TRUTH / 3.1) & (result.upper >= TRUTH / 3.1)
        assert inside.to_numpy()[SEEN.isna()].mean() == pytest.approx(level, abs=0.07)
        widths.append((result.upper - result.lower).mean(axis=None))
    assert widths == sorted(widths)


def test_a_country_code_names_its_holidays():
    seen = TRUTH.copy()
    seen.iloc[1:24] = np.nan
    by_code = impute(seen, holidays="FR")
    pd.testing.assert_frame_equal(by_code, impute(seen, holidays=["2024-01-01"]))
    assert not by_code.equals(impute(seen))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (SEEN.to_numpy(), {}, "DataFrame or Series"),
        (SEEN.reset_index(drop=True), {}, "timestamps"),
        (SEEN.set_axis(SEEN.index.insert(3, pd.NaT)[:-1]), {}, "row 3"),
        (SEEN.assign(note="fine"), {}, "'note' does not hold numbers"),
        (SEEN.assign(s2=np.inf), {}, "'s2' is infinite at 2024-01-01"),
        (SEEN, {"level": 0.3}, "level"),
        (SEEN, {"statistic": "mode"}, "statistic"),
        (SEEN, {"model": "cty"}, "one of city"),
        (SEEN, {"max_gap": 6}, "length of time"),
        (SEEN, {"max_gap": "soon"}, "length of time"),
        (SEEN, {"bounds": 5}, "lowest, highest"),
        (SEEN, {"bounds": (5, 1)}, "above its highest"),
        (SEEN, {"bounds": {"s9": (0, 1)}}, "s9"),
        (SEEN, {"holidays": ["01/02/2024"]}, "year-month-day"),
        (SEEN, {"holidays": "Atlantis"}, "no holidays"),
        (SEEN, {"at": SEEN.index.tz_localize("UTC")}, "time zone"),
    ],
)
def test_bad_input_is_refused_with_its_cause(table, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        estimate(table, **options)


def test_importing_the_library_changes_no_jax_setting():
    script = (
        "import sys, metatsi_jax; assert 'jax' not in sys.modules;"
        "import jax; before = dict(jax.config.values);"
        "metatsi_jax.impute; print([name for name in before if before[name] != jax.config.values[name]])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
