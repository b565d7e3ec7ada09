"""One learned inner step: gate the estimators' changes into an update of the fill."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.channels import (
    compress,
    kernel_start,
    mix_channels,
    repeat_channel,
    soft_clip,
    stack_channels,
    sum_channels,
)
from metatsi_jax.models.city.cross_sensor import CrossSensor
from metatsi_jax.models.city.features import FEATURES, Block, Kind
from metatsi_jax.models.city.kernels import KernelParameters, Kernels
from metatsi_jax.models.city.sensor_features import EstimatorStatistics, sensor_features
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.state import Observations, State, StepState
from metatsi_jax.models.city.tile import Cells, Tile

# An untrained step moves a little towards every estimator, and its outputs start small.
_GATE_START, _GATE_SCALE, _SHIFT_SCALE = 0.01, 0.3, 0.2
_LARGEST_MOVE = 20.0  # in deviations

Shared = dict[str, Float[Array, "... n t"]]  # parts of `CrossSensor`, by name


class Common(NamedTuple):
    """What a step gives to all its sensors alike."""

    kernels: KernelParameters
    pooled: EstimatorStatistics | None = None


class _BlockFeatures(NamedTuple):
    state: StepState
    changes: Float[Array, "e n t"]  # what each estimator would add to the fill, in units of the noise
    context: list[Array]
    statistics: EstimatorStatistics

    @classmethod
    def of(cls, block: Block, names: tuple[str, ...], shared: Shared) -> "_BlockFeatures":
        features = [FEATURES[name] for name in names]
        fills, residuals, context = (
            [
                each.compute(block, each.shared and shared[each.shared])
                for each in features
                if each.kind is kind
            ]
            for kind in Kind
        )
        state, count = block.state, len(fills)
        moves = (jnp.stack(fills) - repeat_channel(state.fill, count)) * repeat_channel(
            1 / state.noise, count
        )
        changes = jnp.concatenate([moves, *(residual[None] for residual in residuals)])
        statistics = EstimatorStatistics.of(
            changes, state.hidden, state.residual, block.observations.observed
        )
        return cls(state, changes, context, statistics)


class Step(nn.Module):
    """A per-cell network gates the estimators; a per-sensor one tells it which have been right."""

    settings: CitySettings

    def __call__(self, state: State, tile: Tile, observations: Observations) -> tuple[State, Cells]:
        state = self.update(state, tile, observations, *self.across_sensors(state, tile, observations))
        return state, state[0]

    @nn.compact
    def across_sensors(self, state: State, tile: Tile, observations: Observations) -> tuple[Shared, Common]:
        """The part that needs the whole tile: the features' `shared` rows, and what is common to all."""
        names, without = self.settings.used_features, self.settings.without
        whole = StepState.of(state, observations)
        kernels = Kernels(without, name="parameters")(whole.fill, tile)
        cross_sensor = CrossSensor(whole, tile, kernels, without)
        shared = {part: cross_sensor.part(part) for name in names if (part := FEATURES[name].shared)}
        if not self.settings.pooled_statistics:
            return shared, Common(kernels)
        block = Block(Observations.of(tile), whole, kernels, tile)
        return shared, Common(kernels, _BlockFeatures.of(block, names, shared).statistics)

    def update(
        self, state: State, tile: Tile, observations: Observations, shared: Shared, common: Common
    ) -> State:
        """The part that treats each sensor alone, and so may be given any block of them."""
        block = Block(observations, StepState.of(state, observations), common.kernels, tile)
        features = _BlockFeatures.of(block, self.settings.used_features, shared)
        return self.gate(features, sensor_features(features.statistics, observations.facts, common.pooled))

    @nn.compact
    def gate(self, block: _BlockFeatures, by_sensor: Float[Array, "n features"]) -> State:
        """fill + noise · (Σ_e gate_e · change_e + shift), and the updated hidden channels."""
        state, changes, context, _ = block
        width, channels = self.settings.width, len(state.hidden)
        outputs = channels + 1 + len(changes)
        by_sensor = nn.gelu(nn.Dense(width, name="sensor_layer")(by_sensor))
        biases = nn.Dense(width + outputs, kernel_init=kernel_start(0.1), name="gate_bias")(by_sensor)
        inner_bias, outer_bias = jnp.split(biases.T[..., None], [width])

        by_cell = jnp.concatenate([state.hidden, compress(changes), stack_channels(context)])
        inner = self.param("inner_kernel", kernel_start(), (len(by_cell), width))
        outer = self.param("outer_kernel", kernel_start(0.1), (width, outputs))
        output = mix_channels(outer, nn.relu(mix_channels(inner, by_cell) + inner_bias)) + outer_bias
        hidden_update, shift, gates = jnp.split(output, [channels, channels + 1])
        change = sum_channels((_GATE_SCALE * gates + _GATE_START) * changes) + _SHIFT_SCALE * shift[0]
        fill = state.fill + soft_clip(state.noise * change, _LARGEST_MOVE)
        return jnp.concatenate([fill[None], state.hidden + hidden_update])
