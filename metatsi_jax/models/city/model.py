"""The city model: its unrolled steps, its predictive distribution and its outer loss."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from scipy.special import ndtri

from metatsi_jax.models.city import calibration, inference
from metatsi_jax.models.city.belief import FEWEST_HIDDEN, Sensors, State
from metatsi_jax.models.city.blocks import update_in_blocks
from metatsi_jax.models.city.channels import (
    kernel_start,
    log_height,
    mix_channels,
    noise_scale,
    soft_clip,
    stack_channels,
)
from metatsi_jax.models.city.episodes import CityEpisodes
from metatsi_jax.models.city.opening import Opening
from metatsi_jax.models.city.panel import GROUPS
from metatsi_jax.models.city.step import Step
from metatsi_jax.models.city.tile import LEVELS, Cells, Tile
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.training.trainable import LossTerms, Params

_NINETY = LEVELS.index(0.9)


class Prediction(NamedTuple):
    median: Cells
    mean: Cells
    below: Float[Array, "levels n t"]  # distances from the median to each interval's ends
    above: Float[Array, "levels n t"]
    drafts: Float[Array, "steps n t"]  # the median after each step
    workspace: tuple[Array, ...] = ()  # the large arrays that these were cut from


class CityNetwork(nn.Module):
    settings: "CityModel"

    @nn.compact
    def __call__(self, tile: Tile, blocks: int = 1) -> Prediction:
        settings, shape = self.settings, tile.values.shape
        groups = tuple(group for group in GROUPS if group not in settings.without)
        fill = Opening(name="opening")(tile) if settings.lean else jnp.zeros(shape)
        # Recomputing a step for its gradient is faster than storing its activations.
        unrolled = nn.scan(
            nn.remat(Step, prevent_cse=False),
            variable_axes={"params": 0},
            split_rngs={"params": True},
            in_axes=nn.broadcast,
            length=settings.steps,
            check_constancy_invariants=False,
        )
        state, drafts = unrolled(settings.width, groups, settings.lean, blocks, name="steps")(
            jnp.pad(fill[None], ((0, settings.hidden), (0, 0), (0, 0))), tile, Sensors.of(tile, blocks)
        )
        blank = jnp.zeros((1 + 2 * len(LEVELS), *shape))
        inputs = state, tile.floor[:, None], tile.quantum[:, None]
        outline = update_in_blocks(
            self, lambda network, _, each: network.distribution(*each), blank, inputs, blocks
        )
        below, above = jnp.split(outline[1:], 2)
        return Prediction(state[0], outline[0], below, above, drafts, (state, outline))

    def distribution(
        self, state: State, floor: Float[Array, "n 1"], quantum: Float[Array, "n 1"]
    ) -> Float[Array, "1+2*levels n t"]:
        """The mean, then the distances down to each interval's end, then those up."""
        median, hidden, width = state[0], state[1:], self.settings.width // 2
        extra = [log_height(median, floor), 0.3 * jnp.log(quantum + 1e-3), jnp.ones(())]
        features = jnp.concatenate([hidden, stack_channels(extra)])
        inner = self.param("inner_kernel", kernel_start(), (len(features), width))
        outer = self.param("outer_kernel", kernel_start(0.1), (width, 2 * len(LEVELS) + 2))
        skew, spread, *gaps = jnp.unstack(mix_channels(outer, nn.relu(mix_channels(inner, features))))
        spread = 0.4 * noise_scale(hidden[0]) * jnp.exp(soft_clip(spread, 5.0))
        gaps = [spread * jnp.exp(soft_clip(gap, 6.0) - 0.5) for gap in gaps]
        below, above = (list(itertools.accumulate(side)) for side in (gaps[::2], gaps[1::2]))
        centre, span = jax.lax.stop_gradient((median, below[_NINETY] + above[_NINETY]))
        return jnp.stack([centre + 0.2 * skew * (span + quantum), *below, *above])


@dataclasses.dataclass(frozen=True)
class CityModel:
    name: ClassVar[str] = "city"

    steps: int = 4
    width: int = 64
    hidden: int = 16
    lean: bool = True  # starts from `Opening`, and does without the `SPARE` answers and the pooled record
    without: tuple[str, ...] = ()  # groups of estimators to leave out
    widening: tuple[float, ...] = (1.0,) * len(LEVELS)  # calibrates each level on held-out cities

    def __post_init__(self) -> None:
        if not set(self.without) < set(GROUPS):
            raise ValueError(f"`without` takes some of {GROUPS}, not {self.without}")
        if self.hidden < FEWEST_HIDDEN:
            raise ValueError(f"`hidden` is at least {FEWEST_HIDDEN}, not {self.hidden}")

    @property
    def network(self) -> CityNetwork:
        return CityNetwork(self)

    def init(self, key: PRNGKeyArray) -> Params:
        cells, sensors = jnp.ones((1, 2)), jnp.zeros(1)
        return self.network.init(key, Tile(cells, cells, cells[0], jnp.arange(2), sensors, sensors))["params"]

    def predict(self, params: Params, tile: Tile, blocks: int = 1) -> Prediction:
        """Every cell's distribution. `blocks` must divide the sensors, and changes only the speed."""
        return self.network.apply({"params": params}, tile, blocks)  # type: ignore[return-value]

    def quantile(self, prediction: Prediction, probability: float) -> Cells:
        """A calibrated quantile, interpolated between the learned ones by normal score."""
        scores, score = ndtri((1 + np.array([0, *LEVELS])) / 2), abs(ndtri(probability))
        shares = np.array([np.interp(score, scores, row) for row in np.eye(len(scores))[1:]])
        shares *= np.array(self.widening) * max(score / scores[-1], 1) * np.sign(probability - 0.5)
        side = prediction.above if probability > 0.5 else prediction.below
        return prediction.median + sum(
            float(share) * each for share, each in zip(shares, side, strict=True) if share
        )

    def fill(self, params: Params, inputs: Tile) -> Float[Array, "batch n t"]:
        # A loop, not vmap: batched factorisations can hang JAX 0.10 on a CPU.
        return jax.lax.map(lambda tile: self.predict(params, tile).mean, inputs)

    def loss(self, params: Params, episodes: Episodes, key: PRNGKeyArray) -> LossTerms:
        terms = jax.lax.map(lambda one: episode_loss(self.predict(params, one.inputs), one), episodes)
        return jax.tree.map(jnp.mean, terms)

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return inference.fill_city(self, params, task, request, advance)

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        """`shapes` has rows of sensors, days, slots a day and how often that shape is drawn."""
        shapes = {tuple(row[:3]): row[3] for row in settings.pop("shapes")}
        return CityEpisodes(cities, shapes, **settings)

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        return calibration.calibrated(self, params, batches)  # type: ignore[return-value]

    @classmethod
    def migrated(
        cls, settings: dict[str, Any], params: Params, version: int
    ) -> tuple[dict[str, Any], Params]:
        return settings | {"lean": False} if version == 1 else settings, params


def episode_loss(prediction: Prediction, episode: Episodes) -> LossTerms:
    """Errors on the hidden readings, as logarithms so that easy and hard cities count alike."""
    targets, weights = jnp.asarray(episode.targets), jnp.asarray(episode.weights)

    def log_mean(errors: Float[Array, "... n t"]) -> Float[Array, "..."]:
        return jnp.log((errors * weights).sum((-2, -1)) / weights.sum() + 5e-3)

    drafts = log_mean(jnp.abs(prediction.drafts - targets))
    miss = targets - jax.lax.stop_gradient(prediction.median)
    tails = (1 - jnp.array(LEVELS)[:, None, None]) / 2
    pinball = tails * (prediction.below + prediction.above)
    pinball += nn.relu(miss - prediction.above) + nn.relu(-miss - prediction.below)
    # Squared error makes the mean. Only misses far outside the interval, and of several counts, are capped.
    width = jax.lax.stop_gradient(prediction.below[_NINETY] + prediction.above[_NINETY]) + 1e-3
    cap = jnp.maximum(width, 4 * episode.inputs.quantum[:, None])
    squared = cap * optax.huber_loss((prediction.mean - targets) / cap)
    excess = (weights * jnp.clip(prediction.mean - targets, -2 * cap, 2 * cap)).sum()
    return {
        "median": drafts[-1],
        "drafts": 0.1 * drafts[:-1].mean(),
        "intervals": 0.3 * log_mean(3 * pinball).mean(),
        "mean": 0.25 * log_mean(8 * squared),
        "total": 0.5 * (excess / (weights * (jnp.abs(miss) + 0.02)).sum()) ** 2,
    }
