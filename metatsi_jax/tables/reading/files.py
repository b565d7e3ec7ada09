"""Finds the files in folders and archives, and reads one of any kind as a table with named columns."""

import contextlib
import dataclasses
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from metatsi_jax.tables.reading import binary, cells, limits, publishers
from metatsi_jax.tables.reading.header import under_header
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.records import Style
from metatsi_jax.tables.reading.sampling import mostly
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import STAMP
from metatsi_jax.tables.spreadsheet_text import unprotect

_PARQUET, _HDF5, _WORKBOOK = (".parquet", ".pq"), (".h5", ".hdf5", ".hdf"), (".xlsx", ".xlsm")
_REFUSED = (".xls", ".ods", ".json", ".pkl", ".pickle", ".npy", ".npz")
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".zip", ".xls", ".ods", *_PARQUET, *_HDF5, *_WORKBOOK)
_NO_TABLE = re.compile(r"[._~]|read.?me|licen[cs]e|metada", re.IGNORECASE)


def tables_in(
    path: Path, name: Path, scratch: contextlib.ExitStack, findings: Findings
) -> Iterator[tuple[Path, Path]]:
    """Each table's path, and the name to show for it. Archives stay unpacked until `scratch` closes."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(part.file_size for part in archive.infolist()), limits.MAX_TEXT_BYTES)
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()))
            try:
                archive.extractall(path)
            except RuntimeError as error:
                raise ValueError(
                    "it has a password or a rare kind of compression. Unpack it first."
                ) from error
    if not path.is_dir():
        yield path, name
        return
    inside = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    tables = [f for f in inside if f.suffix.lower() in _TABLES and not any(map(_NO_TABLE.match, f.parts))]
    if not tables:
        raise ValueError("it holds no CSV, TSV, Parquet or xlsx file.")
    if all(file.suffix in _PARQUET and "=" in str(file.parent) for file in tables):
        yield path, name
        return
    if skipped := [file for file in sorted(set(inside) - set(tables)) if file.parts[0][0] not in "._"]:
        findings.notes.append(f"Files in {name.name} that were not read: {listed(skipped)}.")
    for file in tables:
        if file.suffix.lower() == ".zip" and path != name:
            raise ValueError(f"it holds another archive, {str(file)!r}. Unpack it first.")
        yield from tables_in(path / file, name / file, scratch, findings)


def read_table(path: Path, hints: Hints, findings: Findings) -> tuple[pd.DataFrame, Style, Hints]:
    """The table, how it was stored, and the hints with what its format adds to them."""
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _PARQUET:
        return *binary.parquet_table(path), hints
    if path.exists() and not path.is_file():
        raise ValueError("it is a pipe or a device. Name one or more files.")
    if suffix in _REFUSED:
        raise ValueError(f"{suffix} files are not read. Save the table as .csv, .xlsx or .parquet.")
    if suffix in _HDF5 or hints.format == "largest":
        style = Style(types={}, index=("time",))
        return binary.hdf5_table(path, hints), style, dataclasses.replace(hints, format="wide")
    if suffix in _WORKBOOK:
        grid = _only_sheet(cells.workbook_cells(path, hints), findings)
        return under_header(grid, hints, findings), Style(), hints
    publisher = publishers.recognise(path)
    if "utd19" in (publisher, hints.format):
        return publishers.utd19_table(path, hints)
    if publisher == "pems":
        return publishers.pems_table(path, hints)
    grid, separator = cells.text_cells(path, hints, findings)
    if publishers.is_nem12(grid):
        return publishers.nem12_table(grid, Style(separator), hints, findings)
    return under_header(grid, hints, findings).rename(columns=unprotect), Style(separator), hints


def _only_sheet(grids: dict[str, pd.DataFrame], findings: Findings) -> pd.DataFrame:
    """The one sheet of readings, beside any sheets of notes."""
    if not grids:
        raise ValueError("it is empty.")
    dated = [title for title, grid in grids.items() if len(grid) > 2 and mostly(grid, STAMP)] or list(grids)
    if len(dated) > 1:
        raise ValueError(f"several sheets could hold the times and readings: {listed(dated)}. Pass sheet=.")
    if len(grids) > 1:
        findings.notes.append(f"Of the sheets {listed(grids)}, only {dated[0]!r} was read.")
    return grids[dated[0]]
