"""Writes tables in the layout they were read in, whole or not at all."""

import contextlib
import csv
import gzip
import io
import itertools
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metatsi_jax.tables.reading.source import Layout
from metatsi_jax.tables.spreadsheet_text import protect

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
PAGE_SUFFIXES = (".html", ".htm")
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_CELLS_AT_ONCE = 8_000_000

PathLike = str | os.PathLike[str]


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Sequence[str] = TABLE_SUFFIXES
) -> Path:
    """Returns `path`, or raises a ValueError if writing there would fail or replace an input."""
    path = Path(path).expanduser()
    target = Path(os.path.realpath(path))
    if not path.name.lower().endswith(tuple(suffixes)):
        raise ValueError(f"{path}: the output's name must end in {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise ValueError(f"{path}: the folder {target.parent} does not exist.")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"{path}: the output must be a file, and this is a folder or a device.")
        if any(source.exists() and target.samefile(source) for source in map(Path, inputs)):
            raise ValueError(f"{path}: the output would replace an input. Choose another name.")
        if not os.access(target, os.W_OK):
            raise ValueError(f"{path}: the file is read-only.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise ValueError(f"{path}: the folder {target.parent} is not writable.")
    return path


def check_fits(path: PathLike, shape: tuple[int, int], layout: Layout | None = None, extras: int = 0) -> None:
    """Raises a ValueError if `path` is a workbook and (times, sensors) would overflow its sheet."""
    times, sensors = shape
    is_long = layout is not None and layout.kind == "long"
    rows, columns = (times * sensors, 3 + extras) if is_long else (times, 1 + sensors * (1 + extras))
    if str(path).lower().endswith(".xlsx") and (rows >= SHEET_ROWS or columns > SHEET_COLUMNS):
        raise ValueError(
            f"{path}: {rows:,} rows and {columns:,} columns do not fit a sheet of {SHEET_ROWS:,} by "
            f"{SHEET_COLUMNS:,}. Write .csv or .parquet."
        )


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path of the same name, which replaces `path` if the block ends normally."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / Path(path).name
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def write_table(
    path: PathLike,
    frame: pd.DataFrame,
    layout: Layout | None = None,
    extras: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Writes `frame` (times by sensors) in the format that the suffix names.

    A long layout is written long and any other wide. Each of `extras` has the rows and columns of
    `frame`, and becomes the column `name` of a long file or the columns `sensor_name` of a wide one.
    """
    layout, extras = layout or Layout(), extras or {}
    path = check_output(path)
    check_fits(path, frame.shape, layout, len(extras))
    name = path.name.lower()
    dtype = np.float32 if layout.single_precision and name.endswith(".parquet") else np.float64
    pieces = _pieces(frame, layout, extras, dtype)
    with atomic_path(path) as scratch:
        if name.endswith(".parquet"):
            _write_parquet(scratch, pieces, time_as_index=layout.kind != "long")
        elif name.endswith(".xlsx"):
            _write_workbook(scratch, pieces)
        else:
            _write_text(scratch, pieces, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")


def _pieces(
    frame: pd.DataFrame, layout: Layout, extras: Mapping[str, pd.DataFrame], dtype: type
) -> Iterator[pa.Table]:
    """The output's rows, a few million cells at a time. The time is the first column."""
    sensors = [str(sensor) for sensor in frame.columns]
    if layout.kind == "long":
        names = [layout.time, layout.sensor, layout.value, *extras]
    else:
        endings = ["", *(f"_{extra}" for extra in extras)]
        names = [layout.time, *(sensor + ending for sensor in sensors for ending in endings)]
    if repeated := [name for name, count in pd.Index(names).value_counts().items() if count > 1]:
        raise ValueError(f"Two columns of the output would be named {repeated[0]!r}. Rename that column.")

    step = max(1, _CELLS_AT_ONCE // (len(sensors) * (1 + len(extras)) + 1))
    for start in range(0, max(len(frame), 1), step):
        times = frame.index[start : start + step]
        blocks = [part.iloc[start : start + step].to_numpy() for part in (frame, *extras.values())]
        blocks = [block.astype(dtype, copy=False) if block.dtype.kind == "f" else block for block in blocks]
        if layout.kind == "long":
            labels = pa.array(sensors).take(np.tile(np.arange(len(sensors)), len(times)))
            keys, columns = [pa.array(times.repeat(len(sensors))), labels], [b.ravel() for b in blocks]
        else:
            keys, columns = [pa.array(times)], [b[:, s] for s in range(len(sensors)) for b in blocks]
        yield pa.table(keys + [pa.array(column, from_pandas=True) for column in columns], names=names)


def _write_parquet(path: Path, pieces: Iterator[pa.Table], time_as_index: bool) -> None:
    first = next(pieces)
    schema = first.schema
    if time_as_index:
        indexed = first.slice(0, 0).to_pandas().set_index(schema.names[0])
        schema = schema.with_metadata(pa.Schema.from_pandas(indexed).metadata)
    with pq.ParquetWriter(path, schema, use_dictionary=[] if time_as_index else [schema.names[1]]) as writer:
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def _as_text(times: pa.ChunkedArray) -> pa.Array:
    codes, distinct = pd.factorize(times.to_pandas())
    return pa.array([str(time) for time in distinct], pa.string()).take(codes)


def _csv_line(cells: Iterable[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(protect(cell) for cell in cells)
    return line.getvalue().removesuffix("\r\n")


def _write_text(path: Path, pieces: Iterator[pa.Table], separator: str) -> None:
    def cells(column: pa.ChunkedArray) -> pa.Array:
        if pa.types.is_timestamp(column.type):
            return _as_text(column)
        if pa.types.is_string(column.type):
            labels = column.combine_chunks().dictionary_encode()
            quoted = [_csv_line([label], separator) for label in labels.dictionary.to_pylist()]
            return pa.array(quoted, pa.string()).take(labels.indices)
        # Arrow prints the shortest decimal that reads back as the same float.
        return column.cast(pa.string())

    first = next(pieces)
    labels = [] if first.num_columns < 2 or first[1].type != pa.string() else first[1].unique().to_pylist()
    # Excel takes UTF-8 for a legacy code page unless it starts with a byte-order mark.
    mark = "" if "".join(first.column_names + labels).isascii() else "\ufeff"
    with gzip.open(path, "wb", compresslevel=3) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        file.write(f"{mark}{_csv_line(first.column_names, separator)}\n".encode())
        for piece in itertools.chain([first], pieces):
            lines = pc.binary_join_element_wise(
                *map(cells, piece.columns), separator, null_handling="replace"
            )
            file.write("\n".join([*lines.to_pylist(), ""]).encode())


def _write_workbook(path: Path, pieces: Iterator[pa.Table]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(content: Any) -> Any:
        if isinstance(content, str):
            typed = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", content))
            typed.data_type = "s"  # Not a formula, whatever it starts with.
        elif isinstance(content, float) and math.isfinite(content):
            typed = WriteOnlyCell(sheet, repr(content))  # Given a float, openpyxl keeps only 16 digits.
            typed.data_type = "n"
        else:
            return content
        return typed

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("readings")
    sheet.freeze_panes = "B2"
    sheet.column_dimensions["A"].width = 26
    for number, piece in enumerate(pieces):
        if number == 0:
            sheet.append([cell(name) for name in piece.column_names])
        times = piece[0].to_pandas()
        # A sheet's dates have no time zone and stop at milliseconds.
        if times.dt.tz is not None or (times != times.dt.floor("ms")).any():
            piece = piece.set_column(0, piece.column_names[0], _as_text(piece[0]))
        for batch in piece.to_batches(max_chunksize=1024):
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                sheet.append([cell(content) for content in row])
    workbook.save(path)
