"""Arranges a table with named columns, whether wide, long or one row a day, as times by sensors."""

import dataclasses
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.tables.reading import day_rows, earlier_fills, records, repeats, vocabulary
from metatsi_jax.tables.reading.clock_changes import second_pass
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.numbers import decimal_mark, to_floats
from metatsi_jax.tables.reading.publishers import disowned
from metatsi_jax.tables.reading.reading_columns import reading_columns, value_columns
from metatsi_jax.tables.reading.records import Coded, Records, Style
from metatsi_jax.tables.reading.sensor_columns import sensor_columns, sensor_names
from metatsi_jax.tables.reading.sentinels import blank, blank_missing
from metatsi_jax.tables.reading.source import Findings, Layout, listed
from metatsi_jax.tables.reading.time_columns import dated_rows


class Arranged(NamedTuple):
    """Frames of times by sensors, indexed as in `repeats`."""

    readings: pd.DataFrame
    fills: dict[str, pd.DataFrame]  # see `earlier_fills.take_fills`
    layout: Layout
    columns: list[str]
    key_columns: list[str]
    place: dict[str, str]  # another column that names one station in every row, and that station


def arrange(
    table: pd.DataFrame, style: Style, hints: Hints, findings: Findings, keeps_records: bool
) -> Arranged:
    extras = earlier_fills.find_extras(table)
    times, table, time_columns = dated_rows(table, hints, findings)
    header = list(table.columns)
    free = table.drop(columns=[*time_columns, *(name for own in extras.values() for name in own.values())])
    leading = header[: header.index(time_columns[0])]

    slots = day_rows.find_slots(times, free, hints)
    flags = day_rows.validity_flags(free, slots) if slots else []
    times = times.normalize() if slots else times
    keys = sensor_columns(times, free.drop(columns=flags), hints, slots.columns if slots else ())
    codes, names = np.zeros(len(table), int), ["value" if slots else ""]
    if keys:
        codes, names = sensor_names(table[keys], findings, is_text=style.separator is not None)
    if slots:
        columns = slots.columns
    elif hints.value:
        columns = list(dict.fromkeys(vocabulary.find_columns(hints.value, list(free.columns), "value")))
    elif keys:
        columns = value_columns(free.drop(columns=keys), times, codes)
    else:
        columns = reading_columns(free, times, leading)

    style = dataclasses.replace(style, decimal=hints.decimal or decimal_mark(free[columns], style.separator))
    values, labels = to_floats(free[columns], style.decimal, hints, findings)
    if len(labels) == len(columns):
        found = f"{listed(labels)} holds no numbers" if labels else "there is none beside the time"
        raise ValueError(f"no column of readings was found: {found}. Name one with value=.")
    if labels and not slots:
        values, columns = values[:, ~np.isin(columns, labels)], [n for n in columns if n not in labels]
    fills = earlier_fills.take_fills(values, table, columns, extras)
    blank_missing(values, hints, findings)
    blank(values, day_rows.invalid(values, table[flags], slots) if slots else disowned(free), findings)
    unread = free.drop(columns=[*keys, *columns, *flags])
    findings.ignored_columns += list(unread.columns[unread.count() > 0])

    has_reading = ~np.isnan(values).all(axis=1)
    if (orphans := (codes < 0) & has_reading).any():
        raise ValueError(f"line {table.index[orphans][0]} has a time and a reading but no sensor. Mend it.")
    offsets = day_rows.slot_times(slots, hints) if slots else None
    rows = _Rows(times, second_pass(times, codes if keys else None) & (not slots), codes, names, offsets)
    kept = None
    if keeps_records:
        used = {name for owner in ["", *columns] for name in extras.get(owner, {}).values()}
        header = [name for name in header if name not in used]
        largest = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
        exact = {name for name, size in zip(columns, largest, strict=True) if size < records.EXACT_WHOLE}
        cells = {name: Coded.of(table[name]) for name in header if name not in exact}
        moments = Coded.of(records.moments(times, rows.is_second))
        row_keys = Coded.of(pd.array([*names, None], "str")[codes])
        kept = Records(
            header,
            time_columns,
            keys,
            columns,
            cells,
            moments,
            row_keys,
            has_reading,
            style,
            times.tz,
            offsets,
        )

    time = " ".join(time_columns)
    layout = Layout(
        "day_rows" if slots else "long" if keys else "wide",
        "time" if vocabulary.is_named(time, vocabulary.UNNAMED) else time,
        " / ".join(keys) or "sensor",
        columns[0] if keys and not slots and len(columns) == 1 else "value",
        bool((table.dtypes[columns] == np.float32).all()),
        kept,
    )
    latest = dataclasses.replace(hints, duplicates="last")
    return Arranged(
        rows.pivoted(values, columns, hints, findings),
        {name: rows.pivoted(layer, columns, latest, Findings()) for name, layer in fills.items()},
        layout,
        list(table.columns),
        keys,
        _place(unread),
    )


def _place(unread: pd.DataFrame) -> dict[str, str]:
    names = vocabulary.named(unread.columns, f"({vocabulary.PLACE})s? ?(id|code|name)?")
    constant = [name for name in names if unread[name].nunique() == 1 and not unread[name].hasnans]
    return {name: str(unread[name].iloc[0]) for name in constant[:1]}


class _Rows(NamedTuple):
    """Where the cells of each row belong."""

    times: pd.DatetimeIndex
    is_second: Bool[np.ndarray, " rows"]
    codes: Int[np.ndarray, " rows"]  # of `keys`, or -1
    keys: list[str]  # just "" in a wide table
    offsets: pd.TimedeltaIndex | None  # of the columns of day rows

    def pivoted(
        self, values: Float[np.ndarray, "rows columns"], columns: list[str], hints: Hints, findings: Findings
    ) -> pd.DataFrame:
        if self.keys == [""]:
            frame = repeats.from_rows(self.times, self.is_second, values, columns, hints, findings)
            return frame.loc[:, frame.columns.isin(hints.only)] if hints.only else frame
        quantities = columns if self.offsets is None else columns[:1]
        names = [records.sensor_name(key, column, quantities) for key in self.keys for column in quantities]
        is_wanted = np.ones(len(names), bool)
        if hints.only:
            is_wanted = np.isin(names, hints.only) | np.isin(self.keys, hints.only).repeat(len(quantities))
        by_key = np.where(is_wanted, np.cumsum(is_wanted) - 1, -1).reshape(-1, len(quantities))
        by_row = np.vstack([by_key, np.full(len(quantities), -1)])[self.codes]
        sensors = np.broadcast_to(by_row, values.shape).ravel()
        times, is_second = self.times.repeat(len(columns)), self.is_second.repeat(len(columns))
        if self.offsets is not None:
            times += pd.TimedeltaIndex(np.tile(self.offsets, len(self.times)))
        kept, names = sensors >= 0, [name for name, wanted in zip(names, is_wanted, strict=True) if wanted]
        return repeats.from_cells(
            times[kept], is_second[kept], sensors[kept], values.ravel()[kept], names, hints, findings
        )
