"""TIDER (Liu et al., 2023): a factorisation whose time factor is a trend, a season and a local bias."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from metatsi_jax.maths.fourier import fourier_features
from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.baselines.networks import minimise
from metatsi_jax.models.point_fills import Table

_BIAS_SIZE = 5
_BIAS_LAGS = 4


def tider(
    values: Table,
    weekday: Int[np.ndarray, " d"],
    rank: int = 12,
    harmonics: int = 10,
    decay: float = 0.002,
    trend_weight: float = 0.02,
    bias_weight: float = 0.02,
    rate: float = 0.05,
    steps: int = 400,
) -> Table:
    """The season's period is one day. The trend is differenced along time, and the bias's lags start at 1."""
    table = Standardised.of(values)
    days = jnp.linspace(0, len(weekday), values.shape[1], endpoint=False)
    season = fourier_features(days, np.arange(harmonics)[None])
    weights = jnp.array([decay, trend_weight, bias_weight])
    return table.restore(_fit(rank, steps, rate, weights, season, table.values, table.observed))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _fit(
    rank: int,
    steps: int,
    rate: float,
    weights: Array,
    season: Float[Array, "t f"],
    values: Array,
    observed: Array,
) -> Float[Array, "n t"]:
    sensors, length = values.shape
    start = {
        "loadings": 0.1 * jax.random.normal(jax.random.key(0), (sensors, rank)),
        "trend": jnp.zeros((length, rank)),
        "season": jnp.zeros((season.shape[1], rank)),
        "shares": jnp.zeros(2),
        "bias": jnp.zeros((length, _BIAS_SIZE)),
        "autoregression": jnp.zeros((_BIAS_LAGS, _BIAS_SIZE, _BIAS_SIZE)),
    }

    def factor(params: dict[str, Array]) -> Float[Array, "t rank"]:
        shares = jax.nn.softmax(params["shares"])
        return shares[0] * params["trend"] + shares[1] * season @ params["season"]

    def predict(params: dict[str, Array]) -> Array:
        return params["loadings"] @ factor(params).T + params["bias"].sum(1)

    def loss(params: dict[str, Array]) -> Array:
        bias = params["bias"]
        expected = sum(jnp.roll(bias, lag, 0) @ each for lag, each in enumerate(params["autoregression"], 1))
        penalties = [
            _norm(params["loadings"]) + _norm(factor(params)),
            _norm(jnp.diff(params["trend"], axis=0)),
            _norm(bias - expected),
        ]
        return jnp.mean((predict(params) - values) ** 2, where=observed) + weights @ jnp.stack(penalties)

    return predict(minimise(loss, start, rate, steps))


def _norm(array: Array) -> Float[Array, ""]:
    return jnp.sqrt((array**2).sum() + 1e-6)
