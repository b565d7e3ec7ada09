"""SIREN and FourierNet: one network is fitted to each series, from scratch."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from metatsi_jax.models.baselines import networks
from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.point_fills import Table
from metatsi_jax.training.trainable import Params


def siren(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    cycles_a_day: float = 2.0,
    width: int = 32,
    layers: int = 2,
    rate: float = 3e-3,
    steps: int = 150,
) -> Table:
    """Sitzmann et al., 2020. `cycles_a_day` stands for the first layer's factor."""
    inputs = networks.sine_input(jnp.linspace(0, 1, values.shape[1]), cycles_a_day * len(weekday))
    return fit_each_series(networks.SineNetwork(width, layers), inputs, values, rate, steps)


def fourier_net(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    scale: float = 10.0,
    features: int = 64,
    on_the_clock: bool = True,
    width: int = 32,
    layers: int = 2,
    rate: float = 3e-3,
    steps: int = 150,
) -> Table:
    """Tancik et al., 2020. `scale` is σ, in cycles a week `on_the_clock` and otherwise in cycles a table."""
    times = jnp.linspace(0, 1, values.shape[1], endpoint=False)
    inputs = networks.gaussian_features(times, (scale,), features, len(weekday) * on_the_clock)
    return fit_each_series(networks.Perceptron(width, layers), inputs, values, rate, steps)


def fit_each_series(
    network: nn.Module, inputs: Float[Array, "t f"], values: Table, rate: float, steps: int
) -> Table:
    table = Standardised.of(values)
    # Each series' readings first, cut at a round length so that like tables share a compilation.
    length = 48 * (table.observed.sum(1).max() // 48 + 1)
    places = np.argsort(~table.observed, axis=1, kind="stable")[:, :length]
    readings, observed = (np.take_along_axis(part, places, 1) for part in (table.values, table.observed))
    fits = (
        _fit(network, steps, rate, inputs, *series) for series in zip(places, readings, observed, strict=True)
    )
    return table.restore(np.stack(list(fits)))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _fit(
    network: nn.Module,
    steps: int,
    rate: float,
    inputs: Float[Array, "t f"],
    places: Int[Array, " r"],
    readings: Float[Array, " r"],
    observed: Float[Array, " r"],
) -> Float[Array, " t"]:
    def predict(params: Params, at: Array) -> Array:
        return jnp.ravel(network.apply(params, at))  # type: ignore[arg-type]

    def loss(params: Params) -> Array:
        return (observed * (predict(params, known) - readings) ** 2).sum() / jnp.maximum(observed.sum(), 1)

    known = inputs[places]
    return predict(networks.minimise(loss, network.init(jax.random.key(0), known), rate, steps), inputs)
