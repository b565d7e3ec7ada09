"""Stores the pieces of a table as text, Parquet or a workbook."""

import contextlib
import gzip
import io
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from metatsi_jax.tables.spreadsheet_text import protect_all

SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_LONGEST_IN_A_SHEET = 10**15  # A spreadsheet keeps 15 digits.


def write_parquet(path: Path, pieces: Iterator[pa.Table], index: Sequence[str]) -> None:
    """pandas will read the columns `index` as its index."""
    first = next(pieces)
    schema = first.schema
    if index:
        indexed = schema.empty_table().to_pandas().set_index(list(index))
        schema = schema.with_metadata(pa.Schema.from_pandas(indexed).metadata)
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=texts) as writer:
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def write_text(
    path: Path, pieces: Iterator[pa.Table], header: list[str], separator: str, decimal: str
) -> None:
    def cells(column: pa.ChunkedArray) -> pa.Array:
        if pa.types.is_floating(column.type):  # Arrow prints the shortest decimal that reads back the same.
            text = column.cast(pa.string())
            return text if decimal == "." else pc.replace_substring(text, ".", decimal)
        labels = _as_text(column).dictionary_encode()
        text = protect_all(labels.dictionary)
        is_quoted = pc.match_substring_regex(text, f'["\r\n{separator}]')
        quote = pa.array(["", '"']).take(is_quoted.cast(pa.int8()))
        return pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, "").take(
            labels.indices
        )

    first = next(pieces)
    names = cells(pa.chunked_array([header], pa.string())).to_pylist()
    texts = [
        pa.array(names, pa.string()),
        *(column for column in first.columns if column.type in (pa.string(), pa.large_string())),
    ]
    # Excel takes UTF-8 for a legacy code page unless it starts with a byte-order mark.
    mark = "" if all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts) else "\ufeff"
    with gzip.open(path, "wb", compresslevel=3) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        file.write((mark + (separator.join(names) + "\n" if names else "")).encode())
        for piece in itertools.chain([first], pieces):
            lines = pc.binary_join_element_wise(
                *map(cells, piece.columns), separator, null_handling="replace"
            )
            file.write("\n".join([*lines.to_pylist(), ""]).encode())


def _as_text(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        codes, distinct = pd.factorize(column.to_pandas())
        return pa.array([str(time) for time in distinct], pa.string()).take(pa.array(codes, mask=codes < 0))
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    return column.cast(pa.string()).combine_chunks()


def check_sheet(path: object, rows: int, columns: int) -> None:
    if str(path).lower().endswith(".xlsx") and (rows >= SHEET_ROWS or columns > SHEET_COLUMNS):
        raise ValueError(
            f"{path}: {rows:,} rows and {columns:,} columns do not fit a sheet of {SHEET_ROWS:,} by "
            f"{SHEET_COLUMNS:,}. Write .csv or .parquet."
        )


def write_workbook(path: Path, pieces: Iterator[pa.Table]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(content: Any) -> Any:
        if isinstance(content, str) or (isinstance(content, int) and abs(content) >= _LONGEST_IN_A_SHEET):
            typed = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(content)))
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
    try:
        for number, piece in enumerate(pieces):
            if number == 0:
                sheet.append([cell(name) for name in piece.column_names])
            columns = [column if _suits_a_sheet(column) else _as_text(column) for column in piece.columns]
            for batch in pa.table(columns, piece.column_names).to_batches(max_chunksize=1024):
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    sheet.append([cell(content) for content in row])
        sheet.close()
    except BaseException:
        # Left open after a full disk, openpyxl's scratch file would print a traceback when it is freed.
        for stream in filter(None, (sheet._rows, sheet._writer)):
            with contextlib.suppress(Exception):
                stream.close()
        raise
    workbook.save(packed := io.BytesIO())
    path.write_bytes(packed.getbuffer())


def _suits_a_sheet(column: pa.ChunkedArray) -> bool:
    """A sheet's dates have no time zone and stop at milliseconds."""
    if pa.types.is_timestamp(column.type):
        return column.type.tz is None and column.equals(pc.floor_temporal(column, unit="millisecond"))
    return not (pa.types.is_nested(column.type) or pa.types.is_binary(column.type))
