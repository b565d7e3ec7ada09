"""Writes a table back in the columns that it was read from, whole or not at all.

`rows` rebuilds the file's rows around the values, `formats` stores them, and `paths` guards the files.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from metatsi_jax.tables.reading.records import Style
from metatsi_jax.tables.reading.source import Layout
from metatsi_jax.tables.writing import formats
from metatsi_jax.tables.writing.paths import (
    PAGE_SUFFIXES,
    TABLE_SUFFIXES,
    PathLike,
    atomic_path,
    check_output,
    real_path,
)
from metatsi_jax.tables.writing.rows import OutputRows

__all__ = [
    "PAGE_SUFFIXES",
    "TABLE_SUFFIXES",
    "PathLike",
    "atomic_path",
    "check_fits",
    "check_output",
    "real_path",
    "write_rows",
    "write_table",
]


def write_table(
    path: PathLike,
    frame: pd.DataFrame,
    layout: Layout | None = None,
    extras: Mapping[str, pd.DataFrame] | None = None,
) -> list[str]:
    """Writes a table in the format that its name ends in.

    Args:
        path: A .csv, .tsv (either with .gz), .parquet or .xlsx file.
        frame: Times for rows, and one column per sensor.
        layout: The `layout` of `read_source`, to get that file's own columns. Without it the file is wide.
        extras: Frames with the rows and columns of `frame`. Each adds a column `NAME_key` for every
            column of readings, or just `key` in a long file of one quantity.

    Returns:
        A sentence for each way in which the output could not follow the layout.
    """
    path = check_output(path)
    rows = OutputRows(frame, layout or Layout(), extras or {}, _suffix(path))
    formats.check_sheet(path, int(rows.is_written.sum()), len(rows.columns))
    _store(path, rows.pieces(), rows.text_header, rows.index_columns, rows.records.style)
    return rows.notes


def write_rows(path: PathLike, table: pd.DataFrame) -> None:
    """Writes any frame as it is, without its index.

    Args:
        path: As for `write_table`.
        table: The frame, such as a list of suspect readings.
    """
    path = check_output(path)
    formats.check_sheet(path, *table.shape)
    piece = pa.Table.from_pandas(table, preserve_index=False)
    _store(path, iter([piece]), piece.column_names, [], Style())


def _store(path: Path, pieces: Iterator[pa.Table], header: list[str], index: list[str], style: Style) -> None:
    with atomic_path(path) as scratch:
        if _suffix(path) == ".parquet":
            formats.write_parquet(scratch, pieces, index)
        elif _suffix(path) == ".xlsx":
            formats.write_workbook(scratch, pieces)
        else:
            own = style.separator if style.separator in (";", "|") else ","
            separator = "\t" if _suffix(path) == ".tsv" else own
            decimal = "." if separator == "," or style.separator is None else style.decimal
            formats.write_text(scratch, pieces, header, separator, decimal)


def _suffix(path: Path) -> str:
    return "." + path.name.lower().removesuffix(".gz").rpartition(".")[2]


def check_fits(path: PathLike, frame: pd.DataFrame, layout: Layout | None = None, extras: int = 0) -> None:
    """Raises a ValueError if `path` is a workbook and `frame`, once filled, would overflow its sheet."""
    if str(path).lower().endswith(".xlsx"):
        rows = OutputRows(frame, layout or Layout(), dict.fromkeys(map(str, range(extras)), frame), ".xlsx")
        formats.check_sheet(path, rows.is_written.size, len(rows.columns))
