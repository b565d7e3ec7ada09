"""One learned inner step: weigh the estimators' answers and update the fill."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.panel import MESSAGE_CHANNELS, Belief, Cells, Panel, Surroundings

# The first hidden channels set each cell's noise scale, its reading's weight and the trust in it.
_CONTROLS = 3


class State(NamedTuple):
    fill: Cells
    hidden: Float[Array, "c n t"]


class CellDense(nn.Module):
    """A linear layer on the leading axis. Channels come first because stacking them there is a plain copy."""

    features: int
    gain: float = 1.0

    @nn.compact
    def __call__(self, channels: Float[Array, "c n t"]) -> Float[Array, "features n t"]:
        start = nn.initializers.variance_scaling(self.gain**2, "fan_in", "normal")
        kernel = self.param("kernel", start, (len(channels), self.features))
        return (kernel.T @ channels.reshape(len(channels), -1)).reshape(-1, *channels.shape[1:])


def sum_channels(channels: Float[Array, "c n t"]) -> Cells:
    """As a product, which XLA runs several times faster on a CPU than a sum over the leading axis."""
    return (jnp.ones(len(channels)) @ channels.reshape(len(channels), -1)).reshape(channels.shape[1:])


def repeat_channel(channel: Cells, count: int) -> Float[Array, "count n t"]:
    """As a product, so that its gradient is `sum_channels`."""
    return (jnp.ones((count, 1)) @ channel.reshape(1, -1)).reshape(count, *channel.shape)


def soft_clip(values: Array, limit: float) -> Array:
    return values * jax.lax.rsqrt(1 + (values / limit) ** 2)


def compress(values: Array) -> Array:
    """Linear near zero, a square root far from it."""
    return values * jax.lax.rsqrt(jnp.abs(values) + 0.3)


def noise_scale(channel: Cells) -> Cells:
    return jnp.exp(soft_clip(channel, 4.0) - 0.5)


def log_height(fill: Cells, floor: Float[Array, " n"]) -> Cells:
    """How far the fill is above zero: the noise of counts grows with it."""
    return 0.5 * jnp.log(jnp.maximum(fill - floor[:, None], 0) + 0.03)


def _belief(state: State, around: Surroundings) -> Belief:
    tile = around.tile
    noise, weight, trust, *messages = jnp.unstack(state.hidden[: _CONTROLS + MESSAGE_CHANNELS])
    noise = noise_scale(noise)
    miss = tile.observed * (tile.values - state.fill)
    return Belief(
        fill=state.fill,
        noise=noise,
        residual=soft_clip(miss / noise, 4.0),
        weight=tile.observed * 2 * nn.sigmoid(weight),
        completed=state.fill + miss * nn.sigmoid(trust + 1.5),
        messages=tuple(messages),
    )


def _cell_features(belief: Belief, around: Surroundings) -> list[Cells]:
    """The cell's own reading, its distance from others, and its place in the week."""
    tile, nearest = around.tile, around.nearest
    angle = 2 * jnp.pi * (jnp.arange(len(tile.active)) % tile.slots) / tile.slots
    distances = (nearest.steps_before, nearest.steps_after)
    features = [
        tile.observed,
        compress(tile.observed * (tile.values - belief.fill) / belief.noise),
        0.5 * belief.fill,
        log_height(belief.fill, tile.floor),
        *(0.4 * jnp.log(jnp.minimum(steps, 2000)) - 0.5 for steps in distances),
        2 * nearest.progress - 1,
        0.5 * jnp.sin(angle),
        0.5 * jnp.cos(angle),
        0.5 * jnp.repeat(tile.weekday >= 5, tile.slots),
    ]
    return [jnp.broadcast_to(feature, belief.fill.shape) for feature in features]


def _sensor_record(
    changes: Float[Array, "e n t"], hidden: Float[Array, "c n t"], belief: Belief, around: Surroundings
) -> Float[Array, "n features"]:
    """How well each estimator predicts each sensor's own readings, and the whole tile's."""
    tile, present = around.tile, around.present
    residual = compress(belief.residual)
    count, power = tile.observed.sum(1), (residual**2).sum(1)
    agreement = (changes * repeat_channel(residual, len(changes))).sum(2)
    energy = jax.lax.stop_gradient(changes**2 * tile.observed).sum(2)
    state = (hidden * tile.observed).sum(2)

    def summarise(count: Array, power: Array, agreement: Array, energy: Array, state: Array) -> list[Array]:
        correlation = agreement * jax.lax.rsqrt((energy + 1e-3 * count + 0.5) * (power + 2))
        sizes = [0.3 * jnp.log(count + 1) - 1.5, 0.5 * jnp.log((power + 0.1) / (count + 1))]
        return [3 * correlation, state / (count + 1), jnp.stack(sizes)]

    sums = (count, power, agreement, energy, state)
    pooled = summarise(*(each.sum(-1, keepdims=True) for each in sums))
    facts = [
        0.3 * jnp.log((count + 1) / tile.active.sum()) + 0.5,
        0.3 * jnp.log(tile.quantum + 1e-3) + 1,
        0.5 * jnp.log(0.1 - tile.floor),
        0.4 * jnp.log(present.sum()) - 1,
        0.4 * jnp.log(tile.active.sum() / tile.slots) - 0.8,
        0.5 * jnp.log(tile.step_hours) + 0.3,
    ]
    rows = [*summarise(*sums), *pooled, *(jnp.reshape(fact, (1, -1)) for fact in facts)]
    return jnp.concatenate([jnp.broadcast_to(row, (len(row), len(present))) for row in rows]).T


class Step(nn.Module):
    """A per-cell network gates the answers; a per-sensor one tells it which have been right."""

    width: int
    without: tuple[str, ...] = ()

    @nn.compact
    def __call__(self, state: State, around: Surroundings) -> tuple[State, Cells]:
        belief = _belief(state, around)
        groups = [answers for group, answers in Panel(around, belief)().items() if group not in self.without]
        residuals, fills, context = (sum(lists, []) for lists in zip(*groups, strict=True))
        moves = (jnp.stack(fills) - repeat_channel(state.fill, len(fills))) * repeat_channel(
            1 / belief.noise, len(fills)
        )
        changes = jnp.concatenate([moves, *(residual[None] for residual in residuals)])
        compressed = compress(changes)
        features = jnp.concatenate(
            [state.hidden, compressed, jnp.stack(context + _cell_features(belief, around))]
        )

        record = nn.gelu(nn.Dense(self.width)(_sensor_record(compressed, state.hidden, belief, around)))
        outputs = len(state.hidden) + len(changes) + 1
        small = nn.initializers.variance_scaling(0.01, "fan_in", "normal")
        advice = nn.Dense(self.width + outputs, kernel_init=small)(record).T[..., None]
        inner, outer = jnp.split(advice, [self.width])
        output = CellDense(outputs, gain=0.1)(nn.relu(CellDense(self.width)(features) + inner)) + outer

        news, shift, gates = jnp.split(output, [len(state.hidden), len(state.hidden) + 1])
        update = sum_channels((0.3 * gates + 0.01) * changes) + 0.2 * shift[0]
        fill = state.fill + soft_clip(belief.noise * update, 20.0)
        return State(fill, state.hidden + news), fill
