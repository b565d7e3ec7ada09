"""Multi-time attention network (Shukla and Marlin, 2021): a VAE with a latent at each reference time."""

import dataclasses
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths import fourier
from metatsi_jax.models.baselines.networks import Perceptron
from metatsi_jax.models.baselines.series_model import Series, SeriesModel, masked_mean
from metatsi_jax.training.trainable import LossTerms, Params


class _TimeAttention(nn.Module):
    """Times attend to times through learned sinusoids. At first, to those that are near or days apart."""

    frequencies: int
    clock_days: int

    @nn.compact
    def __call__(
        self,
        queries: Float[Array, " q"],
        keys: Float[Array, " r"],
        values: Float[Array, "r c"],
        present: Array,
    ) -> Float[Array, "q c"]:
        even = np.linspace(1, 40, self.frequencies)[None]
        start = fourier.on_the_clock(even, self.clock_days) if self.clock_days else even
        cycles = start[0] + self.param("detuning", nn.initializers.zeros, (self.frequencies,))

        def embedded(times: Array) -> Array:
            turns = times[:, None] * cycles
            features = jnp.column_stack([times, *(fourier.sine_of_turns(turns + lead) for lead in (0, 0.25))])
            return features + nn.Dense(features.shape[1], kernel_init=nn.initializers.zeros)(features)

        scores = embedded(queries) @ embedded(keys).T * (8 / self.frequencies)
        return jax.nn.softmax(jnp.where(present, scores, -1e9)) @ values


class _Network(nn.Module):
    model: "MTAN"

    @nn.compact
    def __call__(self, series: Series, noise: Float[Array, "references latent"]) -> tuple[Array, Array]:
        """The prediction, and the posterior's divergence from the prior."""
        model = self.model
        references = jnp.linspace(0, 1, model.references)

        def recurrent(states: Array) -> Array:
            forward, backward = (nn.RNN(nn.GRUCell(model.width)) for _ in range(2))
            return nn.Bidirectional(forward, backward)(states)  # type: ignore[return-value]

        attend, spread_out = (_TimeAttention(model.frequencies, model.clock_days) for _ in range(2))
        summary = attend(references, series.times, series.values[:, None], series.observed)
        posterior = Perceptron(50, 1, 2 * model.latent)(recurrent(nn.Dense(model.width)(summary)))
        mean, log_deviation = posterior[:, : model.latent], posterior[:, model.latent :] - 3
        states = recurrent(mean + jnp.exp(log_deviation) * noise)
        prediction = Perceptron(50, 1)(spread_out(series.queries, references, states, jnp.ones(1)))
        return prediction[:, 0], (0.5 * (mean**2 + jnp.exp(2 * log_deviation) - 1) - log_deviation).sum()


@dataclasses.dataclass(frozen=True)
class MTAN(SeriesModel):
    """Shukla and Marlin, 2021. Training draws one sample. A fill decodes the posterior's mean.

    The other settings are those of `SeriesModel`.

    Args:
        references: How many reference times hold a latent.
        frequencies: How many sinusoids embed a time.
        latent: The length of each latent.
        noise: The likelihood's standard deviation.
    """

    name: ClassVar[str] = "mtan"

    width: int = 16
    references: int = 64
    frequencies: int = 16
    latent: int = 8
    noise: float = 0.01

    def init(self, key: PRNGKeyArray) -> Params:
        return _Network(self).init(key, Series.blank(), jnp.zeros(()))

    def predict(self, params: Params, series: Series) -> Float[Array, " q"]:
        return _Network(self).apply(params, series, jnp.zeros(()))[0]

    def series_loss(
        self, params: Params, series: Series, targets: Array, weights: Array, key: PRNGKeyArray
    ) -> LossTerms:
        noise = jax.random.normal(key, (self.references, self.latent))
        prediction, divergence = _Network(self).apply(params, series, noise)
        share = 2 * self.noise**2 / jnp.maximum(weights.sum(), 1)
        error = masked_mean((prediction - targets) ** 2, weights)
        return {"error": error, "divergence": share * jnp.asarray(divergence)}
