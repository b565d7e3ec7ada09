"""Writes a table back in the columns that it was read from, whole or not at all.

`rows` rebuilds the file's rows around the values, `formats` stores them, and `paths` guards the files.
"""

from collections.abc import Mapping

import pandas as pd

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
    name = path.name.lower().removesuffix(".gz")
    rows = OutputRows(frame, layout or Layout(), extras or {}, name[name.rindex(".") :])
    with atomic_path(path) as scratch:
        if name.endswith(".parquet"):
            formats.write_parquet(scratch, rows.pieces(), rows.index_columns)
        elif name.endswith(".xlsx"):
            formats.check_sheet(path, int(rows.is_written.sum()), len(rows.columns))
            formats.write_workbook(scratch, rows.pieces())
        else:
            style = rows.records.style
            own = style.separator if style.separator in (";", "|") else ","
            separator = "\t" if name.endswith(".tsv") else own
            decimal = "." if separator == "," or style.separator is None else style.decimal
            formats.write_text(scratch, rows.pieces(), rows.text_header, separator, decimal)
    return rows.notes


def check_fits(path: PathLike, frame: pd.DataFrame, layout: Layout | None = None, extras: int = 0) -> None:
    """Raises a ValueError if `path` is a workbook and `frame`, once filled, would overflow its sheet."""
    if str(path).lower().endswith(".xlsx"):
        rows = OutputRows(frame, layout or Layout(), dict.fromkeys(map(str, range(extras)), frame), ".xlsx")
        formats.check_sheet(path, rows.is_written.size, len(rows.columns))
