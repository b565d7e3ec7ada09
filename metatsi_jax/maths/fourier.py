"""Fourier features (Eq. 20), and a sine that is fast on a CPU."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

# sin(2πx) / x as a polynomial in x², highest power first, fitted for |x| ≤ 1/2.
_NODES = np.cos(np.linspace(0, np.pi, 64)) / 2
_COEFFICIENTS = np.polyfit(_NODES**2, 2 * np.pi * np.sinc(2 * _NODES), 6).tolist()


@jax.custom_jvp
def sine_of_turns(turns: Float[Array, "..."]) -> Float[Array, "..."]:
    """sin(2π turns) to within 1e-6. XLA does not vectorise `jnp.sin` on a CPU.

    Args:
        turns: Angles, in whole turns.
    """
    reduced = turns - jnp.round(turns)
    square, total = reduced**2, _COEFFICIENTS[0]
    for coefficient in _COEFFICIENTS[1:]:
        total = total * square + coefficient
    return total * reduced


sine_of_turns.defjvps(lambda tangent, _, turns: 2 * np.pi * sine_of_turns(turns + 0.25) * tangent)


def sine(angle: Float[Array, "..."]) -> Float[Array, "..."]:
    """A fast `jnp.sin`.

    Args:
        angle: Angles, in radians.
    """
    return sine_of_turns(angle * (0.5 / np.pi))


def draw_frequencies(
    seed: int | PRNGKeyArray, scales: Sequence[float], features: int
) -> Float[Array, "scales k"]:
    """Eq. 20's frequencies, B_k ~ N(0, σ_k²), with one row per band.

    Args:
        seed: A JAX key, or an integer for frequencies that are the same in every version of NumPy and JAX.
        scales: Each band's standard deviation σ_k.
        features: The number of sines and cosines in all the bands together.
    """
    if features % (2 * len(scales)):
        raise ValueError(f"{features} Fourier features cannot be shared in pairs among {len(scales)} scales")
    shape = (len(scales), features // (2 * len(scales)))
    if isinstance(seed, int):
        return jnp.asarray(np.random.RandomState(seed).standard_normal(shape) * np.array(scales)[:, None])
    return jax.random.normal(seed, shape) * jnp.array(scales)[:, None]


def on_the_clock(per_week: Float[ArrayLike, "scales k"], days: int) -> Float[Array, "scales k"]:
    """Rounds frequencies to whole cycles of the clock, and every second one to whole cycles a day.

    A frequency is never rounded to zero, so a slow band keeps its own range.

    Args:
        per_week: Frequencies in cycles a week.
        days: The length of the clock. The result is in cycles per this many days.
    """
    per_day = jnp.asarray(per_week) / 7
    exact, whole, daily = per_day * days, jnp.round(per_day * days), jnp.round(per_day) * days
    every_second = jnp.arange(per_day.shape[1]) % 2 == 0
    return jnp.where(every_second & (daily != 0), daily, jnp.where(whole != 0, whole, exact))


def fourier_features(
    coordinates: Float[Array, "..."], frequencies: Float[ArrayLike, "scales k"]
) -> Float[Array, "... scales*2*k"]:
    """Eq. 20: [sin 2πB₁c, cos 2πB₁c, sin 2πB₂c, ...].

    Args:
        coordinates: The values c to encode.
        frequencies: B, with one row per band, in cycles per unit of c.
    """
    bands, count = np.shape(frequencies)
    phases = np.tile(np.repeat([0, 0.25], count), bands)
    return sine_of_turns(coordinates[..., None] * jnp.tile(frequencies, 2).ravel() + phases)
