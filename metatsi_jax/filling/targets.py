"""Decides which gaps are filled, and records why the others stay empty."""

import dataclasses

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from metatsi_jax.filling import rows
from metatsi_jax.filling.findings import Stretch
from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.filling.kinds.space import ModelSpace
from metatsi_jax.tables.closures import own_closed_steps
from metatsi_jax.tables.grid import DAY, clock_seconds, elapsed_seconds

_LONGEST_EXTENSION = 90 * DAY  # a sensor that is silent for longer was probably not yet, or no longer, there


@dataclasses.dataclass(frozen=True)
class Targets:
    """The cells to fill. The `leave` methods take cells out, in place."""

    cells: Bool[np.ndarray, "n rows"]
    sensors: pd.Index
    index: pd.DatetimeIndex
    empty: Bool[np.ndarray, " n"]  # sensors without readings
    closed: Bool[np.ndarray, " rows"]  # for every sensor
    own_closed: dict[int, Bool[np.ndarray, " rows"]] = dataclasses.field(default_factory=dict)
    left_empty: list[Stretch] = dataclasses.field(default_factory=list)

    @classmethod
    def of(
        cls,
        space: ModelSpace,
        gridded: GriddedTable,
        index: pd.DatetimeIndex,
        times: pd.DatetimeIndex,
        known: Float[np.ndarray, "rows n"],
    ) -> "Targets":
        """Every gap, except in empty sensors and in hours that no sensor records."""
        closed = gridded.closed[gridded.grid.cells(clock_seconds(times))]
        empty = np.isnan(np.fmax.reduce(space.readings, 0))
        return cls(
            np.isnan(known.T, order="C") & ~closed & ~empty[:, None], space.sensors, index, empty, closed
        )

    def leave_own_closed_hours(self, space: ModelSpace, gridded: GriddedTable) -> None:
        """A register goes on counting while it is not read, so it is never closed."""
        if not gridded.grid.has_calendar:
            return
        sensors = np.setdiff1d(np.flatnonzero(self.cells.any(1)), space.of_kind("register"))
        recorded = ~np.isnan(gridded.city.values)
        steps = gridded.grid.cells(clock_seconds(self.index))
        for place, closed in own_closed_steps(
            recorded[sensors], gridded.grid.weekdays(), gridded.closed
        ).items():
            sensor = sensors[place]
            self.own_closed[sensor] = closed[steps] & self.cells[sensor]
            self._leave(sensor, closed[steps], "closed")

    def leave_long_ends(self, values: Float[np.ndarray, "rows n"], cadence: float) -> None:
        seconds = elapsed_seconds(self.index)
        first, last = seconds.min(), seconds.max()
        longest = max(_LONGEST_EXTENSION, 1.5 * cadence)  # one lost quarter or year is an ordinary gap
        open_ended = np.isnan(values[[seconds.argmin(), seconds.argmax()]]).any(0) & ~self.empty
        for sensor in np.flatnonzero(open_ended).tolist() if last - first > longest else ():
            taken = seconds[~np.isnan(values[:, sensor])]
            if taken.min() - first > longest:
                self._leave(sensor, seconds < taken.min(), "before first reading")
            if last - taken.max() > longest:
                self._leave(sensor, seconds > taken.max(), "after last reading")

    def leave_long_gaps(
        self, index: pd.DatetimeIndex, values: Float[np.ndarray, "rows n"], cadence: float, longest: float
    ) -> None:
        sensors = np.flatnonzero(self.cells.any(1))
        for block in rows.sensor_blocks(len(sensors)):
            lengths = rows.gap_lengths(index, values[:, sensors[block]], self.index, cadence)
            for sensor, too_long in zip(sensors[block], lengths > longest, strict=True):
                self._leave(sensor, too_long, "max_gap")

    def own_closed_frame(self) -> pd.DataFrame:
        flags = np.array(list(self.own_closed.values()), bool).reshape(-1, len(self.index))
        return pd.DataFrame(flags.T, self.index, self.sensors[list(self.own_closed)])

    def _leave(self, sensor: int, where: Bool[np.ndarray, " rows"], reason: str) -> None:
        where = where & self.cells[sensor]
        if where.any():
            self.left_empty.append(Stretch.of(self.sensors[sensor], self.index[where], reason))
            self.cells[sensor] &= ~where
