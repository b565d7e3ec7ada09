"""All that a file holds besides its readings, kept so that its own table can be written back."""

import dataclasses
import datetime
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Bool, Int

# A float64 holds every whole number up to this one.
EXACT_WHOLE = 2**53


class Coded(NamedTuple):
    """A column as its distinct cells, and a small code for each row."""

    codes: Int[np.ndarray, " rows"]
    labels: pa.Array

    @classmethod
    def of(cls, column: pd.Series | pa.Array | np.ndarray) -> Self:
        cells = pa.array(column, from_pandas=True)
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type):
            return cls(np.arange(len(cells)), cells)
        encoded = cells.dictionary_encode(null_encoding="encode")
        labels = encoded.dictionary
        labels = labels.cast(pa.string()) if pa.types.is_large_string(labels.type) else labels
        return cls(encoded.indices.to_numpy().astype(np.min_scalar_type(len(labels))), labels)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """One column after another. If their types differ, it is text."""
        types = {part.labels.type for part in parts} - {pa.null()}
        common = types.pop() if len(types) == 1 else pa.string()
        codes, labels = cls.of(pa.concat_arrays([part.labels.cast(common) for part in parts]))
        starts = np.cumsum([0, *(len(part.labels) for part in parts)])
        pairs = zip(starts, parts, strict=False)
        return cls(np.concatenate([codes[start:][part.codes] for start, part in pairs]), labels)


@dataclasses.dataclass(frozen=True)
class Style:
    """How a file stores its cells."""

    separator: str | None = None  # None unless it is text
    decimal: str = "."
    types: dict[str, pa.DataType] | None = None  # None if every cell was read as text
    index: tuple[str, ...] = ()  # the columns that pandas saved as its index


@dataclasses.dataclass(frozen=True)
class Records:
    """The rows of one or more files. Each has a time and a key, which is "" in a wide file."""

    header: list[str]
    time_columns: list[str]
    key_columns: list[str]
    reading_columns: list[str]
    cells: dict[str, Coded]  # every other column, and those with no readings or ones too long for a float
    moments: Coded  # see `moments`
    keys: Coded
    has_reading: Bool[np.ndarray, " rows"]
    style: Style
    zone: datetime.tzinfo | None = None  # of the times as they are written
    slots: pd.TimedeltaIndex | None = None  # in day rows, the time of each reading column
    files: int = 1

    def sensor(self, key: str, column: str) -> str:
        """The sensor whose readings a column holds, in the rows of a key."""
        if self.slots is not None:
            return key
        return sensor_name(key, column, self.reading_columns) if self.key_columns else column


def sensor_name(key: str, column: str, columns: list[str]) -> str:
    return key if len(columns) == 1 else f"{key} / {column}"


def moments(times: pd.DatetimeIndex, is_second: Bool[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """Twice the microseconds since 1970, plus one in the second run of a doubled hour."""
    return 2 * times.as_unit("us").asi8 + is_second


def joined(parts: list[Records]) -> Records | None:
    """The rows of several files as one table, if they have the same layout."""
    first = parts[0]
    if len(parts) == 1:
        return first
    is_wide = not first.key_columns and first.slots is None
    layouts = {
        (tuple(part.key_columns), part.slots is None, () if is_wide else tuple(part.reading_columns))
        for part in parts
    }
    if len(layouts) > 1:
        return None
    others = {name for part in parts for name in part.time_columns} - set(first.time_columns)
    header = [name for name in dict.fromkeys(n for part in parts for n in part.header) if name not in others]

    def column(name: str) -> Coded:
        blanks = (Coded(np.zeros(len(part.has_reading), np.uint8), pa.nulls(1)) for part in parts)
        return Coded.joined([part.cells.get(name, blank) for part, blank in zip(parts, blanks, strict=True)])

    kept = {name for part in parts for name in part.cells}
    is_one_style = all((part.style.types is None) == (first.style.types is None) for part in parts)
    return dataclasses.replace(
        first,
        header=header,
        reading_columns=list(dict.fromkeys(name for part in parts for name in part.reading_columns)),
        cells={name: column(name) for name in header if name in kept},
        moments=Coded.joined([part.moments for part in parts]),
        keys=Coded.joined([part.keys for part in parts]),
        has_reading=np.concatenate([part.has_reading for part in parts]),
        style=first.style if is_one_style else dataclasses.replace(first.style, types=None),
        files=len(parts),
    )
