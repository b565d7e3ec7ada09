"""Reads sensor files as cities publish them: right, or refused with the cause.

A file becomes a table with named columns (`cells` and `header`, `binary`, `publishers`); `layouts`
arranges that as times by sensors; `repeats` merges the files; `sentinels` has the last word.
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

import numpy as np
import pandas as pd
import pyarrow as pa

from metatsi_jax.tables.reading import repeats
from metatsi_jax.tables.reading.clock_changes import in_zone
from metatsi_jax.tables.reading.files import read_file
from metatsi_jax.tables.reading.hints import Hints, as_list
from metatsi_jax.tables.reading.sentinels import refuse_sentinels
from metatsi_jax.tables.reading.source import Findings, Layout, Source, listed

__all__ = ["Findings", "Hints", "Layout", "Source", "read", "read_source"]

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_DAMAGE = (EOFError, ParseError, csv.Error, pa.ArrowException, zipfile.BadZipFile, zlib.error)


def read(paths: Paths, **hints: Any) -> pd.DataFrame:
    """Reads one file or several into a frame with sorted times for rows and a float column a sensor.

    Args:
        paths: CSV or TSV (also gzipped), Parquet, xlsx or HDF5 files; wide, long or one row a day.
        **hints: For files that are ambiguous without them: `time`, `sensor`, `value`, `missing`,
            `timezone`, `format` and the other fields of `Hints`.

    Raises:
        ValueError: Names the file, why it cannot be read for certain, and the hint that settles it.
    """
    return read_source(paths, **hints).frame


def read_source(paths: Paths, **hints: Any) -> Source:
    """As `read`, with the first file's layout and an account of what was understood."""
    given, findings = Hints(**hints), Findings()
    files = tuple(Path(path).expanduser() for path in as_list(paths))
    if not files:
        raise ValueError("There is no file to read.")
    frames, layouts = [], []
    for path in files:
        with _blaming(str(path)):
            frame, layout = read_file(path, given, findings)
        frames.append(frame.loc[:, frame.columns.isin(given.only)] if given.only else frame)
        layouts.append(layout)
        pa.default_memory_pool().release_unused()
    with _blaming(", ".join(map(str, files[:3])) + (f" and {len(files) - 3} more" if files[3:] else "")):
        frame = _indexed_by_time(repeats.combined(frames, given, findings), given, findings)
        absent = [name for name in given.only if name not in frame.columns]
        if frame.empty:
            raise ValueError(f"it has none of the sensors in only=, such as {listed(absent, 3)}.")
        if absent:
            findings.notes.append(f"Sensors asked for but not found: {listed(absent)}.")
        refuse_sentinels(frame.to_numpy(), list(frame.columns), given)
    single = all(layout.single_precision for layout in layouts)
    layout = dataclasses.replace(layouts[0], single_precision=single)
    return Source(frame.rename_axis(layout.time), layout, findings, files)


def _indexed_by_time(frame: pd.DataFrame, hints: Hints, findings: Findings) -> pd.DataFrame:
    written, is_second = frame.index.get_level_values(0), frame.index.get_level_values(1).to_numpy(bool)
    if is_second.any():
        findings.notes.append(f"Both runs of the hour doubled at {written[is_second].min()} were kept.")
    times = written if hints.timezone is None else in_zone(written, is_second, hints.timezone)
    if times.hasnans and (skipped := frame[times.isna()].dropna(how="all")).size:
        raise ValueError(
            f"it has readings at {skipped.index[0][0]}, a time that clocks in {hints.timezone} skip. If its "
            "times ignore summer time, leave out timezone=."
        )
    order = np.lexsort((is_second, times.asi8))[times.isna().sum() :]
    frame = frame.set_axis(times)
    return frame if np.array_equal(order, np.arange(len(frame))) else frame.iloc[order]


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
