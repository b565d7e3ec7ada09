"""UTD19 and PeMS station files, which are streamed so that only the rows wanted are ever held."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from metatsi_jax.tables.reading import limits, vocabulary
from metatsi_jax.tables.reading.cells import open_bytes
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.source import listed

_UTD19_HEADER = re.compile(rb'(\xef\xbb\xbf)?"?day"?,"?interval"?,"?detid"?,.*\bcity\b')
_PEMS_ROW = re.compile(rb"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d,\d+,\d+,\d+,[NSEW],[A-Z]{2},")
_PEMS_COLUMNS = [
    *("Timestamp", "Station", "District", "Freeway", "Direction", "Lane Type", "Station Length"),
    *("Samples", "% Observed", "Total Flow", "Avg Occupancy", "Avg Speed"),
]


def _first_line(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.readline(10_000)


def recognise(path: Path) -> str | None:
    line = _first_line(path)
    return "utd19" if _UTD19_HEADER.match(line) else "pems" if _PEMS_ROW.match(line) else None


def _batches(
    path: Path, types: dict[str, pa.DataType], names: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with open_bytes(path) as file:
        yield from pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )


def _value(hints: Hints, choices: list[str]) -> str:
    return vocabulary.find_columns(hints.value or choices[:1], choices, "value")[0]


def utd19_table(path: Path, hints: Hints) -> tuple[pd.DataFrame, Hints]:
    """One city's rows, and the hints that describe them."""
    if recognise(path) != "utd19":
        raise ValueError("it does not start with UTD19's header, day,interval,detid,flow,occ,error,city.")
    value = _value(hints, ["flow", "occ", "speed"])
    types = {"day": pa.date32(), "detid": pa.string(), "city": pa.string()}
    types |= dict.fromkeys(["interval", "error", value], pa.float64())
    cities: set[str] = set()
    kept = []
    for batch in _batches(path, types):
        cities.update(batch["city"].unique().to_pylist())
        if hints.city is not None:
            kept.append(batch.filter(pc.equal(batch["city"], hints.city.lower())))
        elif len(cities) > 1:
            raise ValueError(f"it holds several cities, among them {listed(sorted(cities))}. Pass city=.")
        else:
            kept.append(batch)
    if not any(map(len, kept)):
        raise ValueError(f"it has no rows for city={hints.city!r}. Its cities: {listed(sorted(cities), 50)}.")
    table = pa.Table.from_batches(kept).drop_columns("city").to_pandas(date_as_object=False)
    table["time"] = (table.pop("day") + pd.to_timedelta(table.pop("interval"), unit="s")).dt.as_unit("us")
    return table, dataclasses.replace(hints, time=["time"], sensor=["detid"], value=[value], format="long")


def pems_table(path: Path, hints: Hints) -> tuple[pd.DataFrame, Hints]:
    """The stations' totals from a 5-minute file without a header, and the hints that describe them."""
    lanes = [f"lane field {n}" for n in range(_first_line(path).count(b",") + 1 - len(_PEMS_COLUMNS))]
    value = _value(hints, _PEMS_COLUMNS[-3:])
    types = {
        "Timestamp": pa.string(),
        "Station": pa.string(),
        "% Observed": pa.float64(),
        value: pa.float64(),
    }
    kept, rows = [], 0
    for batch in _batches(path, types, _PEMS_COLUMNS + lanes):
        kept.append(batch.filter(pc.is_in(batch["Station"], pa.array(hints.only))) if hints.only else batch)
        rows += len(kept[-1])
        limits.check_cells(rows, len(types), "Keep fewer stations with only=.")
    if not rows:
        raise ValueError(f"it has none of the stations in only=, such as {listed(hints.only, 3)}.")
    columns: dict[str, Any] = {"time": ["Timestamp"], "sensor": ["Station"], "value": [value]}
    described = dataclasses.replace(hints, **columns, date_order="mdy", format="long")
    return pa.Table.from_batches(kept).to_pandas(), described
