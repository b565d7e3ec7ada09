"""Rebuilds a file's own rows and columns around a table of values."""

import functools
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Int

from metatsi_jax.tables.reading.records import Coded, Records, Style, moments
from metatsi_jax.tables.reading.source import Layout
from metatsi_jax.tables.reading.vocabulary import UNNAMED, is_named
from metatsi_jax.tables.spreadsheet_text import unprotect_all
from metatsi_jax.tables.writing import cell_types
from metatsi_jax.tables.writing.other_columns import Cells, OtherColumns

_CELLS_AT_ONCE = 8_000_000

# Gives a column's cells for some rows of the output, each a position among the times and among the keys.
Column = Callable[[Int[np.ndarray, " rows"], Int[np.ndarray, " rows"]], pa.Array]


class OutputRows:
    """The output has a row for a time and a key if the file had one, or if there is a value to write."""

    def __init__(
        self, frame: pd.DataFrame, layout: Layout, extras: Mapping[str, pd.DataFrame], suffix: str
    ) -> None:
        self.notes: list[str] = []
        self._frame, self._layout, self._suffix = frame.rename(columns=str), layout, suffix
        _refuse_repeats(list(self._frame.columns))
        own = layout.records if layout.records and self._suits(layout.records) else None
        if layout.records and not own:
            self.notes.append(
                "These times or sensors do not fit the file's own columns, so others were used."
            )
        self.records = records = own or _plain_records(layout, list(self._frame.columns))
        self._sensors = self._sensor_positions(records)
        written = _as_written(frame.index, records) if own else frame.index
        self._times, self._frame_rows = _row_times(written, records)

        ours = pd.Series(moments(self._times, self._times.duplicated())).drop_duplicates()
        places = pd.Series(ours.index, ours).reindex(records.moments.labels.to_numpy(), fill_value=-1)
        self._others = OtherColumns(records, self._times, places.to_numpy(np.int32)[records.moments.codes])
        self._values = frame.to_numpy()
        self.is_written = self._rows_with_content() if own else np.ones_like(self._others.in_file)
        self.columns = self._columns({name: extra.to_numpy() for name, extra in extras.items()}, bool(own))

    def pieces(self) -> Iterator[pa.Table]:
        """The rows by time, or by sensor if the file was, a few million cells at a time."""
        keys, times = self.records.keys.codes, self.records.moments.codes
        by_sensor = np.count_nonzero(np.diff(keys)) < np.count_nonzero(np.diff(times))
        is_written = (self.is_written.T if by_sensor else self.is_written).ravel()
        step = max(1, _CELLS_AT_ONCE // max(len(self.columns), 16))
        for start in range(0, max(len(is_written), 1), step):
            places = start + np.flatnonzero(is_written[start : start + step])
            time, key = np.unravel_index(places, self.is_written.shape, order="F" if by_sensor else "C")
            yield pa.table([column(time, key) for column in self.columns.values()], list(self.columns))

    @property
    def text_header(self) -> list[str]:
        """Columns that had no name get none, and a file that had no header gets none."""
        if all(is_named(name, UNNAMED) for name in self.records.header) and self._layout.records:
            return [] if len(self.columns) == len(self.records.header) else list(self.columns)
        unnamed = {name for name in self.records.cells if is_named(name, UNNAMED) and name[0] != "U"}
        return ["" if name in unnamed - set(self.records.reading_columns) else name for name in self.columns]

    @property
    def index_columns(self) -> list[str]:
        if (
            not self.records.style.types
            and not self.records.key_columns
            and self._layout.time in self.columns
        ):
            return [self._layout.time] if len(self.records.time_columns) == 1 else []
        names = (
            self._layout.time if [n] == self.records.time_columns else n for n in self.records.style.index
        )
        return [name for name in names if name in self.columns]

    def _suits(self, records: Records) -> bool:
        index, found = self._frame.index, np.unique(self._sensor_positions(records))
        if len(found[found >= 0]) < self._frame.shape[1] or (records.zone and index.tz is None):
            return False
        return records.slots is None or _on_slots(_as_written(index, records), records.slots)

    def _sensor_positions(self, records: Records) -> Int[np.ndarray, "keys columns"]:
        keys, columns = records.keys.labels.to_pylist(), records.reading_columns
        names = [records.sensor(key, column) for key in keys for column in columns]
        return self._frame.columns.get_indexer(names).reshape(len(keys), len(columns))

    def _rows_with_content(self) -> np.ndarray:
        has_value = np.pad(~np.isnan(self._values), (0, 1))  # position -1 is neither a row nor a sensor
        is_written = self._others.in_file | (not self.records.key_columns)
        if self.records.key_columns:
            for rows, sensors in zip(self._frame_rows.T, self._sensors.T, strict=True):
                is_written |= has_value[rows][:, sensors]
        return is_written & (self._sensors >= 0).any(axis=1)

    def _columns(self, extras: dict[str, np.ndarray], is_own: bool) -> dict[str, Column]:
        records, style = self.records, self.records.style
        time_columns = self._time_columns() if is_own else None
        positions = {name: position for position, name in enumerate(records.reading_columns)}
        columns: list[tuple[str, Column]] = []
        last: list[tuple[str, Column]] = []
        for name in records.header:
            if name in records.time_columns and time_columns:
                is_lone = len(time_columns) == 1 and not all(is_named(n, UNNAMED) for n in records.header)
                columns.append((self._layout.time if is_lone else name, time_columns[name]))
            elif name == records.time_columns[0]:
                columns.append((self._layout.time, self._stamps))
            elif name in positions and (self._sensors[:, positions[name]] >= 0).any():
                columns.append((name, self._readings(name, positions[name])))
                is_long = bool(records.key_columns) and records.slots is None
                prefix = "" if is_long and len(positions) == 1 else f"{name}_"
                for ending, layer in extras.items():
                    extra = functools.partial(self._numbers, layer, positions[name])
                    (last if is_long else columns).append((prefix + ending, extra))
            elif name not in positions and name not in records.time_columns:
                is_text = name in records.key_columns and style.separator is not None
                columns.append((name, self._carried(self._others.cells(name), is_text)))
        _refuse_repeats([name for name, _ in columns + last])
        return dict(columns + last)

    def _time_columns(self) -> dict[str, Column] | None:
        """None where one column of whole timestamps takes their place."""
        first, *others = self.records.time_columns
        if not others and (self._is_retyped or pa.types.is_timestamp(self.records.cells[first].labels.type)):
            return None
        if (cells := self._others.time_cells()) is None:
            self.notes.append(
                f"The file's way of writing times could not be kept, so {self._layout.time!r} has ISO times."
            )
            return None
        return {name: self._carried(column) for name, column in cells.items()}

    @property
    def _is_retyped(self) -> bool:
        """Whether cells that were read as text are to be numbers and dates again."""
        style = self.records.style
        return style.types is None and (style.separator is None or self._suffix in (".parquet", ".xlsx"))

    def _stamps(self, time: np.ndarray, key: np.ndarray) -> pa.Array:
        was_date = (self.records.style.types or {}).get(self.records.time_columns[0]) == pa.date32()
        times = self._frame.index if self.records.slots is None else self._times
        is_date = was_date or (self.records.slots is not None and not self.records.style.types)
        if is_date and times.is_normalized:
            return pa.array(times.date[time], pa.date32())
        return pa.array(pd.Series(times[time]))

    def _carried(self, cells: Cells, is_text: bool = False) -> Column:
        codes, labels = cells
        if self.records.style.separator is not None and pa.types.is_string(labels.type):
            labels = unprotect_all(labels)
        if self._is_retyped and not is_text:
            labels = cell_types.typed(labels)
        return lambda time, key: labels.take(codes[time, key])

    def _readings(self, name: str, position: int) -> Column:
        floats = functools.partial(self._numbers, self._values, position)
        if name not in self.records.cells or pa.types.is_floating(self.records.cells[name].labels.type):
            return floats
        codes, labels = cells = self._others.cells(name)
        if np.isnan(self._values[np.ix_(self._frame_rows[:, position], self._sensors[:, position])]).all():
            return floats if labels.null_count == len(labels) else self._carried(cells)
        exact = cell_types.exact_wholes(labels)
        return lambda time, key: exact(floats(time, key), codes[time, key])

    def _numbers(self, layer: np.ndarray, position: int, time: np.ndarray, key: np.ndarray) -> pa.Array:
        rows, sensors = self._frame_rows[time, position], self._sensors[key, position]
        cells, is_blank = layer[rows, sensors], (rows < 0) | (sensors < 0)
        if cells.dtype.kind == "f":
            is_single = self._layout.single_precision and self._suffix == ".parquet"
            cells, is_blank = (
                cells.astype(np.float32 if is_single else np.float64),
                is_blank | np.isnan(cells),
            )
        return pa.array(cells, mask=is_blank)


def _plain_records(layout: Layout, sensors: list[str]) -> Records:
    """A file of just times, sensors and values. Its rows only name the keys, and lie at no time."""
    is_long = layout.kind == "long"
    keys = Coded.of(pa.array(sensors if is_long else [""], pa.string()))
    key_columns, reading_columns = ([layout.sensor], [layout.value]) if is_long else ([], sensors)
    header, never = [layout.time, *key_columns, *reading_columns], np.full(len(keys.codes), -(2**62))
    _refuse_repeats(header)
    cells = dict.fromkeys(key_columns, keys)
    return Records(
        header,
        [layout.time],
        key_columns,
        reading_columns,
        cells,
        Coded.of(never),
        keys,
        never > 0,
        Style(types={}),
    )


def _as_written(times: pd.DatetimeIndex, records: Records) -> pd.DatetimeIndex:
    return times.tz_convert(records.zone) if records.zone else times.tz_localize(None)


def _row_times(
    times: pd.DatetimeIndex, records: Records
) -> tuple[pd.DatetimeIndex, Int[np.ndarray, "times columns"]]:
    """The times of the output's rows, and the frame's row for each of their reading columns, or -1."""
    if records.slots is None:
        return times, np.broadcast_to(
            np.arange(len(times))[:, None], (len(times), len(records.reading_columns))
        )
    days = _days(times, records.slots).unique()
    rows = pd.Series(np.arange(len(times)), times)[~times.duplicated()]
    return days, np.stack([rows.reindex(days + slot, fill_value=-1) for slot in records.slots], axis=1)


def _days(times: pd.DatetimeIndex, slots: pd.TimedeltaIndex) -> pd.DatetimeIndex:
    return (times - slots.min()).normalize()


def _on_slots(times: pd.DatetimeIndex, slots: pd.TimedeltaIndex) -> bool:
    """Whether each time has a column in a day row, unless it lies outside the hours that those cover."""
    offsets = times - _days(times, slots)
    return bool(offsets[offsets <= slots.max()].isin(slots).all())


def _refuse_repeats(names: list[str]) -> None:
    if (is_repeated := pd.Index(names).duplicated()).any():
        name = names[is_repeated.argmax()]
        raise ValueError(f"Two columns of the output would be named {name!r}. Rename that column.")
