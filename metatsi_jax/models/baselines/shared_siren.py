"""SIREN+ and HyperNet-SIREN. The MetaTSI paper defines neither; these are the plainest readings."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.models.baselines import networks
from metatsi_jax.models.baselines.series_model import Series, SeriesModel, masked_mean
from metatsi_jax.training.trainable import Params


@dataclasses.dataclass(frozen=True)
class SirenPlus(SeriesModel):
    """One sine network for all the normalised series. Only a series' mean and deviation are its own.

    The other settings are those of `SeriesModel`.

    Args:
        cycles: The most cycles in [0, 1] that the first layer starts with.
    """

    name: ClassVar[str] = "siren_plus"

    cycles: float = 20.0

    def init(self, key: PRNGKeyArray) -> Params:
        return networks.SineNetwork(self.width, self.layers).init(key, jnp.zeros((1, 1)))

    def predict(self, params: Params, series: Series) -> Float[Array, " q"]:
        inputs = networks.sine_input(series.queries, self.cycles)
        return jnp.ravel(networks.SineNetwork(self.width, self.layers).apply(params, inputs))  # type: ignore[arg-type]


@dataclasses.dataclass(frozen=True)
class HyperNetSiren(SirenPlus):
    """A set encoder reads the series, and a hypernetwork turns its code into a change of every weight.

    The other settings are those of `SeriesModel`.

    Args:
        cycles: The most cycles in [0, 1] that the first layer starts with.
        code: The length of each series' code.
        weight_change: Scales the hypernetwork's output, in place of a penalty on it.
    """

    name: ClassVar[str] = "hypernet_siren"

    width: int = 32
    code: int = 64
    weight_change: float = 0.02

    def init(self, key: PRNGKeyArray) -> Params:
        keys = jax.random.split(key, 3)
        siren = super().init(keys[0])
        return {
            "siren": siren,
            "encoder": self._encoder.init(keys[1], self._pairs(Series.blank())),
            "hypernetwork": self._hypernetwork(siren).init(keys[2], jnp.zeros(self.code)),
        }

    def predict(self, params: Params, series: Series) -> Float[Array, " q"]:
        code = masked_mean(self._encoder.apply(params["encoder"], self._pairs(series)), series.observed)  # type: ignore[arg-type]
        change = jnp.asarray(self._hypernetwork(params["siren"]).apply(params["hypernetwork"], code))
        shared, unravel = ravel_pytree(params["siren"])
        return super().predict(unravel(shared + self.weight_change * change), series)

    @property
    def _encoder(self) -> networks.Perceptron:
        return networks.Perceptron(self.code, 2, self.code)

    def _hypernetwork(self, siren: Params) -> networks.Perceptron:
        return networks.Perceptron(self.code, 1, sum(leaf.size for leaf in jax.tree.leaves(siren)))

    def _pairs(self, series: Series) -> Float[Array, "r f"]:
        features = networks.gaussian_features(series.times, (self.cycles,), 64, self.clock_days)
        return jnp.column_stack([features, features * series.values[:, None], series.values])
