"""Runs MetaTSI over a table: 1D adapts a code to each series, 2D is fitted to the table."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from metatsi_jax.models import batches
from metatsi_jax.models.metatsi.table_fit import fit_and_fill
from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.instances import pack, step_times
from metatsi_jax.tables.tiles import stack
from metatsi_jax.training.trainable import Params

if TYPE_CHECKING:
    from metatsi_jax.models.metatsi.model import MetaTSI1D


def fill_table(model: MetaTSI1D, params: Params | None, city: City) -> Table:
    """The model's value for every cell. Without `params` it is fitted to each window of the table."""
    weekly = bool(model.clock_days) and not model.whole_tables
    windows = batches.windows_of(city, weekly, model.window_steps, model.window_readings)
    fill_block = functools.partial(_fill_block, model, params)
    return batches.fill_in_windows(fill_block, windows, city, model.pooled_scale)


def _fill_block(model: MetaTSI1D, params: Params | None, block: City) -> Table:
    if not model.whole_tables:
        return batches.fill_each_series(model, params, model.clock_days, block)
    if params is None:
        return fit_and_fill(model, block)
    times = step_times(block, model.clock_days)
    return np.asarray(batches.jitted_fill(model, params, stack([pack(times, block.values, times)])))[0].T
