"""The network: an initial fill, the unrolled steps, and a head that gives each cell's distribution."""

import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.channels import (
    kernel_start,
    log_feature,
    log_height,
    mix_channels,
    noise_scale,
    soft_clip,
    stack_channels,
)
from metatsi_jax.models.city.estimators import straight_line, sum_nearby_times, take
from metatsi_jax.models.city.initial_fill import InitialFill
from metatsi_jax.models.city.prediction import LEVELS
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.state import Observations, State
from metatsi_jax.models.city.step import Step
from metatsi_jax.models.city.tile import Cells, Tile

_NINETY = LEVELS.index(0.9)
_ROUGHNESS_STEPS = 6.0


class CityNetwork(nn.Module):
    settings: CitySettings

    @nn.compact
    def __call__(self, tile: Tile) -> tuple[Float[Array, "LAYERS n t"], Float[Array, "steps n t"]]:
        """The layers of a `Prediction`, and the fill after each step."""
        # Recomputing a step for its gradient is faster than storing its activations.
        unrolled = nn.scan(
            nn.remat(Step, prevent_cse=False),
            variable_axes={"params": 0},
            split_rngs={"params": True},
            in_axes=nn.broadcast,
            length=self.settings.steps,
            check_constancy_invariants=False,
        )
        observations = Observations.of(tile)
        state, fills = unrolled(self.settings, name="steps")(self.start(tile), tile, observations)
        return self.head(state, observations), fills

    @nn.compact
    def start(self, tile: Tile) -> State:
        fill = jnp.zeros(tile.values.shape)
        if self.settings.initial_fill:
            fill = InitialFill(self.settings.without, name="naive_fill")(tile)
        return jnp.pad(fill[None], ((0, self.settings.hidden), (0, 0), (0, 0)))

    @nn.compact
    def head(self, state: State, observations: Observations) -> Float[Array, "LAYERS n t"]:
        median, hidden, resolution = state[0], state[1:], observations.resolution
        extra = [log_height(median, observations.floor), log_feature(resolution), jnp.ones(())]
        features = jnp.concatenate([hidden, stack_channels(extra)])
        skew, log_spread, *log_gaps = self.two_layers("", features, 2 + 2 * len(LEVELS), 0.1)
        spread = 0.4 * noise_scale(hidden[0]) * jnp.exp(soft_clip(log_spread, 5.0))
        if self.settings.line_gate and "nearest" not in self.settings.without:
            line, smoothness = _line_features(median, observations)
            share, narrowing, unskewing = self.two_layers(
                "line_", jnp.concatenate([features, smoothness]), 3, 0.0
            )
            median += jnp.tanh(share) * (line - median)
            spread, skew = spread * jnp.exp(soft_clip(narrowing, 5.0)), skew * (1 + unskewing)
        gaps = [spread * jnp.exp(soft_clip(gap, 6.0) - 0.5) for gap in log_gaps]
        below, above = (list(itertools.accumulate(side)) for side in (gaps[::2], gaps[1::2]))
        centre, width = jax.lax.stop_gradient((median, below[_NINETY] + above[_NINETY]))
        return jnp.stack([median, centre + 0.2 * skew * (width + resolution), *below, *above])

    def two_layers(
        self, prefix: str, inputs: Float[Array, "c n t"], outputs: int, gain: float
    ) -> tuple[Cells, ...]:
        width = self.settings.width // 2
        inner = self.param(f"{prefix}inner_kernel", kernel_start(), (len(inputs), width))
        outer = self.param(f"{prefix}outer_kernel", kernel_start(gain), (width, outputs))
        return jnp.unstack(mix_channels(outer, nn.relu(mix_channels(inner, inputs))))


def _line_features(fill: Cells, observations: Observations) -> tuple[Cells, Float[Array, "c n t"]]:
    """The straight line across each gap, and how well such lines predict the readings around it."""
    values, observed, nearest = observations.values, observations.observed, observations.nearest
    line = straight_line(values, nearest)
    misses = jnp.stack([observed * jnp.abs(values - line), observed])
    nearby, overall = sum_nearby_times(misses, jnp.array(_ROUGHNESS_STEPS)), misses.sum(-1, keepdims=True)
    sizes = [
        jnp.abs(take(values, nearest.after) - take(values, nearest.before)),
        jnp.abs(jax.lax.stop_gradient(fill) - line),
        *((miss + 1e-4) / (count + 1e-4) for miss, count in (nearby, overall)),
        jnp.minimum(nearest.steps_before, nearest.steps_after).clip(max=1000) / 100,
        (nearest.steps_before + nearest.steps_after).clip(max=1000) / 100,
    ]
    return line, stack_channels([1.5 * log_feature(size) + 1.5 for size in sizes])
