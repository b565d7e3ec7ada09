"""The coordinate networks, and the descent, that the neural baselines share."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from metatsi_jax.maths import fourier
from metatsi_jax.training.trainable import Params

SINE_FACTOR = 30.0


def uniform_within(bound: float) -> nn.initializers.Initializer:
    return lambda key, shape, dtype=float: jax.random.uniform(key, shape, dtype, -bound, bound)  # type: ignore[misc,return-value]


class Perceptron(nn.Module):
    """ReLU layers and a linear output. `shifts` are added before each ReLU."""

    width: int
    layers: int
    outputs: int = 1

    @nn.compact
    def __call__(
        self, state: Float[Array, "k f"], shifts: Float[Array, "layers width"] | None = None
    ) -> Float[Array, "k outputs"]:
        for layer in range(self.layers):
            state = nn.relu(nn.Dense(self.width)(state) + (0 if shifts is None else shifts[layer]))
        return nn.Dense(self.outputs)(state)


class SineNetwork(nn.Module):
    """SIREN (Sitzmann et al., 2020). The first layer's frequencies start within ±1 radian a unit of input.

    The weights are held with the authors' factor of 30 multiplied in, so the usual learning rates suit them.
    """

    width: int
    layers: int
    outputs: int = 1

    @nn.compact
    def __call__(
        self, state: Float[Array, "k 1"], shifts: Float[Array, "layers width"] | None = None
    ) -> Float[Array, "k outputs"]:
        for layer in range(self.layers):
            if layer:
                phase = nn.Dense(self.width, kernel_init=nn.initializers.he_uniform())(state)
            else:
                # Frequencies move slowly, as the authors' do: a small change turns a distant phase far.
                frequencies = (
                    self.param("frequencies", uniform_within(SINE_FACTOR), (self.width,)) / SINE_FACTOR
                )
                phase = state * frequencies + self.param("phases", uniform_within(np.pi), (self.width,))
            state = fourier.sine(phase + (0 if shifts is None else shifts[layer]))
        return nn.Dense(self.outputs, kernel_init=uniform_within((6 / self.width) ** 0.5 / SINE_FACTOR))(
            state
        )


def sine_input(times: Float[Array, " k"], cycles: float | Array) -> Float[Array, "k 1"]:
    """Times in [0, 1], scaled so that a `SineNetwork` starts with up to this many cycles in that span."""
    return 2 * np.pi * cycles * (times[:, None] - 0.5)


def time_features(
    times: Float[Array, " k"], frequencies: Float[np.ndarray | Array, "scales f"], clock_days: int
) -> Float[Array, "k features"]:
    """Fourier features. Given `clock_days` they are tied to the day and the week, just as MetaTSI's are."""
    return fourier.fourier_features(
        times, fourier.on_the_clock(frequencies, clock_days) if clock_days else frequencies
    )


def gaussian_features(
    times: Float[Array, " k"], scales: Sequence[float], count: int, clock_days: int
) -> Float[Array, "k count"]:
    return time_features(times, fourier.draw_frequencies(0, scales, count), clock_days)


def minimise(
    loss: Callable[[Params], Float[Array, ""]], params: Params, rate: float | Array, steps: int
) -> Params:
    """Full-batch Adam, at a rate that falls to zero."""
    adam = optax.scale_by_adam()

    def step(
        state: tuple[Params, optax.OptState], share: Array
    ) -> tuple[tuple[Params, optax.OptState], None]:
        updates, moments = adam.update(jax.grad(loss)(state[0]), state[1])
        return (optax.tree.add_scale(state[0], -rate * share, updates), moments), None

    shares = jnp.linspace(1, 0, steps, endpoint=False)
    return jax.lax.scan(step, (params, adam.init(params)), shares)[0][0]
