"""Fills a pandas table, and gives the result the table's own type, labels and dtypes."""

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar, Unpack

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from metatsi_jax.filling import arguments, rows
from metatsi_jax.filling.findings import Findings
from metatsi_jax.filling.gridded import ArchiveContext
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.filling.pipeline import Filling
from metatsi_jax.models.interface import Request

Table = TypeVar("Table", pd.DataFrame, pd.Series)

_EXACT_IN_A_FLOAT = 2**53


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
    skip: Bool[np.ndarray, "rows n"] | None = None,
    archive_context: ArchiveContext | None = None,
    **options: Unpack[FillOptions],
) -> Filled[Table]:
    """The work of `impute` and `estimate`, for any quantiles.

    Args:
        table: The readings.
        request: The statistic and the quantiles to give. It takes the place of the option `statistic`.
        at: The timestamps to answer at, in place of the table's rows.
        only: The gaps to fill, if not all of them. They are filled even in closed hours, and long before
            or after a sensor's readings.
        skip: Gaps that need no fill.
        archive_context: What a whole archive has decided, if the table is one group of its sensors.
    """
    frame = arguments.as_frame(table)
    index = None if at is None else arguments.wanted_times(at, frame.index)
    if frame.empty or (index is not None and index.empty):
        index = frame.index if index is None else index
        known = np.full((len(index), frame.shape[1]), np.nan)
        layers, findings = (
            [known.T] * request.layers,
            Findings(pd.Timedelta(0), list(frame.columns), index[:0], []),
        )
    else:
        job = Filling.of(frame, at=index, only=only, skip=skip, archive_context=archive_context, **options)
        index, known, layers, findings = job.index, job.known, _layers(job, request), job.findings
        findings.warn()
    imputed = np.isnan(known.T) & ~np.isnan(layers[0])
    return Filled([like(table, layer, index) for layer in layers], like(table, imputed, index), findings)


def _layers(job: Filling, request: Request) -> list[Float[np.ndarray, "n rows"]]:
    layers = [np.array(job.known.T, order="C") for _ in range(request.layers)]
    for sensors, answers in job.answers(request):
        if len(request.quantiles) == 2:
            rows.as_interval(answers, job.space.readings.T[sensors], job.limits[:, sensors])
        for layer, answer in zip(layers, answers, strict=True):
            for sensor, values in zip(sensors, answer, strict=True):
                np.copyto(layer[sensor], values, where=job.wanted[sensor])
    return layers


def like(
    table: Table, layer: Float[np.ndarray, "n rows"] | Bool[np.ndarray, "n rows"], index: pd.DatetimeIndex
) -> Table:
    """The layer in the table's own type. Columns keep their dtype where it can hold the fills."""
    if isinstance(table, pd.Series):
        return like(table.to_frame(), layer, index).iloc[:, 0].rename(table.name)
    frame = pd.DataFrame(layer.T, index, copy=False)
    if layer.dtype != bool:
        same_rows, kept = index is table.index, {}
        for place, dtype in enumerate(table.dtypes):
            if dtype == np.float64:
                continue
            if dtype.kind == "f":
                kept[place] = dtype
            elif dtype.kind in "iu" and same_rows and not table.iloc[:, place].hasnans:
                frame.isetitem(place, table.iloc[:, place].array.copy())
            elif needs_integers(table.iloc[:, place]):
                frame.isetitem(place, _with_exact_readings(table.iloc[:, place], layer[place], index))
        frame = frame.astype(kept) if kept else frame
    return frame.set_axis(table.columns, axis=1)


def needs_integers(column: pd.Series) -> bool:
    """Whether the column holds whole numbers that a float would change."""
    if column.dtype.kind == "f" or pd.api.types.infer_dtype(readings := column.dropna()) != "integer":
        return False
    return len(readings) > 0 and max(-int(readings.min()), int(readings.max())) > _EXACT_IN_A_FLOAT


def _with_exact_readings(
    column: pd.Series, layer: Float[np.ndarray, " rows"], index: pd.DatetimeIndex
) -> Any:
    """The column's readings as they are, among fills that are rounded to whole numbers."""
    exact = column.to_numpy(object, na_value=np.nan)
    if index is not column.index:
        places = rows.readings_at(
            column.index, np.where(column.isna(), np.nan, np.arange(len(column)))[:, None], index
        )
        exact = np.append(exact, np.nan)[np.nan_to_num(places[:, 0], nan=-1).astype(int)]
    whole = [
        read if pd.notna(read) else None if np.isnan(fill) else round(fill)
        for read, fill in zip(exact, layer, strict=True)
    ]
    return pd.array(whole, column.convert_dtypes().dtype if column.dtype != object else object)
