"""Registers, rates, directions and categories: their detection, fills and totals."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax import estimate, impute
from metatsi_jax.filling import ModelSpace, amounts
from tests.filling.tables import error, hourly_counts, thinned

USE = hourly_counts()
TIMES, STEP = USE.index, np.arange(len(USE))
METER = USE.s0.cumsum() + 12_345
NOISE = np.random.default_rng(0).normal(size=len(USE))
WIND = pd.Series((5 + 25 * np.sin(STEP / 9) + 4 * NOISE) % 360, TIMES)
REGISTERS = {
    "steady": METER,
    "reset": METER.where(STEP < 200, METER - METER.iloc[199]),
    "rollover": METER % 10_000,
    "16 bits": (METER + 30_000) % 2**16,
    "daily reset": USE.s0.groupby(TIMES.date).cumsum(),
    "exchange": METER.where(STEP < 200, METER + 7_000_000),
    "dropout": METER.mask((STEP >= 200) & (STEP < 204), 0),
}


def kind_of(values, name="x"):
    return ModelSpace.of(pd.DataFrame({name: values}, TIMES)).kind_of[0]


@pytest.mark.parametrize("name", REGISTERS)
def test_a_register_is_detected_and_totals_to_its_use(name):
    assert kind_of(REGISTERS[name]) == kind_of(thinned(REGISTERS[name], 0.2)) == "register"
    used = amounts("register", REGISTERS[name].to_numpy(), TIMES)
    assert used.min() >= 0 and used.sum() == pytest.approx(USE.s0[1:].sum(), rel=0.005)


@pytest.mark.parametrize(
    "values",
    [
        2 + STEP / 100 + 0.001 * NOISE,
        (2 + STEP / 700).round(2),
        2 + np.tanh((STEP - 150) / 60),
        2 + np.cumsum(0.01 + 0.01 * NOISE),
        STEP * 1.0,
        TIMES.hour * 1.0,
        USE.s0.clip(upper=355),
        np.where(TIMES.hour % 6 < 3, 0, 340 + 5 * NOISE),
        np.random.default_rng(0).uniform(0, 360, len(STEP)),
    ],
)
def test_rivers_row_numbers_counts_and_machines_are_plain(values):
    assert kind_of(values) == "plain"


@pytest.mark.parametrize("name", REGISTERS)
def test_a_registers_gaps_follow_its_use(name):
    truth = USE.assign(s0=REGISTERS[name])
    seen = truth.copy()
    seen.iloc[[*range(5), *range(50, 80), *range(260, 290), *range(330, 336)], 0] = np.nan
    result = estimate(seen, model="profile")
    assert result.findings.kinds == {"s0": "register"} and "register" in result.findings.detected["s0"]
    straight = seen.s0.interpolate(limit_direction="both")
    assert error(result.value.s0, truth.s0, seen.s0) < 0.5 * error(straight, truth.s0, seen.s0)
    assert ((result.lower.s0 <= result.value.s0) & (result.value.s0 <= result.upper.s0)).all()


@settings(max_examples=25)
@given(seed=st.integers(0, 999), hidden=st.floats(0.05, 0.95), zone=st.sampled_from([None, "Europe/Berlin"]))
def test_a_register_never_runs_backwards_whatever_the_model_and_the_order_of_rows(seed, hidden, zone):
    rng = np.random.default_rng(seed)
    seen = thinned(
        METER.set_axis(pd.date_range("2024-10-20", periods=len(STEP), freq="h", tz=zone)), hidden, seed
    )
    filled = impute(
        seen.sample(frac=1, random_state=seed),
        kinds="register",
        model=lambda values: rng.normal(100, 200, values.shape),
    ).sort_index()
    assert (np.diff(filled) >= -1e-9).all() and filled.where(seen.notna()).equals(seen)


def test_a_reset_inside_a_gap_is_placed_by_the_next_reading():
    truth = REGISTERS["reset"]
    seen = truth.mask((STEP > 180) & (STEP < 230))
    assert (
        abs(np.argmin(np.diff(impute(seen, model="profile"))) - 199) <= 6
    )  # the night before it uses little


def test_a_register_answers_at_a_few_times_as_it_does_at_all():
    seen = METER.mask((STEP > 50) & (STEP < 90))
    at = TIMES[[70, 10, 55]]
    np.testing.assert_allclose(impute(seen, at=at, model="profile"), impute(seen, model="profile")[at])


def test_a_registers_use_belongs_to_the_period_in_which_it_was_used():
    values = np.array([0.0, 10, 30, 60])
    assert list(amounts("register", values, pd.date_range("2024", periods=4, freq="MS"))) == [10, 20, 30, 0]
    assert list(amounts("register", values, pd.date_range("2024", periods=4, freq="ME"))) == [0, 10, 20, 30]


def test_a_rate_adds_up_by_each_rows_own_length():
    times = TIMES[:48].append(pd.date_range("2024-01-03", periods=96, freq="15min"))
    assert amounts("rate", np.full(len(times), 10.0), times).sum() == pytest.approx(720)


def test_a_direction_is_filled_the_short_way_round():
    seen = thinned(WIND, 0.3)
    result = estimate(seen, model="linear")
    assert result.findings.kinds == {0: "direction"} and result.value.between(0, 360).all()
    assert ((result.value - WIND + 180) % 360 - 180).abs().max() < 25
    inside = (WIND - result.lower) % 360 <= result.upper - result.lower
    assert inside[seen.isna()].mean() == pytest.approx(0.9, abs=0.1)
    assert impute(seen, model="linear", kinds="plain").between(90, 270).any()


def test_a_name_speaks_for_a_wind_direction_but_not_for_a_lane():
    assert kind_of((WIND + 220) % 360, "Wind direction") == "direction"
    assert kind_of((WIND + 220) % 360, "Direction 1") == "plain"


def test_a_category_gets_only_its_own_codes():
    truth = USE.assign(s0=np.select([TIMES.hour < 6, TIMES.hour < 18], [1.0, 9.0], 5.0))
    result = estimate(thinned(truth, 0.2), kinds={"s0": "category"}, model="profile")
    assert result.value.s0.equals(truth.s0) and {*result.lower.s0, *result.upper.s0} == {1, 5, 9}


@pytest.mark.parametrize("kind", ["register", "direction", "category"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_kind_copes_with_one_reading_or_none(kind):
    seen = USE.iloc[:, :3].assign(s0=np.nan, s1=np.where(STEP == 7, 3.0, np.nan))
    filled = estimate(seen, kinds={"s0": kind, "s1": kind}, model="linear").value
    assert filled.s0.isna().all()
    np.testing.assert_allclose(filled.s1, 3)
