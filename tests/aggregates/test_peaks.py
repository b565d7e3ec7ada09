import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.aggregates.peaks import Peaks

READINGS = np.linspace(0, 10, 500)


def lowered(values, fills, readings=READINGS):
    result = values.copy()
    Peaks.of(readings, fills).lower(result, np.random.default_rng(0))
    return result


def skewed(fills, seed=0, draws=50):
    return fills * np.random.default_rng(seed).lognormal(-0.18, 0.6, (draws, len(fills)))


def test_thousands_of_cells_do_not_lift_the_maximum_far_above_the_sensors_own():
    fills = np.full(8000, 4.0)
    assert skewed(fills).max(1).mean() > 30
    assert 10 < np.median(lowered(skewed(fills), fills).max(1)) < 15


def test_peaks_follow_fills_that_pass_every_reading_and_draws_that_are_busier():
    fills = np.r_[np.full(2000, 4.0), np.full(200, 40.0)]
    assert (lowered(skewed(fills), fills).max(1) > 38).all()
    doubled = np.tile(2 * fills, (3, 1))
    np.testing.assert_allclose(lowered(doubled, fills), doubled)


@given(st.integers(0, 99), st.integers(1, 300), st.floats(-50, 50))
def test_each_draw_keeps_its_total_and_its_order_at_any_offset(seed, cells, offset):
    fills = np.random.default_rng(seed).uniform(1, 9, cells)
    before = skewed(fills, seed)
    after = lowered(before + offset, fills + offset, READINGS + offset) - offset
    np.testing.assert_allclose(after.sum(1), before.sum(1))
    np.testing.assert_allclose(after, lowered(before, fills))
    assert (np.diff(np.take_along_axis(after, before.argsort(1), 1)) > -1e-9).all()


def test_few_or_constant_readings_say_nothing_of_peaks():
    assert Peaks.of(READINGS[:50], np.ones(9)) is None
    assert Peaks.of(np.ones(500), np.ones(9)) is None
