"""Reads sensor files as cities publish them: right, or refused with the cause.

`files` makes a table with named columns of each file; `layouts` arranges that as times by sensors;
`repeats` merges the files; `sentinels` has the last word.
"""

import contextlib
import csv
import dataclasses
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa

from metatsi_jax.tables.reading import records, repeats
from metatsi_jax.tables.reading.clock_changes import in_time_order
from metatsi_jax.tables.reading.files import read_table, tables_in
from metatsi_jax.tables.reading.hints import Hints, as_list
from metatsi_jax.tables.reading.layouts import Arranged, arrange
from metatsi_jax.tables.reading.namesakes import named_after_files
from metatsi_jax.tables.reading.publishers import known_kinds
from metatsi_jax.tables.reading.sentinels import refuse_sentinels
from metatsi_jax.tables.reading.source import Findings, Layout, Source, listed

__all__ = ["Findings", "Hints", "Layout", "Source", "read", "read_source"]

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_DAMAGE = (EOFError, ParseError, csv.Error, pa.ArrowException, zipfile.BadZipFile, zlib.error)


def read(paths: Paths, **hints: Any) -> pd.DataFrame:
    """Reads one file or several into a frame with sorted times for rows and one float column per sensor.

    Args:
        paths: CSV or TSV (also gzipped), Parquet, xlsx or HDF5 files, or folders or zip files of them.
            They may have one row per time, per reading or per day.
        **hints: For files that are ambiguous without them: `time`, `sensor`, `value`, `missing`,
            `timezone`, `format` and the other fields of `Hints`.

    Raises:
        ValueError: Names the file, why it cannot be read for certain, and the hint that settles it.
    """
    return _read(paths, Hints(**hints), keeps_records=False).frame


def read_source(paths: Paths, **hints: Any) -> Source:
    """As `read`, with an account of what was understood and the layout that `write_table` takes.

    Args:
        paths: As for `read`.
        **hints: As for `read`.
    """
    return _read(paths, Hints(**hints), keeps_records=True)


def _read(paths: Paths, hints: Hints, keeps_records: bool) -> Source:
    given, findings = tuple(Path(path).expanduser() for path in as_list(paths)), Findings()
    if not given:
        raise ValueError("There is no file to read.")
    parts, names = [], []
    for source in given:
        with contextlib.ExitStack() as scratch:
            with _blaming(str(source)):
                tables = list(tables_in(source, source, scratch, findings))
            for path, name in tables:
                with _blaming(str(name)):
                    parts.append(arrange(*read_table(path, hints, findings), findings, keeps_records))
                names.append(name)
                pa.default_memory_pool().release_unused()
    if not hints.sensor and (keys := _shared_keys(parts)):
        del parts
        return _read(given, dataclasses.replace(hints, sensor=keys), keeps_records)
    with _blaming(", ".join(map(str, names[:3])) + (f" and {len(names) - 3} more" if names[3:] else "")):
        if hints.duplicates is None:
            parts = named_after_files(parts, names, findings)
        return _merged(parts, given, hints, findings)


def _shared_keys(parts: list[Arranged]) -> list[str]:
    """The columns that must name the sensors in every file, if some files alone needed fewer."""
    keys = {name for part in parts for name in part.key_columns}
    if keys and len(places := {pair for part in parts for pair in part.place.items()}) > 1:
        keys |= {name for name, _ in places}
    if all(keys <= set(part.columns) for part in parts) and any(
        keys - set(part.key_columns) for part in parts
    ):
        return [name for name in parts[0].columns if name in keys]
    return []


def _merged(parts: list[Arranged], paths: tuple[Path, ...], hints: Hints, findings: Findings) -> Source:
    frame = repeats.combined([part.readings for part in parts], hints, findings)
    found = {*frame.columns, *(name.rpartition(" / ")[0] for name in frame.columns)}
    absent = [name for name in hints.only if name not in found]
    if frame.empty:
        raise ValueError(f"it has none of the sensors in only=, such as {listed(absent, 3)}.")
    if absent:
        findings.notes.append(f"Sensors asked for but not found: {listed(absent)}.")
    refuse_sentinels(frame.to_numpy(), list(frame.columns), hints)

    fills = {}
    for name in dict.fromkeys(name for part in parts for name in part.fills):
        layers = [part.fills[name] for part in parts if name in part.fills]
        merged = repeats.combined(layers, Hints(duplicates="last"), Findings())
        fills[name] = merged.reindex_like(frame).where(frame.isna())  # A late reading replaces a fill.
    if fills:
        frame = frame.where(frame.notna(), fills["imputed"])

    layouts = [part.layout for part in parts]
    kept = [layout.records for layout in layouts if layout.records]
    own = records.joined(kept) if kept else None
    layout = dataclasses.replace(
        layouts[0],
        single_precision=all(layout.single_precision for layout in layouts),
        records=own and dataclasses.replace(own, zone=frame.index.levels[0].tz),
    )
    if kept and not own:
        findings.notes.append(
            "The files differ in layout, so an output holds only times, sensors and values."
        )
    rows, times = in_time_order(frame, hints.timezone, findings)

    def placed(layer: pd.DataFrame) -> pd.DataFrame:
        return layer.iloc[rows].set_axis(times.rename(layout.time))

    fills = {name: placed(layer) for name, layer in fills.items()}
    return Source(placed(frame), layout, findings, paths, fills, known_kinds(layout, list(frame.columns)))


@contextlib.contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Makes every failure to read one line that names the file."""
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{name}: it is damaged or not of its kind: {' '.join(str(error).split())[:200]}"
        ) from error
    except OSError as error:
        raise ValueError(f"{name}: it cannot be opened: {error.strerror or error}.") from error
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
