"""Parquet files, and frames that pandas saved as HDF5 (LargeST's format). Neither is ever unpickled."""

import re
import urllib.parse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

from metatsi_jax.tables.reading import limits
from metatsi_jax.tables.reading.header import distinct_names
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.records import Style
from metatsi_jax.tables.reading.source import listed

_CELLS_AT_ONCE = 8_000_000


def parquet_table(path: Path) -> tuple[pd.DataFrame, Style]:
    """Every column of a file or a partitioned folder, with pandas' saved index first."""
    files = [path] if not path.is_dir() else [Path(file) for file in pyarrow.dataset.dataset(path).files]
    tables, rows = [], 0
    for file in files:
        with pq.ParquetFile(file, pre_buffer=False) as opened:
            rows += opened.metadata.num_rows
            limits.check_cells(rows, opened.metadata.num_columns)
            table = opened.read(use_threads=False)
        # Taken from the folders' names as text, so that site=007 keeps its zeros.
        for name, text in re.findall(r"([^/=]+)=([^/]*)/", file.as_posix().removeprefix(path.as_posix())):
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(urllib.parse.unquote(text), len(table)))
        tables.append(table)
    table = pa.concat_tables(tables, promote_options="permissive") if tables[1:] else table
    del tables
    saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
    names = distinct_names(table.column_names)
    index = tuple(name for name in saved if name in names)
    style = Style(types=dict(zip(names, table.schema.types, strict=True)), index=index)
    table = pa.table([_simplified(column) for column in table.columns], names)
    table = table.select([*index, *(name for name in names if name not in index)])
    frame = table.to_pandas(split_blocks=True, self_destruct=True, use_threads=False, types_mapper=_exact)
    frame.index += 1
    return frame, style


def _exact(kind: pa.DataType) -> pd.ArrowDtype | None:
    """NumPy would turn whole numbers with gaps into floats."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_nested(kind) else None


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_date(column.type):
        return column.cast(pa.timestamp("us"))
    is_text = pa.types.is_decimal(column.type) or pa.types.is_time(column.type)
    return column.cast(pa.string()) if is_text else column


def hdf5_table(path: Path, hints: Hints) -> pd.DataFrame:
    """Reads the arrays of pandas' fixed format, and of them only the sensors wanted."""
    try:
        import h5py
    except ImportError as error:
        raise ValueError(
            'HDF5 files need the extra `formats`. In the clone of metatsi_jax, run pip install ".[formats]".'
        ) from error

    with h5py.File(path, "r") as file:
        groups = [file[key] for key in file if isinstance(file.get(key, getlink=True), h5py.HardLink)]
        frames = [group for group in groups if isinstance(group, h5py.Group) and "block0_values" in group]
        if len(frames) != 1 or "axis0" not in frames[0] or "axis1" not in frames[0]:
            raise ValueError(
                "it does not hold exactly one frame in pandas' fixed HDF5 format, as LargeST does."
            )
        group = frames[0]
        limits.check_cells(len(group["axis1"]), 1)
        limits.check_cells(1, len(group["axis0"]))
        times, sensors = _times(group["axis1"]), _names(group["axis0"])
        if hints.only:
            sensors = sensors[sensors.isin(hints.only)]
        if sensors.empty or sensors.has_duplicates:
            raise ValueError(f"its sensors' names repeat, or none is in only= ({listed(hints.only, 3)}).")
        limits.check_cells(len(times), len(sensors), "Keep fewer sensors with only=.")
        values = np.full((len(times), len(sensors)), np.nan)
        for key in filter(re.compile(r"block\d+_values").fullmatch, group):
            block, places = group[key], sensors.get_indexer(_names(group[key.replace("values", "items")]))
            if block.dtype.kind not in "iuf" or block.shape != (len(times), len(places)):
                raise ValueError("some of its columns are not plain numbers, and those are stored pickled.")
            step = max(1, _CELLS_AT_ONCE // len(places))
            for start in range(0, len(times), step):
                values[start : start + step, places[places >= 0]] = block[start : start + step][
                    :, places >= 0
                ]
    table = pd.DataFrame(values, pd.RangeIndex(1, len(times) + 1), sensors, copy=False)
    table.insert(0, "time", times)
    return table


def _attribute(dataset: Any, name: str) -> str:
    content = dataset.attrs.get(name, "")
    return content.decode(errors="replace") if isinstance(content, bytes) else str(content)


def _times(axis: Any) -> pd.DatetimeIndex:
    kind = re.fullmatch(r"datetime64(?:\[(\w+)\])?", _attribute(axis, "kind"))
    if kind is None or axis.dtype.kind != "i":
        raise ValueError("its rows are not indexed by time.")
    times = pd.DatetimeIndex(axis[:].astype(f"datetime64[{kind[1] or 'ns'}]"))
    zone = _attribute(axis, "tz")
    if zone in ("", "N."):  # PyTables stores None as this pickle.
        return times
    # A zone is stored by name or pickled; either way the times are UTC.
    times = times.tz_localize("UTC")
    return times.tz_convert(zone) if re.fullmatch(r"\w+(/[\w-]+)+", zone) else times


def _names(axis: Any) -> pd.Index:
    if axis.dtype.kind not in "Siu":
        raise ValueError(
            "its sensors' names are not plain text or whole numbers, so they are stored pickled."
        )
    return pd.Index(
        [name.decode() if isinstance(name, bytes) else str(name) for name in axis[:]], dtype="str"
    )
