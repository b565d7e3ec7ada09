"""DeepTime (Woo et al., 2023): a shared basis of time, and a ridge regression on it for each series."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.linalg import gram, positive_inverse
from metatsi_jax.models.baselines.networks import gaussian_features
from metatsi_jax.models.baselines.series_model import Series, SeriesModel
from metatsi_jax.training.trainable import Params

_SCALES = (0.01, 0.1, 1.0, 5.0, 10.0, 20.0, 50.0, 100.0)


@dataclasses.dataclass(frozen=True)
class DeepTime(SeriesModel):
    """Woo et al., 2023: a ridge regression for each series, on a shared basis of time.

    The other settings are those of `SeriesModel`.

    Args:
        features: How many Fourier features encode the time.
        ridge: Where the learned ridge weight starts.
    """

    name: ClassVar[str] = "deeptime"

    features: int = 256
    ridge: float = 30.0

    def init(self, key: PRNGKeyArray) -> Params:
        return {"basis": self._network.init(key, jnp.zeros((1, self.features))), "log_ridge": jnp.zeros(())}

    def predict(self, params: Params, series: Series) -> Float[Array, " q"]:
        def basis(times: Array) -> Array:
            features = gaussian_features(times, _SCALES, self.features, self.clock_days)
            return jnp.column_stack([self._network.apply(params["basis"], features), jnp.ones_like(times)])  # type: ignore[list-item]

        known = basis(series.times).T * series.observed
        # The authors give the ridge weight a far higher rate than the rest; the factor of 10 does that.
        ridge = self.ridge * jnp.exp(10 * params["log_ridge"])
        inverse = positive_inverse(gram(known) + (ridge + 1e-2) * jnp.eye(len(known)))
        return basis(series.queries) @ (inverse @ (known @ series.values))

    def over_batch(self, function: Callable[..., Any], *batch: object) -> Any:
        # A loop, not vmap: batched factorisations can hang JAX 0.10 on a CPU.
        return jax.lax.map(lambda one: function(*one), batch)

    @property
    def _network(self) -> nn.Module:
        blocks = [(nn.Dense(self.width), nn.relu, nn.LayerNorm()) for _ in range(self.layers)]
        return nn.Sequential([layer for block in blocks for layer in block])
