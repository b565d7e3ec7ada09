"""Runs MetaTSI over a table: 1D adapts a code to each series, 2D is fitted to the table."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from metatsi_jax.models.batches import in_batches, jitted_fill
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.models.metatsi.table_fit import fit_and_fill
from metatsi_jax.tables import gaps, tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.instances import pack, step_times
from metatsi_jax.tables.scaling import Scaling
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.trainable import Params

if TYPE_CHECKING:
    from metatsi_jax.models.metatsi.model import MetaTSI1D

_BATCH = 16
_READINGS_A_CODE = 150
_STEPS_A_FIT = 2016

Table = Float[np.ndarray, "n t"]


def fill_metatsi(
    model: MetaTSI1D,
    params: Params | None,
    task: Task,
    request: Request,
    advance: Progress,
) -> Iterator[GroupResult]:
    """Without `params` the model is fitted to each block of the table."""
    if request.statistic != "mean":
        raise ValueError(f"{model.name} predicts the mean only; the city model also has the median")
    for group in task.groups:
        sensors = np.sort(group.members)
        city = task.city.crop(sensors, 0, task.city.days)
        centre, scale = Scaling.of(city.values)
        city = city.with_values((city.values - centre) / scale)
        fill = _fill_table(model, params, city)
        ends = _error_band(model, params, city, request.quantiles) if request.quantiles else []
        yield GroupResult(sensors, np.stack([fill + offset for offset in (0, *ends)]) * scale + centre)
        advance(len(sensors))


def _error_band(
    model: MetaTSI1D, params: Params | None, city: City, quantiles: tuple[float, ...]
) -> list[np.ndarray]:
    """MetaTSI predicts no spread, so its band is that of its errors on a fifth of the readings, hidden."""
    hidden = gaps.points(np.random.default_rng(0), city.values.shape, 0.2) & ~np.isnan(city.values)
    misses = city.values - _fill_table(model, params, city.with_values(np.where(hidden, np.nan, city.values)))
    return list(np.quantile(misses[hidden] if hidden.any() else [-3, 3], quantiles))


def _fill_table(model: MetaTSI1D, params: Params | None, city: City) -> Table:
    if model.whole_tables or not model.clock_days:
        longest = max(_STEPS_A_FIT // city.slots, 2)
    else:  # a code describes one week, so it needs several where readings are sparse
        weekly = (~np.isnan(city.values)).mean() * 7 * city.slots
        longest = 7 * int(np.clip(np.ceil(_READINGS_A_CODE / (weekly + 1)), 1, 4))
    blend = tiling.Blend(1, *city.values.shape)
    for window in tiling.windows(city.days, city.slots, longest, max(longest // 7, 1)):
        block = city.crop(slice(None), window.days[0], len(window.days))
        readings = (~np.isnan(block.values)).sum(1, keepdims=True)
        if readings.any():
            blend.add(slice(None), window, _fill_block(model, params, block)[None], readings)
    # Where a window holds none of a sensor's readings, its fill for the same time of week stands in.
    return _repeat_weeks(blend.totals[0], blend.weights, 7 * city.slots)


def _repeat_weeks(totals: Table, weights: Table, week: int) -> Table:
    steps = totals.shape[1]
    usual_total, usual_weight = (
        np.tile(
            np.pad(each, ((0, 0), (0, -steps % week))).reshape(len(each), -1, week).sum(1), -(-steps // week)
        )[:, :steps]
        for each in (totals, weights)
    )
    return (totals + 1e-2 * usual_total / (usual_weight + 1e-9)) / (weights + 1e-2)


def _fill_block(model: MetaTSI1D, params: Params | None, block: City) -> Table:
    steps = block.values.shape[1]
    if params is None and model.whole_tables:
        return fit_and_fill(model, block)
    times = step_times(block, model.clock_days)
    if model.whole_tables:
        return np.asarray(jitted_fill(model, params, stack([pack(times, block.values, times)])))[0].T
    size = tiling.padded_days(block.days) * block.slots
    series = [pack(times, values[None], times, (1, size, size)) for values in block.values]
    return in_batches(functools.partial(jitted_fill, model, params), series, _BATCH)[:, :steps, 0]
