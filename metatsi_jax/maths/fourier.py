"""Fourier features (Eq. 20), and a sine that is fast on a CPU."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

# sin(2πx) / x as a polynomial in x², highest power first, fitted for |x| ≤ 1/2.
_NODES = np.cos(np.linspace(0, np.pi, 64)) / 2
_COEFFICIENTS = np.polyfit(_NODES**2, 2 * np.pi * np.sinc(2 * _NODES), 6).tolist()


@jax.custom_jvp
def sine_of_turns(turns: Float[Array, "..."]) -> Float[Array, "..."]:
    """sin(2π turns) to within 1e-6. XLA does not vectorise `jnp.sin` on a CPU."""
    reduced = turns - jnp.round(turns)
    square, total = reduced**2, _COEFFICIENTS[0]
    for coefficient in _COEFFICIENTS[1:]:
        total = total * square + coefficient
    return total * reduced


sine_of_turns.defjvps(lambda tangent, _, turns: 2 * np.pi * sine_of_turns(turns + 0.25) * tangent)


def sine(angle: Float[Array, "..."]) -> Float[Array, "..."]:
    return sine_of_turns(angle * (0.5 / np.pi))


def draw_frequencies(seed: int, scales: Sequence[float], features: int) -> Float[np.ndarray, "scales k"]:
    """B_k ~ N(0, σ_k²), for `features` sines and cosines in all.

    Checkpoints do not hold these: NumPy promises never to change `RandomState`'s numbers.
    """
    if features % (2 * len(scales)):
        raise ValueError(f"{features} Fourier features cannot be shared in pairs among {len(scales)} scales")
    shape = (len(scales), features // (2 * len(scales)))
    return np.random.RandomState(seed).standard_normal(shape) * np.array(scales)[:, None]


def on_the_clock(per_week: Float[np.ndarray, "scales k"], days: int) -> Float[np.ndarray, "scales k"]:
    """Cycles a week as whole cycles in `days`, and every second one as whole cycles a day."""
    daily = np.arange(per_week.shape[1]) % 2 == 0
    return np.where(daily, np.round(per_week / 7) * days, np.round(per_week / 7 * days))


def fourier_features(
    coordinates: Float[Array, "..."], frequencies: Float[np.ndarray, "scales k"]
) -> Float[Array, "... scales*2*k"]:
    """Eq. 20: [sin 2πB₁c, cos 2πB₁c, sin 2πB₂c, ...]. One scale gives a layer's own features."""
    phases = np.tile(np.repeat([0, 0.25], frequencies.shape[1]), len(frequencies))
    return sine_of_turns(coordinates[..., None] * np.tile(frequencies, 2).ravel() + phases)
