"""Operations on per-cell channels. Channels come first, because stacking them there is a plain copy."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.maths.linalg import exact_matmul
from metatsi_jax.models.city.tile import Cells


def kernel_start(gain: float = 1.0) -> nn.initializers.Initializer:
    return nn.initializers.variance_scaling(gain**2, "fan_in", "normal")


def mix_channels(kernel: Float[Array, "c k"], channels: Float[Array, "c n t"]) -> Float[Array, "k n t"]:
    """A linear layer, applied to every cell."""
    return (kernel.T @ channels.reshape(len(channels), -1)).reshape(-1, *channels.shape[1:])


def stack_channels(channels: list[Array]) -> Float[Array, "c n t"]:
    """Some of them may vary by sensor alone, or by time alone."""
    return jnp.stack(jnp.broadcast_arrays(*channels))


def sum_channels(channels: Float[Array, "c n t"]) -> Cells:
    """As a product, which XLA runs several times faster on a CPU than a sum over the leading axis."""
    return exact_matmul(jnp.ones(len(channels)), channels.reshape(len(channels), -1)).reshape(
        channels.shape[1:]
    )


def repeat_channel(channel: Cells, count: int) -> Float[Array, "count n t"]:
    """As a product, so that its gradient is `sum_channels`."""
    return exact_matmul(jnp.ones((count, 1)), channel.reshape(1, -1)).reshape(count, *channel.shape)


def soft_clip(values: Array, limit: float) -> Array:
    return values * jax.lax.rsqrt(1 + (values / limit) ** 2)


def compress(values: Array) -> Array:
    """Linear near zero, a square root far from it."""
    return values * jax.lax.rsqrt(jnp.abs(values) + 0.3)


def noise_scale(channel: Cells) -> Cells:
    return jnp.exp(soft_clip(channel, 4.0) - 0.5)


def log_feature(size: Array) -> Array:
    """A size of a thousandth to ten deviations, as an input of about unit size."""
    return 0.3 * jnp.log(size + 1e-3)


def log_height(fill: Cells, floor: Float[Array, "n 1"]) -> Cells:
    """How far the fill is above zero: the noise of counts grows with it."""
    return 0.5 * jnp.log(jnp.maximum(fill - floor, 0) + 0.03)
