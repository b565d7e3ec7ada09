"""Publishers' own formats and flags. UTD19 and PeMS are streamed, so only the rows wanted are held."""

import csv
import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from metatsi_jax.tables.reading import limits, vocabulary
from metatsi_jax.tables.reading.cells import open_bytes
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import loose_numbers
from metatsi_jax.tables.reading.records import Style
from metatsi_jax.tables.reading.source import Findings, Layout, listed

_FIRST_LINES = {
    "utd19": rb'"?day"?,"?interval"?,"?detid"?,.*\bcity\b',
    "pems": rb"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d,\d+,\d+,\d+,[NSEW],[A-Z]{2},",
}
_UTD19_VALUES = ["flow", "occ", "speed"]
_PEMS_COLUMNS = [
    *("Timestamp", "Station", "District", "Freeway", "Direction", "Lane Type", "Station Length"),
    *("Samples", "% Observed", "Total Flow", "Avg Occupancy", "Avg Speed"),
]


def _first_line(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.readline(10_000).removeprefix(b"\xef\xbb\xbf")


def recognise(path: Path) -> str | None:
    line = _first_line(path)
    return next((name for name, pattern in _FIRST_LINES.items() if re.match(pattern, line)), None)


def disowned(table: pd.DataFrame) -> np.ndarray:
    """The rows that their publisher says are no readings: PeMS's fills, UTD19's and the EEA's errors."""
    if observed := observed_columns(table):
        return (loose_numbers(table[observed[0]]) == 0).to_numpy()
    if validity := vocabulary.named(table.columns, "validity"):
        return (loose_numbers(table[validity[0]]) < 0).to_numpy()
    if "error" in table.columns and "detid" in table.columns:
        return (loose_numbers(table["error"]) == 1).to_numpy()
    return np.zeros(len(table), bool)


def observed_columns(table: pd.DataFrame) -> list[str]:
    """PeMS's "% Observed"."""
    return [
        name for name in vocabulary.named(table.columns, vocabulary.OBSERVED) if name.lower() != "observed"
    ]


def known_kinds(layout: Layout, sensors: list[str]) -> dict[str, str]:
    """UTD19's flow is in vehicles per hour, whatever the step."""
    if layout.time != "day interval" or "detid" not in layout.sensor:
        return {}
    return {name: "rate" for name in sensors if layout.value == "flow" or name.endswith(" / flow")}


def _batches(
    path: Path, types: dict[str, pa.DataType], names: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with open_bytes(path) as file:
        yield from pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 22, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), strings_can_be_null=True
            ),
        )


def utd19_table(path: Path, hints: Hints) -> tuple[pd.DataFrame, Style, Hints]:
    """One city's rows, and the hints that describe them."""
    if recognise(path) != "utd19":
        raise ValueError("it does not start with UTD19's header, day,interval,detid,flow,occ,error,city.")
    types = dict.fromkeys(next(csv.reader([_first_line(path).decode()])), pa.string())
    types |= {name: pa.float64() for name in ["error", *_UTD19_VALUES] if name in types}
    types |= {"day": pa.date32(), "interval": pa.float64()}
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
    table = pa.Table.from_batches(kept).to_pandas(date_as_object=False)
    columns: dict[str, Any] = {
        "time": ["day", "interval"],
        "sensor": ["detid"],
        "value": hints.value or ["flow"],
    }
    return table, Style(",", types=types), dataclasses.replace(hints, **columns, format="utd19")


def pems_table(path: Path, hints: Hints) -> tuple[pd.DataFrame, Style, Hints]:
    """The stations' columns of a 5-minute file without a header, and the hints that describe them."""
    lanes = [f"lane field {n}" for n in range(_first_line(path).count(b",") + 1 - len(_PEMS_COLUMNS))]
    types = dict.fromkeys(_PEMS_COLUMNS, pa.string()) | dict.fromkeys(_PEMS_COLUMNS[-5:], pa.float64())
    kept, rows = [], 0
    for batch in _batches(path, types, _PEMS_COLUMNS + lanes):
        kept.append(batch.filter(pc.is_in(batch["Station"], pa.array(hints.only))) if hints.only else batch)
        rows += len(kept[-1])
        limits.check_cells(rows, len(types), "Keep fewer stations with only=.")
    if not rows:
        raise ValueError(f"it has none of the stations in only=, such as {listed(hints.only, 3)}.")
    columns: dict[str, Any] = {
        "time": ["Timestamp"],
        "sensor": ["Station"],
        "value": hints.value or ["Total Flow"],
    }
    described = dataclasses.replace(hints, **columns, date_order="mdy", format="long")
    return pa.Table.from_batches(kept).to_pandas(), Style(","), described


def is_nem12(grid: pd.DataFrame) -> bool:
    """Whether the first cell of a line gives its kind: 200 for a meter's channel, and 300 for a day."""
    kinds = loose_numbers(grid.iloc[:20, 0]).dropna() if grid.shape[1] > 24 else pd.Series()
    return {200, 300} <= set(kinds) <= {100, 200, 300, 400, 500, 900} and kinds.iloc[0] <= 200


def nem12_table(
    grid: pd.DataFrame, style: Style, hints: Hints, findings: Findings
) -> tuple[pd.DataFrame, Style, Hints]:
    """A row for each step of each meter's channel. Only quality A is a reading; the rest are estimates."""
    days: list[tuple[list[str], str, list[str], list[str]]] = []
    channel, steps = [""], 0
    cells = grid.reindex(columns=range(grid.columns[-1] + 1)).to_numpy(object, na_value=None).tolist()
    for line, kind, row in zip(grid.index, loose_numbers(grid.iloc[:, 0]), cells, strict=True):
        try:
            if kind == 200:
                channel, steps = [row[1], row[4], row[7]], 1440 // int(float(row[8]))
            elif kind == 300:
                if not row[2 + steps][:1].isalpha():
                    raise IndexError
                days.append((channel, row[1], row[2 : 2 + steps], [row[2 + steps]] * steps))
            elif kind == 400:
                for step in range(int(row[1]) - 1, int(row[2])):
                    days[-1][3][step] = row[3]
        except (IndexError, TypeError, ValueError, ZeroDivisionError) as error:
            raise ValueError(f"line {line} is not a NEM12 record of the right length. Mend it.") from error
    clocks = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(1440)]
    rows = [
        (*channel, f"{date[:4]}-{date[4:6]}-{date[6:]} {clocks[step * 1440 // len(values)]}", *cell)
        for channel, date, values, qualities in days
        for step, cell in enumerate(zip(values, qualities, strict=True))
    ]
    table = pd.DataFrame(rows, columns=["NMI", "channel", "unit", "time", "value", "quality"], dtype="str")
    is_estimate = ~table["quality"].str.startswith("A")
    findings.marked_missing += int(is_estimate.sum())
    table["value"] = table["value"].mask(is_estimate)
    columns: dict[str, Any] = {"time": ["time"], "sensor": ["NMI", "channel"], "value": ["value"]}
    return table, style, dataclasses.replace(hints, **columns, format="long")
