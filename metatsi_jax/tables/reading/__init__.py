"""Reads sensor files."""

from pathlib import Path
from typing import Any

import pandas as pd

from metatsi_jax.tables.reading.hints import Hints, as_list
from metatsi_jax.tables.reading.source import Findings, Layout, Source

__all__ = ["Findings", "Hints", "Layout", "Source", "read", "read_source"]


def read_source(paths: Any, **hints: Any) -> Source:
    """The readings of a wide file, with its layout."""
    Hints(**hints)
    (path,) = map(Path, as_list(paths))
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path)
    else:
        frame = pd.read_csv(path, index_col=0, parse_dates=True, float_precision="round_trip")
    return Source(frame.astype(float), Layout(time=frame.index.name or "time"), Findings(), (path,))


def read(paths: Any, **hints: Any) -> pd.DataFrame:
    """The readings of a wide file."""
    return read_source(paths, **hints).frame
