"""Fills an archive that is too large for memory, through Dask. It needs the extra `dask`.

A task reads only some sensors' columns, over all time. The groups and tiles are those of `impute`.
"""

import functools
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import dask
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from metatsi_jax.filling import arguments
from metatsi_jax.filling.findings import LeftEmptyWarning
from metatsi_jax.filling.frames import fill
from metatsi_jax.filling.gridded import ArchiveContext, GriddedTable
from metatsi_jax.filling.kinds.space import ModelSpace, given
from metatsi_jax.filling.options import FillOptions, takes_fill_options
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models.interface import Request
from metatsi_jax.tables import tiling
from metatsi_jax.tables.grid import cadence, cadence_sample, clock_seconds


class _Archive(NamedTuple):
    """Wide Parquet files that partition the time. A file may lack some of the sensors."""

    columns: dict[Path, list[str]]

    @classmethod
    def open(cls, folder: Path) -> "_Archive":
        heads = {
            path: pq.read_schema(path).empty_table().to_pandas() for path in sorted(folder.glob("*.parquet"))
        }
        if not heads:
            raise ValueError(f"no Parquet files in {folder}")
        for path, head in heads.items():
            if not isinstance(head.index, pd.DatetimeIndex):
                raise ValueError(f"{path} needs timestamps as its index and one column per sensor")
        return cls({path: list(head.columns) for path, head in heads.items()})

    @property
    def sensors(self) -> pd.Index:
        return pd.Index([name for names in self.columns.values() for name in names]).unique()

    def read(self, sensors: Sequence[str]) -> list[pd.DataFrame]:
        return [
            pd.read_parquet(path, columns=list(map(str, pd.Index(sensors).intersection(names))))
            for path, names in self.columns.items()
        ]


@takes_fill_options
def impute_archive(source: str | Path, output: str | Path, **options: Unpack[FillOptions]) -> None:
    """Fills a folder of wide Parquet files into a new folder of files with the same names and rows.

    The work runs on Dask's current scheduler, whose workers must all reach both folders.

    Args:
        source: A folder of Parquet files that divide the time between them, with one column per sensor.
        output: The new folder. It appears only when it is complete.
    """
    archive, output = _Archive.open(Path(source).resolve()), Path(output).resolve()
    if output.exists():
        raise ValueError(f"{output} already exists; choose a new folder")
    sensors, request = archive.sensors, Request.of(options["statistic"])
    limits = dict(zip(sensors, map(tuple, arguments.limits(options["bounds"], sensors).T), strict=True))
    kinds = dict(zip(sensors, given(options["kinds"], sensors), strict=True))
    options["model"] = resolve(options["model"])

    sample = _joined(
        archive.read(sensors[cadence_sample(len(sensors))]), sensors[cadence_sample(len(sensors))]
    )
    step = cadence(clock_seconds(sample.index), arguments.readings(sample))
    batches = [
        sensors[first : first + tiling.MOST_SENSORS] for first in range(0, len(sensors), tiling.MOST_SENSORS)
    ]
    recorded, outlines = zip(
        *dask.compute(*(dask.delayed(_look)(archive, each, step, _chosen(kinds, each)) for each in batches)),
        strict=True,
    )

    with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch:
        pieces, whole = [], Path(scratch, "whole")
        whole.mkdir()
        for number, group in enumerate(tiling.groups(np.concatenate(outlines, 1))):
            names, places = sensors[np.concatenate(group)], np.arange(sum(map(len, group)))
            archive_context = ArchiveContext(
                step, np.any(recorded, 0), tiling.Group(*np.split(places, [len(group.members)]))
            )
            settings = {
                **options,
                "request": request,
                "archive_context": archive_context,
                "bounds": _chosen(limits, names),
                "kinds": _chosen(kinds, names),
            }
            task = functools.partial(_fill_group, archive, names, settings)
            pieces.append(dask.delayed(task)(Path(scratch, f"group{number}")))
        dask.compute(*(dask.delayed(_assemble)(path, sensors, pieces, whole) for path in archive.columns))
        whole.rename(output)


def _chosen(by_sensor: dict[str, Any], sensors: pd.Index) -> dict[str, Any]:
    return {name: by_sensor[name] for name in sensors if by_sensor[name] is not None}


def _joined(parts: list[pd.DataFrame], sensors: pd.Index) -> pd.DataFrame:
    return arguments.as_frame(pd.concat(parts).reindex(columns=sensors))


def _look(
    archive: _Archive, sensors: pd.Index, step: float, kinds: dict[str, str]
) -> tuple[np.ndarray, np.ndarray]:
    """When these sensors record, and their outlines for grouping."""
    frame = _joined(archive.read(sensors), sensors)
    space = ModelSpace.of(frame, kinds)
    gridded = GriddedTable.of(frame.index, space.readings, archive_context=ArchiveContext(step), space=space)
    return gridded.recorded, tiling.outline(gridded.city.values[: len(sensors)])


def _fill_group(archive: _Archive, sensors: pd.Index, settings: dict[str, Any], folder: Path) -> Path:
    """Leaves the group's members in `folder`, cut as the archive is."""
    parts = archive.read(sensors)
    with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
        (filled,), _, _ = fill(_joined(parts, sensors), **settings)
    members = filled.iloc[:, settings["archive_context"].group.members]
    folder.mkdir(exist_ok=True)
    ends = np.cumsum([len(part) for part in parts])
    for path, part, end in zip(archive.columns, parts, ends, strict=True):
        members.iloc[end - len(part) : end].to_parquet(folder / path.name)
    return folder


def _assemble(path: Path, sensors: pd.Index, pieces: list[Path], folder: Path) -> None:
    frames = [pd.read_parquet(path, columns=[]), *(pd.read_parquet(piece / path.name) for piece in pieces)]
    pd.concat(frames, axis=1).reindex(columns=sensors).to_parquet(folder / path.name)
