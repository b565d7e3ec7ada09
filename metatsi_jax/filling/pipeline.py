"""The steps of a fill: check the table, put it on a grid, run the model, and return to its rows."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling import arguments, covariates, rows, running
from metatsi_jax.filling.findings import Findings, Stretch
from metatsi_jax.filling.gridded import ArchiveContext, GriddedTable
from metatsi_jax.filling.kinds.space import ModelSpace
from metatsi_jax.filling.limits import OwnLimits
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.filling.targets import Targets
from metatsi_jax.filling.weights import Trained, resolve
from metatsi_jax.models.interface import GroupResult, Request
from metatsi_jax.tables.grid import clock_seconds
from metatsi_jax.tables.screening import Fault


@dataclasses.dataclass(frozen=True)
class Filling:
    """A table that is ready for its model. Its n sensors have m channels, as `space` describes."""

    space: ModelSpace
    index: pd.DatetimeIndex  # the rows to answer at
    times: pd.DatetimeIndex  # the same, in the table's zone
    known: Float[np.ndarray, "rows n"]  # the readings at those rows
    bounds: Float[np.ndarray, "2 n"]  # as the caller gave them
    gridded: GriddedTable
    covariates: Float[np.ndarray, "c t"] | None
    targets: Targets
    trained: Trained
    progress: bool

    @staticmethod
    @takes_fill_options
    def of(
        table: pd.DataFrame | pd.Series,
        *,
        at: Iterable[Any] | None = None,
        only: Bool[np.ndarray, "rows n"] | None = None,
        skip: Bool[np.ndarray, "rows n"] | None = None,
        archive_context: ArchiveContext | None = None,
        **options: Unpack[FillOptions],
    ) -> "Filling":
        """Checks a table and its options, and decides what to fill.

        Args:
            table: The readings, with at least one row and one column.
            at: The timestamps to answer at, in place of the table's rows.
            only: The gaps to fill, if not all of them. They are filled even in closed hours, and long
                before or after a sensor's readings.
            skip: Gaps that need no fill.
            archive_context: What a whole archive has decided, if the table is one group of its sensors.
        """
        running.refuse_forked_child()
        frame = arguments.as_frame(table)
        longest, trained = arguments.gap_seconds(options["max_gap"]), resolve(options["model"])
        bounds = arguments.limits(options["bounds"], frame.columns)
        space = ModelSpace.of(frame, options["kinds"])
        values, index = space.readings, frame.index if at is None else arguments.wanted_times(at, frame.index)
        times = index if at is None or index.tz is None else index.tz_convert(frame.index.tz)
        known = values if at is None else rows.readings_at(frame.index, values, times)

        days_off = arguments.holiday_seconds(options["holidays"], frame.index.append(times))
        asked = None if at is None else times
        gridded = GriddedTable.of(frame.index, values, asked, days_off, archive_context, space)
        if only is not None:
            gridded = gridded.opened(times[only.any(1)])
        weather = covariates.on_grid(options["covariates"], gridded.grid, frame.index)

        targets = Targets.of(space, gridded, index, times, known)
        if skip is not None:
            targets.cells[:] &= ~skip.T
        if only is not None:
            targets.cells[:] &= only.T
        elif at is None:
            targets.leave_own_closed_hours(space, gridded)
            if not options["extend"]:
                targets.leave_long_ends(values, gridded.cadence)
        if longest < np.inf:
            targets.leave_long_gaps(frame.index, values, gridded.cadence, longest)
        return Filling(
            space, index, times, known, bounds, gridded, weather, targets, trained, options["progress"]
        )

    @property
    def wanted(self) -> Bool[np.ndarray, "n rows"]:
        """The cells that are filled."""
        return self.targets.cells

    @functools.cached_property
    def findings(self) -> Findings:
        sensors, set_aside = self.space.sensors, self._set_aside()
        return Findings(
            cadence=pd.Timedelta(seconds=self.gridded.cadence),
            empty_sensors=list(sensors[self.targets.empty]),
            closed_times=self.index[self.targets.closed],
            stuck_sensors=list(dict.fromkeys(each.sensor for each in set_aside if each.reason != "spike")),
            kinds=self.space.kinds,
            detected=self.space.detected | self._detected_limits(),
            set_aside=set_aside,
            left_empty=self.targets.left_empty,
            closed=self.targets.own_closed_frame(),
        )

    @functools.cached_property
    def channel_limits(self) -> Float[np.ndarray, "2 m"]:
        """Each channel's lowest and highest fill."""
        bounds = np.repeat([[-np.inf], [np.inf]], len(self.space.owner), 1)
        bounds[:, self.space.unencoded] = self.bounds[:, self.space.unencoded]
        return self._own_limits.within(bounds)

    @functools.cached_property
    def limits(self) -> Float[np.ndarray, "2 n"]:
        """Each sensor's lowest and highest fill."""
        ends = self.channel_limits[:, : len(self.space.sensors)].copy()
        ends[:, self.space.encoded] = self.bounds[:, self.space.encoded]
        return ends

    def answers(self, request: Request) -> Iterator[GroupResult]:
        """The answers at the rows, a group of sensors at a time. Only wanted cells are sure to hold one."""
        encoded, space = self.space.encoded, self.space
        if len(encoded) and self.index is not space.index:
            space = space.with_rows(self.times)  # a register's fill needs its use in all of the gap
        parts = np.flatnonzero(np.isin(space.owner, encoded))
        collected = np.full((request.layers, len(parts), len(space.index)), np.nan)
        for channels, layers in self.channel_answers(request, space.index if len(encoded) else self.times):
            is_part = np.isin(channels, parts)
            if is_part.any():
                collected[:, np.searchsorted(parts, channels[is_part])] = layers[:, is_part]
                channels, layers = channels[~is_part], layers[:, ~is_part]
            yield GroupResult(channels, layers[..., : len(self.index)])
        for sensor in encoded[self.wanted[encoded].any(1)]:
            layers = space.restore_layers(
                sensor, collected[:, space.owner[parts] == sensor], request.quantiles
            )
            yield GroupResult(
                np.array([sensor]), np.clip(layers[:, None, : len(self.index)], *self.bounds[:, sensor])
            )

    def channel_answers(
        self, request: Request, times: pd.DatetimeIndex | None = None
    ) -> Iterator[GroupResult]:
        """The model's answers for the channels, at the rows or at `times` that start with the rows."""
        if not self.wanted.any():
            return
        gridded, owner = self.gridded, self.space.owner
        seconds = clock_seconds(self.times if times is None else times)
        cells = np.zeros((len(owner), len(seconds)), bool)
        cells[:, : len(self.index)] = self.wanted[owner]
        wanted = rows.steps_read(gridded, cells, seconds)
        for sensor in self.space.of_kind("register"):
            if self.wanted[sensor].any():
                wanted[sensor] = np.isnan(gridded.city.values[sensor]) & gridded.active
        task = gridded.task(wanted, self.covariates)
        for channels, layers in running.run(self.trained, task, request, self.progress):
            layers = rows.settled(gridded, channels, layers, wanted[channels], self._own_limits.nights)
            np.clip(layers, *self.channel_limits[:, channels, None], out=layers)
            yield GroupResult(channels, rows.sample(gridded, layers, seconds))

    def rows_of(self, faults: list[Fault]) -> dict[Fault, Int[np.ndarray, " k"]]:
        """The table's rows that hold the readings of each fault on the grid."""
        if not faults:
            return {}
        steps = self.gridded.grid.cells(clock_seconds(self.space.index))
        order = np.argsort(steps, kind="stable")
        steps, found = steps[order], {}
        for fault in faults:
            inside = order[slice(*np.searchsorted(steps, [fault.first, fault.last + 1]))]
            found[fault] = inside[~np.isnan(self.space.channels[inside, fault.sensor])]
        return found

    @functools.cached_property
    def _own_limits(self) -> OwnLimits:
        own = OwnLimits.of(self.gridded.city, self.gridded.grid.has_calendar)
        if self.gridded.cadence_change:  # a sum's limit differs from one cadence to the next
            own.held[:, self.gridded.cadence_change.is_sum] = [[-np.inf], [np.inf]]
        return own

    def _detected_limits(self) -> dict[Any, str]:
        """The limits that shape the fills of plain sensors, in words."""
        filled = np.intersect1d(np.flatnonzero(self.wanted.any(1)), self.space.unencoded)
        words = {
            self.space.sensors[each]: self._own_limits.in_words(each, self.bounds[:, each]) for each in filled
        }
        return {name: text for name, text in words.items() if text}

    def _set_aside(self) -> list[Stretch]:
        space = self.space
        runs = [
            (space.owner[fault.sensor], inside, fault.kind)
            for fault, inside in self.rows_of(self.gridded.screening.set_aside).items()
        ]
        runs += [(sensor, inside, "spike") for sensor, inside in space.misreadings()]
        stretches = [
            Stretch.of(space.sensors[sensor], space.index[inside], reason) for sensor, inside, reason in runs
        ]
        return list(dict.fromkeys(stretches))  # a direction's two channels freeze together
