"""The frame of the baselines that are trained across series: a subclass says how one series is predicted."""

import abc
import dataclasses
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.normalisation import Moments, denormalise, masked_moments, normalise
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.readings import Readings
from metatsi_jax.training.trainable import LossTerms, Params


class Series(NamedTuple):
    """One series' normalised readings, and the times to answer at."""

    times: Float[Array, " r"]
    values: Float[Array, " r"]  # 0 in the padding
    observed: Float[Array, " r"]
    queries: Float[Array, " q"]

    @classmethod
    def blank(cls) -> "Series":
        return cls(*jnp.ones((4, 1)))


def masked_mean(values: Float[Array, "r ..."], weights: Float[Array, " r"], prior: float = 0.0) -> Array:
    """`prior` imagined zeros join the mean."""
    return weights @ values / jnp.maximum(weights.sum() + prior, 1)


@dataclasses.dataclass(frozen=True)
class SeriesModel(abc.ABC):
    """A `Model` on `Readings`, with the same masked normalisation and the same clock as MetaTSI."""

    name: ClassVar[str]

    width: int = 64
    layers: int = 3
    clock_days: int = 7  # as in MetaTSI's settings

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> Params: ...

    @abc.abstractmethod
    def predict(self, params: Params, series: Series) -> Float[Array, " q"]: ...

    def series_loss(self, params: Params, series: Series, targets: Array, weights: Array) -> Float[Array, ""]:
        return masked_mean((self.predict(params, series) - targets) ** 2, weights)

    def over_batch(self, function: Callable[..., Array], *batch: object) -> Array:
        return jax.vmap(function)(*batch)

    def fill(self, params: Params, inputs: Readings) -> Float[Array, "batch q 1"]:
        def fill_one(readings: Readings) -> Array:
            series, moments = _normalised(readings)
            return denormalise(self.predict(params, series)[:, None], moments)

        return self.over_batch(fill_one, inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        def loss_of_one(readings: Readings, targets: Array, weights: Array) -> Array:
            series, moments = _normalised(readings)
            return self.series_loss(params, series, normalise(targets, moments)[:, 0], weights[:, 0])

        return {"error": self.over_batch(loss_of_one, *episodes).mean()}


def _normalised(readings: Readings) -> tuple[Series, Moments]:
    moments = masked_moments(readings.values, readings.observed)
    values = normalise(readings.values, moments) * readings.observed
    return Series(readings.times, values[:, 0], readings.observed[:, 0], readings.queries), moments
