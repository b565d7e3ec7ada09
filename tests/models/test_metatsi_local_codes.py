import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.models.metatsi.local_codes import Knots, descend, variogram
from metatsi_jax.models.metatsi.settings import Settings

SETTINGS = Settings(local_hours=(48.0, 168.0), profile_hours=(6.0,))
READINGS = 20
SEEDS = st.integers(0, 999)


def hats(days):
    """Each track's dense [reading, knot] matrix of interpolation weights."""
    tracks = (days / 2, 16), (days / 7, 6), (days % 1 * 4, 6)
    return [np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0) for places, count in tracks]


def draw(seed):
    rng = np.random.default_rng(seed)
    return rng, rng.uniform(0, 28, READINGS), rng.normal(size=READINGS), 1.0 * (rng.random(READINGS) < 0.8)


@jax.jit
def jitted_descend(days, *arguments):
    return descend(Knots.at(days, SETTINGS), *arguments, steps=1000)


@jax.jit
def jitted_variogram(days, *arguments):
    return variogram(Knots.at(days, SETTINGS), *arguments)


@given(seed=SEEDS)
def test_descent_reaches_the_ridge_solution_at_any_rates_that_sum_to_less_than_two(seed):
    rng, days, residuals, weights = draw(seed)
    amplitudes, rates = rng.uniform(0.1, 2, (READINGS, 3)), 1.9 * rng.dirichlet([5, 5, 5])
    design = np.hstack(
        [hat * amplitude[:, None] for hat, amplitude in zip(hats(days), amplitudes.T, strict=True)]
    )
    weighted = design.T * weights
    expected = np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ residuals)
    np.testing.assert_allclose(
        jitted_descend(days, residuals, weights, amplitudes, rates), expected, atol=1e-3
    )


@given(seed=SEEDS)
def test_the_variogram_sums_over_every_pair_of_readings(seed):
    _, days, residuals, observed = draw(seed)
    pairs = (
        np.stack([hat @ hat.T for hat in hats(days)]) * np.outer(observed, observed) * (1 - np.eye(READINGS))
    )
    halves = (residuals[:, None] - residuals) ** 2 / 2
    expected = (pairs * halves).sum((1, 2)), pairs.sum((1, 2))
    np.testing.assert_allclose(jitted_variogram(days, residuals, observed), expected, atol=1e-3)
