"""One learned inner step: weigh the estimators' answers and update the fill.

The per-cell work runs on b blocks of sensors in turn, so that its activations stay in the CPU's cache.
"""

import itertools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.channels import (
    compress,
    kernel_start,
    log_height,
    mix_channels,
    noise_scale,
    repeat_channel,
    soft_clip,
    sum_channels,
)
from metatsi_jax.models.city.panel import MESSAGE_CHANNELS, Answers, Belief, Panel, Surroundings
from metatsi_jax.models.city.record import Tally, sensor_record, tally
from metatsi_jax.models.city.tile import Cells, Tile

# The first hidden channels set each cell's noise scale, its reading's weight and the trust in it.
_CONTROLS = 3


class State(NamedTuple):
    fill: Cells
    hidden: Float[Array, "b c n/b t"]


class _Block(NamedTuple):
    """Some sensors' share of a step's inputs."""

    answers: Answers
    fill: Cells
    noise: Cells
    residual: Cells
    values: Cells
    observed: Cells
    floor: Float[Array, " n"]
    placing: tuple[Cells, ...]

    def changes(self) -> Float[Array, "e n t"]:
        """What each estimator would add to the fill, in units of the noise."""
        count = len(self.answers.fills)
        moves = jnp.stack(self.answers.fills) - repeat_channel(self.fill, count)
        moves *= repeat_channel(1 / self.noise, count)
        return jnp.concatenate([moves, *(residual[None] for residual in self.answers.residuals)])

    def features(self, clock: list[Float[Array, " t"]]) -> Float[Array, "k n t"]:
        """The answers' context, and the cell's own reading, distance from others and time of week."""
        miss = compress(self.observed * (self.values - self.fill) / self.noise)
        own = [self.observed, miss, 0.5 * self.fill, log_height(self.fill, self.floor)]
        return jnp.stack(jnp.broadcast_arrays(*self.answers.context, *own, *self.placing, *clock))


class Step(nn.Module):
    """A per-cell network gates the answers; a per-sensor one tells it which have been right."""

    width: int
    without: tuple[str, ...] = ()

    @nn.compact
    def __call__(self, state: State, around: Surroundings) -> tuple[State, Cells]:
        tile, belief = around.tile, _belief(state, around.tile)
        groups = [
            each for group, each in Panel(around, belief, name="panel")().items() if group not in self.without
        ]
        answers = Answers(*(list(itertools.chain(*lists)) for lists in zip(*groups, strict=True)))
        whole = _Block(
            answers,
            state.fill,
            belief.noise,
            belief.residual,
            tile.values,
            tile.observed,
            tile.floor,
            around.placing,
        )
        blocks, channels = state.hidden.shape[:2]

        def split(tree: Any) -> Any:
            return jax.tree.map(lambda part: part.reshape(blocks, -1, *part.shape[1:]), tree)

        def tally_block(block: _Block, hidden: Array) -> Tally:
            return tally(block.changes(), hidden, block.residual, block.observed)

        sums = jax.lax.map(lambda pair: tally_block(*pair), (split(whole), state.hidden))
        record = sensor_record(Tally(*(each.reshape(len(state.fill), -1) for each in sums)), tile)
        outputs = channels + 1 + len(answers.fills) + len(answers.residuals)
        record = nn.gelu(nn.Dense(self.width, name="record")(record))
        advice = nn.Dense(self.width + outputs, kernel_init=kernel_start(0.1), name="advice")(record)

        clock = _clock(tile)
        inputs = outputs - 1 + jax.eval_shape(whole.features, clock).shape[0]
        inner = self.param("inner_kernel", kernel_start(), (inputs, self.width))
        outer = self.param("outer_kernel", kernel_start(0.1), (self.width, outputs))

        def update_block(block: _Block, hidden: Array, advice: Array) -> tuple[Cells, Array]:
            changes = block.changes()
            features = jnp.concatenate([hidden, compress(changes), block.features(clock)])
            inner_bias, outer_bias = jnp.split(advice.T[..., None], [self.width])
            output = mix_channels(outer, nn.relu(mix_channels(inner, features) + inner_bias)) + outer_bias
            news, shift, gates = jnp.split(output, [channels, channels + 1])
            change = sum_channels((0.3 * gates + 0.01) * changes) + 0.2 * shift[0]
            return block.fill + soft_clip(block.noise * change, 20.0), hidden + news

        fill, hidden = jax.lax.map(
            lambda parts: update_block(*parts), (split(whole), state.hidden, split(advice))
        )
        fill = fill.reshape(state.fill.shape)
        return State(fill, hidden), fill


def _belief(state: State, tile: Tile) -> Belief:
    channels = jnp.unstack(state.hidden[:, : _CONTROLS + MESSAGE_CHANNELS], axis=1)
    noise, weight, trust, *messages = (channel.reshape(state.fill.shape) for channel in channels)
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


def _clock(tile: Tile) -> list[Float[Array, " t"]]:
    angle = 2 * jnp.pi * (jnp.arange(len(tile.active)) % tile.slots) / tile.slots
    return [0.5 * jnp.sin(angle), 0.5 * jnp.cos(angle), 0.5 * jnp.repeat(tile.weekday >= 5, tile.slots)]
