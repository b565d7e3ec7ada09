"""The outer loss of a predictive distribution, on one episode's hidden readings."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from metatsi_jax.models.city.prediction import LEVELS, Prediction
from metatsi_jax.training.trainable import LossTerms

_TERM_WEIGHTS = {"median": 1.0, "intermediate": 0.1, "intervals": 0.3, "mean": 0.5, "total": 2.0}
_NEGLIGIBLE = 1e-3  # an error, in deviations
_FAULT_WIDTHS = 2.0  # a miss of this many 99% intervals is more likely a fault than a burst


def episode_loss(
    prediction: Prediction, targets: Float[Array, "*cells"], weights: Float[Array, "*cells"]
) -> LossTerms:
    """Each term is relative to the episode's own errors, so that easy and hard cities count alike."""

    def average(errors: Float[Array, "..."]) -> Float[Array, "..."]:
        return jnp.tensordot(errors, weights, weights.ndim) / weights.sum()

    def log_average(errors: Float[Array, "..."]) -> Float[Array, ""]:
        return jnp.log(average(errors) + _NEGLIGIBLE).mean()

    miss = targets - jax.lax.stop_gradient(prediction.median)
    tails = jnp.expand_dims((1 - jnp.array(LEVELS)) / 2, range(1, 1 + miss.ndim))
    pinball = tails * (prediction.below + prediction.above)
    pinball += jax.nn.relu(miss - prediction.above) + jax.nn.relu(-miss - prediction.below)
    # Squared errors are scaled by the predicted spread. Scaled by the actual errors, bursts would count less.
    usual, widest = jax.lax.stop_gradient((prediction.width(0.9), prediction.width(0.99)))
    spread = 0.3 * usual + 0.1 * widest + _NEGLIGIBLE
    cap = _FAULT_WIDTHS * widest + 2 * average(spread)
    squared = optax.huber_loss(prediction.mean, targets, delta=cap)
    excess = average(jnp.clip(prediction.mean - targets, -cap, cap))
    terms = {
        "median": log_average(jnp.abs(prediction.median - targets)),
        "intervals": log_average(3 * pinball),
        "mean": 3 * average(squared / (spread + 0.3 * average(spread))) / average(spread),
        "total": 2 * optax.huber_loss(excess / average(spread), delta=0.3),
    }
    if prediction.intermediate is not None:
        terms["intermediate"] = log_average(jnp.abs(prediction.intermediate - targets))
    return {name: _TERM_WEIGHTS[name] * term for name, term in terms.items()}
