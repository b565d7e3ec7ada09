"""Decides which gaps are filled, and records why the others stay empty."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from metatsi_jax.filling import rows
from metatsi_jax.filling.findings import Stretch
from metatsi_jax.tables.grid import DAY

_LONGEST_EXTENSION = 90 * DAY  # a sensor that is silent for longer was probably not yet, or no longer, there


class Targets(NamedTuple):
    """The cells to fill. The methods take cells out, in place."""

    cells: Bool[np.ndarray, "n times"]
    sensors: pd.Index
    times: pd.DatetimeIndex
    left_empty: list[Stretch]

    def leave(self, sensor: int, where: Bool[np.ndarray, " times"], reason: str) -> None:
        where = where & self.cells[sensor]
        if where.any():
            times = self.times[where]
            self.left_empty.append(
                Stretch(self.sensors[sensor], times.min(), times.max(), reason, len(times))
            )
            self.cells[sensor] &= ~where

    def leave_long_ends(self, values: Float[np.ndarray, "times n"], cadence: float) -> None:
        seconds = (self.times - self.times[0]).total_seconds().to_numpy()
        first, last = seconds.min(), seconds.max()
        longest = max(_LONGEST_EXTENSION, 1.5 * cadence)  # one lost quarter or year is an ordinary gap
        ends = np.isnan(values[[seconds.argmin(), seconds.argmax()]]).T
        for sensor in np.flatnonzero(ends.any(1) & self.cells.any(1)) if last - first > longest else ():
            taken = seconds[~np.isnan(values[:, sensor])]
            if taken.min() - first > longest:
                self.leave(sensor, seconds < taken.min(), "before first reading")
            if last - taken.max() > longest:
                self.leave(sensor, seconds > taken.max(), "after last reading")

    def leave_long_gaps(
        self, index: pd.DatetimeIndex, values: Float[np.ndarray, "rows n"], cadence: float, longest: float
    ) -> None:
        for sensor in np.flatnonzero(self.cells.any(1)):
            (lengths,) = rows.gap_lengths(index, values[:, [sensor]], self.times, cadence)
            self.leave(sensor, lengths > longest, "max_gap")
