"""`draws`: complete tables, each a plausible truth."""

from typing import Unpack

import numpy as np
import pandas as pd

from metatsi_jax.aggregates.gaps import row_steps
from metatsi_jax.aggregates.sampler import Sampler
from metatsi_jax.aggregates.sharing import Sharing
from metatsi_jax.filling import FillOptions, arguments, takes_fill_options
from metatsi_jax.filling.frames import Table, like
from metatsi_jax.models.interface import Request
from metatsi_jax.tables.grid import MOST_CELLS


@takes_fill_options
def draws(table: Table, count: int, seed: int = 0, **options: Unpack[FillOptions]) -> list[Table]:
    """Complete tables that each look like the truth, with its peaks and its roughness.

    Each has the table's readings. In the gaps they follow the model's distributions and average to its
    mean fill, with errors that last as long, and are shared as widely, as they were in a back-test.

    Args:
        table: A DataFrame with one column per sensor, or a Series, indexed by time and with NaN in its gaps.
        count: How many tables to draw.
        seed: The same seed and count give the same tables.

    Returns:
        Tables of the same type, rows and columns. Gaps that `impute` leaves empty stay empty.
    """
    frame: pd.DataFrame = arguments.as_frame(table)
    Request.of(options["statistic"])
    if not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"`count` is a whole number from 1, not {count!r}")
    if count * frame.size > MOST_CELLS:
        raise ValueError(
            f"{count:,} draws of this table have over {MOST_CELLS:,} cells; "
            "ask for fewer, or use `aggregate`, which keeps none"
        )
    if frame.empty:
        return [table.copy() for _ in range(count)]
    order = np.argsort(frame.index, kind="stable")
    sampler = Sampler(frame.iloc[order], seed, options)
    channels = pd.DataFrame(sampler.job.space.channels, sampler.job.index, copy=False)
    sharing = Sharing.of(channels, sampler.trials, row_steps(sampler.job)[-1], count, sampler.rng)
    drawn = np.empty((count, *frame.shape[::-1]))
    for each in sampler.sensors(sharing):
        drawn[:, each.sensor, order] = each.draw(count)
    return [like(table, layer, table.index) for layer in drawn]
