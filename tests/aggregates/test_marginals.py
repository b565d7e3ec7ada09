import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from metatsi_jax.aggregates.marginals import QUANTILES, Marginals

SCORES = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000).astype(np.float32)[None]


def values(distribution, mean, limits=(-np.inf, np.inf), factor=1.0):
    layers = np.r_[mean, distribution.ppf(QUANTILES)][:, None]
    return Marginals.of(layers, *limits).widened(np.array([factor])).at(SCORES)[:, 0]


def test_a_cell_follows_the_models_quantiles():
    for distribution in (stats.norm(50, 4), stats.gamma(3), stats.laplace(-7)):
        levels = [0.05, 0.25, 0.5, 0.9, 0.98]
        drawn = np.quantile(values(distribution, distribution.mean()), levels)
        np.testing.assert_allclose(drawn, distribution.ppf(levels), atol=0.1 * distribution.std())


@given(st.floats(0.2, 20), st.floats(0.01, 0.99), st.floats(1, 3), st.floats(1, 3))
def test_a_cell_averages_to_its_fill_within_its_limits(shape, place, headroom, factor):
    distribution = stats.gamma(shape)
    mean = distribution.ppf(place)
    drawn = values(distribution, mean, (0, headroom * mean), factor)
    assert drawn.min() >= 0 and drawn.max() <= headroom * mean
    np.testing.assert_allclose(drawn.mean(), mean, rtol=2e-3)


def test_a_bursty_cell_keeps_its_zeros():
    layers = np.r_[1.0, np.maximum(8 * stats.norm.ppf(QUANTILES) - 5.152, 0)][:, None]
    drawn = Marginals.of(layers, 0, np.inf).at(SCORES)
    assert np.mean(drawn < 1e-5) > 0.7 and abs(drawn.mean() - 1) < 0.01
