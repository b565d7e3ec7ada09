"""What the sensor read on the recorded days that are most like each day with a gap."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.span.table import Days


class Ensemble(NamedTuple):
    """Summaries, for each cell, of the same slot on its analogue days."""

    mean: Float[np.ndarray, "g p"]
    low: Float[np.ndarray, "g p"]  # the 10th percentile
    median: Float[np.ndarray, "g p"]
    high: Float[np.ndarray, "g p"]  # the 90th
    spread: Float[np.ndarray, "g p"]  # the mean distance from the median

    @classmethod
    def of(cls, members: Float[np.ndarray, "g p members"]) -> "Ensemble":
        """Members may be NaN, but not all of a cell's."""
        ordered, count = np.sort(members), (~np.isnan(members)).sum(-1, keepdims=True)
        places = (np.array([0.1, 0.5, 0.9]) * (count - 1)).round().astype(int)
        low, median, high = np.moveaxis(np.take_along_axis(ordered, places, -1), -1, 0)
        misses, count = (
            np.nan_to_num(ordered - median[..., None], copy=False),
            count[..., 0].astype(np.float32),
        )
        ones = np.ones(members.shape[-1], np.float32)
        return cls(median + misses @ ones / count, low, median, high, np.abs(misses) @ ones / count)


def nearest_days(costs: Float[np.ndarray, "g c"], count: int) -> Int[np.ndarray, "g count"]:
    count = min(count, costs.shape[1])
    return np.argpartition(costs, count - 1, 1)[:, :count]


def members(
    values: Days,
    observed: Bool[np.ndarray, "d p"],
    days: Int[np.ndarray, "g count"],
    own: Float[np.ndarray, "g p"],
) -> Float[np.ndarray, "g p members"]:
    """The readings of those days. `own` stands in where none of them has one."""
    gathered = np.ascontiguousarray(np.where(observed, values, np.nan)[days].mT)
    np.copyto(gathered[..., 0], own, where=~observed[days].any(1))
    return gathered


def distances(rows: Float[np.ndarray, "g f"], columns: Float[np.ndarray, "c f"]) -> Float[np.ndarray, "g c"]:
    """Root mean squared differences."""
    squares = (rows**2).sum(1)[:, None] + (columns**2).sum(1) - 2 * rows @ columns.T
    return np.sqrt(np.maximum(squares, 0) / rows.shape[1])
