"""Text files and workbooks as a grid of text cells, indexed by line number, without blank lines."""

import collections
import csv
import datetime
import gzip
import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from metatsi_jax.tables.reading import aligned, limits
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.sampling import only_where
from metatsi_jax.tables.reading.source import Findings, listed

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SAMPLE_CHARACTERS = 16_000


def open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def text_cells(path: Path, hints: Hints, findings: Findings) -> tuple[pd.DataFrame, str]:
    """The cells of a delimited file, and its separator."""
    import clevercsv

    text = _decode(path, hints, findings)
    separator = hints.separator
    if separator is None:
        dialect = clevercsv.Sniffer().sniff(_middle(text)[: 2 * _SAMPLE_CHARACTERS], delimiters=list(",;\t|"))
        separator = (dialect and dialect.delimiter) or " "
    if separator == " ":
        text, separator = aligned.with_tabs(text), "\t"
    widths = collections.Counter(
        len(row) for row in csv.reader(io.StringIO(_middle(text)), delimiter=separator) if row
    )
    width = widths.most_common(1)[0][0]
    lines = text.count("\n") + (not text.endswith("\n"))
    limits.check_cells(lines, width)
    if f'{separator} "' in text and f'{separator}"' not in text:
        text = text.replace(f'{separator} "', f'{separator}"')  # Arrow sees no quote after a space.
    data = text.encode()
    del text
    columns = _split(data, separator, width)
    del data
    if len(columns[0]) < lines:
        _check_quotes(columns, separator)
    return _grid(columns), separator


def _middle(text: str) -> str:
    """The middle of a file shows its dialect better than its title and footer do."""
    start = text.rfind("\n", 0, max(0, len(text) - _SAMPLE_CHARACTERS) // 2) + 1
    return text[start : text.find("\n", start + _SAMPLE_CHARACTERS) + 1 or None].replace("\0", "")


def _decode(path: Path, hints: Hints, findings: Findings) -> str:
    import charset_normalizer

    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    data = bytearray()
    with open_bytes(path) as file:
        while block := file.read(1 << 22):
            data += block
            limits.check_bytes(len(data), limits.MAX_TEXT_BYTES)
    if hints.encoding:
        try:
            text = data.decode(hints.encoding)
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"it cannot be read with encoding={hints.encoding!r}: {error}.") from error
    else:
        match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
        if match is None or "\0" in str(match)[:200]:
            raise ValueError("it is not Unicode or Windows-1252 text. If it is text, pass encoding=.")
        if match.encoding == "cp1252":
            findings.notes.append("Read as Windows-1252. If names look wrong, pass encoding=.")
        text = str(match)
    if not text or text.isspace():
        raise ValueError("it is empty.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _split(data: bytes, separator: str, width: int) -> list[pa.ChunkedArray]:
    """Arrow splits the rows of the usual width, and the others are put back among them."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    columns = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).columns
    if not ragged:
        return columns
    rows = [next(csv.reader([text], delimiter=separator), []) for text in ragged.values()]
    regular, total = len(columns[0]), len(columns[0]) + len(rows)
    widest = max(width, *map(len, rows))
    limits.check_cells(total, widest)
    columns += [pa.chunked_array([pa.nulls(regular, pa.string())])] * (widest - width)
    order = np.argsort(np.r_[np.delete(np.arange(total), list(ragged)), list(ragged)])
    for position, extra in enumerate(_transposed(rows, widest)):
        columns[position] = pa.chunked_array(columns[position].chunks + extra.chunks).take(order)
    return columns


def _check_quotes(columns: list[pa.ChunkedArray], separator: str) -> None:
    """A stray quotation mark makes one cell of the lines after it."""
    swallowed_row = rf"\n[^\n]*\d\x{{{ord(separator):x}}}"
    for column in columns:
        if (row := pc.index(pc.match_substring_regex(column, swallowed_row), True).as_py()) >= 0:
            raise ValueError(f"line {row + 1} opens a quotation mark that runs on into the next rows.")


def workbook_cells(path: Path, hints: Hints) -> dict[str, pd.DataFrame]:
    """The cells of the sheet asked for, or else of every visible sheet that has any."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(part.file_size for part in archive.infolist()), limits.MAX_WORKBOOK_BYTES)
    grids = {}
    with path.open("rb") as file:
        try:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except KeyError as error:
            raise ValueError("it is an archive but not an .xlsx workbook.") from error
        if hints.sheet is not None and hints.sheet not in workbook.sheetnames:
            raise ValueError(f"sheet= names {hints.sheet!r}, but it has {listed(workbook.sheetnames)}.")
        for sheet in workbook.worksheets:
            if sheet.title == hints.sheet or (hints.sheet is None and sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # Some programs record the wrong extent.
                rows, width = [], 0
                for row in sheet.iter_rows(values_only=True):
                    rows.append([_as_text(content, workbook.epoch) for content in row])
                    width = max(width, len(row))
                    limits.check_cells(len(rows), width)
                if width:
                    grids[sheet.title] = _grid(_transposed(rows, width))
    return grids


def _as_text(content: Any, epoch: datetime.datetime) -> str | None:
    if isinstance(content, datetime.datetime) and (content - epoch).days < 4:
        # A time of 24:00 or later is stored as the first days of the spreadsheet's calendar.
        content = content - max(epoch, datetime.datetime(1899, 12, 31))
    if isinstance(content, datetime.timedelta):
        minutes, seconds = divmod(round(content.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(content, float):
        # A fourth decimal shows that the point in 1.234 does not group thousands.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(content).removesuffix(".0"))
    return None if content is None else str(content)


def _transposed(rows: list[Any], width: int) -> list[pa.ChunkedArray]:
    columns = ([row[i] if i < len(row) else None for row in rows] for i in range(width))
    return [pa.chunked_array([column], pa.string()) for column in columns]


def _grid(columns: list[Any]) -> pd.DataFrame:
    """Empties `columns` as it goes, so that a large file is never held twice."""
    lines = pd.RangeIndex(1, len(columns[0]) + 1)
    has_content = np.zeros(len(lines), bool)
    cells = {}
    for position in range(len(columns)):
        text, columns[position] = pc.utf8_trim_whitespace(columns[position]), None
        if not pc.all(is_filled := pc.not_equal(text, "")).as_py():
            text = only_where(text, is_filled)
        if text.null_count < len(text):
            has_content |= np.asarray(text.is_valid())
            cells[position] = pd.array(text.combine_chunks(), dtype="str")
    grid = pd.DataFrame(cells, index=lines, copy=False)
    return grid if has_content.all() else grid[has_content]
