"""The frame of the baselines that are trained across series: a subclass says how one series is predicted."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.maths.normalisation import Moments, denormalise, masked_moments, normalise
from metatsi_jax.models import batches
from metatsi_jax.models.baselines.episodes import instance_episodes
from metatsi_jax.models.baselines.fitting import Standardised
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.models.point_fills import Table, impute_points
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.tables.readings import Readings
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainable import LossTerms, Params
from metatsi_jax.training.trainer import train

# How a model with no weights is trained on the table that it is to fill.
_FIT = Schedule(steps=400, batch_size=8, learning_rate=1e-2, optimiser="muon")


class Series(NamedTuple):
    """One series, as `SeriesModel.predict` is given it.

    Args:
        times: The readings' times, in [0, 1].
        values: The normalised readings, with 0 in the padding.
        observed: 1 at a reading, and 0 in the padding.
        queries: The times to answer at.
    """

    times: Float[Array, " r"]
    values: Float[Array, " r"]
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
    """A model that adapts to each series, with the same masked normalisation and clock as MetaTSI.

    A subclass defines `init` and `predict`. Without weights, `impute` first trains it on the table.

    Args:
        width: Units in each hidden layer.
        layers: The number of hidden layers.
        clock_days: Time in [0, 1] is this many days of the local clock. At 0 it runs along the series.
        window_steps: With no clock, the most steps that are filled at once.
    """

    name: ClassVar[str]

    width: int = 64
    layers: int = 3
    clock_days: int = 7
    window_steps: int = 2016

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> Params: ...

    @abc.abstractmethod
    def predict(self, params: Params, series: Series) -> Float[Array, " q"]: ...

    def series_loss(
        self, params: Params, series: Series, targets: Array, weights: Array, key: PRNGKeyArray
    ) -> LossTerms:
        return {"error": masked_mean((self.predict(params, series) - targets) ** 2, weights)}

    def over_batch(self, function: Callable[..., Any], *batch: object) -> Any:
        return jax.vmap(function)(*batch)

    def fill(self, params: Params, inputs: Readings) -> Float[Array, "batch q 1"]:
        def fill_one(readings: Readings) -> Array:
            series, moments = _normalised(readings)
            return denormalise(self.predict(params, series)[:, None], moments)

        return self.over_batch(fill_one, inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        def loss_of_one(readings: Readings, targets: Array, weights: Array, key: PRNGKeyArray) -> LossTerms:
            series, moments = _normalised(readings)
            return self.series_loss(params, series, normalise(targets, moments)[:, 0], weights[:, 0], key)

        keys = jax.random.split(key, len(episodes.inputs.times))
        terms = self.over_batch(loss_of_one, episodes.inputs, episodes.targets, episodes.weights, keys)
        return jax.tree.map(jnp.mean, terms)

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return impute_points(self.name, functools.partial(self._fill_table, params), task, request, advance)

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        return instance_episodes(cities, self.clock_days, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        return self

    def _fill_table(self, params: Params | None, city: City) -> Table:
        windows = batches.windows_of(city, self.clock_days > 0, self.window_steps)
        if params is None:
            scaled = city.with_values(Standardised.of(city.values).with_gaps)
            blocks = [scaled.crop(slice(None), window.days[0], len(window.days)) for window in windows]
            blocks = [block for block in blocks if not np.isnan(block.values).all()]
            params = train(self, _FIT, self.episodes(blocks), progress=False)
        fill_block = functools.partial(batches.fill_each_series, self, params, self.clock_days)
        return batches.fill_in_windows(fill_block, windows, city)


def _normalised(readings: Readings) -> tuple[Series, Moments]:
    moments = masked_moments(readings.values, readings.observed)
    values = normalise(readings.values, moments) * readings.observed
    return Series(readings.times, values[:, 0], readings.observed[:, 0], readings.queries), moments
