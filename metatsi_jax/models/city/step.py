"""One learned inner step: weigh the estimators' answers and update the fill."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.belief import Belief, Sensors, State
from metatsi_jax.models.city.blocks import update_in_blocks
from metatsi_jax.models.city.channels import (
    compress,
    kernel_start,
    log_height,
    mix_channels,
    soft_clip,
    stack_channels,
    sum_channels,
)
from metatsi_jax.models.city.dials import SetDials
from metatsi_jax.models.city.neighbours import Neighbours, ask_neighbours
from metatsi_jax.models.city.panel import Panel
from metatsi_jax.models.city.record import Tally, sensor_record, tally
from metatsi_jax.models.city.tile import Cells, Tile


class _Hearing(NamedTuple):
    """What the panel says about one block of sensors."""

    belief: Belief
    changes: Float[Array, "e n t"]
    context: list[Cells]
    tally: Tally


class Step(nn.Module):
    """A per-cell network gates the answers; a per-sensor one tells it which have been right."""

    width: int
    groups: tuple[str, ...]
    lean: bool
    blocks: int

    @nn.compact
    def __call__(self, state: State, tile: Tile, sensors: Sensors) -> tuple[State, Cells]:
        whole = Belief.of(state, sensors)
        dials = SetDials(name="panel")(whole.fill, tile)
        inputs = sensors, ask_neighbours(whole, tile, dials)

        def hear(state: State, block: Sensors, neighbours: Neighbours) -> _Hearing:
            belief = Belief.of(state, block)
            panel = Panel(block, belief, neighbours, dials, tile.active)
            changes, context = panel.ask(self.groups, self.lean)
            sums = tally(changes, belief.hidden, belief.residual, block.observed)
            return _Hearing(belief, changes, [*context, *_about_cell(belief, block), *_clock(tile)], sums)

        city = None
        if not self.lean:  # every sensor's tally comes before any update, so the panel is heard twice
            blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(hear, state, *inputs).tally)
            city = update_in_blocks(
                self, lambda _, __, each: hear(*each).tally, blank, (state, *inputs), self.blocks
            )

        def update(step: Step, state: State, inputs: tuple[Sensors, Neighbours]) -> State:
            hearing = hear(state, *inputs)
            return step.gate(hearing, sensor_record(hearing.tally, inputs[0].facts, city))

        state = update_in_blocks(self, update, state, inputs, self.blocks)
        return state, state[0]

    def gate(self, hearing: _Hearing, record: Float[Array, "n features"]) -> State:
        belief, changes, context, _ = hearing
        channels = len(belief.hidden)
        outputs = channels + 1 + len(changes)
        record = nn.gelu(nn.Dense(self.width, name="record")(record))
        advice = nn.Dense(self.width + outputs, kernel_init=kernel_start(0.1), name="advice")(record)
        inner_bias, outer_bias = jnp.split(advice.T[..., None], [self.width])

        features = jnp.concatenate([belief.hidden, compress(changes), stack_channels(context)])
        inner = self.param("inner_kernel", kernel_start(), (len(features), self.width))
        outer = self.param("outer_kernel", kernel_start(0.1), (self.width, outputs))
        output = mix_channels(outer, nn.relu(mix_channels(inner, features) + inner_bias)) + outer_bias
        news, shift, gates = jnp.split(output, [channels, channels + 1])
        change = sum_channels((0.3 * gates + 0.01) * changes) + 0.2 * shift[0]
        fill = belief.fill + soft_clip(belief.noise * change, 20.0)
        return jnp.concatenate([fill[None], belief.hidden + news])


def _about_cell(belief: Belief, block: Sensors) -> list[Cells]:
    """The cell's own reading and fill, and how far away the readings on either side are."""
    miss, nearest = block.observed * (block.values - belief.fill) / belief.noise, block.nearest
    own = [block.observed, compress(miss), 0.5 * belief.fill, log_height(belief.fill, block.floor)]
    steps = nearest.steps_before, nearest.steps_after
    return [*own, *(0.4 * jnp.log(jnp.minimum(each, 2000)) - 0.5 for each in steps), 2 * nearest.progress - 1]


def _clock(tile: Tile) -> list[Float[Array, " t"]]:
    angle = 2 * jnp.pi * (jnp.arange(len(tile.active)) % tile.slots) / tile.slots
    return [0.5 * jnp.sin(angle), 0.5 * jnp.cos(angle), 0.5 * jnp.repeat(tile.weekday >= 5, tile.slots)]
