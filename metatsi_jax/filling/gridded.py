"""A table as the models see it: screened readings on a regular local-time grid."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.cadence_change import CadenceChange
from metatsi_jax.filling.kinds.space import ModelSpace
from metatsi_jax.models.interface import Task
from metatsi_jax.tables import tiling
from metatsi_jax.tables.closures import closed_on
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import HOUR, YEAR, Grid, cadence, clock_seconds, refined
from metatsi_jax.tables.screening import Screening


class ArchiveContext(NamedTuple):
    """What a whole archive decides for one group of its sensors, which is filled alone."""

    cadence: float
    recorded: Bool[np.ndarray, " t"] | None = None
    group: tiling.Group | None = None


@dataclasses.dataclass(frozen=True)
class GriddedTable:
    cadence: float  # of the readings, in seconds; the grid may be finer
    grid: Grid
    city: City  # without the readings that were set aside
    screening: Screening
    active: Bool[np.ndarray, " t"]  # within the table's span, and not closed
    closed: Bool[np.ndarray, " t"]
    recorded: Bool[np.ndarray, " t"]  # whether any sensor has a reading, set aside or not
    group: tiling.Group | None  # the only channels to fill, in an archive
    cadence_change: CadenceChange | None  # where sums in `city` are per shortest row

    @classmethod
    def of(
        cls,
        times: pd.DatetimeIndex,
        values: Float[np.ndarray, "rows n"],
        at: pd.DatetimeIndex | None = None,
        holidays: Iterable[float] = (),
        archive_context: ArchiveContext | None = None,
        space: ModelSpace | None = None,
    ) -> "GriddedTable":
        """`holidays` are in clock seconds. Times that `at` asks for are never closed.

        Given the table's `space`, the grid holds its channels in place of the readings.
        """
        seconds = clock_seconds(times)
        step, recorded, group = archive_context or ArchiveContext(cadence(seconds, values))
        wanted = seconds[:0] if at is None else clock_seconds(at)
        everything = np.r_[seconds, wanted]
        grid = Grid.covering(seconds, step if at is None else refined(step, everything), wanted)
        table = grid.place(seconds, values if space is None else space.channels)
        trusted = np.flatnonzero([] if space is None else np.isin(space.owner, space.of_kind("category")))
        change = None
        if space is not None:
            change = CadenceChange.of(grid, seconds, table, np.isin(space.owner, space.of_kind("plain")))
        screening = Screening.of(table, grid.step / HOUR, trusted)

        recorded = grid.recorded(seconds, values) if recorded is None else recorded
        closed = closed_on(grid, recorded)
        if group and space is not None:
            group = tiling.Group(*(np.flatnonzero(np.isin(space.owner, sensors)) for sensors in group))
        cells, step_numbers = grid.cells(everything), np.arange(grid.steps)
        active = (cells.min() <= step_numbers) & (step_numbers <= cells.max()) & ~closed
        city = City("table", table, grid.weekdays(holidays))
        gridded = cls(step, grid, city, screening, active, closed, recorded, group, change)
        return gridded if at is None else gridded.opened(at)

    def opened(self, times: pd.DatetimeIndex) -> "GriddedTable":
        """The table with none of these times closed."""
        asked = np.zeros(self.grid.steps, bool)
        asked[self.grid.cells(clock_seconds(times))] = True
        return dataclasses.replace(self, active=self.active | asked, closed=self.closed & ~asked)

    @functools.cached_property
    def sensors_with_readings(self) -> Int[np.ndarray, " k"]:
        return np.flatnonzero(~np.isnan(np.fmax.reduce(self.city.values, 1)))

    def task(
        self,
        wanted: Bool[np.ndarray, "n t"] | None = None,
        covariates: Float[np.ndarray, "c t"] | None = None,
    ) -> Task:
        year = YEAR / (self.grid.step * self.grid.slots)
        return Task(self.city, self.active, wanted, covariates, year, self.group)
