"""The steps of a fill: check the table, put it on a grid, run the model, and return to its rows."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar, Unpack

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from tqdm.auto import tqdm

from metatsi_jax.filling import arguments, covariates, rows
from metatsi_jax.filling.findings import Findings
from metatsi_jax.filling.gridded import ArchiveContext, GriddedTable
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.filling.targets import Targets
from metatsi_jax.filling.weights import Trained, resolve
from metatsi_jax.models.interface import GroupResult, Request, Task
from metatsi_jax.tables.grid import clock_seconds

Table = TypeVar("Table", pd.DataFrame, pd.Series)


class Filled(NamedTuple, Generic[Table]):
    layers: list[Table]  # the statistic, then each quantile
    imputed: Table
    findings: Findings


@takes_fill_options
def fill(
    table: Table,
    request: Request,
    *,
    at: Iterable[Any] | None = None,
    only: Bool[np.ndarray, "rows n"] | None = None,
    archive_context: ArchiveContext | None = None,
    **options: Unpack[FillOptions],
) -> Filled[Table]:
    """The work of `impute` and `estimate`, for any quantiles.

    Args:
        table: The readings.
        request: The statistic and the quantiles to give. It takes the place of the option `statistic`.
        at: The timestamps to answer at, in place of the table's rows.
        only: The gaps to fill, if not all of them. They are filled even in a sensor's own closed hours and
            long before or after its readings.
        archive_context: What a whole archive has decided, if the table is one group of its sensors.
    """
    frame = arguments.as_frame(table)
    values, longest = arguments.readings(frame), arguments.gap_seconds(options["max_gap"])
    limits, trained = arguments.limits(options["bounds"], frame.columns), resolve(options["model"])
    index = frame.index if at is None else arguments.wanted_times(at, frame.index)
    times = index if index.tz is None else index.tz_convert(frame.index.tz)
    known = values if at is None else rows.readings_at(frame.index, values, times)
    layers = [np.array(known.T, order="C") for _ in range(request.layers)]

    findings = Findings(pd.Timedelta(0), list(frame.columns), index[:0], [])
    if values.size and len(times):
        days_off = arguments.holiday_seconds(options["holidays"], frame.index.append(times))
        gridded = GriddedTable.of(
            frame.index, values, None if at is None else times, days_off, archive_context
        )
        weather = covariates.on_grid(options["covariates"], gridded.grid, frame.index)
        seconds = clock_seconds(times)
        closed = gridded.closed[gridded.grid.cells(seconds)]
        empty = np.delete(np.arange(frame.shape[1]), gridded.sensors_with_readings)
        targets = Targets(np.isnan(layers[0]) & ~closed, frame.columns, index, [])
        targets.cells[empty] = False
        if only is not None:
            targets.cells[:] &= only.T
        elif at is None and not options["extend"]:
            targets.leave_long_ends(values, gridded.cadence)
        if longest < np.inf:
            targets.leave_long_gaps(frame.index, values, gridded.cadence, longest)

        task = gridded.task(rows.steps_read(gridded, targets.cells, seconds), weather)
        results = _run(trained, task, request, options["progress"]) if targets.cells.any() else ()
        for sensors, answers in results:
            answers = rows.sample(gridded, sensors, answers, seconds)
            answers = rows.bounded(answers, request, gridded.city.values[sensors], limits[:, sensors])
            for layer, answer in zip(layers, answers, strict=True):
                layer[sensors] = np.where(targets.cells[sensors], answer, layer[sensors])
        findings = Findings(
            pd.Timedelta(seconds=gridded.cadence),
            list(frame.columns[empty]),
            index[closed],
            list(frame.columns[gridded.stuck > 0]),
            left_empty=targets.left_empty,
        )
        findings.warn()
    imputed = np.isnan(known.T) & ~np.isnan(layers[0])
    return Filled([_like(table, layer, index) for layer in layers], _like(table, imputed, index), findings)


def _run(trained: Trained, task: Task, request: Request, progress: bool) -> Iterator[GroupResult]:
    total = sum(len(group.members) for group in task.groups)
    style = "filling {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=total + 1e-6, bar_format=style, disable=None if progress else True, leave=False) as bar:
        yield from trained.model.impute(trained.params, task, request, bar.update)


def _like(
    table: Table, layer: Float[np.ndarray, "n rows"] | Bool[np.ndarray, "n rows"], index: pd.DatetimeIndex
) -> Table:
    """The layer in the table's own type. Columns keep their dtype where it can hold the fills."""
    if isinstance(table, pd.Series):
        return _like(table.to_frame(), layer, index).iloc[:, 0].rename(table.name)
    frame = pd.DataFrame(layer.T, index, copy=False)
    if layer.dtype != bool:
        whole = index is table.index
        kept = {
            place: dtype
            for place, dtype in enumerate(table.dtypes)
            if dtype != np.float64
            and (dtype.kind == "f" or (dtype.kind in "iu" and whole and not table.iloc[:, place].hasnans))
        }
        frame = frame.astype(kept) if kept else frame
    return frame.set_axis(table.columns, axis=1)
