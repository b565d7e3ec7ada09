import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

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


@pytest.mark.parametrize("longest_step", [None, 0.3])
def test_a_pytree_descends_as_its_flattened_vector_does(longest_step):
    start = {"shift": jnp.ones(()), "layers": [jnp.zeros((2, 2)), jnp.arange(3.0)]}
    vector, unflatten = ravel_pytree(start)

    def loss(code):
        return jnp.cos(ravel_pytree(code)[0].cumsum()).sum()

    tree = inner_loop(loss, start, {"shift": 0.5, "layers": 0.1}, 3, longest_step)
    flat = inner_loop(loss, vector, jnp.array([0.1] * 7 + [0.5]), 3, longest_step)
    chex.assert_trees_all_close(tree, unflatten(flat), atol=1e-5)
