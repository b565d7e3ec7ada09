"""Sums per row change their level when a table changes its cadence. The model sees them at one level."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.filling import spacing
from metatsi_jax.tables.grid import WEEK, Grid

_COMPARED_SECONDS = 2 * WEEK  # on each side of the change, so that the season is the same
# The level of a sum goes with the first power of the row's length, and that of a sample with the zeroth.
_POWERS_OF_A_SUM = (0.5, 1.5)


class CadenceChange(NamedTuple):
    lengths: Float[np.ndarray, " t"]  # of a row at each step, over the shortest
    is_sum: Bool[np.ndarray, " n"]

    @classmethod
    def of(
        cls,
        grid: Grid,
        seconds: Float[np.ndarray, " rows"],
        table: Float[np.ndarray, "n t"],
        is_plain: Bool[np.ndarray, " n"],
    ) -> "CadenceChange | None":
        """Divides the sensors that hold sums by `lengths`, in place. None if there is nothing to do."""
        rows = np.unique(seconds)
        spacings = np.diff(rows)
        # A regular table with a few holes is by far the commonest, and has no stretch at another cadence.
        if np.count_nonzero(np.abs(spacings - grid.step) > grid.step / 4) < spacing.ROWS_FOR_A_CADENCE / 2:
            return None
        step = spacing.table_step(rows, grid.step)
        if step is None or not np.ptp(steps := spacing.local_steps(spacings, step)):
            return None
        latest = np.searchsorted(grid.cells(rows[:-1]), np.arange(grid.steps), "right") - 1
        lengths = steps[np.maximum(latest, 0)] / steps.min()
        changes = np.flatnonzero(np.diff(lengths)) + 1
        if not len(changes):
            return None
        change, reach = changes[0], max(int(_COMPARED_SECONDS / grid.step), 2 * int(lengths.max()))
        near = np.abs(np.arange(grid.steps) - change + 0.5) < reach
        before, after = (table[:, near & (lengths == length)] for length in lengths[[change - 1, change]])
        with np.errstate(all="ignore"):
            means = [np.nansum(part, 1) / (~np.isnan(part)).sum(1) for part in (before, after)]
            power = np.log(means[0] / means[1]) / np.log(lengths[change - 1] / lengths[change])
        is_sum, is_told = (_POWERS_OF_A_SUM[0] < power) & (power < _POWERS_OF_A_SUM[1]), np.isfinite(power)
        # A sensor that did not read on both sides is taken to be like most others.
        is_sum = np.where(is_told, is_sum, 2 * is_sum.sum() > is_told.sum()) & is_plain
        for sensor in np.flatnonzero(is_sum):
            table[sensor] /= lengths
        return cls(lengths, is_sum) if is_sum.any() else None
