"""The city model: its unrolled steps, its predictive distribution and its outer loss."""

import dataclasses
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from metatsi_jax.models.city.panel import GROUPS, Cells, Surroundings
from metatsi_jax.models.city.step import CellDense, State, Step, log_height, noise_scale, soft_clip
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.models.interface import Episodes, Params

# The central intervals that are learned. Other levels are interpolated between them.
LEVELS = (0.5, 0.8, 0.9, 0.96, 0.99)


class Prediction(NamedTuple):
    mean: Cells
    median: Cells
    below: Float[Array, "levels n t"]  # distances from the median to each interval's ends
    above: Float[Array, "levels n t"]
    drafts: Float[Array, "steps n t"]  # the median after each step


class CityNetwork(nn.Module):
    steps: int
    width: int
    hidden: int
    without: tuple[str, ...]

    @nn.compact
    def __call__(self, tile: Tile) -> Prediction:
        start = State(jnp.zeros_like(tile.values), jnp.zeros((self.hidden, *tile.values.shape)))
        steps = nn.scan(
            nn.remat(Step, prevent_cse=False),
            variable_axes={"params": 0},
            split_rngs={"params": True},
            in_axes=nn.broadcast,
            length=self.steps,
        )
        (median, hidden), drafts = steps(self.width, self.without, name="steps")(start, Surroundings.of(tile))

        extra = [log_height(median, tile.floor), 0.3 * jnp.log(tile.quantum[:, None] + 1e-3), median**0]
        features = jnp.concatenate([hidden, jnp.stack(jnp.broadcast_arrays(*extra))])
        shape = CellDense(2 * len(LEVELS) + 2, gain=0.1)(nn.relu(CellDense(self.width // 2)(features)))
        skew, spread, *gaps = jnp.unstack(shape)
        spread = 0.4 * noise_scale(hidden[0]) * jnp.exp(soft_clip(spread, 5.0))
        gaps = [spread * jnp.exp(soft_clip(gap, 6.0) - 0.5) for gap in gaps]
        below, above = (
            jnp.stack([sum(side[: k + 1]) for k in range(len(side))]) for side in (gaps[::2], gaps[1::2])
        )
        width = jax.lax.stop_gradient(below[2] + above[2])
        return Prediction(jax.lax.stop_gradient(median) + 0.2 * skew * width, median, below, above, drafts)


@dataclasses.dataclass(frozen=True)
class CityModel:
    name: ClassVar[str] = "city"

    steps: int = 6
    width: int = 64
    hidden: int = 24
    without: tuple[str, ...] = ()  # groups of estimators to leave out
    widening: tuple[float, ...] = (1.0,) * len(LEVELS)  # calibrates each level on held-out cities

    def __post_init__(self) -> None:
        if not set(self.without) < set(GROUPS):
            raise ValueError(f"`without` takes some of {GROUPS}, not {self.without}")

    @property
    def network(self) -> CityNetwork:
        return CityNetwork(self.steps, self.width, self.hidden, self.without)

    def init(self, key: PRNGKeyArray) -> Params:
        cells, sensors = jnp.ones((1, 2)), jnp.zeros(1)
        return self.network.init(key, Tile(cells, cells, cells[0], jnp.arange(2), sensors, sensors))["params"]

    def predict(self, params: Params, tile: Tile) -> Prediction:
        """The distribution of every cell of one tile."""
        return self.network.apply({"params": params}, tile)  # type: ignore[return-value]

    def interval(self, prediction: Prediction, level: Float[Array, ""]) -> tuple[Cells, Cells]:
        """The calibrated central interval, interpolated between the learned ones by normal score."""
        scores = jax.scipy.special.ndtri((1 + jnp.append(jnp.array(LEVELS), level)) / 2)
        place = jnp.interp(scores[-1], scores[:-1], jnp.arange(len(LEVELS)))
        blend = jnp.maximum(1 - jnp.abs(jnp.arange(len(LEVELS)) - place), 0) * jnp.array(self.widening)
        below, above = (jnp.tensordot(blend, side, 1) for side in (prediction.below, prediction.above))
        return prediction.median - below, prediction.median + above

    def fill(self, params: Params, inputs: Tile) -> Float[Array, "batch n t"]:
        # A loop, not vmap: batched factorisations can hang JAX 0.10 on a CPU.
        return jax.lax.map(lambda tile: self.predict(params, tile).mean, inputs)

    def loss(self, params: Params, episodes: Episodes) -> Float[Array, ""]:
        return jax.lax.map(lambda one: episode_loss(self.predict(params, one.inputs), one), episodes).mean()


def episode_loss(prediction: Prediction, episode: Episodes) -> Float[Array, ""]:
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
    width = jax.lax.stop_gradient(prediction.below[2] + prediction.above[2]) + 1e-3
    cap = jnp.maximum(width, 4 * episode.inputs.quantum[:, None])
    squared = cap * optax.huber_loss((prediction.mean - targets) / cap)
    return (
        drafts[-1]
        + 0.1 * drafts[:-1].mean()
        + 0.3 * log_mean(3 * pinball).mean()
        + 0.1 * log_mean(8 * squared)
    )
