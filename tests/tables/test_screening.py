import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metatsi_jax.tables import gaps
from metatsi_jax.tables.closures import closed_steps
from metatsi_jax.tables.screening import screen, stuck_readings

HOUR, DAY = np.arange(28 * 24) % 24, np.arange(28 * 24) // 24
WEEKDAY = np.arange(28) % 7


def counts(rate):
    return np.random.default_rng(0).poisson(rate + 0 * HOUR)[None].astype(float)


def test_a_wild_reading_is_found_but_a_daily_spike_is_not():
    table = counts(10 + 500 * (HOUR == 8))
    table[0, 100] = 65535
    screen(table, 1)
    assert list(np.flatnonzero(np.isnan(table))) == [100]


@pytest.mark.parametrize("value", [0, 37])
def test_a_run_of_days_is_stuck_even_with_gaps_in_it(value):
    table, run = counts(50 * (HOUR > 5)), (DAY >= 10) & (DAY < 15)
    table[0, run] = value
    table[0, ::3] = np.nan
    stuck = stuck_readings(table, 1)[0]
    assert stuck[run & (HOUR % 3 > 0)].all() and not stuck[(DAY < 10) | (DAY > 15)].any()


@pytest.mark.parametrize(
    "table", [counts(0.01), counts(0) + 42, counts(50 * (DAY % 7 < 5)), DAY[None] // 7 * 1.0]
)
def test_rare_counts_constants_weekends_and_set_points_are_not_stuck(table):
    assert not stuck_readings(table, 1).any()


@pytest.mark.parametrize(
    "closed",
    [
        HOUR < 5,
        (HOUR < 6) | (HOUR > 21),
        DAY % 7 >= 5,
        DAY % 7 == 2,
        np.isin(DAY % 7, (4, 5)),
        (HOUR < 5) | (DAY % 7 >= 5),
    ],
)
def test_recurring_closures_are_found(closed):
    np.testing.assert_array_equal(closed_steps(~closed, WEEKDAY), closed)


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    days=st.integers(1, 28),
    name=st.sampled_from(gaps.SCENARIOS),
    sensors=st.integers(1, 8),
)
def test_chance_gaps_are_never_closures(seed, days, name, sensors):
    recorded = ~gaps.scenario(np.random.default_rng(seed), (sensors, days * 96), name, 96).all(0)
    assert not closed_steps(recorded, WEEKDAY[:days]).any()


@settings(max_examples=100)
@given(seed=st.integers(0, 10**6), kept=st.floats(0.25, 0.9))
def test_chance_gaps_beside_a_closed_night_are_not_closed(seed, kept):
    hour = np.arange(42 * 24) % 24
    night = (hour < 8) | (hour > 16)
    recorded = ~night & (np.random.default_rng(seed).random(len(hour)) < kept)
    assert not closed_steps(recorded, np.arange(42) % 7)[~night].any()


def test_one_lost_weekend_or_evenly_thinned_rows_are_not_closures():
    assert not closed_steps((DAY % 7 < 5)[: 9 * 24], WEEKDAY[:9]).any()
    assert not closed_steps(HOUR % 3 == 0, WEEKDAY).any()
