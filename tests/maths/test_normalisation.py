import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from metatsi_jax.maths.normalisation import denormalise, masked_moments, normalise


@given(seed=st.integers(0, 999), scale=st.floats(0.5, 1e3), shift=st.floats(-100, 100))
def test_moments_are_those_of_the_readings_and_the_inverse_restores_them(seed, scale, shift):
    rng = np.random.default_rng(seed)
    values, observed = shift + scale * rng.normal(size=40), rng.permutation(np.arange(40) < 15)
    moments = masked_moments(np.where(observed, values, np.nan), observed)
    np.testing.assert_allclose(
        moments, [values[observed].mean(), values[observed].std()], rtol=1e-3, atol=1e-3
    )
    np.testing.assert_allclose(denormalise(normalise(values, moments), moments), values, rtol=1e-4, atol=1e-3)


def test_gradients_are_finite_without_readings_or_variance():
    def total(values, observed):
        return normalise(values, masked_moments(values, observed)).sum()

    gradients = jax.vmap(jax.grad(total))(np.ones((2, 5)), np.array([[0.0] * 5, [1.0] * 5]))
    assert np.isfinite(gradients).all()
