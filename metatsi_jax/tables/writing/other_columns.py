"""The cells of a file's columns that hold no readings, for its own rows and for added ones."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from metatsi_jax.tables.reading.records import Coded, Records
from metatsi_jax.tables.writing.cell_types import cast
from metatsi_jax.tables.writing.time_spelling import Speller, is_exact, spelled

_EXAMPLES = 150
_BETWEEN_CELLS = "\x1f"


class Cells(NamedTuple):
    """A column of the output: for each time and key, the position of its cell in `labels`."""

    codes: Int[np.ndarray, "times keys"]
    labels: pa.Array


class OtherColumns:
    """Lays the files' rows on the output's `times`. `places` has each row's position among them, or -1."""

    def __init__(self, records: Records, times: pd.DatetimeIndex, places: Int[np.ndarray, " rows"]) -> None:
        self._records, self._times = records, times
        self._shape = len(times), len(records.keys.labels)
        # Where rows repeat, the last one assigned stays: the first that has a reading.
        rows = np.flatnonzero(places >= 0)[::-1].astype(np.int32)
        self._rows = rows[np.argsort(records.has_reading[rows], kind="stable")]
        self._places = places[self._rows], records.keys.codes[self._rows]
        self.in_file = np.zeros(self._shape, bool)
        self.in_file[self._places] = True

    def time_cells(self) -> dict[str, Cells] | None:
        """The time columns, in the file's own spelling. None if that cannot be followed."""
        columns = {name: self._column(name) for name in self._records.time_columns}
        row_at = np.full(len(self._times), -1)
        row_at[self._places[0]] = self._rows
        texts = _joined([column.labels.take(column.codes[row_at]) for column in columns.values()])
        # A merged cell leaves a blank, and several files may each have their own spelling.
        is_new = (row_at < 0) | np.asarray(texts.is_null()) | (self._records.files > 1)
        added = pa.array([], pa.string())
        if is_new.any():
            examples = _joined(
                [column.labels.take(column.codes[self._sample]) for column in columns.values()]
            )
            spelling = self._speller.learn(examples.to_pylist())
            if spelling is None or not is_exact(spelling, self._times[is_new]):
                return None
            added = spelled(spelling, self._times[is_new])
        parts, cells = pc.split_pattern(added, _BETWEEN_CELLS), {}
        for position, (name, (codes, labels)) in enumerate(columns.items()):
            at_time = np.where(is_new, len(labels) + np.cumsum(is_new) - 1, codes[row_at])
            labels = _extended(labels, pc.list_element(parts, position))
            cells[name] = Cells(np.broadcast_to(at_time[:, None], self._shape), labels)
        return cells

    def cells(self, name: str) -> Cells:
        """An added row gets what is constant for its sensor, or what follows from its time, or a blank."""
        codes, labels = self._column(name)
        keys, count = self._records.keys.codes, self._shape[1]
        first = np.zeros(count, codes.dtype)
        first[keys[::-1]] = codes[::-1]
        is_constant = np.bincount(keys[codes != first[keys]], minlength=count) == 0
        if is_constant.all() and name not in self._records.reading_columns:
            return Cells(np.broadcast_to(first, self._shape), labels)

        blank = len(labels)
        grid = np.full(self._shape, blank, np.min_scalar_type(blank + 1 + len(self._times)))
        added = pa.nulls(1, pa.string())
        if name in self._records.key_columns:
            grid[:] = first
        elif name not in self._records.reading_columns and not self.in_file.all():
            is_constant &= np.bincount(keys, minlength=count) > 1
            grid[:, is_constant] = first[is_constant]
            examples = cast(labels.take(codes[self._sample]), pa.string())
            is_text = pa.types.is_string(examples.type) and not examples.null_count
            if is_text and (spelling := self._speller.learn(examples.to_pylist(), may_be_end=True)):
                added = pa.concat_arrays([added, spelled(spelling, self._times)])
                grid[:] = blank + 1 + np.arange(len(self._times))[:, None]
        grid[self.in_file] = blank
        own = codes[self._rows]
        is_filled = np.asarray(labels.is_valid())[own]
        grid[self._places[0][is_filled], self._places[1][is_filled]] = own[is_filled]
        return Cells(grid, _extended(labels, added))

    def _column(self, name: str) -> Coded:
        codes, labels = self._records.cells[name]
        return Coded(codes, cast(labels, (self._records.style.types or {}).get(name)))

    @functools.cached_property
    def _sample(self) -> Int[np.ndarray, " examples"]:
        """Rows from all over the files, with some at midnight, where spellings differ most."""
        codes, labels = self._records.moments
        clock = self._written_times(labels).tz_localize(None)
        choose = np.random.default_rng(0).choice
        midnights = np.flatnonzero((clock == clock.normalize())[codes])
        ends = [0, len(codes) - 1]
        return np.r_[ends, choose(len(codes), _EXAMPLES), choose(midnights, 10) if len(midnights) else ends]

    @functools.cached_property
    def _speller(self) -> Speller:
        codes, labels = self._records.moments
        times = self._written_times(labels)
        steps = pd.Series(times.sort_values()).diff().mode()
        return Speller(times[codes[self._sample]], steps.iloc[0] if len(steps) else pd.Timedelta(0))

    def _written_times(self, moments: pa.Array) -> pd.DatetimeIndex:
        times = pd.DatetimeIndex((moments.to_numpy() // 2).astype("M8[us]"))
        return times.tz_localize("UTC").tz_convert(self._records.zone) if self._records.zone else times


def _joined(columns: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*(column.cast(pa.string()) for column in columns), _BETWEEN_CELLS)


def _extended(labels: pa.Array, texts: pa.Array) -> pa.Array:
    """The labels followed by the texts, in the labels' type if it can hold them."""
    added = pa.nulls(len(texts), labels.type) if texts.null_count == len(texts) else cast(texts, labels.type)
    return pa.concat_arrays([labels.cast(added.type), added])
