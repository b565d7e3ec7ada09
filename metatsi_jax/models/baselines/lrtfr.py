"""Low-rank tensor function representation (Luo et al., 2023): y(i, t) = f(i)ᵀ C g(t), with sine networks."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from metatsi_jax.models.baselines import networks
from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.point_fills import Table
from metatsi_jax.training.trainable import Params


class _Tucker(nn.Module):
    width: int
    rank: int

    @nn.compact
    def __call__(self, sensors: Float[Array, "n 1"], times: Float[Array, "t 1"]) -> Float[Array, "n t"]:
        left, right = (networks.SineNetwork(self.width, 2, self.rank)(axis) for axis in (sensors, times))
        return left @ self.param("core", networks.uniform_within(self.rank**-0.5), (self.rank,) * 2) @ right.T


def lrtfr(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    cycles_a_day: float = 4.0,
    decay: float = 1e-3,
    width: int = 64,
    rank: int = 16,
    rate: float = 1e-2,
    steps: int = 400,
) -> Table:
    """`decay` is the L2 penalty that makes the factors smooth. Sensors enter by their raw index."""
    table = Standardised.of(values)
    times = networks.sine_input(jnp.linspace(0, 1, values.shape[1]), cycles_a_day * len(weekday))
    return table.restore(_fit(_Tucker(width, rank), steps, rate, decay, times, table.values, table.observed))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _fit(
    network: _Tucker, steps: int, rate: float, decay: float, times: Array, values: Array, observed: Array
) -> Float[Array, "n t"]:
    axes = (2.0 * jnp.arange(len(values))[:, None], times)

    def predict(params: Params) -> Array:
        return network.apply(params, *axes)  # type: ignore[return-value]

    def loss(params: Params) -> Array:
        weights = [leaf for leaf in jax.tree.leaves(params) if leaf.ndim == 2]
        error = jnp.sqrt(jnp.mean((predict(params) - values) ** 2, where=observed) + 1e-8)
        return error + decay * optax.tree.norm(weights, squared=True)

    return predict(networks.minimise(loss, network.init(jax.random.key(0), *axes), rate, steps))
