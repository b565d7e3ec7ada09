"""Shrinks a long table to as many rows as a picture can show."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Shaped

from metatsi_jax.filling.preparing import sensor_blocks


class Bins:
    """At most `most` runs of equally many rows, in the order of the local clock."""

    def __init__(self, index: pd.DatetimeIndex, most: int) -> None:
        clock = index.tz_localize(None)
        self.most, self.order, self.rows = most, np.argsort(clock, kind="stable"), -(-len(index) // most)
        self.starts = np.arange(0, len(index), self.rows)
        self.times = clock[self.order[self.starts]]

    def means(self, values: Shaped[np.ndarray, "rows n"]) -> Float[np.ndarray, "bins n"]:
        """Each bin's mean of the values that it has, or NaN."""
        means = np.empty((len(self.starts), values.shape[1]))
        for block in sensor_blocks(values.shape[1]):
            part = values[self.order, block].astype(float)
            total, count = (
                np.add.reduceat(each, self.starts) for each in (np.nan_to_num(part), ~np.isnan(part))
            )
            means[:, block] = total / np.where(count, count, np.nan)
        return means

    def evenly(self, image: Float[np.ndarray, "n bins ..."]) -> Float[np.ndarray, "n columns ..."]:
        """The bins stretched over equal steps of time, since rows can be uneven."""
        seconds = (self.times - self.times[0]).total_seconds().to_numpy()
        spacing = np.diff(seconds)
        if len(np.unique(spacing)) <= 1:
            return image
        columns = np.linspace(0, seconds[-1], 2 * self.most)
        return image[:, np.searchsorted(seconds, columns, "right") - 1]
