"""Runs a model of `Readings` over a table: a window of days at a time, at one compiled batch size."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables import tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.instances import pack, step_days, step_times
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.scaling import Scaling
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.trainable import Params, Trainable

_BATCH = 16
_SPARSE_DIVISOR = 4
_READINGS_PER_CODE = 150
_MOST_WEEKS_PER_CODE = 4
# The weight, in readings, of a sensor's fills for the same time in other weeks.
_OTHER_WEEKS_WEIGHT = 1e-2


def in_batches(function: Callable[[Readings], Any], instances: Sequence[Readings], size: int) -> np.ndarray:
    """The function's answer for each instance. The last one is repeated to complete its batch."""
    whole = [*instances, *[instances[-1]] * (-len(instances) % size)]
    answers = [function(stack(whole[first : first + size])) for first in range(0, len(whole), size)]
    return np.concatenate(answers)[: len(instances)]


@functools.partial(jax.jit, static_argnums=0)
def jitted_fill(model: Trainable, params: Params, inputs: Readings) -> jax.Array:
    return model.fill(params, inputs)


def fill_each_series(model: Trainable, params: Params, clock_days: int, block: City) -> Table:
    """Adapts the model to each of the block's series on its own."""
    times, size = step_times(block, clock_days), tiling.padded_days(block.days) * block.slots
    # Padding costs as much as readings do, but each further length costs a compilation.
    sparse = size // _SPARSE_DIVISOR
    length = sparse if (~np.isnan(block.values)).sum(1).max() <= sparse else size
    days = step_days(block)
    series = [pack(times, values[None], times, (1, length, size), (days, days)) for values in block.values]
    return in_batches(functools.partial(jitted_fill, model, params), series, _BATCH)[:, : len(times), 0]


def windows_of(
    city: City, weekly: bool, most_steps: int, enough: int = _READINGS_PER_CODE
) -> list[tiling.Window]:
    """A `weekly` model describes one week, and needs several where one has not `enough` readings.

    Any other sees `most_steps` at a time.
    """
    longest = max(most_steps // city.slots, 2)
    if weekly:
        readings = (~np.isnan(city.values)).mean() * 7 * city.slots
        longest = 7 * int(np.clip(np.ceil(enough / (readings + 1)), 1, _MOST_WEEKS_PER_CODE))
    return tiling.windows(city.days, city.slots, longest, max(longest // 7, 1))


def fill_in_windows(
    fill_block: Callable[[City], Table], windows: Sequence[tiling.Window], city: City, pooled: bool = False
) -> Table:
    """Blends the windows' fills. `fill_block` sees each sensor standardised, or the city if `pooled`."""
    centre, scale = Scaling.of(city.values.reshape(1, -1) if pooled else city.values)
    city, blend = city.with_values((city.values - centre) / scale), tiling.Blend(1, *city.values.shape)
    for window in windows:
        block = city.crop(slice(None), window.days[0], len(window.days))
        readings = (~np.isnan(block.values)).sum(1, keepdims=True)
        if readings.any():
            blend.add(slice(None), window, fill_block(block)[None], readings)
    # Where a window holds none of a sensor's readings, its fill for the same time of week stands in.
    totals, weights = blend.totals[0], blend.weights
    usual = _weekly_sum(totals, 7 * city.slots) / (_weekly_sum(weights, 7 * city.slots) + 1e-9)
    return (totals + _OTHER_WEEKS_WEIGHT * usual) / (weights + _OTHER_WEEKS_WEIGHT) * scale + centre


def _weekly_sum(table: Table, week: int) -> Table:
    """At each step, the sum over all weeks at that time of week."""
    steps = table.shape[1]
    weeks = np.pad(table, ((0, 0), (0, -steps % week))).reshape(len(table), -1, week)
    return weeks.sum(1)[:, np.arange(steps) % week]
