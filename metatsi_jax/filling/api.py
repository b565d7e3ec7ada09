"""`impute` and `estimate`."""

import dataclasses
import warnings
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from tqdm.auto import tqdm

from metatsi_jax.filling import arguments, rows
from metatsi_jax.filling.arguments import Bounds, Duration, Holidays
from metatsi_jax.filling.gridded import ArchiveContext, GriddedTable
from metatsi_jax.filling.weights import ModelChoice, Trained, resolve
from metatsi_jax.models.interface import GroupResult, Request
from metatsi_jax.tables.grid import clock_seconds

Table = TypeVar("Table", pd.DataFrame, pd.Series)


class LeftEmptyWarning(UserWarning):
    """Some gaps were not filled, because nothing in the table speaks for them."""


class Findings(NamedTuple):
    """What the fill noticed about the table."""

    cadence: pd.Timedelta
    empty_sensors: list[Hashable]  # they have no readings, and stay empty
    closed_times: pd.DatetimeIndex  # rows in hours that no sensor ever records; they stay empty
    stuck_sensors: list[Hashable]  # their frozen runs come back unchanged but inform no fill


@dataclasses.dataclass(frozen=True)
class Estimate(Generic[Table]):
    """A filled table. At a reading, `lower` and `upper` equal `value` and `imputed` is False."""

    value: Table
    lower: Table
    upper: Table
    imputed: Table
    findings: Findings


def impute(
    table: Table,
    *,
    model: ModelChoice = "city",
    at: Iterable[Any] | None = None,
    max_gap: Duration = None,
    bounds: Bounds = None,
    holidays: Holidays = None,
    statistic: str = "mean",
    progress: bool = False,
) -> Table:
    """Fills the gaps of a table with a row a timestamp and a column a sensor. Readings are never changed.

    Args:
        table: A DataFrame or Series with a DatetimeIndex, and NaN in its gaps.
        model: "city", "metatsi_1d", "metatsi_2d" (fitted to this table) or a checkpoint's folder.
        at: The timestamps to answer at, in place of the table's rows.
        max_gap: Gaps longer than this, such as "6h", stay empty.
        bounds: (lowest, highest) for all fills, or a mapping of such pairs by sensor. None is no bound.
        holidays: Dates that behave as days off, or a country code such as "NZ" or "DE-BY".
        statistic: "mean", which keeps totals right, or "median".
        progress: Whether to show a progress bar on a terminal.
    """
    layers, _, _ = fill(table, Request.of(statistic), model, at, max_gap, bounds, holidays, progress)
    return layers[0]


def estimate(
    table: Table,
    level: float = 0.9,
    *,
    model: ModelChoice = "city",
    at: Iterable[Any] | None = None,
    max_gap: Duration = None,
    bounds: Bounds = None,
    holidays: Holidays = None,
    statistic: str = "mean",
    progress: bool = False,
) -> Estimate[Table]:
    """As `impute`, with an interval that holds the true value with probability `level` (0.5 to 0.99)."""
    layers, imputed, findings = fill(
        table, Request.of(statistic, level), model, at, max_gap, bounds, holidays, progress
    )
    return Estimate(layers[0], layers[1], layers[2], imputed, findings)


def fill(
    table: Table,
    request: Request,
    model: ModelChoice = "city",
    at: Iterable[Any] | None = None,
    max_gap: Duration = None,
    bounds: Bounds = None,
    holidays: Holidays = None,
    progress: bool = False,
    archive_context: ArchiveContext | None = None,
) -> tuple[list[Table], Table, Findings]:
    """The work of `impute` and `estimate`: the requested layers, the imputed flags and the findings."""
    frame = arguments.as_frame(table)
    values, longest = arguments.readings(frame), arguments.gap_seconds(max_gap)
    limits, trained = arguments.limits(bounds, frame.columns), resolve(model)
    index = frame.index if at is None else arguments.wanted_times(at, frame.index)
    times = index if index.tz is None else index.tz_convert(frame.index.tz)
    known = values if at is None else rows.readings_at(frame.index, values, times)
    layers = [np.array(known.T, order="C") for _ in range(request.layers)]

    findings = Findings(pd.Timedelta(0), list(frame.columns), index[:0], [])
    if values.size and len(times):
        days_off = arguments.holiday_seconds(holidays, frame.index.append(times))
        gridded = GriddedTable.of(
            frame.index, values, None if at is None else times, days_off, archive_context
        )
        seconds = clock_seconds(times)
        closed = gridded.closed[gridded.grid.cells(seconds)]
        has_gaps = np.isnan(known).any(1)[~closed].any()
        for sensors, answers in _parts(trained, gridded, request, progress) if has_gaps else ():
            answers = rows.bounded(
                rows.sample(gridded, sensors, answers, seconds),
                gridded.city.values[sensors],
                limits[:, sensors],
            )
            wanted = np.isnan(layers[0][sensors]) & ~closed
            if longest < np.inf:
                wanted &= rows.gap_lengths(frame.index, values[:, sensors], times, gridded.cadence) <= longest
            for layer, answer in zip(layers, answers, strict=True):
                layer[sensors] = np.where(wanted, answer, layer[sensors])
        empty = frame.columns.delete(gridded.sensors_with_readings)
        stuck = frame.columns[gridded.stuck > 0]
        findings = Findings(pd.Timedelta(seconds=gridded.cadence), list(empty), index[closed], list(stuck))
        _warn(findings)
    imputed = np.isnan(known.T) & ~np.isnan(layers[0])
    return [_like(table, layer, index) for layer in layers], _like(table, imputed, index), findings


def _parts(
    trained: Trained, gridded: GriddedTable, request: Request, progress: bool
) -> Iterator[GroupResult]:
    total = len(gridded.sensors_with_readings)
    if not total:
        return
    style = "filling {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=total + 1e-6, bar_format=style, disable=None if progress else True, leave=False) as bar:
        yield from trained.model.impute(trained.params, gridded.task(), request, bar.update)


def _warn(findings: Findings) -> None:
    if names := findings.empty_sensors:
        listed = ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        warnings.warn(f"sensors with no readings stay empty: {listed}", LeftEmptyWarning, stacklevel=4)
    if count := len(findings.closed_times):
        message = f"{count} rows in hours that no sensor ever records stay empty; `at=` asks for them"
        warnings.warn(message, LeftEmptyWarning, stacklevel=4)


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
