import jax
import numpy as np
import pytest

from metatsi_jax.maths.linalg import positive_inverse, small_inverses


@pytest.mark.parametrize(
    "invert", [positive_inverse, lambda matrix: small_inverses(matrix[..., None])[..., 0]]
)
def test_inverses_and_their_derivatives_match_a_general_solver(invert):
    rows, tangent = np.random.default_rng(0).normal(size=(2, 5, 5)).astype("float32")
    point = (rows @ rows.T + np.eye(5, dtype="float32"),), (tangent + tangent.T,)
    np.testing.assert_allclose(jax.jvp(invert, *point), jax.jvp(jax.numpy.linalg.inv, *point), atol=1e-5)
