"""TimeFlow and Functa: a code, adapted by an inner loop, shifts every layer of a shared network."""

import abc
import dataclasses
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.inner_loop import Code, inner_loop
from metatsi_jax.models.baselines import networks
from metatsi_jax.models.baselines.series_model import Series, SeriesModel, masked_mean
from metatsi_jax.training.trainable import Params


@dataclasses.dataclass(frozen=True)
class ShiftModulated(SeriesModel):
    code: int = 64
    inner_steps: int = 3
    inner_rate: float = 1.0
    prior_readings: float = 20.0  # as in MetaTSI's settings

    @property
    @abc.abstractmethod
    def network(self) -> nn.Module: ...

    @abc.abstractmethod
    def inputs(self, times: Float[Array, " k"]) -> Float[Array, "k f"]: ...

    def inner_rates(self, params: Params) -> float | Array:
        return self.inner_rate

    def init(self, key: PRNGKeyArray) -> Params:
        first, second = jax.random.split(key)
        kernel = nn.initializers.lecun_normal(batch_axis=0)(second, (self.layers, self.code, self.width))
        return {"network": self.network.init(first, self.inputs(jnp.zeros(1))), "shifts": {"kernel": kernel}}

    def predict(self, params: Params, series: Series) -> Float[Array, " q"]:
        def decode(code: Code, inputs: Array) -> Array:
            return jnp.ravel(self.network.apply(params["network"], inputs, code @ params["shifts"]["kernel"]))  # type: ignore[arg-type]

        def error(code: Code) -> Array:
            return masked_mean(
                (decode(code, known) - series.values) ** 2, series.observed, self.prior_readings
            )

        known = self.inputs(series.times)
        code = inner_loop(error, jnp.zeros(self.code), self.inner_rates(params), self.inner_steps)
        return decode(code, self.inputs(series.queries))


@dataclasses.dataclass(frozen=True)
class TimeFlow(ShiftModulated):
    """Le Naour et al., 2024, with the log-spaced frequencies of their later code.

    The other settings are those of `SeriesModel`.

    Args:
        code: The length of each series' code.
        inner_steps: Steps of the inner loop.
        inner_rate: Its learning rate.
        prior_readings: Added to the inner loss's divisor, so that a few readings move a code less.
        frequencies: How many frequencies encode the time.
        highest_cycles: The highest of them, in cycles in [0, 1].
    """

    name: ClassVar[str] = "timeflow"

    frequencies: int = 64
    highest_cycles: float = 100.0

    @property
    def network(self) -> nn.Module:
        return networks.Perceptron(self.width, self.layers)

    def inputs(self, times: Float[Array, " k"]) -> Float[Array, "k f"]:
        cycles = np.geomspace(1, self.highest_cycles, self.frequencies)[None]
        return jnp.column_stack([times, networks.time_features(times, cycles, self.clock_days)])


@dataclasses.dataclass(frozen=True)
class Functa(ShiftModulated):
    """Dupont et al., 2022: a sine network, and a learned inner rate for each entry of the code.

    The other settings are those of `SeriesModel`.

    Args:
        code: The length of each series' code.
        inner_steps: Steps of the inner loop.
        inner_rate: Its learning rate.
        prior_readings: Added to the inner loss's divisor, so that a few readings move a code less.
        cycles: The most cycles in [0, 1] that the first layer starts with.
    """

    name: ClassVar[str] = "functa"

    cycles: float = 20.0

    @property
    def network(self) -> nn.Module:
        return networks.SineNetwork(self.width, self.layers)

    def inputs(self, times: Float[Array, " k"]) -> Float[Array, "k f"]:
        return networks.sine_input(times, self.cycles)

    def inner_rates(self, params: Params) -> Array:
        return self.inner_rate * jnp.exp(params["log_rates"])

    def init(self, key: PRNGKeyArray) -> Params:
        return super().init(key) | {"log_rates": jnp.zeros(self.code)}
