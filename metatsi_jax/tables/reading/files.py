"""Reads one file of any kind as times by sensors."""

import dataclasses
from pathlib import Path

import pandas as pd

from metatsi_jax.tables.reading import binary, cells, publishers
from metatsi_jax.tables.reading.header import under_header
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.layouts import Arranged, Arranger
from metatsi_jax.tables.reading.sampling import mostly
from metatsi_jax.tables.reading.source import Findings, listed
from metatsi_jax.tables.reading.stamps import STAMP
from metatsi_jax.tables.spreadsheet_text import unprotect


def read_file(path: Path, hints: Hints, findings: Findings) -> Arranged:
    suffix = path.suffix.lower()
    if path.exists() and not path.is_file():
        raise ValueError("it is a folder, a pipe or a device. Name one or more files.")
    if suffix in (".xls", ".ods", ".zip", ".json", ".pkl", ".pickle", ".npy", ".npz"):
        raise ValueError(f"{suffix} files are not read. Save the table as .csv, .xlsx or .parquet.")
    if suffix in (".h5", ".hdf5", ".hdf") or hints.format == "largest":
        table, hints = binary.hdf5_table(path, hints), dataclasses.replace(hints, format="wide")
    elif suffix in (".parquet", ".pq"):
        table = binary.parquet_table(path)
    elif suffix in (".xlsx", ".xlsm"):
        table = under_header(_only_sheet(cells.workbook_cells(path, hints), findings), hints, findings)
    elif (publisher := hints.format or publishers.recognise(path)) == "utd19":
        table, hints = publishers.utd19_table(path, hints)
    elif publisher == "pems" and publishers.recognise(path) == "pems":
        table, hints = publishers.pems_table(path, hints)
    else:
        grid, separator = cells.text_cells(path, hints, findings)
        frame, layout = Arranger(hints, findings, separator).arrange(under_header(grid, hints, findings))
        return frame.rename(columns=unprotect), layout
    return Arranger(hints, findings).arrange(table)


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
