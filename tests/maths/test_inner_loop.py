import jax
import jax.numpy as jnp
import numpy as np
import pytest

from metatsi_jax.maths.inner_loop import inner_loop


def adapted(target, steps=3):
    return inner_loop(lambda code: ((code - target) ** 2).sum(), jnp.zeros(2), 0.1, steps)


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_descent_on_a_quadratic_follows_its_closed_form(steps):
    np.testing.assert_allclose(
        adapted(np.array([1, -2.0]), steps), (1 - 0.8**steps) * np.array([1, -2]), 1e-6
    )


def test_gradients_pass_through_the_steps():
    np.testing.assert_allclose(jax.jacobian(adapted)(jnp.ones(2)), (1 - 0.8**3) * np.eye(2), atol=1e-6)


def test_a_limit_on_the_step_keeps_an_unstable_rate_finite():
    code = inner_loop(lambda code: ((code - 1) ** 6).sum(), jnp.zeros(2), 1e3, 5, longest_step=2.0)
    assert np.linalg.norm(code) <= 10
