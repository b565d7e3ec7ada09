"""The merging network as a model of its own, so that it trains and is saved like any other."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.models.bundled import bundled
from metatsi_jax.models.city import calibration, inference
from metatsi_jax.models.city.channels import kernel_start
from metatsi_jax.models.city.loss import episode_loss
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.span.merge import MergeInputs, MergeSettings, merge
from metatsi_jax.models.city.windows import WindowModel
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.training.trainable import LossTerms, Params

_PERIODS = 4  # an episode's cells are in order of time, and make this many totals
_TOTAL_WEIGHT = 1.5
_CONTEXT_NOISE = 0.2  # without it, the network knows a training episode by its context and learns its misses


@dataclasses.dataclass(frozen=True)
class SpanModel(MergeSettings):
    """Refines the long gaps of the bundled city model. Every city model uses its bundled weights."""

    name: ClassVar[str] = "span"

    def init(self, key: PRNGKeyArray) -> Params:
        layers = zip(
            ("input", "hidden", "output"), itertools.pairwise(self.sizes), (1.0, 1.0, 0.1), strict=True
        )
        return {
            f"{name}_kernel": kernel_start(gain)(jax.random.fold_in(key, place), shape)
            for place, (name, shape, gain) in enumerate(layers)
        }

    def fill(self, params: Params, inputs: MergeInputs) -> Float[Array, "batch m"]:
        return jax.vmap(lambda cells: merge(params, cells).mean)(inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        def terms(one: Any, noise: Array) -> LossTerms:
            prediction = merge(params, one.inputs._replace(context=one.inputs.context + noise))
            excess = (prediction.mean - one.targets).reshape(_PERIODS, -1).mean(1)
            usual = jax.lax.stop_gradient(prediction.width(0.8).mean() + jnp.abs(excess).mean())
            total = {"total": _TOTAL_WEIGHT * 3 * jnp.abs(excess).mean() / usual}
            return jax.tree.map(
                lambda term: term * one.weights.mean(), episode_loss(prediction, *one[1:]) | total
            )

        noise = _CONTEXT_NOISE * jax.random.normal(key, (*episodes.inputs.context.shape[:2], 1))
        return jax.tree.map(jnp.mean, jax.vmap(terms)(episodes, noise))

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return inference.fill_city(
            WindowModel(*bundled("city", CitySettings)), task, request, advance, (self, params)
        )

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        from metatsi_jax.models.city.span.episodes import SpanEpisodes  # slow to import

        return SpanEpisodes(self, WindowModel(*bundled("city", CitySettings)), cities, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        return dataclasses.replace(self, interval_scale=calibration.interval_scale(merge, params, batches))
